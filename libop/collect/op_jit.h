/*
 * op_jit.h: what one process's JIT compiler tells of its code, from files that
 * the process's user or root owns.
 */
#ifndef OP_JIT_H
#define OP_JIT_H
#include "libop/collect/op_live_code.h"
#include "libop/image/op_jit_file.h"
#include "libop/process/op_procfs.h"

enum {
	OP_JIT_PIECE = 64 /* bytes of code that a fingerprint covers */
};

struct op_jit {
	const struct op_broker *broker;
	uint32_t pid;
	struct op_credentials credentials;
	/* Held by the broker, since a map may be written as it exits; or -1. */
	int tmp;
	struct op_code_view memory; /* whose code is NULL once it has ended */
	struct op_jit_file file; /* whose fd is -1 until one is found */
	struct op_jit_code code;
	int64_t last_update, file_read, next_search;
	bool is_jvm;
	bool is_stalled; /* a search timed out, so there are no more */
	char *refusal; /* why a file was not believed, or NULL */
};

/** What @memory refers to must outlive @jit. */
void op_jit_init(struct op_jit *jit, struct op_code_view memory);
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

/** When its map was written, if that is a snapshot; else INT64_MAX. */
int64_t op_jit_snapshot_time(const struct op_jit *jit);
/** A hash of the code at @address after @since; 0 if it cannot be read. */
uint32_t op_jit_fingerprint(const struct op_jit *jit, uint64_t address,
			    int64_t since);
/** Why its code may lack names, and maybe "; " and a cure; or NULL. Caller
 * frees. */
char *op_jit_problem(const struct op_jit *jit);
#endif
