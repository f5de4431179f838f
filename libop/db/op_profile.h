/*
 * op_profile.h: counts per stack, with everything needed to show them. One is
 * filled between two flushes, held in each segment, and made by each query.
 *
 * Items refer to each other by position, and to texts by their number in
 * strings. Fill the tables with op_table_intern(). A zeroed profile is empty.
 * No locking.
 */
#ifndef OP_PROFILE_H
#define OP_PROFILE_H
#include "libop/db/op_separation.h"
#include "libutil/op_strings.h"
#include "libutil/op_time.h"

/** From begin up to end, in nanoseconds since the epoch. Zeroed: all time. */
struct op_period {
	int64_t begin, end;
};

/** One recording: an operf, or a daemon from start to shutdown. */
struct op_run {
	struct {
		uint8_t id[16]; /* random */
	} key;
	op_string host, boot_id, kernel_release;
	op_string machine; /* as uname -m prints it */
	op_string cpu_model;
	uint32_t cpu_mhz; /* 0 if unknown */
	op_string target; /* what was recorded, in words */
	op_string unwinder; /* how it got stacks and why, in words; or "" */
	uint32_t separation; /* of enum op_separation */
	/*
	 * Set by a run's last flush, as op_run_ending() gives it. A run with 0,
	 * in a session that nobody is writing, ended early.
	 */
	uint32_t finished;
	/* The stretch covered here, in nanoseconds since the epoch. */
	int64_t begin, end;
	int64_t monotonic_begin; /* CLOCK_MONOTONIC at begin */
};

/** @exit_status is its command's, as a shell gives it; 0 if none has ended. */
static inline uint32_t op_run_ending(uint8_t exit_status)
{
	return 1 | exit_status << 8;
}

static inline uint8_t op_run_exit_status(const struct op_run *run)
{
	return run->finished >> 8;
}

/**
 * A stretch in which a run recorded without a break. A flush needs none: the
 * database takes its run's begin and end.
 */
struct op_stretch {
	int64_t begin, end;
	uint32_t run;
};

/** One flush ends a moment before the next begins, which is no break. */
#define OP_SHORTEST_GAP (OP_SECOND / 2)

enum op_event_flags {
	OP_EVENT_KERNEL = 1 << 0, /* samples kernel code */
	OP_EVENT_USER = 1 << 1, /* samples user code */
	OP_EVENT_CLOCK = 1 << 2, /* weights are nanoseconds */
	/* Clocks of the time for which threads were off their CPUs. */
	OP_EVENT_BLOCKED = 1 << 3,
	OP_EVENT_RUNNABLE = 1 << 4, /* they waited only for a CPU */
	OP_EVENT_WAITS = OP_EVENT_BLOCKED | OP_EVENT_RUNNABLE,
	/*
	 * Only in a report: a sum of clocks, each of whose "samples" is a
	 * microsecond. Its frequency is that of the slowest of them.
	 */
	OP_EVENT_ELAPSED = 1 << 5,
};

/** The description by which the event of an instruction trace is known. */
#define OP_TRACED_EVENT "each one that Intel PT traced"

struct op_event_info {
	struct {
		uint64_t period; /* events a sample; 0 if frequency rules */
		uint32_t frequency; /* samples a second; 0 if period rules */
		op_string name;
		uint32_t unit_mask;
		uint32_t flags; /* of enum op_event_flags */
	} key;
	op_string description, mask_description;
};

/** Received = stored + the filtered + the dropped. Stored by number. */
enum op_counter {
	OP_RECEIVED,
	OP_STORED,
	OP_FILTERED_IDLE, /* in the idle loop */
	OP_FILTERED_PROCESS, /* of processes that were not asked for */
	OP_FILTERED_IMAGE, /* by opcontrol --image */
	OP_DROPPED_DAMAGED, /* a record that could not be decoded */
	OP_DROPPED_WRITE, /* no disk space, or a failed write */
	/* Beside that sum: what never reached us, and what to check it by. */
	OP_LOST_SAMPLES, /* to a full ring */
	OP_LOST_PROCESS_RECORDS, /* mmap, fork, exec; under the first event */
	OP_THROTTLES, /* times that the kernel paused it; a trace's gaps */
	OP_RECEIVED_WEIGHT, /* to compare with OP_EVENT_COUNT */
	OP_EVENT_COUNT, /* the event's own count */
	OP_TIME_ENABLED, /* nanoseconds, summed over CPUs or tasks */
	OP_TIME_RUNNING, /* less than enabled if it was multiplexed */
	OP_TARGET_CPU_TIME, /* nanoseconds that a recorded command used */
	/* Where stacks are recorded, each stored sample is one of these. */
	OP_STACKS_WHOLE,
	OP_STACKS_CUT_COPY, /* deeper than the copy of the stack */
	OP_STACKS_CUT_RULES, /* code without rules or a frame pointer */
	OP_STACKS_CUT_INVALID, /* a frame that no call can have made */
	OP_STACKS_CUT_DEPTH, /* more frames than the limit */
	OP_STACKS_CUT_PROCESS, /* in exec or exit, or its maps were lost */
	/* Beside that sum. */
	OP_STACKS_IN_KERNEL, /* walked there to their end, with no copy */
	OP_STACKS_CHECKED, /* walked both there and from a copy */
	OP_STACKS_DIFFERING, /* of those */
	OP_COUNTERS
};

/** What to say after the name of an event that was enabled and counted 0. */
static inline const char *op_event_silence(uint64_t time_running)
{
	return time_running ?
		       "never counted: it did not occur, or this CPU or virtual machine does not implement it" :
		       "never got a counter: use fewer events at once, or run for longer";
}

/** What happened since the flush before, so that merging adds. */
struct op_account {
	struct {
		uint32_t run, event;
		int64_t time; /* for the database, as is end; 0 elsewhere */
	} key;
	int64_t end;
	uint64_t counters[OP_COUNTERS];
};

/** Stored by number. Each comment says what a frame's address means. */
enum op_image_kind {
	OP_IMAGE_FILE, /* the address in the ELF file */
	OP_IMAGE_FILE_OFFSETS, /* a file that was unreadable: its offset */
	OP_IMAGE_VDSO, /* the address in the vdso's ELF image */
	OP_IMAGE_KERNEL, /* relative to _stext, modulo 2^64 */
	OP_IMAGE_MODULE, /* relative to the module's text */
	OP_IMAGE_KERNEL_CODE, /* BPF, trampolines: relative to the function */
	OP_IMAGE_ANONYMOUS, /* the run-time address */
	OP_IMAGE_JIT, /* the run-time address */
	OP_IMAGE_UNKNOWN, /* no known mapping; 0 for kernel code */
	OP_IMAGE_MARKER, /* not code, like [truncated]; 0 */
	OP_IMAGE_KINDS
};

/** Where an image's names came from, poorest first. Stored by number. */
enum op_names {
	OP_NAMES_NONE,
	OP_NAMES_EXPORTED, /* .dynsym */
	OP_NAMES_RUNTIME, /* kallsyms, a JIT's map, MiniDebugInfo, Go's table */
	OP_NAMES_COMPLETE, /* a full .symtab: debug files have no more */
};

/** Paths that stand for the kernel when no vmlinux names it. */
#define OP_PATH_KALLSYMS "/proc/kallsyms"
#define OP_PATH_NO_VMLINUX "/no-vmlinux"

struct op_image_info {
	struct {
		uint32_t kind; /* enum op_image_kind */
		/*
		 * As the process saw it. For what is no file, the name to show:
		 * "[vdso]", "anon (tgid:1 range:0x1000-0x2000)", a module's.
		 */
		op_string path;
		/*
		 * The build-id in lower-case hex; without one, "xxh3:" and a
		 * hash of the content; "" if neither is known.
		 */
		op_string id;
		/* The file's uid. Only root's files may name another's. */
		uint32_t owner;
	} key;
	uint32_t names; /* enum op_names */
	op_string problem; /* why the recorder got no names; cause and cure */
	op_string debuglink; /* so that a debug file is found without it */
	uint32_t debuglink_crc;
	/* The kernel: _stext in vmlinux, if known. Reports add it to show. */
	uint64_t link_base;
};

struct op_function {
	struct {
		uint32_t image;
		op_string name; /* mangled; "" if only the bounds are known */
		uint64_t start, size; /* in the image's addresses */
		/*
		 * Usually 0. Without a name, this row only stands for one that
		 * a later flush may bring, in a row with the same ticket.
		 */
		uint64_t ticket;
	} key;
};

static inline bool op_function_redeems(const struct op_function *function)
{
	return function->key.ticket && function->key.name;
}

struct op_frame {
	struct {
		uint32_t image;
		uint32_t function; /* of that image, or OP_NONE */
		uint64_t address; /* a caller's lies within its call */
	} key;
};

/** A node in the tree of all stacks. Its caller's position is lower. */
struct op_stack {
	struct {
		uint32_t caller; /* a stack, or OP_NONE for the outermost */
		uint32_t frame;
	} key;
};

struct op_task {
	struct {
		uint32_t run;
		uint32_t application; /* the executable's image, or OP_NONE */
		uint32_t tgid, tid; /* OP_NONE once merged away */
		op_string comm, cgroup;
	} key;
};

struct op_count {
	struct {
		int64_t time; /* since the epoch; a multiple of resolution */
		uint32_t event, task;
		uint32_t cpu; /* OP_NONE once merged away */
		uint32_t stack; /* its frame is the one that was sampled */
	} key;
	uint64_t samples;
	uint64_t weight; /* the sum of the samples' periods */
};

/** What a profile may have been summed over. Stored as bits. */
enum op_dimension {
	OP_DIMENSION_TIME = 1 << 0,
	OP_DIMENSION_CPU = 1 << 1,
	OP_DIMENSION_TID = 1 << 2,
	OP_DIMENSION_TGID = 1 << 3,
	OP_DIMENSION_COMM = 1 << 4,
	OP_DIMENSION_CGROUP = 1 << 5,
	OP_DIMENSION_CALLERS = 1 << 6,
	/*
	 * Without it, a caller in a named function has that function's start
	 * for its address, which tells nothing of lines or inlined calls.
	 */
	OP_DIMENSION_CALL_SITES = 1 << 7,
};

struct op_profile {
	int64_t resolution; /* of op_count times, in nanoseconds */
	uint32_t merged_away; /* of enum op_dimension */
	struct op_strings strings;
	OP_TABLE(struct op_run) runs;
	OP_TABLE(struct op_stretch) stretches;
	OP_TABLE(struct op_event_info) events;
	OP_TABLE(struct op_account) accounts;
	OP_TABLE(struct op_image_info) images;
	OP_TABLE(struct op_function) functions;
	OP_TABLE(struct op_frame) frames;
	OP_TABLE(struct op_stack) stacks;
	OP_TABLE(struct op_task) tasks;
	OP_TABLE(struct op_count) counts;
};

/** Free everything and leave @profile empty. */
void op_profile_clear(struct op_profile *profile);
#define op_drop_profile op_profile_clear

static inline const char *op_profile_text(const struct op_profile *profile,
					  op_string string)
{
	return op_strings_get(&profile->strings, string);
}

/** Add the samples and weight of @count to the row with its key. */
static inline struct op_error *op_profile_count(struct op_profile *profile,
						const struct op_count *count)
{
	struct op_count empty = { .key = count->key };
	uint32_t row = 0;

	OP_TRY(op_table_intern(&profile->counts, &empty, &row));
	profile->counts.items[row].samples += count->samples;
	profile->counts.items[row].weight += count->weight;
	return NULL;
}

/**
 * Add @from to @into, summing over the dimensions in @merge_away. All runs,
 * stretches, events and accounts are carried over, but only the images,
 * functions, frames, stacks and tasks that counts refer to: to filter, remove
 * rows from the counts of @from first. A run met twice covers both stretches
 * and is finished if either is; an image met twice keeps the richer names.
 * Fails only with OP_ERROR_NOMEM, after which @into can only be cleared.
 *
 * Times are rounded down to the coarser of the two resolutions, so setting that
 * of an empty @into rolls them up. Time merged away is 0.
 */
struct op_error *op_profile_merge(struct op_profile *into,
				  const struct op_profile *from,
				  uint32_t merge_away);

/**
 * Give each frame that holds a ticket the function that redeems it, or none. Do
 * this once all segments are merged. Frames may be equal afterwards.
 */
struct op_error *op_profile_redeem(struct op_profile *profile);

/** The memory that the rows and texts take, without indexes or spare room. */
uint64_t op_profile_bytes(const struct op_profile *profile);
#endif
