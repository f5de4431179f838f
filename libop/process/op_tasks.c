#include "libop/process/op_tasks.h"

static void clear_process(struct op_process *process)
{
	op_maps_clear(&process->maps);
	op_backing_release(op_take(&process->executable));
}

static void remove_process(struct op_tasks *tasks, struct op_process *process)
{
	clear_process(process);
	op_table_remove(&tasks->processes, process);
}

struct op_error *op_tasks_add_process(struct op_tasks *tasks, uint32_t pid,
				      struct op_process **ret)
{
	struct op_process fresh = { .key = pid, .serial = ++tasks->serials };
	uint32_t at;

	OP_TRY(op_table_intern(&tasks->processes, &fresh, &at));
	*ret = &tasks->processes.items[at];
	clear_process(*ret);
	**ret = fresh;
	return NULL;
}

struct op_error *op_tasks_thread(struct op_tasks *tasks,
				 const struct op_process *process, uint32_t tid,
				 int64_t now, struct op_thread **ret)
{
	struct op_thread unknown = { .key = tid,
				     .pid = process->key,
				     .serial = process->serial,
				     .ended = OP_MAX(now, 1) };
	uint32_t at;

	OP_TRY(op_table_intern(&tasks->threads, &unknown, &at));
	*ret = &tasks->threads.items[at];
	if ((*ret)->serial != process->serial)
		**ret = unknown;
	return NULL;
}

static void rename_thread(struct op_thread *thread, const char *comm)
{
	snprintf(thread->comm, sizeof(thread->comm), "%s", comm);
	memset(&thread->row, 0, sizeof(thread->row));
}

struct op_error *op_tasks_add_thread(struct op_tasks *tasks,
				     struct op_process *process, uint32_t tid,
				     const char *comm)
{
	struct op_thread *thread;

	OP_TRY(op_tasks_thread(tasks, process, tid, 0, &thread));
	if (thread->ended)
		process->live_threads++;
	thread->ended = 0;
	rename_thread(thread, comm);
	return NULL;
}

static struct op_thread *find_thread(struct op_tasks *tasks,
				     const struct op_process *process,
				     uint32_t tid)
{
	struct op_thread *thread = op_table_find(&tasks->threads, &tid);

	return process && thread && thread->serial == process->serial ? thread :
									NULL;
}

static struct op_error *fork_process(struct op_tasks *tasks,
				     const struct op_record *record,
				     struct op_process **ret)
{
	OP_TRY(op_tasks_add_process(tasks, record->pid, ret));
	const struct op_process *parent =
		op_tasks_process(tasks, record->parent.pid);
	struct op_process *child = *ret;

	child->parent = record->parent.pid;
	child->known_since = INT64_MAX;
	if (!parent || !parent->key)
		return NULL;
	child->known_since = parent->known_since;
	child->live_maps = parent->live_maps;
	child->executable = op_backing_hold(parent->executable);
	return op_maps_copy(&child->maps, &parent->maps);
}

/* Whether /proc was read after @record, so that it holds nothing new. */
static bool is_outdated(const struct op_process *process,
			const struct op_record *record)
{
	return process && process->known_since != INT64_MAX &&
	       record->time < process->known_since;
}

static struct op_error *apply_fork(struct op_tasks *tasks,
				   const struct op_record *record,
				   struct op_process *process)
{
	const struct op_process *parent =
		op_tasks_process(tasks, record->parent.pid);
	const struct op_thread *creator =
		find_thread(tasks, parent, record->parent.tid);
	char comm[OP_COMM_SIZE] = "";

	if (creator)
		memcpy(comm, creator->comm, sizeof(comm));
	if (record->pid != record->parent.pid) {
		if (is_outdated(process, record))
			return NULL;
		if (parent || tasks->follow_all) {
			OP_TRY(fork_process(tasks, record, &process));
		} else if (process) {
			/* A stranger has the pid of one of ours. */
			remove_process(tasks, process);
			return NULL;
		}
	}
	return process ?
		       op_tasks_add_thread(tasks, process, record->tid, comm) :
		       NULL;
}

/* Until the new executable is mapped, time goes to the old one. */
static struct op_error *apply_exec(struct op_tasks *tasks,
				   const struct op_record *record,
				   struct op_process *process)
{
	op_maps_clear(&process->maps);
	process->serial = ++tasks->serials;
	process->live_threads = process->live_maps = 0;
	process->known_since = record->time < tasks->gap_until ? INT64_MAX : 0;
	process->in_exec = true;
	return op_tasks_add_thread(tasks, process, record->tid, record->comm);
}

static struct op_error *apply_mmap(const struct op_record *record,
				   struct op_process *process)
{
	process->mmaps++;
	OP_TRY(op_maps_add(&process->maps, &record->mmap, record->time));
	const struct op_mapping *mapping =
		op_maps_find(&process->maps, record->mmap.start);

	if (process->in_exec && mapping &&
	    op_backing_is_file(mapping->backing)) {
		op_backing_release(process->executable);
		process->executable = op_backing_hold(mapping->backing);
		process->in_exec = process->before_command = false;
	}
	return NULL;
}

static void apply_exit(const struct op_record *record,
		       struct op_process *process, struct op_thread *thread)
{
	if (thread && !thread->ended) {
		thread->ended = OP_MAX(record->time, 1);
		process->live_threads--;
	}
	process->ended = record->time;
}

/* Any process may have mapped, forked or exec'd unseen. */
static void distrust_all(struct op_tasks *tasks, int64_t until)
{
	tasks->gap_until = OP_MAX(tasks->gap_until, until);
	op_for_each (process, &tasks->processes) {
		clear_process(process);
		process->known_since = INT64_MAX;
		process->in_exec = process->before_command = false;
	}
}

struct op_error *op_tasks_apply(struct op_tasks *tasks,
				const struct op_record *record)
{
	struct op_process *process = op_tasks_process(tasks, record->pid);
	struct op_thread *thread = find_thread(tasks, process, record->tid);

	if (record->type == OP_RECORD_GAP && record->lost.until)
		distrust_all(tasks, record->lost.until);
	/* All processes outside our pid namespace share this pid. */
	if (!record->pid)
		return NULL;
	if (record->type == OP_RECORD_FORK)
		return apply_fork(tasks, record, process);
	if (record->type == OP_RECORD_EXEC && !process && tasks->follow_all)
		OP_TRY(op_tasks_add_process(tasks, record->pid, &process));
	if (!process)
		return NULL;
	if (record->type == OP_RECORD_EXEC)
		return apply_exec(tasks, record, process);
	if (record->type == OP_RECORD_MMAP)
		return apply_mmap(record, process);
	if (record->type == OP_RECORD_COMM && thread)
		rename_thread(thread, record->comm);
	if (record->type == OP_RECORD_EXIT)
		apply_exit(record, process, thread);
	return NULL;
}

void op_tasks_forget(struct op_tasks *tasks, int64_t time)
{
	for (size_t i = tasks->processes.count; i--;) {
		struct op_process *process = &tasks->processes.items[i];

		if (!process->live_threads && process->ended < time)
			remove_process(tasks, process);
	}
	for (size_t i = tasks->threads.count; i--;) {
		struct op_thread *thread = &tasks->threads.items[i];
		const struct op_process *process =
			op_tasks_process(tasks, thread->pid);

		if (!process || process->serial != thread->serial ||
		    (thread->ended && thread->ended < time))
			op_table_remove(&tasks->threads, thread);
	}
}

void op_tasks_clear(struct op_tasks *tasks)
{
	op_for_each (process, &tasks->processes)
		clear_process(process);
	op_table_clear(&tasks->processes);
	op_table_clear(&tasks->threads);
}
