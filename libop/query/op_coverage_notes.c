#include "libop/query/op_coverage_notes.h"

#include <inttypes.h>

enum {
	MOST_GAP_LINES = 8
};

static const struct {
	const char *name, *text;
} absences[] = {
	[OP_ABSENT_STOPPED] = { "stopped", "no recorder was running" },
	[OP_ABSENT_UNWRITTEN] = { "unwritten",
				  "the recorder has written nothing since" },
	[OP_ABSENT_PAUSED] = { "paused",
			       "the recorder was paused or could not write" },
	[OP_ABSENT_UNWRITABLE] = { "unwritable",
				   "the disk was full or could not be written" },
	[OP_ABSENT_KILLED] = { "killed",
			       "the recorder ended early (a crash, kill or power cut)" },
	[OP_ABSENT_DAMAGED] = { "damaged", "its segment is damaged" },
};

const char *op_absence_name(enum op_absence cause)
{
	return absences[cause].name;
}

const char *op_absence_text(enum op_absence cause)
{
	return absences[cause].text;
}

struct op_short_text op_dimensions_text(uint32_t dimensions)
{
	static const char *const names[] = { "time",	"cpu",	     "tid",
					     "tgid",	"comm",	     "cgroup",
					     "callers", "call sites" };
	struct op_short_text out = {};
	size_t used = 0;

	for (size_t i = 0; i < OP_COUNT_OF(names); i++)
		if (dimensions & 1U << i)
			used += snprintf(out.text + used,
					 sizeof(out.text) - used, "%s%s",
					 used ? ", " : "", names[i]);
	return out;
}

static struct op_short_text asked_text(struct op_period asked)
{
	bool from = asked.begin != INT64_MIN, to = asked.end != INT64_MAX;
	struct op_short_text out;

	if (from && to)
		return op_period_text(asked);
	snprintf(out.text, sizeof(out.text), "%.30s..%.30s",
		 from ? op_instant_text(asked.begin).text : "",
		 to ? op_instant_text(asked.end).text : "");
	return out;
}

static struct op_error *note_time(const struct op_coverage *coverage,
				  struct op_texts *lines)
{
	int64_t length = op_period_length(coverage->covered);
	int64_t recorded = op_recorded_time(coverage, coverage->covered);

	if (recorded == length)
		return op_texts_add(lines, "Time: %s (%s)",
				    op_period_text(coverage->covered).text,
				    op_rough_duration_text(length).text);
	return op_texts_add(lines, "Time: %s (%s, of which %s recorded)",
			    op_period_text(coverage->covered).text,
			    op_rough_duration_text(length).text,
			    op_rough_duration_text(recorded).text);
}

static struct op_error *note_changes(const struct op_coverage *coverage,
				     struct op_texts *lines)
{
	struct op_short_text unit = op_duration_text(coverage->resolution);
	int64_t step = coverage->slicing.step;

	if (op_coverage_is_widened(coverage))
		OP_TRY(op_texts_add(
			lines,
			"Note: the range was widened, as its samples are kept in steps of %s",
			unit.text));
	if (coverage->asked.begin != INT64_MIN &&
	    coverage->asked.begin <= coverage->held.begin - OP_SECOND)
		OP_TRY(op_texts_add(
			lines, "Note: the session holds nothing before %s",
			op_instant_text(coverage->held.begin).text));
	if (coverage->asked_step && coverage->asked_step != step)
		OP_TRY(op_texts_add(
			lines,
			"Note: time is cut into %s, not %s, as samples are kept in steps of %s",
			op_duration_text(step).text,
			op_duration_text(coverage->asked_step).text,
			unit.text));
	return NULL;
}

static struct op_error *note_rolled_up(const struct op_rolled_up *rolled,
				       struct op_texts *lines)
{
	if (!rolled->samples)
		return NULL;
	return op_texts_add(
		lines,
		"Note: %" PRIu64 " samples of %s are rolled up without %s%s",
		rolled->samples, op_period_text(rolled->period).text,
		op_dimensions_text(rolled->dimensions).text,
		rolled->left_out ?
			", so they cannot be chosen and are left out" :
			"");
}

static bool is_told(const struct op_coverage *coverage,
		    const struct op_hole *hole)
{
	return coverage->timed || hole->cause >= OP_ABSENT_UNWRITABLE;
}

/* The latest get a line each. */
static struct op_error *note_holes(const struct op_coverage *coverage,
				   struct op_texts *lines)
{
	size_t left = 0, earlier = 0;
	int64_t sum = 0;

	op_for_each (hole, &coverage->holes)
		left += is_told(coverage, hole);
	op_for_each (hole, &coverage->holes) {
		int64_t length = op_period_length(hole->period);

		if (!is_told(coverage, hole))
			continue;
		if (left-- > MOST_GAP_LINES) {
			earlier++;
			sum += length;
			continue;
		}
		OP_TRY(op_texts_add(lines, "Gap: %s (%s) not recorded: %s",
				    op_period_text(hole->period).text,
				    op_rough_duration_text(length).text,
				    op_absence_text(hole->cause)));
	}
	if (!earlier)
		return NULL;
	return op_texts_add(
		lines, "Gap: %zu before those (%s); --format=json lists all",
		earlier, op_rough_duration_text(sum).text);
}

struct op_error *op_coverage_notes(const struct op_coverage *coverage,
				   struct op_texts *lines)
{
	if (coverage->timed) {
		OP_TRY(note_time(coverage, lines));
		OP_TRY(note_changes(coverage, lines));
	}
	OP_TRY(note_rolled_up(&coverage->rolled_up, lines));
	return note_holes(coverage, lines);
}

struct op_error *op_coverage_notify(const struct op_coverage *coverage,
				    const struct op_notifier *notifier)
{
	op_auto(texts) struct op_texts lines = {};

	OP_TRY(op_coverage_notes(coverage, &lines));
	op_for_each (line, &lines)
		op_notify(notifier, "%s", *line);
	return NULL;
}

static const char *why_empty(const struct op_coverage *coverage)
{
	const struct op_hole *worst = NULL;

	if (coverage->asked.begin > coverage->now)
		return "that is still to come";
	if (op_recorded_time(coverage, coverage->covered))
		return "it was recorded, but nothing ran";
	op_for_each (hole, &coverage->holes)
		if (!worst || hole->cause > worst->cause)
			worst = hole;
	if (worst)
		return op_absence_text(worst->cause);
	return coverage->asked.end <= coverage->held.begin ?
		       "that is before the oldest samples" :
		       "that is after the latest samples";
}

struct op_error *op_coverage_explain_empty(const struct op_coverage *coverage)
{
	bool in_gap = coverage->holes.count &&
		      !op_recorded_time(coverage, coverage->covered);

	return op_error_hint(
		op_error_new(OP_ERROR_MISSING, "no samples in %s%s: %s",
			     asked_text(coverage->asked).text,
			     in_gap ? ", which lies in a gap" : "",
			     why_empty(coverage)),
		"the session covers %s", op_period_text(coverage->held).text);
}

struct op_error *op_coverage_explain_rolled(const struct op_coverage *coverage,
					    uint64_t samples)
{
	const struct op_rolled_up *rolled = &coverage->rolled_up;

	if (!rolled->left_out)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "%sthe samples of %s are rolled up without %s",
			     rolled->left_out < samples ?
				     "no samples match, and " :
				     "",
			     op_period_text(rolled->period).text,
			     op_dimensions_text(rolled->filtered).text),
		"only recent history keeps that; choose by comm: or cgroup: instead");
}
