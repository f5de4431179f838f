/* op_record.h: the kernel's perf records, decoded within bounds. */
#ifndef OP_RECORD_H
#define OP_RECORD_H
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "libop/perf/op_fields.h"
#include "libop/perf/op_stack_copy.h"

enum {
	OP_MAX_MAPPED_BUILD_ID = 20
};

enum op_record_type {
	OP_RECORD_OTHER,
	OP_RECORD_SAMPLE,
	OP_RECORD_DAMAGED_SAMPLE,
	OP_RECORD_MMAP,
	OP_RECORD_COMM,
	OP_RECORD_EXEC,
	OP_RECORD_FORK,
	OP_RECORD_EXIT,
	OP_RECORD_LOST_SAMPLES,
	OP_RECORD_THROTTLE,
	OP_RECORD_KERNEL_CODE,
	OP_RECORD_CGROUP,
	/* For a while, records that describe processes may be missing. */
	OP_RECORD_GAP,
};

/** A mapped file as the kernel tells it: by build-id, or else by inode. */
struct op_file_identity {
	uint8_t build_id[OP_MAX_MAPPED_BUILD_ID];
	uint32_t build_id_size;
	uint32_t generation; /* of the inode; 0 if it was not told */
	uint64_t device, inode; /* device as makedev() gives it */
};

/** What the walker in the kernel made of a user stack, and what it left. */
struct op_handed_walk {
	const void *walk; /* see op_tables.h; or NULL */
	size_t walk_size;
	const struct op_stack_copy *stack;
	const struct op_stack_piece *pieces;
	size_t piece_count;
};

/** A thread was blocked until it was woken, and then waited for a CPU. */
struct op_wait_times {
	int64_t begin, woken, end;
};

struct op_sample_record {
	uint64_t address;
	uint64_t weight;
	uint64_t cgroup; /* its id, or 0 */
	/* The kernel's frames, innermost first, among marks of context. */
	const uint64_t *chain;
	uint32_t chain_length, max_chain_length;
	/* User frames that were found by frame pointers, innermost first. */
	const uint64_t *user_chain;
	uint32_t user_chain_length;
	/* User registers, one for each bit of the mask; or NULL. */
	const uint64_t *registers;
	uint64_t register_mask, abi;
	const struct op_stack_copy *stack; /* or NULL */
	struct op_handed_walk handed;
	struct op_wait_times wait; /* zeroed unless the sample is of a wait */
	bool in_kernel;
	bool in_guest; /* the address is a virtual machine's */
	bool idle_only; /* from the timer that serves idle CPUs alone */
};

struct op_mmap_record {
	uint64_t start, size, offset;
	struct op_file_identity identity;
	const char *path;
};

struct op_kernel_code_record {
	uint64_t start, size;
	const char *name;
	bool removed;
};

/** Its texts point into the bytes that it was decoded from. */
struct op_record {
	enum op_record_type type;
	uint32_t event; /* position among the events being recorded */
	uint32_t cpu, pid, tid;
	int64_t time; /* CLOCK_MONOTONIC, in nanoseconds */
	union {
		struct op_sample_record sample;
		struct op_mmap_record mmap;
		struct op_kernel_code_record code;
		const char *comm;
		struct {
			uint32_t pid, tid;
		} parent;
		struct {
			uint64_t id;
			const char *path;
		} cgroup;
		struct {
			uint64_t records; /* how many, if this tells */
			int64_t until; /* when a gap ends */
		} lost;
	};
};

/**
 * Fill in @record from the @header->size bytes at @header, which an event with
 * @attr wrote. What the bytes do not say, such as event, is left as it is.
 */
void op_record_decode(const struct perf_event_header *header,
		      const struct perf_event_attr *attr,
		      struct op_record *record);

/** The id of the event that wrote it, given PERF_SAMPLE_IDENTIFIER; else 0. */
uint64_t op_record_event_id(const struct perf_event_header *header);

/** A record as perf has saved it. Its body is aligned to 8 bytes. */
struct op_saved_record {
	uint32_t type;
	uint16_t misc;
	struct op_fields body;
};

/** Parts of a sample that only perf asks for. Each may be empty. */
struct op_sample_extras {
	struct op_fields counts; /* as the event's read_format has them */
	struct op_fields branches; /* from, to and flags; the latest first */
	struct op_stack_copy stack;
};

/**
 * Like op_record_decode(). A sample's chain and registers are turned to this
 * host's byte order where they lie, so decode it only once.
 */
void op_record_decode_saved(const struct op_saved_record *saved,
			    const struct perf_event_attr *attr,
			    struct op_record *record,
			    struct op_sample_extras *extras);
/** 0 if records of events with @attr have none. */
uint64_t op_saved_record_time(const struct op_saved_record *saved,
			      const struct perf_event_attr *attr);
uint64_t op_saved_record_id(const struct op_saved_record *saved,
			    const struct perf_event_attr *attr);
#endif
