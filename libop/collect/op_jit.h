/*
 * op_jit.h: what one process's JIT compiler tells of its code, from files that
 * the process's user or root owns.
 */
#ifndef OP_JIT_H
#define OP_JIT_H
#include "libop/collect/op_broker.h"
#include "libop/image/op_jit_file.h"
#include "libop/process/op_procfs.h"

struct op_jit {
	const struct op_broker *broker;
	uint32_t pid;
	struct op_credentials credentials;
	int tmp; /* its /tmp, held since a map may be written as it exits */
	int memory; /* or -1 */
	struct op_jit_file file; /* whose fd is -1 until one is found */
	struct op_jit_code code;
	int64_t last_update, next_search;
	char *refusal; /* why a file was not believed, or NULL */
};

/** @broker must outlive @jit. */
void op_jit_init(struct op_jit *jit, const struct op_broker *broker,
		 uint32_t pid, uint32_t tid);
/** Keep only what has been read. */
void op_jit_close_files(struct op_jit *jit);
void op_jit_clear(struct op_jit *jit);

/**
 * Look for a file, now and then or with @thorough at once, and read what is
 * new.
 * @process is NULL once it has ended.
 */
struct op_error *op_jit_update(struct op_jit *jit,
			       const struct op_process *process, bool thorough);

/** A hash of the code at @address right now; 0 if it cannot be read. */
uint32_t op_jit_fingerprint(const struct op_jit *jit, uint64_t address);
/** Why its code may lack names, beyond having no file; or NULL. Caller frees.
 */
char *op_jit_problem(const struct op_jit *jit);
#endif
