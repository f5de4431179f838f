/*
 * truth.h: pt-truth, which makes the Intel PT recording that a processor would
 * have made of a program, together with what the program really did. It shares
 * nothing with the decoder that it tests. Any failure ends the program.
 */
#ifndef TRUTH_H
#define TRUTH_H
#include <err.h>
#include <stdbool.h>
#include <stdint.h>

#include "libutil/op_vector.h"

enum kind {
	PLAIN,
	JUMP,
	CALL,
	TAKEN,
	NOT_TAKEN,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
	SYSTEM_CALL,
};

/** An instruction that ran. */
struct step {
	uint64_t address;
	uint64_t next; /* where it led; unknown for a system call */
	uint64_t return_address; /* that a call pushed */
	uint32_t tid;
	enum kind kind;
	bool begins_round; /* it is the mark of that name */
};

struct mapping {
	size_t since; /* the first step that could use it */
	uint64_t start, end, offset, inode;
	uint32_t major, minor;
	char *path;
};

struct run {
	uint32_t pid;
	char name[16];
	OP_VECTOR(struct step) steps; /* of all threads, which took turns */
	OP_VECTOR(struct mapping) mappings;
};

enum timing {
	NO_TIME,
	TSC,
	MTC,
	CYC,
};

struct options {
	int whole, cpus, task_switches, no_return_compression, snapshots;
	int turn, psb_bytes, piece_bytes;
	long signal_at, overflow_at, instructions;
	enum timing timing;
};

/* The made-up machine. An instruction takes a nanosecond. */
enum {
	TICKS_PER_NS = 2,
	BUS_RATIO = 20,
	TICKS_PER_CRYSTAL = 50,
	MTC_SHIFT = 3,
	KERNEL_NS = 1000,
	OVERFLOW_INSTRUCTIONS = 500,
};
#define START_NS UINT64_C(1000000000000)

/** One line of the truth, as it is written to the file. */
struct fact {
	uint64_t address, time; /* in nanoseconds, when it had run */
	uint32_t tid;
	uint16_t cpu;
	uint8_t kind, is_lost;
};

/** Where a piece of a trace ends. */
struct cut {
	size_t offset;
	uint64_t time;
};

/** The packets of one CPU or one thread. */
struct trace {
	uint32_t cpu, tid; /* one of them is UINT32_MAX */
	struct op_buffer bytes;
	OP_VECTOR(struct cut) cuts;
};

/** A thread's stay on a CPU. */
struct turn {
	uint64_t start, end;
	uint32_t tid, cpu;
};

struct recording {
	OP_VECTOR(struct trace) traces;
	OP_VECTOR(struct turn) turns;
	OP_VECTOR(uint64_t) mapping_times;
	uint64_t end;
};

static inline void must(struct op_error *error)
{
	if (error)
		errx(EXIT_FAILURE, "%s", error->message);
}

void single_step(const char **command, const struct options *options,
		 struct run *ret);
/** Writes a struct fact for each instruction to @truth, unless it is NULL. */
void play(const struct run *run, const struct options *options, FILE *truth,
	  struct recording *ret);
void write_perf_data(const struct run *run, const struct recording *recording,
		     const struct options *options, FILE *file);
#endif
