/*
 * op_pt_history.h: which thread was on each CPU, and what it had mapped, at any
 * time of a recording. Decoders work on many times at once, so unlike op_tasks
 * it keeps the past. No locking.
 */
#ifndef OP_PT_HISTORY_H
#define OP_PT_HISTORY_H
#include "libop/process/op_tasks.h"
#include "libop/pt/op_pt.h"

/** How many of the sorted items of @v have a @member of at most @time. */
#define op_pt_count_until(v, member, time)                     \
	({                                                     \
		size_t low_ = 0, high_ = (v)->count;           \
		while (low_ < high_) {                         \
			size_t mid_ = (low_ + high_) / 2;      \
			if ((v)->items[mid_].member <= (time)) \
				low_ = mid_ + 1;               \
			else                                   \
				high_ = mid_;                  \
		}                                              \
		low_;                                          \
	})

/**
 * A process's mappings until one was replaced. It also has those that came
 * after a given moment, so a trace's time may lag without harm.
 */
struct op_pt_space {
	int64_t until;
	uint32_t serial;
	struct op_maps maps;
	struct op_backing *executable; /* held, or NULL */
	const struct op_pt_space *next; /* of the same pid */
};

struct op_pt_turn {
	int64_t since;
	uint32_t pid, tid;
};

struct op_pt_name {
	int64_t since;
	uint32_t pid;
	char comm[OP_COMM_SIZE];
};

struct op_pt_cpu_history {
	uint32_t key;
	int64_t vacated; /* when a traced thread left for others; or -1 */
	OP_VECTOR(struct op_pt_turn) turns;
};

struct op_pt_thread_history {
	uint32_t key;
	OP_VECTOR(struct op_pt_name) names;
};

struct op_pt_process_history {
	uint32_t key;
	OP_VECTOR(struct op_pt_space) spaces;
};

/** A zeroed one is empty. */
struct op_pt_history {
	struct op_tasks tasks; /* until it is finished */
	OP_TABLE(struct op_pt_cpu_history) cpus;
	OP_TABLE(struct op_pt_thread_history) threads;
	OP_TABLE(struct op_pt_process_history) processes;
	bool has_times; /* whoever finishes it may clear this */
};

/** Take in any record but the kernel's own mappings, in time order. */
struct op_error *op_pt_history_add(struct op_pt_history *history,
				   const struct op_perf_item *item);
struct op_error *op_pt_history_finish(struct op_pt_history *history);
void op_pt_history_clear(struct op_pt_history *history);

/**
 * Set the pid and tid of @task to those on its CPU at *@time, if any are known.
 * With @is_switching it is changing threads, so *@time may move on to a switch
 * whose record comes a moment later. Returns when the next one comes.
 */
int64_t op_pt_history_turn(struct op_pt_history *history, bool is_switching,
			   int64_t *time, struct op_pt_task *task);
/** Fill in the rest of @task from its tid. Returns until when that holds. */
int64_t op_pt_history_describe(struct op_pt_history *history, int64_t time,
			       struct op_pt_task *task);
/**
 * NULL if nothing was mapped at @address. Without times all spaces from @space
 * on count, and *@is_ambiguous is set if they disagree.
 */
const struct op_mapping *op_pt_history_find(const struct op_pt_history *history,
					    const struct op_pt_space *space,
					    uint64_t address,
					    bool *is_ambiguous);
#endif
