/*
 * op_import_tasks.h: perf's records of processes. Unlike the kernel's, they
 * also tell of those that were there before the recording.
 */
#ifndef OP_IMPORT_TASKS_H
#define OP_IMPORT_TASKS_H
#include "libop/perf/op_perf_data.h"
#include "libop/process/op_tasks.h"

/**
 * Apply a record of user space to @tasks, which follows all. @is_made_up says
 * that perf wrote it from what /proc showed.
 */
struct op_error *op_import_task_record(struct op_tasks *tasks,
				       const struct op_perf_item *item,
				       bool is_made_up);
#endif
