/*
 * op_broker.h: files that take privilege to open. The collector asks, and the
 * process that kept its privilege answers with a descriptor, having parsed
 * nothing.
 */
#ifndef OP_BROKER_H
#define OP_BROKER_H
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "libop/process/op_procfs.h"

enum op_broker_file {
	/* These are handed over only if they start like an ELF file. */
	OP_BROKER_MAPPED, /* what tid has mapped from start to end */
	OP_BROKER_EXECUTABLE, /* of tid */
	OP_BROKER_PATH_IN_ROOT, /* path, under the root of tid */
	OP_BROKER_PATH,

	OP_BROKER_MAPS, /* of tid */
	OP_BROKER_MEMORY, /* of tid */
	OP_BROKER_TMP, /* of tid, as an O_PATH descriptor */
	OP_BROKER_JIT, /* path, if named like a JIT's file and not a link */
	OP_BROKER_KALLSYMS,
	OP_BROKER_MODULES,
};

#define OP_JIT_MAP_NAME "perf-*.map"
#define OP_JIT_DUMP_NAME "jit-*.dump"

struct op_broker_request {
	enum op_broker_file file;
	uint32_t tid;
	uint64_t start, end;
	const char *path; /* or NULL */
};

struct op_broker {
	int socket; /* -1 in tests */
	/* Without privilege, the same code runs in the asker's process. */
	bool has_privilege;
	/* Tests put made-up files here. "" for the real ones. */
	const char *root;
};

/** A descriptor for reading, or -1 with errno set. */
int op_broker_open(const struct op_broker *broker,
		   const struct op_broker_request *request);

/** Reads /proc through @broker, which must outlive it. */
struct op_proc_opener op_broker_opener(const struct op_broker *broker);

/** Answer one request. False once the asker has gone. */
bool op_broker_serve(int socket);
#endif
