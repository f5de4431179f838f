/* The programs that run in the kernel while stacks are recorded. */
#include <linux/bpf_perf_event.h>

#include "libop/unwind/bpf/op_walk.bpf.h"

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

/* The kernel writes the sample itself if this returns 1. */
SEC("perf_event")
int op_on_sample(struct bpf_perf_event_data *sample)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint32_t user = OP_FOR_SAMPLES, number = bpf_get_smp_processor_id();
	struct op_walker_cpu *cpu = bpf_map_lookup_elem(&op_cpus, &number);
	struct op_walking walking = {
		sample, bpf_map_lookup_elem(&op_workspaces, &user), cpu, NULL
	};

	if (!cpu || !walking.work)
		return 0;
	if (is_followed(task)) {
		op_send_walk(&walking, task, is_in_kernel(sample));
		return 1;
	}
	uint64_t event = bpf_get_attach_cookie(sample) % OP_WALKER_EVENTS;

	cpu->filtered[event].samples++;
	cpu->filtered[event].weight += sample->sample_period;
	return 0;
}

/* Threads are marked too, since any of them may exec and become the first. */
SEC("tp_btf/sched_process_fork")
int op_on_fork(struct task_struct *const *tasks)
{
	if (is_followed(tasks[0]))
		bpf_task_storage_get(&op_followed, tasks[1], 0,
				     BPF_LOCAL_STORAGE_GET_F_CREATE);
	return 0;
}
