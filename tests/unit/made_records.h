/* made_records.h: records as the kernel would send them, stamped with now. */
#ifndef MADE_RECORDS_H
#define MADE_RECORDS_H
#include "libop/perf/op_record.h"
#include "libutil/op_time.h"
#include "tests/unit/unit.h"

enum {
	MADE_MAPPING_SIZE = 0x100000,
	MADE_WEIGHT = 1000
};

static inline struct op_record made_record(enum op_record_type type,
					   uint32_t pid)
{
	return (struct op_record){ .type = type,
				   .pid = pid,
				   .tid = pid,
				   .time = op_now(CLOCK_MONOTONIC) };
}

static inline struct op_record made_exec(uint32_t pid, const char *comm)
{
	struct op_record record = made_record(OP_RECORD_EXEC, pid);

	record.comm = comm;
	return record;
}

static inline struct op_record made_fork(uint32_t parent, uint32_t pid)
{
	struct op_record record = made_record(OP_RECORD_FORK, pid);

	record.parent.pid = record.parent.tid = parent;
	return record;
}

static inline struct op_record made_exit(uint32_t pid)
{
	return made_record(OP_RECORD_EXIT, pid);
}

/** The file from its start, without an identity. */
static inline struct op_record made_mmap(uint32_t pid, uint64_t start,
					 const char *path)
{
	struct op_record record = made_record(OP_RECORD_MMAP, pid);

	record.mmap = (struct op_mmap_record){ .start = start,
					       .size = MADE_MAPPING_SIZE,
					       .path = path };
	return record;
}

static inline struct op_record made_sample(uint32_t pid, uint64_t address)
{
	struct op_record record = made_record(OP_RECORD_SAMPLE, pid);

	record.sample = (struct op_sample_record){ .address = address,
						   .weight = MADE_WEIGHT,
						   .in_kernel = address >> 63 };
	return record;
}
#endif
