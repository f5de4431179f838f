/*
 * op_tasks.h: processes, their threads and address spaces, as of the last
 * record applied. Pointers into it are valid until it changes. No locking.
 */
#ifndef OP_TASKS_H
#define OP_TASKS_H
#include "libop/process/op_maps.h"
#include "libutil/op_table.h"

enum {
	OP_COMM_SIZE = 16
};

struct op_process {
	uint32_t key; /* the pid */
	uint32_t parent;
	uint32_t serial; /* differs after an exec, and when a pid is reused */
	uint32_t mmaps; /* how many it has made */
	uint32_t live_threads;
	int64_t ended; /* when the last thread did */
	/*
	 * Maps read from /proc say nothing about the time before. INT64_MAX if
	 * they must be read again.
	 */
	int64_t known_since;
	struct op_maps maps;
	size_t live_maps; /* how many were left when they were last pruned */
	struct op_backing *executable; /* held, or NULL */
	bool in_exec; /* the next file that it maps is its executable */
	bool before_command; /* it is ours until it has run its command */
};

struct op_thread {
	uint32_t key; /* the tid */
	uint32_t pid, serial; /* of its process */
	int64_t ended; /* 0 while it lives */
	char comm[OP_COMM_SIZE];
	/* The collector's note of its row in a profile; zeroed by any change.
	 */
	struct {
		uint32_t flush, task;
		uint64_t cgroup;
		const struct op_backing *executable;
	} row;
};

/** A zeroed one is empty, and keeps only the descendants of what is added. */
struct op_tasks {
	bool follow_all;
	uint32_t serials;
	int64_t gap_until; /* records may be missing up to this time */
	OP_TABLE(struct op_process) processes;
	OP_TABLE(struct op_thread) threads;
};

/** Apply an mmap, comm, exec, fork, exit or gap record; ignore others. */
struct op_error *op_tasks_apply(struct op_tasks *tasks,
				const struct op_record *record);

static inline struct op_process *op_tasks_process(struct op_tasks *tasks,
						  uint32_t pid)
{
	return op_table_find(&tasks->processes, &pid);
}

/** Add a process without threads or maps, in place of any with @pid. */
struct op_error *op_tasks_add_process(struct op_tasks *tasks, uint32_t pid,
				      struct op_process **ret);
/** Add a live thread; @comm may be "" if it is not known yet. */
struct op_error *op_tasks_add_thread(struct op_tasks *tasks,
				     struct op_process *process, uint32_t tid,
				     const char *comm);
/** The thread @tid of @process. One that is unknown counts as ended at @now. */
struct op_error *op_tasks_thread(struct op_tasks *tasks,
				 const struct op_process *process, uint32_t tid,
				 int64_t now, struct op_thread **ret);

/** Forget what ended before @time. A task is sampled for a while after exit. */
void op_tasks_forget(struct op_tasks *tasks, int64_t time);
void op_tasks_clear(struct op_tasks *tasks);
#define op_drop_tasks op_tasks_clear
#endif
