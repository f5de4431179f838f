#include "trace/report/sched.h"

#include "trace/report/followed.h"

enum {
	COMM_SIZE = 32
};

enum wake_stage {
	NOT_WOKEN,
	WAKING,
	WOKEN
};

struct task {
	int32_t key;
	uint32_t last_cpu; /* OP_NONE before its first run */
	enum wake_stage stage;
	uint32_t target_cpu;
	struct trace_wakeup wakeup;
};

struct cpu {
	bool running, untraced;
	int32_t followed; /* the last task known to be, to spare look-ups */
	struct trace_run run; /* its end is the CPU's last event */
	char comm[COMM_SIZE];
};

struct trace_sched {
	const struct trace_stream *stream;
	const struct trace_visitor *visitor;
	bool saw_switch; /* without any, events say nothing of runs */
	bool has_untraced_cpus;
	struct trace_followed followed;
	const char *instance; /* of the last switch */
	OP_TABLE(struct task) tasks;
	struct cpu cpus[];
};

void trace_sched_destroy(struct trace_sched *sched)
{
	if (!sched)
		return;
	op_table_clear(&sched->tasks);
	trace_followed_clear(&sched->followed);
	free(sched);
}

static struct op_error *find_task(struct trace_sched *sched, int32_t tid,
				  struct task **ret)
{
	struct task task = { .key = tid, .last_cpu = OP_NONE };
	uint32_t position;

	OP_TRY(op_table_intern(&sched->tasks, &task, &position));
	*ret = &sched->tasks.items[position];
	return NULL;
}

struct op_error *trace_sched_create(const struct trace_stream *stream,
				    const struct trace_visitor *visitor,
				    struct trace_sched **ret)
{
	const struct trace_origin *origin = &stream->file.origin;
	uint32_t cpu_count = stream->file.cpu_count;
	struct trace_sched *sched =
		calloc(1, sizeof(*sched) + cpu_count * sizeof(struct cpu));

	if (!sched)
		return op_error_nomem();
	sched->stream = stream;
	sched->visitor = visitor;
	*ret = sched;
	for (uint32_t cpu = 0; origin->cpus.count && cpu < cpu_count; cpu++) {
		sched->cpus[cpu].untraced =
			!op_numbers_contain(&origin->cpus, cpu);
		sched->has_untraced_cpus |= sched->cpus[cpu].untraced;
	}
	return trace_followed_init(&sched->followed, origin);
}

static void name_run(struct cpu *cpu, struct trace_bytes comm)
{
	size_t size = OP_MIN(comm.size, sizeof(cpu->comm) - 1);

	memcpy(cpu->comm, comm.data, size);
	cpu->comm[size] = '\0';
	cpu->run.comm = cpu->run.tid ? cpu->comm : "<idle>";
}

static void begin_run(struct cpu *cpu, const struct trace_event *event,
		      int32_t tid, struct trace_bytes comm)
{
	cpu->running = true;
	cpu->run = (struct trace_run){ .begin = event->time,
				       .end = event->time,
				       .cpu = event->cpu,
				       .tid = tid,
				       .state = '?' };
	name_run(cpu, comm);
}

struct op_error *trace_sched_cut(struct trace_sched *sched, uint32_t number)
{
	struct cpu *cpu = &sched->cpus[number];
	bool known = cpu->running && sched->saw_switch;

	cpu->running = false;
	cpu->run.cut = true;
	return known ? sched->visitor->run(sched->visitor->context, &cpu->run) :
		       NULL;
}

/* The letters past these two changed their bits in Linux 4.14. */
static char state_letter(uint64_t state)
{
	static const char letters[] = "SDTtXZPI";

	return (char)(state & 0xff ? letters[__builtin_ctzll(state)] : 'R');
}

static struct op_error *switch_out(struct trace_sched *sched,
				   const struct trace_role *role,
				   const struct trace_event *event)
{
	struct cpu *cpu = &sched->cpus[event->cpu];
	int32_t tid = (int32_t)trace_field_bits(role->prev_pid, event);
	char state = state_letter(trace_field_bits(role->prev_state, event));
	struct task *task;

	OP_TRY(find_task(sched, tid, &task));
	task->last_cpu = event->cpu;
	/* A waker may begin while the task is still on its way to sleep. */
	if (task->stage == WOKEN || state == 'R')
		task->stage = NOT_WOKEN;
	/* A filter hid a switch, so it is unknown when either ran. */
	if (cpu->run.tid != tid)
		return trace_followed_hidden_switch(&sched->followed,
						    cpu->run.tid, tid);
	cpu->run.state = state;
	name_run(cpu, trace_field_text(role->prev_comm, event));
	return sched->visitor->run(sched->visitor->context, &cpu->run);
}

/* Lost events may hide that the task ran and slept again in between. */
static bool spans_loss(const struct trace_sched *sched, const struct task *task)
{
	const int64_t *blind_until = sched->stream->blind_until;

	return blind_until[task->wakeup.cpu] > task->wakeup.begin ||
	       (task->target_cpu < sched->stream->file.cpu_count &&
		blind_until[task->target_cpu] > task->wakeup.begin);
}

/* It may have run on such a CPU, and been preempted or slept again there. */
static bool may_have_run_elsewhere(const struct trace_sched *sched,
				   const struct task *task)
{
	return sched->has_untraced_cpus &&
	       (task->stage != WOKEN ||
		task->target_cpu >= sched->stream->file.cpu_count ||
		sched->cpus[task->target_cpu].untraced);
}

static struct op_error *switch_in(struct trace_sched *sched,
				  const struct trace_role *role,
				  const struct trace_event *event)
{
	struct cpu *cpu = &sched->cpus[event->cpu];
	int32_t tid = (int32_t)trace_field_bits(role->next_pid, event);
	struct task *task;

	begin_run(cpu, event, tid, trace_field_text(role->next_comm, event));
	if (!tid)
		return NULL;
	OP_TRY(find_task(sched, tid, &task));
	cpu->run.migrated =
		task->last_cpu != OP_NONE && task->last_cpu != event->cpu;
	task->last_cpu = event->cpu;
	if (task->stage == NOT_WOKEN)
		return NULL;
	bool unsure = may_have_run_elsewhere(sched, task);

	task->stage = NOT_WOKEN;
	task->wakeup.end = OP_MAX(event->time, task->wakeup.begin);
	task->wakeup.cpu = event->cpu;
	task->wakeup.comm = cpu->comm;
	if (unsure || spans_loss(sched, task))
		return NULL;
	return sched->visitor->wakeup(sched->visitor->context, &task->wakeup);
}

/* One that waits for a CPU cannot be woken again, so it has run unseen. */
static bool ran_unseen(const struct trace_sched *sched, const struct task *task)
{
	return task->stage == WOKEN && !spans_loss(sched, task) &&
	       task->target_cpu < sched->stream->file.cpu_count &&
	       sched->cpus[task->target_cpu].running &&
	       sched->cpus[task->target_cpu].run.tid != task->key;
}

/* sched_waking has the waker; sched_wakeup, when the task became runnable. */
static struct op_error *wake(struct trace_sched *sched,
			     const struct trace_role *role,
			     const struct trace_event *event)
{
	int32_t tid = (int32_t)trace_field_bits(role->pid, event);
	enum wake_stage stage =
		role->kind == TRACE_ROLE_WAKING ? WAKING : WOKEN;
	struct task *task;

	if (role->success && !trace_field_bits(role->success, event))
		return NULL;
	OP_TRY(find_task(sched, tid, &task));
	OP_TRY(trace_followed_wakeup(&sched->followed, event, tid));
	sched->followed.saw_gap |=
		event->instance == sched->instance && ran_unseen(sched, task);
	if (stage == WAKING || task->stage != WAKING)
		task->wakeup = (struct trace_wakeup){ .tid = tid,
						      .waker_cpu = event->cpu,
						      .waker_tid = event->tid };
	task->stage = stage;
	task->wakeup.begin = event->time;
	task->target_cpu = trace_field_bits(role->target_cpu, event);
	return NULL;
}

static struct op_error *take_switch(struct trace_sched *sched,
				    const struct trace_role *role,
				    const struct trace_event *event)
{
	int32_t prev = (int32_t)trace_field_bits(role->prev_pid, event);
	int32_t next = (int32_t)trace_field_bits(role->next_pid, event);

	/* A second instance may have recorded the same switch. */
	if (sched->saw_switch && sched->cpus[event->cpu].run.tid == next &&
	    prev != next && event->instance != sched->instance)
		return NULL;
	sched->instance = event->instance;
	sched->saw_switch = true;
	OP_TRY(switch_out(sched, role, event));
	OP_TRY(trace_followed_switch(&sched->followed, prev, next));
	return switch_in(sched, role, event);
}

struct op_error *trace_sched_event(struct trace_sched *sched,
				   const struct trace_role *role,
				   const struct trace_event *event)
{
	struct cpu *cpu = &sched->cpus[event->cpu];

	if (!cpu->running) {
		bool named = role->kind == TRACE_ROLE_SWITCH;

		begin_run(cpu, event,
			  named ? (int32_t)trace_field_bits(role->prev_pid,
							    event) :
				  event->tid,
			  (struct trace_bytes){ (const void *)event->comm,
						strlen(event->comm) });
		cpu->run.cut = true;
	}
	if (role->kind == TRACE_ROLE_SWITCH || event->tid == cpu->run.tid)
		cpu->run.end = OP_MAX(cpu->run.end, event->time);
	if (role->kind == TRACE_ROLE_WAKING || role->kind == TRACE_ROLE_WAKEUP)
		return wake(sched, role, event);
	if (role->kind == TRACE_ROLE_SWITCH)
		return take_switch(sched, role, event);
	/* What a task does on its way out counts as the next one's, and a stack
	 * as the event's before it. */
	if (event->tid == cpu->followed || event->tid != cpu->run.tid ||
	    !strcmp(event->type->name, "kernel_stack") ||
	    !strcmp(event->type->name, "user_stack"))
		return NULL;
	cpu->followed = event->tid;
	return trace_followed_event(&sched->followed, event->tid);
}

struct op_error *trace_sched_finish(struct trace_sched *sched)
{
	for (uint32_t cpu = 0; cpu < sched->stream->file.cpu_count; cpu++)
		OP_TRY(trace_sched_cut(sched, cpu));
	return trace_followed_tell(&sched->followed, sched->visitor);
}
