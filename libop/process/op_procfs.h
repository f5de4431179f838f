/* op_procfs.h: processes that no record told of, read from /proc. */
#ifndef OP_PROCFS_H
#define OP_PROCFS_H
#include "libop/process/op_tasks.h"

enum op_proc_file {
	OP_PROC_MAPS,
	OP_PROC_EXECUTABLE
};

/** Opens what takes privilege: a descriptor, or -1. */
struct op_proc_opener {
	int (*open)(void *context, uint32_t tid, enum op_proc_file file);
	void *context;
};

/** Add the process @pid as it is now. One that has gone is no failure. */
struct op_error *op_procfs_read(struct op_tasks *tasks, uint32_t pid,
				const struct op_proc_opener *opener);

/**
 * Read each process that @tasks follows, or should by now, unless its maps are
 * known. Those that have gone count as ended.
 */
struct op_error *op_procfs_scan(struct op_tasks *tasks,
				const struct op_proc_opener *opener);

/** Add the pids of the descendants of @pids to it. */
struct op_error *op_procfs_add_descendants(struct op_numbers *pids);
/** Add the tids of @pid to @tids; none if it has gone. */
struct op_error *op_procfs_add_threads(uint32_t pid, struct op_numbers *tids);
struct op_credentials {
	uint32_t uid; /* that its files get */
	uint32_t inner_pid; /* in its own pid namespace */
	int64_t started; /* since the epoch */
};

/** False, leaving @ret as it is, if @pid has gone. */
bool op_procfs_credentials(uint32_t pid, struct op_credentials *ret);

/** Leaves @comm as it is if the thread has gone. */
void op_procfs_comm(uint32_t pid, uint32_t tid, char comm[OP_COMM_SIZE]);

/** What the kernel calls the file that we have mapped at @address. */
bool op_procfs_own_identity(const void *address, struct op_file_identity *ret);
/** Whether @tid, a thread that we may trace, has @backing mapped right now. */
bool op_procfs_still_maps(uint32_t tid, const struct op_backing *backing);
#endif
