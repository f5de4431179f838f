#include "libop/query/op_reading.h"

#include "libop/query/op_filter.h"
#include "libop/query/op_fleet_reading.h"
#include "libop/query/op_horizon.h"
#include "libop/query/op_session_paths.h"
#include "libop/query/op_thinning.h"
#include "libutil/op_progress.h"

enum {
	ALL_DIMENSIONS = OP_DIMENSION_TIME | OP_DIMENSION_CPU |
			 OP_DIMENSION_TID | OP_DIMENSION_TGID |
			 OP_DIMENSION_COMM | OP_DIMENSION_CGROUP |
			 OP_DIMENSION_CALLERS
};

/* A live recorder flushes far more often, if it has anything to write. */
static const int64_t longest_lag = 30 * OP_SECOND;

/* Asking the calendar takes microseconds, so each time is asked about once. */
struct sliced_time {
	int64_t key, begin;
};

/* Of one session. */
struct reading {
	struct op_query *query;
	struct op_selection *selection;
	struct op_run latest_run; /* its texts are stale */
	struct op_holes holes;
	struct op_progress progress;
	OP_TABLE(struct sliced_time) times; /* of the latest segment */
};

static void op_drop_reading(struct reading *reading)
{
	if (reading->query->shows_progress)
		op_progress_end(&reading->progress);
	op_vector_clear(&reading->holes);
	op_table_clear(&reading->times);
}

uint32_t op_kept_dimensions(const struct op_query *query, uint32_t separation)
{
	return query->keep | (query->slices ? OP_DIMENSION_TIME : 0) |
	       op_split_dimensions(separation, query->merge);
}

/* Note the latest run, and return all that the runs separate. */
static uint32_t meet_runs(struct reading *reading, struct op_profile *segment)
{
	uint32_t separation = 0;

	op_for_each (run, &segment->runs) {
		if (reading->query->override_separation)
			run->separation = reading->query->separation;
		separation |= run->separation;
		if (run->end >= reading->latest_run.end)
			reading->latest_run = *run;
	}
	return separation;
}

static void count_samples(struct reading *reading,
			  const struct op_profile *segment, uint32_t kept)
{
	struct op_coverage *coverage = &reading->selection->coverage;
	struct op_rolled_up *rolled = &coverage->rolled_up;
	uint32_t filtered = op_filter_dimensions(&reading->query->spec);
	uint32_t lacking = segment->merged_away & (kept | filtered);
	uint64_t samples = 0;

	op_for_each (count, &segment->counts)
		samples += count->samples;
	if (!samples)
		return;
	reading->selection->session_samples += samples;
	coverage->resolution =
		OP_MAX(coverage->resolution, segment->resolution);
	if (!lacking)
		return;
	rolled->dimensions |= lacking;
	rolled->filtered |= lacking & filtered;
	rolled->samples += samples;
	rolled->left_out += lacking & filtered ? samples : 0;
	op_for_each (run, &segment->runs)
		op_period_extend(&rolled->period,
				 (struct op_period){ run->begin, run->end });
}

/* Before merging, so that memory goes by slices and not by seconds. */
static struct op_error *slice_counts(struct reading *reading,
				     struct op_profile *segment)
{
	struct op_coverage *coverage = &reading->selection->coverage;

	if (!reading->selection->profile.counts.count)
		coverage->slicing = op_coverage_slicing(
			coverage, reading->query->slices, coverage->resolution);
	op_table_clear(&reading->times);
	op_for_each (count, &segment->counts) {
		struct sliced_time time = { .key = count->key.time };
		size_t known = reading->times.count;
		uint32_t row = 0;

		OP_TRY(op_table_intern(&reading->times, &time, &row));
		if (row == known)
			reading->times.items[row].begin =
				op_slice_begin(coverage->slicing, time.key);
		count->key.time = reading->times.items[row].begin;
	}
	/* Merging must not round these times again. */
	segment->resolution = 1;
	op_table_reindex(&segment->counts);
	return NULL;
}

/* Leave in @segment only what the query wants of it. */
static struct op_error *reduce(struct reading *reading,
			       struct op_profile *segment)
{
	struct op_query *query = reading->query;

	OP_TRY(op_filter(&query->spec, query->exclude_dependent, segment));
	if (query->slices)
		OP_TRY(slice_counts(reading, segment));
	return op_coarsen_places(segment, query->code_grain);
}

/*
 * Most sessions have one segment, which then needs no hashing. But its counts
 * may have equal keys. At a coarse grain most do, and to index those is
 * quadratic; and clocks are to be rounded only once they are summed. A page's
 * limit, too, holds for the stacks that a sum has left.
 */
static bool may_stand_as_sum(const struct reading *reading,
			     const struct op_profile *segment)
{
	const struct op_query *query = reading->query;
	const struct op_profile *sum = &reading->selection->profile;
	bool is_first = !sum->runs.count && !sum->functions.count;
	bool overfills_page = query->is_for_page &&
			      segment->stacks.count > OP_PAGE_LIMITS.stacks;

	return is_first && query->code_grain == OP_GRAIN_ADDRESSES &&
	       !op_query_sums_clocks(query) && !overfills_page;
}

static struct op_error *add_to_sum(struct reading *reading,
				   struct op_profile *segment, uint32_t kept)
{
	struct op_profile *sum = &reading->selection->profile;

	if (may_stand_as_sum(reading, segment)) {
		op_profile_clear(sum);
		*sum = *segment;
		*segment = (struct op_profile){};
		return NULL;
	}
	OP_TRY(op_profile_merge(sum, segment, ALL_DIMENSIONS & ~kept));
	return reading->query->is_for_page ? op_thin_out(sum, OP_PAGE_LIMITS) :
					     NULL;
}

static struct op_error *add_segment(void *context, struct op_profile *segment)
{
	struct reading *reading = context;
	uint32_t kept =
		op_kept_dimensions(reading->query, meet_runs(reading, segment));

	op_bring_within_horizon(segment, kept & OP_DIMENSION_TIME);
	count_samples(reading, segment, kept);
	op_progress_update(&reading->progress,
			   reading->selection->session_samples);
	OP_TRY(reduce(reading, segment));
	return add_to_sum(reading, segment, kept);
}

/* Whether the last run to end by @time was killed. */
static bool was_killed_by(const struct op_profile *profile, int64_t time)
{
	const struct op_run *last = NULL;

	op_for_each (run, &profile->runs)
		if (run->end <= time && (!last || run->end >= last->end))
			last = run;
	return last && !last->finished;
}

static bool failed_to_write(const struct op_profile *profile, int64_t time)
{
	op_for_each (account, &profile->accounts) {
		const struct op_run *run =
			&profile->runs.items[account->key.run];

		if (account->counters[OP_DROPPED_WRITE] && run->end >= time)
			return true;
	}
	return false;
}

static enum op_absence cause_of(const struct op_profile *profile,
				const struct op_gap *gap)
{
	if (gap->cause == OP_GAP_DAMAGED)
		return OP_ABSENT_DAMAGED;
	if (gap->cause == OP_GAP_INTERRUPTED)
		return failed_to_write(profile, gap->period.end) ?
			       OP_ABSENT_UNWRITABLE :
			       OP_ABSENT_PAUSED;
	return was_killed_by(profile, gap->period.begin) ? OP_ABSENT_KILLED :
							   OP_ABSENT_STOPPED;
}

static struct op_error *add_gap(void *context, const struct op_gap *gap)
{
	struct reading *reading = context;
	struct op_hole hole = { gap->period,
				cause_of(&reading->selection->profile, gap) };

	return op_holes_add(&reading->holes, hole, gap->period);
}

/* The holes of a session include all the time after it. */
static struct op_error *add_tail(struct reading *reading,
				 const struct op_session_summary *summary)
{
	struct op_gap tail = { { summary->held.end, INT64_MAX },
			       OP_GAP_NO_RECORDER };

	if (!summary->being_written)
		return add_gap(reading, &tail);
	return op_vector_push(
		&reading->holes,
		(struct op_hole){ tail.period, OP_ABSENT_UNWRITTEN });
}

static struct op_error *add_summary(const struct reading *reading,
				    const struct op_session_summary *summary)
{
	struct op_selection *selection = reading->selection;
	struct op_session_summary *sum = &selection->summary;

	sum->segments += summary->segments;
	sum->damaged_segments += summary->damaged_segments;
	sum->damaged_samples += summary->damaged_samples;
	sum->bytes += summary->bytes;
	sum->held_samples += summary->held_samples;
	sum->resolution = OP_MAX(sum->resolution, summary->resolution);
	sum->merged_away |= summary->merged_away;
	op_period_extend(&sum->held, summary->held);
	op_period_extend(&sum->widened, summary->widened);
	op_period_extend(&sum->accounted, summary->accounted);
	if (!summary->being_written)
		return NULL;
	sum->being_written = true;
	const struct op_run *run = op_table_find(&selection->profile.runs,
						 &reading->latest_run.key);

	return run ? op_vector_push(&selection->live_runs,
				    run - selection->profile.runs.items) :
		     NULL;
}

static struct op_session_reader reader_for(struct reading *reading)
{
	const struct op_query *query = reading->query;
	/* What a run separates is known only once its segment is read. */
	bool known = query->override_separation;
	uint32_t filtered = op_filter_dimensions(&query->spec);
	uint32_t surely =
		filtered |
		op_kept_dimensions(query, known ? query->separation : 0);
	uint32_t perhaps = known ? 0 : op_kept_dimensions(query, UINT32_MAX);

	return (struct op_session_reader){
		.period = op_query_limits_time(query) ?
				  reading->selection->coverage.asked :
				  (struct op_period){},
		.unwanted = ALL_DIMENSIONS & ~surely & ~perhaps,
		.unwanted_unless_separated = perhaps & ~surely,
		.visit = add_segment,
		.gap = add_gap,
		.context = reading,
		.notifier = query->notifier,
	};
}

/* A hole is where none of the sessions has recorded. */
static struct op_error *read_session(struct op_query *query, const char *path,
				     struct op_clickhouse *fleet,
				     struct op_selection *selection)
{
	op_auto(reading) struct reading reading = { .query = query,
						    .selection = selection };
	const struct op_session_reader reader = reader_for(&reading);
	struct op_session_summary summary;

	if (query->shows_progress)
		reading.progress = op_progress_begin("Reading samples", 0);
	OP_TRY(op_vector_push(&reading.holes, (struct op_hole){}));
	OP_TRY(fleet ? op_fleet_read(fleet, query, &reader, selection,
				     &summary) :
		       op_explain_session(query, op_session_read(path, &reader,
								 &summary)));
	summary.held = op_period_within_horizon(summary.held);
	summary.accounted = op_period_within_horizon(summary.accounted);
	summary.resolution = OP_MIN(summary.resolution, OP_DAY);
	reading.holes.items[0].period =
		(struct op_period){ INT64_MIN, summary.held.begin };
	OP_TRY(add_tail(&reading, &summary));
	OP_TRY(op_holes_intersect(&selection->coverage.holes, &reading.holes));
	return add_summary(&reading, &summary);
}

/* The history should reach the present: it shows it if it does not. */
static struct op_period expected_period(const struct op_query *query,
					const struct op_selection *selection)
{
	struct op_period period = selection->summary.held;
	int64_t now = selection->coverage.now;
	int64_t lag = selection->summary.being_written ? longest_lag : 0;

	if (query->history && period.end && now - period.end > lag)
		period.end = now;
	return period;
}

static struct op_error *settle_coverage(const struct op_query *query,
					struct op_selection *selection)
{
	struct op_coverage *coverage = &selection->coverage;
	struct op_period wanted = coverage->asked;

	if (op_query_limits_time(query))
		op_period_extend(&wanted, selection->summary.widened);
	coverage->held = selection->summary.held;
	coverage->covered =
		op_period_overlap(wanted, expected_period(query, selection));
	struct op_hole all = { coverage->covered, OP_ABSENT_STOPPED };

	coverage->rolled_up.period =
		op_period_overlap(coverage->rolled_up.period, all.period);
	return op_holes_intersect(&coverage->holes,
				  &(struct op_holes){ &all, 1, 1 });
}

struct op_error *op_read_sessions(struct op_query *query,
				  struct op_clickhouse *fleet,
				  struct op_selection *selection)
{
	struct op_hole always = { { INT64_MIN, INT64_MAX }, OP_ABSENT_STOPPED };

	OP_TRY(op_vector_push(&selection->coverage.holes, always));
	op_for_each (path, &selection->sessions)
		OP_TRY(read_session(query, *path, fleet, selection));
	return settle_coverage(query, selection);
}
