#include "libop/collect/op_import_tasks.h"

/* One that is first heard of in the midst of its life has a live thread. */
static struct op_error *find_process(struct op_tasks *tasks,
				     const struct op_record *record,
				     struct op_process **ret)
{
	*ret = op_tasks_process(tasks, record->pid);
	if (*ret && (*ret)->live_threads)
		return NULL;
	if (!*ret)
		OP_TRY(op_tasks_add_process(tasks, record->pid, ret));
	(*ret)->in_exec = !(*ret)->executable;
	return op_tasks_add_thread(tasks, *ret, record->tid, "");
}

static struct op_error *apply_comm(struct op_tasks *tasks,
				   const struct op_perf_item *item)
{
	const struct op_record *record = &item->record;
	struct op_process *process;

	OP_TRY(find_process(tasks, record, &process));
	/* Before Linux 3.16, an exec looked like any other change of name. */
	if (!item->attr->comm_exec && record->pid == record->tid)
		process->in_exec = true;
	return op_tasks_add_thread(tasks, process, record->tid, record->comm);
}

static bool is_named_like_library(const char *path)
{
	const char *mark = strstr(basename(path), ".so");

	return mark && (!mark[3] || mark[3] == '.');
}

/* Only after a known exec is the first file certain to be the executable. */
static struct op_error *apply_mmap(struct op_tasks *tasks,
				   const struct op_perf_item *item,
				   bool is_made_up)
{
	struct op_process *process;

	/* perf asks for these to unwind with; only code matters here. */
	if (item->saved.misc & PERF_RECORD_MISC_MMAP_DATA)
		return NULL;
	OP_TRY(find_process(tasks, &item->record, &process));
	bool keeps_waiting = process->in_exec &&
			     (is_made_up || !item->attr->comm_exec) &&
			     is_named_like_library(item->record.mmap.path);

	process->in_exec &= !keeps_waiting;
	OP_TRY(op_tasks_apply(tasks, &item->record));
	process->in_exec |= keeps_waiting;
	return NULL;
}

static struct op_error *apply_fork(struct op_tasks *tasks,
				   const struct op_perf_item *item)
{
	/* It only tells who the parent was, whose maps may be long gone. */
	if (item->saved.misc & PERF_RECORD_MISC_FORK_EXEC)
		return NULL;
	OP_TRY(op_tasks_apply(tasks, &item->record));
	struct op_process *child = op_tasks_process(tasks, item->record.pid);

	/* There is no /proc to ask, so what records tell is all there is. */
	if (child)
		child->known_since = 0;
	return NULL;
}

struct op_error *op_import_task_record(struct op_tasks *tasks,
				       const struct op_perf_item *item,
				       bool is_made_up)
{
	if (!item->record.pid)
		return NULL;
	switch (item->record.type) {
	case OP_RECORD_COMM:
		return apply_comm(tasks, item);
	case OP_RECORD_MMAP:
		return apply_mmap(tasks, item, is_made_up);
	case OP_RECORD_FORK:
		return is_made_up ? NULL : apply_fork(tasks, item);
	default:
		return op_tasks_apply(tasks, &item->record);
	}
}
