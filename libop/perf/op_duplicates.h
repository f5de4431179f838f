/*
 * op_duplicates.h: threads that are watched twice. Nothing tells whether one
 * that was born while events were being opened has inherited them, so it gets
 * its own too. If two like events then write for one thread, the later one is
 * needless for all who have it, since they inherited both.
 */
#ifndef OP_DUPLICATES_H
#define OP_DUPLICATES_H
#include "libop/perf/op_record.h"
#include "libop/perf/op_sampler.h"

/**
 * Whether @record, which the event @writer wrote, repeats another. Call it for
 * all records in time order. It retires needless events.
 */
bool op_is_duplicate(struct op_sampler *sampler,
		     const struct op_open_source *writer,
		     const struct op_record *record);
#endif
