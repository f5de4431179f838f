#include "libop/query/op_share_diff.h"

#include <math.h>

#include "libop/query/op_report_steps.h"
#include "libop/query/op_trials.h"

static struct op_error *build_sides(const struct op_comparison *comparison,
				    const struct op_selection *all,
				    struct op_share_diff *diff)
{
	size_t old = 0;

	op_for_each (count, &all->profile.counts)
		old += op_count_trial(comparison, count)->side == OP_OLD;
	diff->sides[OP_OLD] = diff->sides[OP_NEW] = *all;
	diff->sides[OP_OLD].profile.counts.count = old;
	diff->sides[OP_NEW].profile.counts.items += old;
	diff->sides[OP_NEW].profile.counts.count -= old;
	for (int side = 0; side < OP_SIDES; side++) {
		if (!diff->sides[side].profile.counts.count)
			return op_error_wrap(
				op_no_symbol_matches(), "%s",
				comparison->trials.items[side].name);
		OP_TRY(op_report_build(&diff->sides[side], &diff->options,
				       &diff->reports[side]));
		OP_TRY(op_columns_require_one_axis(
			&diff->reports[side].columns));
	}
	return NULL;
}

/* Threads and processes have new numbers in each run, so they go by order. */
static struct op_error *match_columns(const struct op_share_diff *diff,
				      bool chose_events)
{
	const struct op_profile *profile = diff->reports->profile;
	const struct op_columns *old = &diff->reports[OP_OLD].columns;
	const struct op_columns *new = &diff->reports[OP_NEW].columns;
	bool match =
		old->list.count == new->list.count && old->axes == new->axes;

	for (size_t i = 0; match && i < old->list.count; i++) {
		const struct op_column *a = &old->list.items[i];
		const struct op_column *b = &new->list.items[i];
		const struct op_event_info *events = profile->events.items;

		match = !(old->axes & OP_AXIS_CPU) || a->key.cpu == b->key.cpu;
		if (!chose_events && !op_events_agree(&events[a->key.event],
						      &events[b->key.event]))
			return op_error_hint(
				op_error_new(
					OP_ERROR_USAGE,
					"cannot compare different events: %s and %s",
					op_profile_text(
						profile,
						events[a->key.event].key.name),
					op_profile_text(
						profile,
						events[b->key.event].key.name)),
				"if you mean to, put an event: word in each side's braces");
	}
	if (match)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "the two profiles have different columns"),
		"sum them with --merge=all, or choose one with a word like event:NAME");
}

static struct op_error *add_row(const struct op_pairing *pairing,
				struct op_share_diff *diff, enum op_side side,
				struct op_row *row)
{
	const struct op_report *report = &diff->reports[side];
	const struct op_frame frame = { { row->key.place.image, row->function,
					  0 } };
	uint32_t pair = op_pair_of(pairing, report->profile, &frame);
	struct op_share_row first = {
		{ pairing->family_of_image[row->key.application], pair },
		{ OP_NONE, OP_NONE },
		diff->rows.count
	};
	uint32_t position = 0;

	OP_TRY(op_table_intern(&diff->rows, &first, &position));
	OP_TRY(op_tallies_extend(report, &diff->tallies,
				 diff->rows.count * OP_SIDES));
	struct op_share_row *both = &diff->rows.items[position];

	if (both->rows[side] == OP_NONE)
		both->rows[side] = row - report->rows.items;
	for (size_t i = 0; i < report->columns.list.count; i++)
		op_tally_add(&op_share_tallies(diff, both, side)[i],
			     op_row_tallies(report, row)[i]);
	if (pair != OP_NONE)
		row->symbol = op_pair_text(pairing,
					   pairing->pairs.items[pair].symbol);
	return NULL;
}

double op_share_change(const struct op_share_diff *diff,
		       const struct op_share_row *row, size_t column)
{
	double shares[OP_SIDES];

	for (int side = 0; side < OP_SIDES; side++)
		shares[side] = op_percent(
			op_share_tallies(diff, row, side)[column],
			diff->reports[side].columns.list.items[column].total);
	if (shares[OP_NEW] == shares[OP_OLD])
		return 0;
	return 100 * (shares[OP_NEW] / shares[OP_OLD] - 1);
}

static bool reaches(const struct op_share_diff *diff,
		    const struct op_share_row *row, double threshold)
{
	for (size_t i = 0; i < diff->reports->columns.list.count; i++)
		if (fabs(op_share_change(diff, row, i)) >= threshold)
			return true;
	return false;
}

static const char *symbol_of(const struct op_share_diff *diff,
			     const struct op_share_row *row)
{
	enum op_side side = op_share_side(row);

	return diff->reports[side].rows.items[row->rows[side]].symbol;
}

/* By keys other than samples and symbols, the rows that vanished come last. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct op_share_diff *diff = context;
	const struct op_share_row *a = left, *b = right;
	const struct op_numbers *keys = &diff->options.sort;
	uint32_t key = keys->count ? keys->items[0] : OP_SORT_SAMPLE;
	enum op_side a_side = op_share_side(a), b_side = op_share_side(b);
	int order = 0;

	if (key == OP_SORT_SAMPLE)
		order = OP_COMPARE(op_share_tallies(diff, b, b_side)->samples,
				   op_share_tallies(diff, a, a_side)->samples);
	else if (key == OP_SORT_SYMBOL)
		order = strcmp(symbol_of(diff, a), symbol_of(diff, b));
	if (order)
		return diff->options.reverse ? -order : order;
	return OP_COMPARE(b_side, a_side) ?:
		       OP_COMPARE(a->rows[a_side], b->rows[b_side]);
}

struct op_error *op_share_diff_build(const struct op_comparison *comparison,
				     const struct op_selection *all,
				     const struct op_report_options *options,
				     bool chose_events,
				     struct op_share_diff *diff)
{
	size_t kept = 0;

	diff->options = *options;
	diff->options.threshold = 0;
	OP_TRY(build_sides(comparison, all, diff));
	OP_TRY(match_columns(diff, chose_events));
	for (int side = 0; side < OP_SIDES; side++)
		op_for_each (row, &diff->reports[side].rows)
			OP_TRY(add_row(&comparison->pairing, diff, side, row));
	op_for_each (row, &diff->rows)
		if (reaches(diff, row, options->threshold))
			diff->rows.items[kept++] = *row;
	diff->rows.count = kept;
	qsort_r(diff->rows.items, kept, sizeof(struct op_share_row),
		compare_rows, diff);
	op_table_reindex(&diff->rows);
	return NULL;
}

void op_share_diff_clear(struct op_share_diff *diff)
{
	for (int side = 0; side < OP_SIDES; side++)
		op_report_clear(&diff->reports[side]);
	op_table_clear(&diff->rows);
	op_vector_clear(&diff->tallies);
}
