/*
 * op_broker.h: what it takes privilege to read. The collector asks, and the
 * process that kept its privilege answers, having parsed no binary. It trusts
 * no request: doc/privilege.md lists what can be had.
 */
#ifndef OP_BROKER_H
#define OP_BROKER_H
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "libop/collect/op_past.h"
#include "libop/process/op_procfs.h"

enum op_broker_file {
	/* These are handed over only if they are ELF files, and no core dumps.
	 */
	OP_BROKER_MAPPED, /* what tid has mapped from start to end */
	OP_BROKER_EXECUTABLE, /* of tid */
	OP_BROKER_PATH_IN_ROOT, /* path, under the root of tid */
	OP_BROKER_PATH,

	OP_BROKER_MAPS, /* of tid */
	OP_BROKER_JIT_MAP, /* of the pid tid, in the held directory start */
	OP_BROKER_JIT_DUMP, /* path, if it is named like one and no link */
	OP_BROKER_KALLSYMS,
	OP_BROKER_MODULES,
	OP_BROKER_FILES
};

#define OP_JIT_DUMP_NAME "jit-*.dump"
#define OP_JIT_MAP_FORMAT "perf-%u.map"

enum {
	/* Divides every size of page, so a block lies within one mapping. */
	OP_CODE_BLOCK = 4096,
	OP_BROKER_PATIENCE_SECONDS = 5
};

struct op_broker_request {
	enum op_broker_file file;
	uint32_t tid;
	uint64_t start, end;
	const char *path; /* or NULL */
};

/**
 * For one thread. Any request fails with ETIMEDOUT if its file system gives no
 * answer within OP_BROKER_PATIENCE_SECONDS.
 */
struct op_broker {
	int socket; /* -1 in tests */
	/* Without privilege, the same code runs in the asker's process. */
	bool has_privilege;
	/* Tests put made-up files here. "" for the real ones. */
	const char *root;
	/* In an import, it is asked in place of the broker. Otherwise NULL. */
	const struct op_past *past;
};

/** A descriptor for reading, or -1 with errno set. */
int op_broker_open(const struct op_broker *broker,
		   const struct op_broker_request *request);

/**
 * Have the broker keep the /tmp of @tid, which may outlast its namespace.
 * Returns its number for OP_BROKER_JIT_MAP, or -1.
 */
int op_broker_hold_tmp(const struct op_broker *broker, uint32_t tid);
/** Let go of *@held unless it is -1, and set it to that. */
void op_broker_release_tmp(const struct op_broker *broker, int *held);

/**
 * Copy the block at @address, a multiple of its size, from the memory of @tid.
 * False with errno EFAULT unless it is executable, ESRCH if @tid has gone.
 */
bool op_broker_read_code(const struct op_broker *broker, uint32_t tid,
			 uint64_t address, unsigned char block[OP_CODE_BLOCK]);

/** Reads /proc through @broker, which must outlive it. */
struct op_proc_opener op_broker_opener(const struct op_broker *broker);
/** Borrows from @search, but opens files through @broker. */
struct op_search op_broker_search(const struct op_broker *broker,
				  const struct op_search *search);

/** Make the two ends of a connection. */
struct op_error *op_broker_connect(int *served, int *asking);
/**
 * Answer requests on @socket, which it takes, until its other end is closed.
 * Threads of their own do that, so a file that blocks holds up nothing else.
 */
struct op_error *op_broker_serve(int socket);
#endif
