#include "libop/query/op_fleet_reading.h"

#include "libop/db/op_gaps.h"
#include "libop/db/op_timeline.h"
#include "libop/fleet/op_fleet_connect.h"
#include "libop/fleet/op_fleet_sums.h"
#include "libop/query/op_coverage_notes.h"
#include "libop/query/op_filter.h"
#include "libop/query/op_fleet_filter.h"
#include "libop/query/op_hosts.h"
#include "libop/query/op_reading.h"
#include "libutil/op_divisor.h"

/* An unfinished run whose latest samples are younger counts as going on. */
#define LONGEST_PUSH_LAG (10 * OP_MINUTE)
/* Every time zone's offset is a multiple of it. */
#define ZONE_STEP (15 * OP_MINUTE)

/* Of several hosts, more samples than this keep no dispensable dimension. */
static const uint64_t most_detailed_samples = 1000000;

struct reading {
	struct op_query *query;
	struct op_selection *selection;
	struct op_fleet_scope scope;
	struct op_fleet_runs runs;
	struct op_fleet_plan plan;
	uint32_t dispensed; /* dimensions */
	struct op_profile segment;
	struct op_session_summary summary;
};

static void op_drop_reading(struct reading *reading)
{
	op_fleet_scope_clear(&reading->scope);
	op_fleet_runs_clear(&reading->runs);
	op_profile_clear(&reading->segment);
}

struct op_error *op_fleet_open(const struct op_query *query,
			       struct op_texts *sessions,
			       struct op_clickhouse **ret)
{
	const struct op_spec *spec = &query->spec;

	if (spec->archive || spec->texts[OP_TAG_SESSION].count ||
	    spec->texts[OP_TAG_SESSION_EXCLUDE].count)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "a fleet has no sessions or archives"),
			"choose with host:, label: and time:");
	OP_TRY(op_fleet_connect(query->fleet, query->notifier, ret));
	return op_texts_add(sessions, "%s", op_clickhouse_name(*ret));
}

static struct op_error *explain_no_hosts(const struct op_clickhouse *server,
					 const struct op_spec *spec)
{
	const char *name = op_clickhouse_name(server);

	if (!spec->texts[OP_TAG_HOST].count && !spec->labels.count)
		return op_error_hint(op_error_new(OP_ERROR_MISSING,
						  "%s holds no samples", name),
				     "send some with oppush");
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "no host in %s matches the specification", name),
		"--by=host lists the hosts, and --by=label:KEY the values of a label");
}

struct op_error *op_fleet_held(struct op_clickhouse *server,
			       const struct op_query *query,
			       struct op_period *ret)
{
	op_auto(fleet_scope) struct op_fleet_scope always = {
		.server = server, .period = OP_ALL_TIME
	};

	OP_TRY(op_fleet_choose_batches(&query->spec, &always));
	OP_TRY(op_fleet_read_extent(&always, 0, ret));
	return ret->end ? NULL : explain_no_hosts(server, &query->spec);
}

/* What lies beyond the period takes long to learn, and seldom matters. */
static struct op_error *find_held(struct reading *reading)
{
	struct op_coverage *coverage = &reading->selection->coverage;
	struct op_period asked = reading->scope.period;
	struct op_period held = reading->runs.extent;

	if (!held.end ||
	    (asked.begin != INT64_MIN && asked.begin < held.begin) ||
	    (asked.end > held.end && asked.end < coverage->now))
		OP_TRY(op_fleet_held(reading->scope.server, reading->query,
				     &held));
	op_period_extend(&coverage->held, held);
	reading->summary.held = coverage->held;
	reading->summary.held_samples = OP_MAX(reading->runs.samples, 1U);
	return NULL;
}

/* The server knows no local calendar, so it sums to steps that fit any. */
static int64_t choose_time_step(const struct reading *reading)
{
	if (!reading->query->slices)
		return 1;
	struct op_slicing slicing = op_coverage_slicing(
		&reading->selection->coverage, reading->query->slices,
		reading->scope.resolution);

	return op_common_divisor(slicing.step, ZONE_STEP);
}

static uint32_t separate_runs(const struct op_query *query,
			      struct op_profile *segment)
{
	uint32_t separation = 0;

	op_for_each (run, &segment->runs) {
		if (query->override_separation)
			run->separation = query->separation;
		separation |= run->separation;
	}
	return separation;
}

static void plan_code(const struct op_query *query, uint32_t separation,
		      struct op_fleet_plan *plan)
{
	bool by_image =
		op_spec_names_images(&query->spec) || query->exclude_dependent;
	bool has_owners = separation & (OP_SEPARATE_LIB | OP_SEPARATE_KERNEL) &&
			  (by_image || !(query->merge & OP_MERGE_LIB));

	plan->functions = query->code_grain != OP_GRAIN_TOTALS || by_image;
	plan->addresses = !query->functions_only;
	plan->applications = plan->functions && (plan->addresses || has_owners);
}

static void make_plan(struct reading *reading)
{
	const struct op_query *query = reading->query;
	struct op_fleet_plan *plan = &reading->plan;
	uint32_t separation = separate_runs(query, &reading->segment);
	size_t hosts = reading->selection->coverage.hosts;

	if (hosts > 1 && reading->runs.samples > most_detailed_samples)
		reading->dispensed =
			query->dispensable &
			~op_split_dimensions(separation, query->merge);
	*plan = (struct op_fleet_plan){
		.kept = op_kept_dimensions(query, separation) &
			~reading->dispensed,
		.exemplified = op_filter_dimensions(&query->spec),
		.time_step = choose_time_step(reading),
		.by_host = query->by_host,
		.by_events = query->time_kind == OP_TIME_WALL,
	};
	plan_code(query, separation, plan);
	/* One host's times are to be rounded as its own report rounds them. */
	if (hosts == 1 && op_query_sums_clocks(query))
		plan->by_host = plan->functions = plan->addresses =
			plan->applications = true;
	plan->only_costliest = reading->dispensed && query->hot_addresses_only;
}

/* Whether samples were recorded outside the period is not known in detail. */
static struct op_error *find_covers(const struct reading *reading,
				    struct op_covers *covers)
{
	struct op_period held = reading->summary.held;
	struct op_period met = reading->runs.extent;
	struct op_cover first = { .period = { held.begin - 1, held.begin } };
	struct op_cover last = { .period = { held.end, held.end + 1 },
				 .run = { 1 } };

	OP_TRY(op_covers_add(covers, &reading->segment));
	if (!met.end || held.begin < met.begin)
		OP_TRY(op_vector_push(covers, first));
	return held.end > met.end ? op_vector_push(covers, last) : NULL;
}

/* A run whose labels changed goes on under the new ones, chosen or not. */
static void settle_runs(struct reading *reading)
{
	const struct op_query *query = reading->query;
	int64_t recent = reading->selection->coverage.now - LONGEST_PUSH_LAG;

	op_for_each (run, &reading->segment.runs) {
		if (query->spec.labels.count || query->label_keys.count)
			run->finished |= run->end < recent;
		reading->summary.being_written |=
			!run->finished && run->end >= recent;
	}
}

static struct op_error *cut_to_period(struct reading *reading)
{
	struct op_session_summary *summary = &reading->summary;
	struct op_period period = reading->scope.period;

	summary->segments = OP_MIN(reading->runs.batches, UINT32_MAX);
	summary->resolution = reading->scope.resolution;
	summary->accounted = OP_NO_TIME;
	if (op_query_limits_time(reading->query))
		summary->widened = op_period_widen(period, summary->resolution);
	OP_TRY(op_timeline_cut(&reading->segment, period, &summary->accounted));
	summary->accounted = op_period_or_zero(summary->accounted);
	return NULL;
}

/* Cutting drops runs, so the labels of the others are found by their ids. */
static struct op_error *keep_labels(struct reading *reading,
				    struct op_profile *uncut)
{
	size_t keys = reading->query->label_keys.count;
	const uint32_t *labels = reading->runs.labels.items;

	op_for_each (run, &reading->segment.runs) {
		const struct op_run *before =
			op_table_find(&uncut->runs, &run->key);

		for (size_t key = 0; key < keys; key++)
			OP_TRY(op_vector_push(
				&reading->selection->labels,
				labels[(before - uncut->runs.items) * keys +
				       key]));
	}
	reading->selection->labels_per_run = keys;
	return NULL;
}

/* Unless the selection took the segment whole, it numbers its texts anew. */
static struct op_error *carry_labels(const struct reading *reading)
{
	struct op_selection *selection = reading->selection;

	if (reading->segment.runs.count)
		op_for_each (label, &selection->labels)
			OP_TRY(op_strings_intern(
				&selection->profile.strings,
				op_profile_text(&reading->segment, *label),
				label));
	return NULL;
}

static struct op_error *read_counts(struct reading *reading)
{
	op_auto(profile) struct op_profile uncut = {};

	make_plan(reading);
	if (reading->runs.list.count) {
		OP_TRY(op_fleet_choose_counts(reading->query, &reading->runs,
					      &reading->segment,
					      &reading->scope));
		OP_TRY(op_fleet_read_counts(&reading->scope, &reading->runs,
					    &reading->plan, &reading->segment));
	}
	op_for_each (run, &reading->segment.runs)
		OP_TRY(op_vector_push(&uncut.runs, *run));
	OP_TRY(cut_to_period(reading));
	return keep_labels(reading, &uncut);
}

static struct op_error *count_rolled_up(struct reading *reading)
{
	struct op_rolled_up *rolled = &reading->selection->coverage.rolled_up;
	uint32_t filtered = reading->plan.exemplified;
	uint32_t needed = reading->plan.kept | filtered;

	op_for_each (run, &reading->runs.list) {
		rolled->dimensions |= run->merged_away & needed;
		reading->summary.merged_away |= run->merged_away;
	}
	reading->selection->profile.merged_away |= rolled->dimensions;
	rolled->filtered = rolled->dimensions & filtered;
	if (!rolled->dimensions)
		return NULL;
	OP_TRY(op_fleet_count_samples(&reading->scope, needed,
				      &rolled->samples));
	if (rolled->filtered)
		OP_TRY(op_fleet_count_samples(&reading->scope, filtered,
					      &rolled->left_out));
	return op_fleet_read_extent(&reading->scope, needed, &rolled->period);
}

/* The page of a report still has a time line, with one slice. */
static void tell_of_dispensing(const struct reading *reading)
{
	struct op_selection *selection = reading->selection;
	struct op_period span =
		op_period_overlap(reading->scope.period, reading->runs.extent);

	op_notify(
		&reading->query->notifier,
		"the samples of %zu hosts are summed over %s; to keep that, choose one host or less time",
		selection->coverage.hosts,
		op_dimensions_text(reading->dispensed).text);
	selection->profile.merged_away |= reading->dispensed;
	if (!(reading->dispensed & OP_DIMENSION_TIME))
		return;
	op_for_each (count, &selection->profile.counts)
		count->key.time = span.begin;
	op_table_reindex(&selection->profile.counts);
}

static struct op_error *complete_selection(struct reading *reading)
{
	struct op_selection *selection = reading->selection;
	const struct op_profile *profile = &selection->profile;
	int64_t recent = selection->coverage.now - LONGEST_PUSH_LAG;

	op_for_each (run, &profile->runs)
		if (!run->finished && run->end >= recent)
			OP_TRY(op_vector_push(&selection->live_runs,
					      run - profile->runs.items));
	if (reading->dispensed)
		tell_of_dispensing(reading);
	/* Only the explanation of an empty report needs the unfiltered sum. */
	if (!profile->counts.count && reading->runs.list.count)
		OP_TRY(op_fleet_count_samples(&reading->scope, 0,
					      &selection->session_samples));
	OP_TRY(op_count_hosts(profile, &selection->coverage));
	return count_rolled_up(reading);
}

struct op_error *op_fleet_read(struct op_clickhouse *server,
			       struct op_query *query,
			       const struct op_session_reader *reader,
			       struct op_selection *selection,
			       struct op_session_summary *ret)
{
	op_auto(reading) struct reading reading = {
		.query = query,
		.selection = selection,
		.scope = { .server = server,
			   .period = op_query_limits_time(query) ?
					     reader->period :
					     OP_ALL_TIME },
		.runs.label_keys = &query->label_keys,
		.runs.exact_accounts = query->time_kind == OP_TIME_AS_STORED,
	};
	op_auto(vector) struct op_covers covers = {};

	OP_TRY(op_fleet_choose_batches(&query->spec, &reading.scope));
	OP_TRY(op_fleet_read_runs(&reading.scope, &reading.runs,
				  &reading.segment));
	OP_TRY(op_count_hosts(&reading.segment, &selection->coverage));
	OP_TRY(find_held(&reading));
	OP_TRY(find_covers(&reading, &covers));
	settle_runs(&reading);
	OP_TRY(read_counts(&reading));
	OP_TRY(reader->visit(reader->context, &reading.segment));
	OP_TRY(carry_labels(&reading));
	OP_TRY(op_covers_report_gaps(&covers, reading.scope.period, reader));
	OP_TRY(complete_selection(&reading));
	*ret = reading.summary;
	ret->bytes = op_clickhouse_traffic(server).received;
	return NULL;
}
