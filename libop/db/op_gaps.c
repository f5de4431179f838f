#include "libop/db/op_gaps.h"

#include "libop/db/op_period.h"

struct op_error *op_covers_add(struct op_covers *covers,
			       const struct op_profile *profile)
{
	op_for_each (stretch, &profile->stretches) {
		struct op_cover cover = { .period = { stretch->begin,
						      stretch->end } };

		memcpy(cover.run, profile->runs.items[stretch->run].key.id,
		       sizeof(cover.run));
		OP_TRY(op_vector_push(covers, cover));
	}
	return NULL;
}

static int compare_covers(const void *left, const void *right)
{
	const struct op_cover *a = left, *b = right;

	return OP_COMPARE(a->period.begin, b->period.begin);
}

static struct op_error *report(const struct op_session_reader *reader,
			       struct op_period period, struct op_gap gap)
{
	if (!op_periods_overlap(gap.period, period))
		return NULL;
	gap.period.begin = OP_MAX(gap.period.begin, period.begin);
	gap.period.end = OP_MIN(gap.period.end, period.end);
	return reader->gap(reader->context, &gap);
}

static struct op_gap gap_between(const struct op_cover *before,
				 const struct op_cover *after)
{
	bool one_run = !before->damaged && !after->damaged &&
		       !memcmp(before->run, after->run, sizeof(after->run));

	return (struct op_gap){ { before->period.end, after->period.begin },
				one_run ? OP_GAP_INTERRUPTED :
					  OP_GAP_NO_RECORDER };
}

struct op_error *op_covers_report_gaps(struct op_covers *covers,
				       struct op_period period,
				       const struct op_session_reader *reader)
{
	op_vector_sort(covers, compare_covers);
	const struct op_cover *farthest = covers->items;

	op_for_each (cover, covers) {
		/* A flush within a pause must not cut it in two. */
		if (cover->period.begin == cover->period.end &&
		    !cover->damaged &&
		    cover != &covers->items[covers->count - 1])
			continue;
		if (op_time_between(farthest->period.end,
				    cover->period.begin) >= OP_SHORTEST_GAP)
			OP_TRY(report(reader, period,
				      gap_between(farthest, cover)));
		if (cover->damaged)
			OP_TRY(report(reader, period,
				      (struct op_gap){ cover->period,
						       OP_GAP_DAMAGED }));
		if (cover->period.end >= farthest->period.end)
			farthest = cover;
	}
	return NULL;
}
