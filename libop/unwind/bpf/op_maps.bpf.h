/* op_maps.bpf.h: the maps of the walker. op_walker.c finds them by name. */
#ifndef OP_MAPS_BPF_H
#define OP_MAPS_BPF_H
#include "libop/perf/op_walk_parts.h"
#include "libop/unwind/bpf/op_native.h"
#include "libop/unwind/bpf/op_tables.h"

#define OP_SHARED_ARRAY(name, item, count)          \
	struct {                                    \
		__uint(type, BPF_MAP_TYPE_ARRAY);   \
		__uint(map_flags, BPF_F_MMAPABLE);  \
		__uint(max_entries, count);         \
		__uint(key_size, sizeof(uint32_t)); \
		__uint(value_size, sizeof(item));   \
	} name SEC(".maps")

static __always_inline uint64_t op_least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

#define op_only_item(map) bpf_map_lookup_elem(&(map), &(uint32_t){ 0 })

OP_SHARED_ARRAY(op_rules, struct op_taught_rule, OP_TAUGHT_RULES);
OP_SHARED_ARRAY(op_spaces, struct op_taught_space, OP_TAUGHT_SPACES);
OP_SHARED_ARRAY(op_cpus, struct op_walker_cpu, 1); /* resized before loading */

/* For each CPU, an event that writes to its ring of samples. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, uint32_t);
	__type(value, uint32_t);
} op_outputs SEC(".maps");

/* Calls the collector when a process is first sampled, while it still lives. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, OP_PAGE_SIZE);
} op_doorbell SEC(".maps");

/* Marks the threads of each process that is being recorded. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, uint32_t);
} op_followed SEC(".maps");

enum {
	OP_PIECE_SIZE = OP_KERNEL_WALK_FRAMES * 8,
	/* For the record around a part, and for the sample that follows. */
	OP_PART_OVERHEAD = 256,
	OP_KNOWN_ROOTS = 32,
};

/** The highest place at which a whole walk of a thread has ended. */
struct op_known_root {
	uint64_t thread, sp;
};

/*
 * All that changes during a walk. It lies in a map since the verifier of Linux
 * 6.1 takes what is on the stack at the start of a bpf_loop() for constant.
 */
struct op_workspace {
	/* By the walk of a wait, whose parts no sample may come between. */
	uint64_t is_taken;
	struct op_taught_mapping mapping; /* of the last frame */
	struct op_taught_rule taught; /* a copy, which nobody else writes */
	uint64_t address; /* of the next frame */
	uint64_t edition; /* of the space, as the walk began */
	uint64_t now; /* see op_table_time() */
	/* Copying: what is left, and how much of a piece has been read. */
	uint64_t next, end, filled, stops_at_hole;
	uint64_t gap_start, gap_end; /* whole pages, which are left out */
	uint64_t credit, credited; /* bytes that may be copied, as of when */
	struct op_known_root roots[OP_KNOWN_ROOTS]; /* by thread */
	struct op_saved_registers saved;
	struct op_window window;

	struct op_part part;
	union {
		struct {
			struct op_kernel_walk walk;
			uint64_t frames[OP_KERNEL_WALK_FRAMES];
		};
		unsigned char piece[OP_PIECE_SIZE + OP_PAGE_SIZE];
	};
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct op_workspace));
} op_workspaces SEC(".maps");

/** A short cut past both tables, for a call that this CPU has met lately. */
struct op_met_call {
	uint64_t address; /* 0 if it serves only the frame at hand */
	uint64_t edition; /* of the space */
	uint64_t place;
	struct op_rule rule;
} __attribute__((aligned(64)));

enum {
	OP_MET_CALL_BITS = 9,
	OP_MET_SECONDS = 8
};

struct op_met_calls {
	struct op_met_call items[1 << OP_MET_CALL_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(uint32_t));
	__uint(value_size, sizeof(struct op_met_calls));
} op_met SEC(".maps");

/** What the steps of one walk share. */
struct op_walking {
	void *context; /* the program's */
	struct op_workspace *work;
	struct op_walker_cpu *cpu;
	struct op_taught_space *space;
	struct op_met_calls *met;
};

/** Write the part in @walking's workspace, with @size bytes of its own. */
static __always_inline bool op_send_part(const struct op_walking *walking,
					 uint64_t size)
{
	struct op_part *part = &walking->work->part;

	walking->cpu->sent += size + OP_PART_OVERHEAD;
	return !bpf_perf_event_output(
		walking->context, &op_outputs, BPF_F_CURRENT_CPU, &part->kind,
		sizeof(*part) - sizeof(part->raw_size) + size);
}
#endif
