#include "libop/query/op_query.h"

#include "libop/query/op_filter.h"
#include "libop/query/op_health.h"

enum {
	ALL_DIMENSIONS = OP_DIMENSION_TIME | OP_DIMENSION_CPU |
			 OP_DIMENSION_TID | OP_DIMENSION_TGID |
			 OP_DIMENSION_COMM | OP_DIMENSION_CGROUP |
			 OP_DIMENSION_CALLERS
};

struct reading {
	struct op_query *query;
	struct op_selection *selection;
	struct op_run latest_run; /* of this session; its texts are stale */
};

static uint32_t unused_dimensions(const struct op_query *query,
				  uint32_t separation)
{
	return ALL_DIMENSIONS & ~query->keep &
	       ~op_split_dimensions(separation, query->merge);
}

static struct op_error *add_segment(void *context, struct op_profile *segment)
{
	struct reading *reading = context;
	struct op_query *query = reading->query;
	struct op_profile *profile = &reading->selection->profile;
	uint32_t separation = 0;

	op_for_each (run, &segment->runs) {
		if (query->override_separation)
			run->separation = query->separation;
		separation |= run->separation;
		if (run->end >= reading->latest_run.end)
			reading->latest_run = *run;
	}
	op_for_each (count, &segment->counts)
		reading->selection->session_samples += count->samples;
	OP_TRY(op_filter(&query->spec, query->exclude_dependent, segment));
	if (profile->runs.count)
		return op_profile_merge(profile, segment,
					unused_dimensions(query, separation));
	/* Most sessions have one segment, which then needs no hashing. */
	op_profile_clear(profile);
	*profile = *segment;
	*segment = (struct op_profile){};
	return NULL;
}

static struct op_error *add_summary(const struct reading *reading,
				    const struct op_session_summary *summary)
{
	struct op_selection *selection = reading->selection;

	selection->summary.segments += summary->segments;
	selection->summary.damaged_segments += summary->damaged_segments;
	selection->summary.damaged_samples += summary->damaged_samples;
	selection->summary.bytes += summary->bytes;
	if (!summary->being_written)
		return NULL;
	selection->summary.being_written = true;
	const struct op_run *run = op_table_find(&selection->profile.runs,
						 &reading->latest_run.key);

	return run ? op_vector_push(&selection->live_runs,
				    run - selection->profile.runs.items) :
		     NULL;
}

static struct op_error *read_session(struct op_query *query, const char *path,
				     struct op_selection *selection)
{
	struct reading reading = { .query = query, .selection = selection };
	/* What a run separates is known only once its segment is read. */
	uint32_t separation =
		query->override_separation ? query->separation : UINT32_MAX;
	const struct op_session_reader reader = {
		.unwanted = unused_dimensions(query, separation) &
			    ~op_filter_dimensions(&query->spec),
		.visit = add_segment,
		.context = &reading,
		.notifier = query->notifier,
	};
	struct op_session_summary summary;
	struct op_error *err = op_session_read(path, &reader, &summary);

	if (err && err->kind == OP_ERROR_MISSING && !err->hint)
		return op_error_hint(
			err,
			"record with operf or opcontrol --start, or give --session-dir");
	return err ? err : add_summary(&reading, &summary);
}

static struct op_error *add_session(const struct op_query *query,
				    const char *name, struct op_texts *paths)
{
	const char *archive = query->spec.archive;
	op_auto(free) char *path = NULL;

	if (op_texts_contain(&query->spec.texts[OP_TAG_SESSION_EXCLUDE], name))
		return NULL;
	if (*name == '/' || *name == '.')
		path = strdup(name);
	else if (archive)
		path = op_format("%s" OP_DEFAULT_SESSION_DIR "/samples/%s",
				 archive, name);
	else
		path = op_format("%s/samples/%s", query->session_dir, name);
	if (!path)
		return op_error_nomem();
	op_auto(free) char *real = realpath(path, NULL);

	/* One session under two names must not be counted twice. */
	if (op_texts_contain(paths, real ? real : path))
		return NULL;
	return op_texts_add(paths, "%s", real ? real : path);
}

static struct op_error *list_sessions(const struct op_query *query,
				      struct op_texts *paths)
{
	const struct op_texts *names = &query->spec.texts[OP_TAG_SESSION];

	if (!names->count)
		OP_TRY(add_session(query, OP_CURRENT_SESSION, paths));
	op_for_each (name, names)
		OP_TRY(add_session(query, *name, paths));
	if (!paths->count)
		return op_error_new(OP_ERROR_USAGE,
				    "session-exclude: leaves no session");
	return NULL;
}

struct op_error *op_query_run(struct op_query *query,
			      struct op_selection *selection)
{
	selection->merge = query->merge;
	OP_TRY(list_sessions(query, &selection->sessions));
	op_for_each (path, &selection->sessions)
		OP_TRY(read_session(query, *path, selection));
	for (int tag = 0; tag < OP_IMAGE_TAGS; tag++)
		OP_TRY(op_patterns_check(&query->spec.images[tag]));
	OP_TRY(op_profile_redeem(&selection->profile));
	op_health_scale(&selection->profile);
	return NULL;
}

static struct op_error *explain_empty(const struct op_selection *selection)
{
	struct op_error *err =
		op_error_new(OP_ERROR_MISSING, "session %s holds no samples",
			     selection->sessions.items[0]);

	if (selection->summary.being_written)
		return op_error_hint(
			err,
			"it is being recorded: run opcontrol --dump, or wait a few seconds");
	if (selection->summary.damaged_segments)
		return op_error_hint(err, "its segments are damaged");
	if (selection->profile.accounts.count)
		return op_error_hint(
			err,
			"record for longer or at a higher rate; opreport --stats shows what was received");
	return op_error_hint(err, "record with operf or opcontrol --start");
}

static const char *cure_for_no_match(const struct op_spec *spec,
				     const struct op_profile *profile)
{
	bool has_event = false;

	op_for_each (event, &profile->events)
		has_event |= op_filter_event(spec, profile, event);
	if (!has_event)
		return "no such event was recorded; opreport --stats lists the events";
	for (int tag = 0; tag < OP_IMAGE_TAGS; tag++)
		if (spec->images[tag].count)
			return "an image name is a path or a glob like '*name', and opreport -f lists the images";
	return "opreport without a specification shows what was recorded";
}

struct op_error *op_query_require_samples(const struct op_query *query,
					  const struct op_selection *selection)
{
	if (selection->profile.counts.count)
		return NULL;
	OP_TRY(op_health_explain_silence(query, &selection->profile));
	if (!selection->session_samples)
		return explain_empty(selection);
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "no samples in %s match the specification",
			     selection->sessions.items[0]),
		"%s", cure_for_no_match(&query->spec, &selection->profile));
}

void op_selection_clear(struct op_selection *selection)
{
	op_profile_clear(&selection->profile);
	op_texts_clear(&selection->sessions);
	op_vector_clear(&selection->live_runs);
}
