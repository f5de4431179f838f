#include "libop/pt/op_pt_history.h"

#include "libop/collect/op_import_tasks.h"

/* A switch and its record lie a few microseconds apart. */
static const int64_t longest_switch = 20000;

static struct op_error *keep_space(struct op_pt_history *history,
				   const struct op_process *process,
				   int64_t until)
{
	const struct op_pt_process_history none = { .key = process->key };
	uint32_t at;

	OP_TRY(op_table_intern(&history->processes, &none, &at));
	typeof(history->processes.items->spaces) *spaces =
		&history->processes.items[at].spaces;

	OP_TRY(op_vector_reserve(spaces, 1));
	struct op_pt_space *space = &spaces->items[spaces->count++];

	*space = (struct op_pt_space){
		.until = until,
		.serial = process->serial,
		.executable = op_backing_hold(process->executable),
	};
	return op_maps_copy(&space->maps, &process->maps);
}

static bool is_same_code(const struct op_mapping *old, const char *path,
			 const struct op_file_identity *identity,
			 uint64_t shift)
{
	const struct op_backing *backing = old->backing;

	if (!op_backing_is_file(backing) && !op_path_is_file(path))
		return !strcmp(backing->path, path);
	return old->start - old->offset == shift &&
	       !strcmp(backing->path, path) &&
	       backing->identity.inode == identity->inode &&
	       !memcmp(backing->identity.build_id, identity->build_id,
		       sizeof(identity->build_id));
}

static bool replaces_code(const struct op_maps *maps,
			  const struct op_mmap_record *new)
{
	for (size_t i = op_pt_count_until(maps, end, new->start);
	     i < maps->count && maps->items[i].start < new->start + new->size;
	     i++)
		if (!is_same_code(&maps->items[i], new->path, &new->identity,
				  new->start - new->offset))
			return true;
	return false;
}

static bool ends_space(const struct op_process *process,
		       const struct op_perf_item *item, bool is_made_up)
{
	const struct op_record *record = &item->record;

	if (record->type == OP_RECORD_FORK)
		return !is_made_up && record->pid != record->parent.pid;
	if (record->type == OP_RECORD_MMAP)
		return !(item->saved.misc & PERF_RECORD_MISC_MMAP_DATA) &&
		       replaces_code(&process->maps, &record->mmap);
	return record->type == OP_RECORD_EXEC;
}

static struct op_error *keep_name(struct op_pt_history *history,
				  const struct op_record *record)
{
	const struct op_pt_thread_history none = { .key = record->tid };
	const struct op_thread *thread =
		op_table_find(&history->tasks.threads, &record->tid);
	struct op_pt_name name = { .since = record->time, .pid = record->pid };
	uint32_t at;

	if (!thread)
		return NULL;
	memcpy(name.comm, thread->comm, sizeof(name.comm));
	OP_TRY(op_table_intern(&history->threads, &none, &at));
	return op_vector_push(&history->threads.items[at].names, name);
}

static struct op_error *add_task_record(struct op_pt_history *history,
					const struct op_perf_item *item)
{
	const struct op_record *record = &item->record;
	const struct op_process *process =
		op_tasks_process(&history->tasks, record->pid);
	bool is_made_up = !record->time && item->attr->sample_id_all &&
			  item->attr->sample_type & PERF_SAMPLE_TIME;

	if (process && process->maps.count &&
	    ends_space(process, item, is_made_up))
		OP_TRY(keep_space(history, process, record->time));
	OP_TRY(op_import_task_record(&history->tasks, item, is_made_up));
	return record->type == OP_RECORD_MMAP ||
			       record->type == OP_RECORD_EXIT ?
		       NULL :
		       keep_name(history, record);
}

/*
 * Tracing starts before the record of a switch is written. So where only some
 * threads are traced, a turn counts from the end of the one before.
 */
static struct op_error *add_turn(struct op_pt_cpu_history *cpu,
				 struct op_pt_turn turn)
{
	const struct op_pt_turn *last =
		cpu->turns.count ? &cpu->turns.items[cpu->turns.count - 1] :
				   NULL;

	if (cpu->vacated >= 0)
		turn.since = cpu->vacated;
	cpu->vacated = -1;
	if (last && last->tid == turn.tid)
		return NULL;
	turn.since = last ? OP_MAX(turn.since, last->since) : 0;
	return op_vector_push(&cpu->turns, turn);
}

static struct op_error *add_switch(struct op_pt_history *history,
				   const struct op_perf_item *item)
{
	const struct op_record *record = &item->record;
	const struct op_pt_cpu_history none = { record->cpu, -1, {} };
	struct op_pt_turn own = { record->time, record->pid, record->tid };
	struct op_pt_turn told = { .since = record->time };
	struct op_fields in = item->saved.body;
	uint32_t at;

	told.pid = op_field32(&in);
	told.tid = op_field32(&in);
	OP_TRY(op_table_intern(&history->cpus, &none, &at));
	struct op_pt_cpu_history *cpu = &history->cpus.items[at];

	if (item->saved.type == PERF_RECORD_ITRACE_START)
		return add_turn(cpu, told);
	/* A thread that has exited no longer has a number. */
	if (own.tid != OP_NONE)
		OP_TRY(add_turn(cpu, own));
	if (!(item->saved.misc & PERF_RECORD_MISC_SWITCH_OUT))
		return NULL;
	if (item->saved.type == PERF_RECORD_SWITCH_CPU_WIDE)
		return add_turn(cpu, told);
	cpu->vacated = record->time;
	return NULL;
}

struct op_error *op_pt_history_add(struct op_pt_history *history,
				   const struct op_perf_item *item)
{
	const struct op_record *record = &item->record;
	uint32_t type = item->saved.type;

	history->tasks.follow_all = true;
	history->has_times |= record->time > 0;
	if (type == PERF_RECORD_ITRACE_START || type == PERF_RECORD_SWITCH ||
	    type == PERF_RECORD_SWITCH_CPU_WIDE)
		return add_switch(history, item);
	if (record->type >= OP_RECORD_MMAP && record->type <= OP_RECORD_EXIT)
		return add_task_record(history, item);
	return NULL;
}

struct op_error *op_pt_history_finish(struct op_pt_history *history)
{
	op_for_each (process, &history->tasks.processes)
		OP_TRY(keep_space(history, process, INT64_MAX));
	op_tasks_clear(&history->tasks);
	op_for_each (process, &history->processes)
		for (size_t i = 1; i < process->spaces.count; i++)
			process->spaces.items[i - 1].next =
				&process->spaces.items[i];
	return NULL;
}

void op_pt_history_clear(struct op_pt_history *history)
{
	op_tasks_clear(&history->tasks);
	op_for_each (cpu, &history->cpus)
		op_vector_clear(&cpu->turns);
	op_for_each (thread, &history->threads)
		op_vector_clear(&thread->names);
	op_for_each (process, &history->processes) {
		op_for_each (space, &process->spaces) {
			op_maps_clear(&space->maps);
			op_backing_release(space->executable);
		}
		op_vector_clear(&process->spaces);
	}
	op_table_clear(&history->cpus);
	op_table_clear(&history->threads);
	op_table_clear(&history->processes);
}

int64_t op_pt_history_turn(struct op_pt_history *history, bool is_switching,
			   int64_t *time, struct op_pt_task *task)
{
	const struct op_pt_cpu_history *cpu =
		task->cpu == OP_NONE ?
			NULL :
			op_table_find(&history->cpus, &task->cpu);

	if (!cpu || !cpu->turns.count)
		return INT64_MAX;
	const struct op_pt_turn *turns = cpu->turns.items;
	size_t next = op_pt_count_until(&cpu->turns, since, *time) ?: 1;

	if (!history->has_times && cpu->turns.count > 1) {
		task->pid = task->tid = OP_NONE;
		return INT64_MAX;
	}
	if (is_switching && turns[next - 1].tid == task->tid &&
	    next < cpu->turns.count &&
	    turns[next].since - *time < longest_switch)
		*time = turns[next++].since;
	task->pid = turns[next - 1].pid;
	task->tid = turns[next - 1].tid;
	return next < cpu->turns.count ? turns[next].since : INT64_MAX;
}

static int64_t find_name(struct op_pt_history *history, int64_t time,
			 struct op_pt_task *task)
{
	const struct op_pt_thread_history *thread =
		op_table_find(&history->threads, &task->tid);

	task->comm = task->tid ? "<...>" : "<idle>";
	if (!thread || !thread->names.count) {
		task->pid = task->pid == OP_NONE ? task->tid : task->pid;
		return INT64_MAX;
	}
	size_t next = op_pt_count_until(&thread->names, since, time) ?: 1;
	const struct op_pt_name *name = &thread->names.items[next - 1];

	task->pid = name->pid;
	if (*name->comm)
		task->comm = name->comm;
	return next < thread->names.count ? name[1].since : INT64_MAX;
}

int64_t op_pt_history_describe(struct op_pt_history *history, int64_t time,
			       struct op_pt_task *task)
{
	int64_t until =
		find_name(history, history->has_times ? time : INT64_MAX, task);
	const struct op_pt_process_history *process =
		op_table_find(&history->processes, &task->pid);

	task->space = NULL;
	task->serial = 0;
	if (!process || !process->spaces.count)
		return until;
	size_t at = history->has_times ?
			    op_pt_count_until(&process->spaces, until, time) :
			    0;

	task->space =
		&process->spaces.items[OP_MIN(at, process->spaces.count - 1)];
	task->serial = task->space->serial;
	return history->has_times ? OP_MIN(until, task->space->until) : until;
}

const struct op_mapping *op_pt_history_find(const struct op_pt_history *history,
					    const struct op_pt_space *space,
					    uint64_t address,
					    bool *is_ambiguous)
{
	const struct op_mapping *found = NULL;

	for (; space; space = history->has_times ? NULL : space->next) {
		const struct op_mapping *other =
			op_maps_find(&space->maps, address);

		*is_ambiguous |= found && other &&
				 !is_same_code(found, other->backing->path,
					       &other->backing->identity,
					       other->start - other->offset);
		found = other ?: found;
	}
	return found;
}
