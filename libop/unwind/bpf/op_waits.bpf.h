/*
 * op_waits.bpf.h: time each thread's waits, and choose those that get a stack.
 *
 * A wait's length is known only at its end, so that is where it is chosen, and
 * one that is not costs two readings of the clock. The kernel's stack is taken
 * just before the switch to the thread, while it still holds none of our
 * frames. The user's can be read only just after it.
 */
#ifndef OP_WAITS_BPF_H
#define OP_WAITS_BPF_H
#include "libop/unwind/bpf/op_wait_tables.h"
#include "libop/unwind/bpf/op_walk.bpf.h"

#include <bpf/bpf_core_read.h>

#define OP_NEVER UINT64_MAX

enum {
	/* A CPU walks some 16 waits in 17 ms, or else samples more coarsely. */
	OP_BUDGET_WINDOW_BITS = 24,
	OP_WAIT_BUDGET = 16,
	/* It saves up for so many more, as when a pool of threads is woken. */
	OP_WAIT_BURST = 1024,
	OP_STRATUM_BITS = 32,
	/* A wait of 67 ms is always exact: no thread can end many of those. */
	OP_MOST_COARSENING = 26 - OP_SHORT_WAIT_BITS,
	OP_CGROUP_LEVELS = 32,
};

/* Whoever replaces its begin has the wait up to then to tell of. */
struct op_waiter {
	uint64_t since; /* OP_NEVER while it runs */
	uint64_t woken; /* OP_NEVER while it is blocked */
};

/* Each thread that is being recorded has one. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct op_waiter);
} op_waiters SEC(".maps");

struct op_wait_cpu {
	/* Both in 2^-32 of a stratum, from its start; see count_hits(). */
	int64_t progress, point;
	uint64_t coarsening; /* bits to add to OP_SHORT_WAIT_BITS */
	uint64_t window, chosen; /* the budget's, and what it has spent */
	uint64_t borrowed; /* of OP_WAIT_BURST */
	uint64_t is_due; /* the wait below lacks only its user stack */
	struct op_wait wait;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct op_wait_cpu));
} op_wait_cpus SEC(".maps");

/* For each CPU, an event that writes waits to its ring of samples. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, uint32_t);
	__type(value, uint32_t);
} op_wait_outputs SEC(".maps");

OP_SHARED_ARRAY(op_wait_control, struct op_wait_control, 1);

/* The one that perf_event goes by, whichever hierarchy has that controller. */
static __always_inline const struct cgroup *cgroup_of(struct task_struct *task)
{
	const struct css_set *set = task->cgroups;
	const struct cgroup_subsys_state *state = NULL;

	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id,
					perf_event_cgrp_id))
		return NULL;
	bpf_probe_read_kernel(
		&state, sizeof(void *),
		(const char *)&set->subsys +
			sizeof(void *) *
				bpf_core_enum_value(enum cgroup_subsys_id,
						    perf_event_cgrp_id));
	return BPF_CORE_READ(state, cgroup);
}

static __always_inline bool is_in_cgroup(struct task_struct *task, uint64_t id)
{
	const struct cgroup *cgroup = cgroup_of(task);

	for (int level = 0; cgroup && level < OP_CGROUP_LEVELS; level++) {
		if (BPF_CORE_READ(cgroup, kn, id) == id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

/** Cut the @wait of @task to the recording. False if nothing is left. */
static __always_inline bool op_cut_wait(struct op_wait *wait,
					const struct op_wait_control *control,
					struct task_struct *task)
{
	if (wait->begin < control->begin)
		wait->begin = control->begin;
	if (wait->end > control->end)
		wait->end = control->end;
	if (wait->woken < wait->begin)
		wait->woken = wait->begin;
	if (wait->woken > wait->end)
		wait->woken = wait->end;
	wait->weight = wait->end - wait->begin;
	return wait->begin < wait->end &&
	       (!control->cgroup || is_in_cgroup(task, control->cgroup));
}

/** @task is off its CPU. The kernel leaves the scheduler's frames out. */
static __always_inline void op_describe_wait(struct op_wait *wait,
					     struct task_struct *task)
{
	long size =
		bpf_get_task_stack(task, wait->chain, sizeof(wait->chain), 0);
	const struct cgroup *cgroup = cgroup_of(task);

	wait->depth = size > 0 ? (uint64_t)size / sizeof(uint64_t) : 0;
	wait->cgroup = BPF_CORE_READ(cgroup, kn, id);
}

/*
 * Short waits are laid end to end, that line is cut into strata, and a random
 * point in each chooses a wait. So each is chosen in proportion to its length,
 * whatever rhythm they have, and their sum is right to within one stratum.
 */
static __always_inline uint64_t count_hits(struct op_wait_cpu *cpu,
					   uint64_t length)
{
	uint64_t hits = 0;

	cpu->progress += (int64_t)length;
	for (; hits < 2 && cpu->progress > cpu->point; hits++) {
		cpu->progress -= 1LL << OP_STRATUM_BITS;
		cpu->point = bpf_get_prandom_u32();
	}
	return hits;
}

/* The stratum's size is settled before a wait is looked at, so none is biased.
 */
static __always_inline void refill_budget(struct op_wait_cpu *cpu, uint64_t now)
{
	uint64_t passed = (now >> OP_BUDGET_WINDOW_BITS) - cpu->window;

	if (!passed)
		return;
	/* A point left at 0 would choose each CPU's first wait, however short.
	 */
	if (!cpu->window)
		cpu->point = bpf_get_prandom_u32();
	cpu->window += passed;
	uint64_t unspent =
		passed * OP_WAIT_BUDGET - op_least(cpu->chosen, OP_WAIT_BUDGET);

	cpu->borrowed -= op_least(unspent, cpu->borrowed);
	if (cpu->chosen >= OP_WAIT_BUDGET / 2)
		passed--;
	cpu->coarsening -= op_least(passed, cpu->coarsening);
	cpu->chosen = 0;
}

static __always_inline void spend_budget(struct op_wait_cpu *cpu)
{
	if (++cpu->chosen < OP_WAIT_BUDGET)
		return;
	if (cpu->borrowed < OP_WAIT_BURST)
		cpu->borrowed++;
	else if (cpu->chosen % (OP_WAIT_BUDGET / 4) == 0 &&
		 cpu->coarsening < OP_MOST_COARSENING)
		cpu->coarsening++;
}

/* A wait of a stratum or more keeps its exact length. */
static __always_inline bool choose_wait(struct op_wait_cpu *cpu)
{
	struct op_wait *wait = &cpu->wait;

	refill_budget(cpu, wait->end);
	uint64_t bits = OP_SHORT_WAIT_BITS + cpu->coarsening;

	if (!(wait->weight >> bits))
		wait->weight =
			count_hits(cpu,
				   wait->weight << (OP_STRATUM_BITS - bits))
			<< bits;
	if (wait->weight)
		spend_budget(cpu);
	return wait->weight;
}

static __always_inline void op_begin_wait(struct task_struct *task,
					  struct op_waiter *waiter,
					  bool was_preempted, uint64_t now)
{
	uint32_t state = task->__state;

	waiter->woken = state && !was_preempted ? OP_NEVER : now;
	waiter->since = state & TASK_DEAD ? OP_NEVER : now;
}

static __always_inline void op_end_wait(struct task_struct *task,
					struct op_waiter *waiter, uint64_t now)
{
	struct op_wait_control *control = op_only_item(op_wait_control);
	struct op_wait_cpu *cpu = op_only_item(op_wait_cpus);

	if (!control || !cpu)
		return;
	cpu->wait.begin = __sync_lock_test_and_set(&waiter->since, OP_NEVER);
	cpu->wait.woken = waiter->woken;
	cpu->wait.end = now;
	if (!op_cut_wait(&cpu->wait, control, task) || !choose_wait(cpu))
		return;
	op_describe_wait(&cpu->wait, task);
	cpu->is_due = true;
}

/** At each switch: the last wait's stack must not be taken from another task.
 */
static __always_inline void op_forget_missed_wait(void)
{
	struct op_wait_cpu *cpu = op_only_item(op_wait_cpus);

	if (!cpu || !cpu->is_due)
		return;
	struct op_wait_control *control = op_only_item(op_wait_control);

	cpu->is_due = false;
	if (control)
		__sync_fetch_and_add(&control->missed, 1);
}

/** Just after a switch, write any wait that the current task has ended. */
static __always_inline void op_send_wait(void *context)
{
	struct op_wait_cpu *cpu = op_only_item(op_wait_cpus);

	if (!cpu || !cpu->is_due)
		return;
	uint32_t number = bpf_get_smp_processor_id();
	struct op_walking walking = {
		.context = context,
		.work = op_only_item(op_workspaces),
		.cpu = bpf_map_lookup_elem(&op_cpus, &number),
	};

	if (!walking.work || !walking.cpu)
		return;
	cpu->is_due = false;
	walking.work->is_taken = true;
	op_send_walk(&walking, bpf_get_current_task_btf(), true);
	uint64_t depth = cpu->wait.depth;

	op_keep_in_register(depth);
	if (depth <= OP_WAIT_FRAMES)
		bpf_perf_event_output(context, &op_wait_outputs,
				      BPF_F_CURRENT_CPU, &cpu->wait.depth,
				      sizeof(cpu->wait) -
					      sizeof(cpu->wait.raw_size) -
					      sizeof(cpu->wait.chain) +
					      depth * sizeof(uint64_t));
	walking.work->is_taken = false;
}
#endif
