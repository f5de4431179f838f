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

/** Add the code that its thread @tid shows to the maps of @process. */
struct op_error *op_procfs_read_maps(struct op_process *process, uint32_t tid,
				     const struct op_proc_opener *opener);
/**
 * munmap leaves no record. So once @process has thousands of mappings, twice as
 * many as the last time, drop those that its thread @tid no longer shows. @time
 * is that of the last record applied. An address only ever loses its name so.
 */
struct op_error *op_procfs_prune(struct op_process *process, uint32_t tid,
				 int64_t time,
				 const struct op_proc_opener *opener);
/** The range that a part of @backing has now, as after a split by mprotect. */
bool op_procfs_find_part(uint32_t tid, const struct op_backing *backing,
			 const struct op_proc_opener *opener,
			 struct op_mapping *ret);

/** Nanoseconds that a process and the children it has waited for have used. */
struct op_cpu_time {
	int64_t user, system;
};

/** False, leaving @ret as it is, if @pid has gone. */
bool op_procfs_cpu_time(uint32_t pid, struct op_cpu_time *ret);

/** False if /proc was mounted for another pid namespace. */
bool op_procfs_has_our_pids(void);

/** Add the pids of the descendants of @pids to it. */
struct op_error *op_procfs_add_descendants(struct op_numbers *pids);
/** The error for a @pid that the user gave, and that no process has. */
OP_FAILS struct op_error *op_procfs_no_process(uint32_t pid);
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
