/*
 * op_jit_file.h: following a perf-PID.map or a jitdump file as it grows. Its
 * content is untrusted.
 */
#ifndef OP_JIT_FILE_H
#define OP_JIT_FILE_H
#include "libop/image/op_jit_code.h"

struct op_jit_file {
	int fd;
	bool is_dump;
	/* A JVM's map: the code of the moment modified, and nothing of later.
	 */
	bool is_snapshot;
	uint64_t offset, size; /* read up to the one, of the other */
	int64_t modified, last_read;
	/* The bytes before offset, which tell that a map was written anew. */
	unsigned char tail[48];
	bool has_clock; /* a dump's times are CLOCK_MONOTONIC's */
	/* It lists all code made before this time; a buffer may hold the rest.
	 */
	int64_t complete_until;
	const char *problem; /* why it is no longer read, or NULL */
};

/** Takes @fd. */
static inline struct op_jit_file op_jit_file_of(int fd, bool is_dump)
{
	return (struct op_jit_file){ .fd = fd, .is_dump = is_dump };
}

/**
 * Add what is new to @code. With @to_the_end, a map's last line counts without
 * its newline. Damage is no failure: see problem. Fails only with
 * OP_ERROR_NOMEM.
 */
struct op_error *op_jit_file_read(struct op_jit_file *file, bool to_the_end,
				  struct op_jit_code *code);
#endif
