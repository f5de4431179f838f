/*
 * op_tables.h: the memory that the collector shares with the walker in the
 * kernel, and the walk that comes back. It is compiled for both.
 *
 * Neither side locks. A rule carries a checksum, so a half-written one is not
 * found. A mapping may be half-written or out of date, so each walk carries a
 * fingerprint of the places that it took its frames for, which the collector
 * works out again from the mappings that were really there.
 */
#ifndef OP_TABLES_H
#define OP_TABLES_H
#include "libop/unwind/op_step.h"

enum {
	OP_TAUGHT_RULES = 1 << 16,
	OP_RULE_PROBES = 8,
	/* A rule is filed under each block that it covers. */
	OP_WIDE_BLOCK_BITS = 9,
	OP_NARROW_BLOCK_BITS = 5,

	OP_TAUGHT_SPACES = 1024,
	OP_SPACE_PROBES = 2,
	OP_TAUGHT_MAPPINGS = 64,
	OP_LARGE_FRAMES = 4,

	/* The rest of a deeper stack is handed over. */
	OP_KERNEL_WALK_FRAMES = 2048,
	OP_WALKER_EVENTS = 32,
};

/** An image's number, or this for code that has no image. */
enum {
	OP_GENERATED_CODE = 1
};

/** An offset in the file of an image, as one number. */
static inline uint64_t op_code_place(uint32_t image, uint32_t offset)
{
	return (uint64_t)image << 32 |
	       (image == OP_GENERATED_CODE ? 0 : offset);
}

static inline uint64_t op_fingerprint(uint64_t so_far, uint64_t place)
{
	so_far = (so_far ^ place) * 0x9e3779b97f4a7c15;
	return so_far ^ so_far >> 32;
}

enum op_rule_use {
	OP_FOR_INTERRUPTED = 1 << 0,
	OP_FOR_CALLS = 1 << 1,
};

/** One cache line. */
struct op_taught_rule {
	uint64_t start; /* a place; 0 if the slot is free */
	uint32_t size;
	uint32_t uses; /* of enum op_rule_use */
	union {
		struct op_rule rule;
		uint64_t words[4];
	};
	uint64_t check;
	uint64_t used; /* when it last served; see op_table_time() */
};

_Static_assert(sizeof(struct op_taught_rule) == 64, "");

static inline bool op_rule_covers(const struct op_taught_rule *taught,
				  uint64_t place, uint32_t use)
{
	return place - taught->start < taught->size && taught->uses & use;
}

static inline uint64_t op_rule_check(const struct op_taught_rule *taught)
{
	uint64_t check =
		taught->start + ((uint64_t)taught->size << 8) + taught->uses;

	for (int i = 0; i < 4; i++)
		check = op_fingerprint(check, taught->words[i]);
	return check;
}

/** The first of the OP_RULE_PROBES slots for the block of @place. */
static inline uint32_t op_rule_slot(uint64_t place, unsigned int block_bits)
{
	return op_fingerprint(block_bits, place >> block_bits << 4) >> 48;
}

/** About seconds, from CLOCK_MONOTONIC. */
static inline uint64_t op_table_time(uint64_t nanoseconds)
{
	return nanoseconds >> 30;
}

struct op_taught_mapping {
	uint64_t start, end;
	uint32_t image, offset;
};

static inline bool op_mapping_covers(const struct op_taught_mapping *mapping,
				     uint64_t address)
{
	return address - mapping->start < mapping->end - mapping->start;
}

/** An address space, as far as the kernel can tell one from another. */
struct op_space_id {
	uint64_t program; /* differs after an exec, and when a pid is reused */
	uint64_t code_pages; /* differs after most dlopen and dlclose calls */
};

/**
 * The pages inside a large frame hold nothing that a walk needs. They are left
 * out of copies for as long as the frame's return address is in its slot.
 */
struct op_large_frame {
	uint64_t start, size; /* whole pages; of size 0 if there is none */
	uint64_t slot, return_address;
};

struct op_taught_space {
	struct op_space_id id;
	uint64_t used;
	uint64_t edition; /* differs with each list of mappings */
	struct op_large_frame large_frames[OP_LARGE_FRAMES];
	uint64_t has_false_roots; /* as of coroutines within a thread's stack */
	uint64_t count;
	struct op_taught_mapping mappings[OP_TAUGHT_MAPPINGS]; /* in order */
};

/** The first of the OP_SPACE_PROBES slots for @program. */
static inline uint32_t op_space_slot(uint64_t program)
{
	return (program >> 32) % (OP_TAUGHT_SPACES / OP_SPACE_PROBES) *
	       OP_SPACE_PROBES;
}

/** One for each CPU. */
struct op_walker_cpu {
	/* From the collector. */
	uint64_t max_frames;
	uint64_t ring_size;
	uint64_t most_sent; /* beyond which the ring has no room for copies */
	uint64_t most_before_large; /* beyond which the collector lags */
	uint64_t address_mask; /* of the bits that are no signature */
	struct op_rule generated; /* for a call in generated code */
	uint64_t images; /* numbered so far by any collector; CPU 0 has it */
	uint64_t sent; /* bytes of parts, ever */
	/* Samples of other processes, which reach no ring. */
	struct {
		uint64_t samples, weight;
	} filtered[OP_WALKER_EVENTS];
} __attribute__((aligned(64)));

enum op_kernel_walk_end {
	OP_KERNEL_WALK_WHOLE,
	/* The last frame's rule led nowhere, or it is one too many. */
	OP_KERNEL_WALK_STOPPED,
	/* The registers are the next frame's, and the stack follows. */
	OP_KERNEL_WALK_NEEDS_RULE,
	OP_KERNEL_WALK_NEEDS_MAPPING,
};

/** Its frames' addresses follow it, innermost first. */
struct op_kernel_walk {
	struct op_space_id space;
	uint64_t fingerprint;
	/* The start of a large frame that the stack leaves out, or 0. */
	uint64_t skipped_frame;
	uint32_t count;
	uint8_t end; /* enum op_kernel_walk_end */
	uint8_t last_flags; /* those of the last frame's rule */
	uint8_t ends_at_root; /* the stack that follows, with no middle left out
			       */
	struct op_registers registers;
};
#endif
