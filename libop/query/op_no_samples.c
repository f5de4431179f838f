/* Why a query chose no samples, and what to do about it. */
#include "libop/query/op_coverage_notes.h"
#include "libop/query/op_filter.h"
#include "libop/query/op_health.h"
#include "libop/query/op_query.h"

static struct op_error *explain_empty(const struct op_query *query,
				      const struct op_selection *selection)
{
	struct op_error *err =
		op_error_new(OP_ERROR_MISSING, "session %s holds no samples",
			     selection->sessions.items[0]);

	if (selection->summary.being_written && !query->fleet)
		return op_error_hint(
			err,
			"it is being recorded: run opcontrol %s--dump, or wait a few seconds",
			query->history ? "--service " : "");
	if (selection->summary.damaged_segments)
		return op_error_hint(err, "its segments are damaged");
	if (selection->profile.accounts.count)
		return op_error_hint(
			err,
			"record for longer or at a higher rate; opreport --stats shows what was received");
	return op_error_hint(
		err,
		query->fleet ?
			"push some with oppush, or choose other hosts, labels or times" :
			"record with operf or opcontrol --start");
}

static const char *cure_for_no_match(const struct op_spec *spec)
{
	if (op_spec_names_images(spec))
		return "an image name is a path or a glob like '*name', and opreport -f lists the images";
	if (spec->texts[OP_TAG_COMM].count)
		return "opreport --by=comm lists the threads' names";
	if (spec->texts[OP_TAG_CGROUP].count)
		return "opreport --by=cgroup lists the cgroups";
	if (spec->texts[OP_TAG_CONTAINER].count)
		return "opreport --by=container lists the containers";
	if (spec->texts[OP_TAG_HOST].count)
		return "opreport --by=host lists the hosts";
	return "opreport without a specification shows what was recorded";
}

/* The usual slips: a session directory, and a name as reports print it. */
static struct op_error *explain_image_word(const struct op_spec *spec,
					   struct op_error *err)
{
	op_for_each (pattern, &spec->images[OP_TAG_BARE]) {
		op_auto(free) char *samples =
			op_format("%s/samples", pattern->word);

		if (samples && !access(samples, F_OK))
			return op_error_hint(
				err,
				"to read that directory, give --session-dir=%s",
				pattern->word);
		if (!strpbrk(pattern->word, "/*?[") &&
		    access(pattern->word, F_OK))
			return op_error_hint(
				err,
				"an image name is a path or a glob like '*/%s', and opreport -f lists the images",
				pattern->word);
	}
	return err;
}

static struct op_error *explain_no_match(const struct op_spec *spec,
					 const struct op_selection *selection)
{
	struct op_error *err = op_error_new(
		OP_ERROR_MISSING, "no samples in %s match the specification",
		selection->sessions.items[0]);
	bool has_event = false;

	op_for_each (event, &selection->profile.events)
		has_event |= op_filter_event(spec, &selection->profile, event);
	if (!has_event)
		return op_error_hint(
			err,
			"no such event was recorded; opreport --stats lists the events");
	return explain_image_word(
		spec, op_error_hint(err, "%s", cure_for_no_match(spec)));
}

struct op_error *op_query_require_samples(const struct op_query *query,
					  const struct op_selection *selection)
{
	if (selection->profile.counts.count)
		return NULL;
	if (op_query_limits_time(query) && !selection->session_samples &&
	    selection->summary.held_samples)
		return op_coverage_explain_empty(&selection->coverage);
	OP_TRY(op_coverage_explain_rolled(&selection->coverage,
					  selection->session_samples));
	OP_TRY(op_health_explain_silence(query, &selection->profile));
	if (!selection->session_samples)
		return explain_empty(query, selection);
	return explain_no_match(&query->spec, selection);
}
