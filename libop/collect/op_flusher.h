/*
 * op_flusher.h: moves a collector's profile to the session. Compressing and
 * syncing happen on a thread, so a slow disk holds up nothing else.
 */
#ifndef OP_FLUSHER_H
#define OP_FLUSHER_H
#include <pthread.h>

#include "libop/collect/op_backlog.h"
#include "libop/collect/op_collector.h"
#include "libop/db/op_session.h"
#include "libop/perf/op_sampler.h"

/** What each collector of a recording leaves to the next. */
struct op_flusher_memory {
	uint64_t totals[OP_MAX_EVENTS][OP_COUNTERS]; /* written or waiting */
	uint64_t kernel_samples;
	/* The run that was last given a session, and when; 0 once it ended. */
	uint8_t run_id[16];
	int64_t begin;
	int64_t last_flush; /* that was written, since the epoch; or 0 */
	double samples_a_second; /* in that */
	char trouble[512]; /* why the last one was not, or "" */
	struct op_backlog backlog;
};

/** What became of a flush. */
enum op_flush_fate {
	OP_FLUSH_WRITTEN,
	OP_FLUSH_WAITS, /* in the backlog */
	OP_FLUSH_DROPPED,
};

/** Set the first six, which must outlive it, and zero the rest. */
struct op_flusher {
	struct op_collector *collector;
	const struct op_sampler *sampler;
	struct op_session_dir *dir;
	const struct op_notifier *notifier;
	struct op_flusher_memory *memory;
	struct op_retention retention;

	bool is_open, is_paused;
	struct op_session_writer *writer; /* NULL until one could be opened */
	struct op_sampler_totals accounted;
	enum op_flush_fate told; /* the last that the user heard of */
	int64_t next_upkeep; /* when a history is flushed even without samples
			      */
	bool busy; /* the thread has the writer and the next four */
	pthread_t thread;
	struct op_profile writing;
	struct op_error *result;
	enum op_flush_fate fate;
};

/** Open the session current. After a failure, each flush tries again. */
struct op_error *op_flusher_open(struct op_flusher *flusher);
/**
 * Carry on after another collector. If its run is not ours it has died, and is
 * written as one that ended early, since it may never have flushed.
 */
struct op_error *op_flusher_take_over(struct op_flusher *flusher);
/** Wait for any write, and close the session. */
void op_flusher_close(struct op_flusher *flusher);

/**
 * Start a flush, unless one is under way. If a write fails, the user is told,
 * and it is tried again before the next. Once the backlog is full, samples are
 * counted as dropped instead. Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_flusher_begin(struct op_flusher *flusher);
/** No flush covers the time of a pause, so that reports show it as a gap. */
void op_flusher_set_paused(struct op_flusher *flusher, bool paused);
/** See to a write that has ended, if any. This never waits. */
void op_flusher_look(struct op_flusher *flusher);
/** Flush and wait. @finished marks the end of the run, or of its session. */
struct op_error *op_flusher_flush(struct op_flusher *flusher, bool finished);
#endif
