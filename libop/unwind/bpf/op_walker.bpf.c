/* The programs that run in the kernel while stacks are recorded. */
#include <linux/bpf_perf_event.h>

#include "libop/unwind/bpf/op_sweep.bpf.h"

/* The kernel lets only such programs read user memory. */
char op_license[] SEC("license") = "GPL";

/* Set before loading, so that the verifier drops what is not needed. */
const volatile uint32_t op_follows_all SEC(".rodata.settings");

static __always_inline bool is_followed(const struct task_struct *task)
{
	return op_follows_all ||
	       bpf_task_storage_get(&op_followed, task->group_leader, 0, 0);
}

static __always_inline bool
is_in_kernel(const struct bpf_perf_event_data *sample)
{
#ifdef OP_FOR_ARM64
	return (int64_t)sample->regs.pc < 0;
#else
	return (int64_t)sample->regs.rip < 0;
#endif
}

int op_on_sample(struct bpf_perf_event_data *sample);
int op_on_fork(struct task_struct *const *tasks);
int op_on_old_task(struct bpf_iter__task *context);

/* The kernel writes the sample itself if this returns 1. */
SEC("perf_event")
int op_on_sample(struct bpf_perf_event_data *sample)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint32_t number = bpf_get_smp_processor_id();
	struct op_walker_cpu *cpu = bpf_map_lookup_elem(&op_cpus, &number);
	struct op_walking walking = { .context = sample,
				      .work = op_only_item(op_workspaces),
				      .cpu = cpu };

	if (!cpu || !walking.work)
		return 0;
	/* Time in the walk of a wait is ours, like that of another process. */
	if (!walking.work->is_taken && is_followed(task)) {
		op_send_walk(&walking, task, is_in_kernel(sample));
		return 1;
	}
	uint64_t event = bpf_get_attach_cookie(sample) % OP_WALKER_EVENTS;

	cpu->filtered[event].samples++;
	cpu->filtered[event].weight += sample->sample_period;
	return 0;
}

/* Threads are marked too, since any of them may exec and become the first. */
static __always_inline void follow_with(struct task_struct *task,
					const struct task_struct *relative)
{
	if (is_followed(relative))
		bpf_task_storage_get(&op_followed, task, 0,
				     BPF_LOCAL_STORAGE_GET_F_CREATE);
}

SEC("tp_btf/sched_process_fork")
int op_on_fork(struct task_struct *const *tasks)
{
	follow_with(tasks[1], tasks[0]);
	return 0;
}

SEC("iter/task")
int op_on_old_task(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task)
		follow_with(task, task);
	return 0;
}

/* The rest is loaded only if waits are recorded. */
int op_wait_on_fork(struct task_struct *const *tasks);
int op_wait_on_switch(const uint64_t *arguments);
int op_wait_on_wakeup(struct task_struct *const *tasks);
int op_wait_on_exit(void *context);
int op_wait_on_probe(void *context);
int op_wait_adopt(struct bpf_iter__task *context);
int op_wait_sweep(struct bpf_iter__task *context);

static __always_inline struct op_waiter *waiter_of(struct task_struct *task)
{
	return bpf_task_storage_get(&op_waiters, task, 0, 0);
}

/* Memory cannot be asked for later, under the scheduler's locks. */
SEC("tp_btf/sched_process_fork")
int op_wait_on_fork(struct task_struct *const *tasks)
{
	if (waiter_of(tasks[0]))
		op_adopt(tasks[1], false);
	return 0;
}

SEC("tp_btf/sched_switch")
int op_wait_on_switch(const uint64_t *arguments)
{
	struct task_struct *previous = (void *)arguments[1];
	struct task_struct *next = (void *)arguments[2];
	struct op_waiter *leaving = waiter_of(previous);
	struct op_waiter *coming = waiter_of(next);
	uint64_t now = 0;

	/* Tested together, the two would be or'ed, which Linux 6.1 refuses. */
	op_forget_missed_wait();
	if (leaving) {
		now = bpf_ktime_get_ns();
		op_begin_wait(previous, leaving, (uint8_t)arguments[0], now);
	}
	if (coming)
		op_end_wait(next, coming, now ?: bpf_ktime_get_ns());
	return 0;
}

/* Unlike sched_waking, it holds the lock that orders it with switches. */
SEC("tp_btf/sched_wakeup")
int op_wait_on_wakeup(struct task_struct *const *tasks)
{
	struct op_waiter *waiter = waiter_of(tasks[0]);

	if (waiter && waiter->woken == OP_NEVER)
		waiter->woken = bpf_ktime_get_ns();
	return 0;
}

/* One of these two runs after each switch. Linux 6.15 brought the first. */
SEC("raw_tp/sched_exit_tp")
int op_wait_on_exit(void *context)
{
	op_send_wait(context);
	return 0;
}

SEC("kprobe")
int op_wait_on_probe(void *context)
{
	op_send_wait(context);
	return 0;
}

SEC("iter/task")
int op_wait_adopt(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task && !task->exit_state && is_followed(task))
		op_adopt(task, task->__state);
	return 0;
}

/* Its reader takes a byte at a time, and so sees each wait before the next. */
SEC("iter.s/task")
int op_wait_sweep(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct op_waiter *waiter = task ? waiter_of(task) : NULL;
	const char signal = 1;

	if (waiter && op_sweep_task(task, waiter))
		bpf_seq_write(context->meta->seq, &signal, sizeof(signal));
	return 0;
}
