#include "libop/query/op_query.h"

#include "libop/query/op_elapsed.h"
#include "libop/query/op_fleet_reading.h"
#include "libop/query/op_health.h"
#include "libop/query/op_horizon.h"
#include "libop/query/op_reading.h"
#include "libop/query/op_session_paths.h"

static struct op_error *resolve_range(const struct op_query *query, int64_t now,
				      struct op_period held,
				      struct op_period *ret)
{
	const struct op_time_frame frame = { now, held.begin, held.end,
					     query->history || query->fleet };
	struct op_error *err = op_time_range_resolve(&query->spec.time, &frame,
						     &ret->begin, &ret->end);

	return err ? op_error_wrap(err, "the time range") : NULL;
}

/* Offsets and clock times depend on what the sessions hold. */
static struct op_error *resolve_time(const struct op_query *query,
				     struct op_selection *selection)
{
	struct op_coverage *coverage = &selection->coverage;

	op_for_each (path, &selection->sessions) {
		struct op_session_size size;

		OP_TRY(op_explain_session(query,
					  op_session_size(*path, &size)));
		op_period_extend(&coverage->held,
				 op_period_within_horizon(size.held));
	}
	return resolve_range(query, coverage->now, coverage->held,
			     &coverage->asked);
}

/* Asking a fleet what it holds is costly, so first see if that matters. */
static struct op_error *resolve_fleet_time(struct op_clickhouse *fleet,
					   const struct op_query *query,
					   struct op_coverage *coverage)
{
	int64_t now = coverage->now;
	struct op_period always = { 1, now }, lately = { now - 2, now - 1 };
	struct op_period other = {};

	if (!op_failed(resolve_range(query, now, always, &coverage->asked)) &&
	    !op_failed(resolve_range(query, now, lately, &other)) &&
	    !memcmp(&other, &coverage->asked, sizeof(other)))
		return NULL;
	OP_TRY(op_fleet_held(fleet, query, &coverage->held));
	return resolve_range(query, now, coverage->held, &coverage->asked);
}

static struct op_error *open_source(const struct op_query *query,
				    struct op_selection *selection,
				    struct op_clickhouse **fleet)
{
	if (query->fleet)
		return op_fleet_open(query, &selection->sessions, fleet);
	if (query->spec.labels.count || query->label_keys.count)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "only a fleet has labels"),
			"oppush --label gives them, and opreport --fleet=URL reads them");
	return op_list_sessions(query, &selection->sessions);
}

static struct op_error *read_sessions(struct op_query *query,
				      int64_t resolution,
				      struct op_selection *selection)
{
	struct op_coverage *coverage = &selection->coverage;
	op_auto(clickhouse) struct op_clickhouse *fleet = NULL;

	selection->merge = query->merge;
	*coverage = (struct op_coverage){
		.timed = query->history || op_query_limits_time(query) ||
			 query->slices,
		.now = op_now(CLOCK_REALTIME),
		.asked = { INT64_MIN, INT64_MAX },
		.asked_step = query->step,
		.resolution = resolution,
	};
	OP_TRY(open_source(query, selection, &fleet));
	if (query->spec.has_time || query->slices)
		OP_TRY(fleet ? resolve_fleet_time(fleet, query, coverage) :
			       resolve_time(query, selection));
	if (query->period.begin || query->period.end)
		coverage->asked = query->period;
	return op_read_sessions(query, fleet, selection);
}

struct op_error *op_query_run(struct op_query *query,
			      struct op_selection *selection)
{
	const struct op_coverage *coverage = &selection->coverage;

	OP_TRY(read_sessions(query, 0, selection));
	/* The oldest samples are nearly always the coarsest, and set the grain.
	 */
	if (query->slices && selection->profile.counts.count &&
	    coverage->resolution > coverage->slicing.grain) {
		int64_t resolution = coverage->resolution;

		op_selection_clear(selection);
		OP_TRY(read_sessions(query, resolution, selection));
	}
	for (int tag = 0; tag < OP_IMAGE_TAGS; tag++)
		OP_TRY(op_patterns_check(&query->spec.images[tag]));
	OP_TRY(op_profile_redeem(&selection->profile));
	op_health_scale(&selection->profile);
	return op_choose_time(query, selection);
}

void op_selection_clear(struct op_selection *selection)
{
	op_profile_clear(&selection->profile);
	op_texts_clear(&selection->sessions);
	op_vector_clear(&selection->live_runs);
	op_vector_clear(&selection->labels);
	op_coverage_clear(&selection->coverage);
	*selection = (struct op_selection){};
}
