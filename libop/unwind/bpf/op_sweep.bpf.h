/*
 * op_sweep.bpf.h: take the waits that have not ended. Another task's stack can
 * be read only by a program that may sleep, so it is copied and not walked.
 */
#ifndef OP_SWEEP_BPF_H
#define OP_SWEEP_BPF_H
#include "libop/unwind/bpf/op_waits.bpf.h"

OP_SHARED_ARRAY(op_swept, struct op_swept, 1);

struct op_copying {
	struct op_swept *swept;
	struct task_struct *task;
};

/* As the pid namespace of the sweep's reader has it. */
static __always_inline uint32_t number_of(const struct task_struct *task)
{
	const struct task_struct *reader = bpf_get_current_task_btf();
	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	uint64_t level = reader->thread_pid->level;
	uint32_t number = 0;

	bpf_probe_read_kernel(&number, sizeof(number),
			      (const char *)&pid->numbers +
				      level * bpf_core_type_size(struct upid));
	return number;
}

static long copy_swept_page(uint32_t index __attribute__((unused)),
			    struct op_copying *copying)
{
	struct op_swept *swept = copying->swept;
	uint64_t filled = swept->stack_size, at = swept->stack_base + filled;
	uint64_t size = OP_PAGE_SIZE - at % OP_PAGE_SIZE;

	op_keep_in_register(filled);
	op_keep_in_register(size);
	if (filled >= OP_MAX_HANDED_STACK || size > OP_PAGE_SIZE ||
	    at >= swept->stack_end ||
	    bpf_copy_from_user_task(swept->stack + filled, size,
				    (const void *)at, copying->task, 0))
		return 1;
	swept->stack_size = filled + size;
	return 0;
}

static __always_inline void copy_user_state(struct op_swept *swept,
					    struct task_struct *task)
{
	struct op_copying copying = { swept, task };
	struct op_saved_registers saved;

	swept->word_size = swept->stack_size = 0;
	if (!task->mm || task->flags & (PF_KTHREAD | PF_IO_WORKER) ||
	    bpf_probe_read_kernel(&saved, sizeof(saved),
				  (const void *)bpf_task_pt_regs(task)))
		return;
	op_native_load(&saved, &swept->registers);
	swept->word_size = op_native_is_32_bit(&saved) ? 4 : 8;
	swept->stack_base = swept->registers.values[native.sp];
	swept->stack_end = end_of_stack(task, swept->stack_base) ?:
				   swept->stack_base + OP_GUESSED_STACK;
	bpf_loop(OP_MAX_HANDED_STACK / OP_PAGE_SIZE + 1, copy_swept_page,
		 &copying, 0);
}

/** Begin to time @task, if that has not begun. A running one is told by on_cpu.
 */
static __always_inline void op_adopt(struct task_struct *task, bool is_blocked)
{
	struct op_waiter waiter = { bpf_ktime_get_ns(),
				    is_blocked ? OP_NEVER : 0 };

	bpf_task_storage_get(&op_waiters, task, &waiter,
			     BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/** Whether op_swept now holds the wait of @task up to the horizon. */
static __always_inline bool op_sweep_task(struct task_struct *task,
					  struct op_waiter *waiter)
{
	const struct op_wait_control *control = op_only_item(op_wait_control);
	struct op_swept *swept = op_only_item(op_swept);
	uint64_t since = *(volatile uint64_t *)&waiter->since;

	if (!control || !swept || since >= control->horizon || task->on_cpu)
		return false;
	swept->wait.begin = since;
	swept->wait.woken = waiter->woken;
	swept->wait.end = control->horizon;
	bool counts = op_cut_wait(&swept->wait, control, task);

	if (counts) {
		op_describe_wait(&swept->wait, task);
		copy_user_state(swept, task);
		swept->pid = number_of(task->group_leader);
		swept->tid = number_of(task);
		swept->cpu = task->thread_info.cpu;
	}
	/* If it has run meanwhile, the copy is void and its wait has been told.
	 */
	return __sync_val_compare_and_swap(&waiter->since, since,
					   control->horizon) == since &&
	       counts;
}
#endif
