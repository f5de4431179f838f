/*
 * op_timeline.h: when a profile's runs recorded, and when its accounts accrued.
 * A flush leaves both implied by its run's begin and end; merging needs them
 * spelled out. Functions fail only with OP_ERROR_NOMEM.
 */
#ifndef OP_TIMELINE_H
#define OP_TIMELINE_H
#include "libop/db/op_period.h"

/** Add the stretches, and the times of accounts, that are only implied. */
struct op_error *op_timeline_spell_out(struct op_profile *profile);
/** For a flush of one run, whose clock nobody set, however long it lasted. */
struct op_error *op_timeline_mark_unbroken(struct op_profile *flush);
/** Undo that if every run is short and unbroken, so that little is lost. */
struct op_error *op_timeline_abbreviate(struct op_profile *profile);

/** A period that holds every run, and overlaps the time of every count. */
struct op_period op_timeline_extent(const struct op_profile *profile);

/**
 * Keep the runs, stretches and accounts that belong to @period or to the
 * counts, with one account for each run and event. Joins their time to
 * @accounted.
 */
struct op_error *op_timeline_cut(struct op_profile *profile,
				 struct op_period period,
				 struct op_period *accounted);
#endif
