/* The records of time and of groups. */
#include "libop/format/op_fields.h"
#include "libop/query/op_coverage_notes.h"
#include "libop/query/op_health.h"

/* Room for the texts of a period's fields. */
struct period_texts {
	char begin[OP_TIME_TEXT_SIZE], end[OP_TIME_TEXT_SIZE];
};

/* In whole seconds, rounded outwards; an open end is null. */
static void add_period(struct op_fields *record, const char *begin,
		       const char *end, struct op_period period,
		       struct period_texts *texts)
{
	op_add_text(record, begin,
		    period.begin == INT64_MIN ?
			    NULL :
			    op_time_text(period.begin, texts->begin));
	op_add_text(
		record, end,
		period.end == INT64_MAX ?
			NULL :
			op_time_text(period.end + OP_SECOND - 1, texts->end));
}

void op_time_record(const struct op_coverage *coverage,
		    struct op_record_sink *sink)
{
	const struct op_rolled_up *rolled = &coverage->rolled_up;
	struct op_short_text lacking = op_dimensions_text(rolled->dimensions);
	struct period_texts texts[3];
	struct op_fields record = {};

	add_period(&record, "begin", "end", coverage->covered, &texts[0]);
	op_add_number(&record, "duration", op_period_length(coverage->covered));
	op_add_number(&record, "recorded",
		      op_recorded_time(coverage, coverage->covered));
	add_period(&record, "asked_begin", "asked_end", coverage->asked,
		   &texts[1]);
	add_period(&record, "held_begin", "held_end", coverage->held,
		   &texts[2]);
	op_add_field(&record, "widened", OP_FIELD_FLAG,
		     op_coverage_is_widened(coverage));
	op_add_number(&record, "resolution", coverage->resolution);
	op_add_field(&record, "step",
		     coverage->slicing.step ? OP_FIELD_NUMBER : OP_FIELD_NULL,
		     coverage->slicing.step);
	op_add_text(&record, "rolled_up", lacking.text);
	op_add_number(&record, "rolled_up_samples", rolled->samples);
	op_add_number(&record, "left_out_samples", rolled->left_out);
	sink->write(sink, &record);
}

void op_gap_records(const struct op_coverage *coverage,
		    struct op_record_sink *sink)
{
	op_for_each (hole, &coverage->holes) {
		struct period_texts texts;
		struct op_fields record = {};

		add_period(&record, "begin", "end", hole->period, &texts);
		op_add_number(&record, "duration",
			      op_period_length(hole->period));
		op_add_text(&record, "cause", op_absence_name(hole->cause));
		sink->write(sink, &record);
	}
}

void op_add_group(struct op_fields *record, const struct op_groups *groups,
		  const struct op_group *group)
{
	op_add_id(record, "group",
		  group ? (uint32_t)(group - groups->list.items) : OP_NONE);
	for (size_t i = 0; i < groups->by.count; i++)
		op_add_text(record, groups->by.keys[i]->field,
			    group ? op_group_exact(groups, group, i) : NULL);
}

static void fill_group(struct op_fields *record, const struct op_groups *groups,
		       const struct op_group *group, size_t column,
		       struct period_texts *texts)
{
	const struct op_report *whole = &groups->whole;
	double cpus = op_group_cpus(groups, group, column);

	op_fill_share(record, whole, column,
		      op_row_tallies(whole, group)[column]);
	record->fields[record->count++] =
		(struct op_field){ "cpus",
				   cpus < 0 ? OP_FIELD_NULL : OP_FIELD_PERCENT,
				   .percent = cpus };
	add_period(record, "begin", "end", group->period, texts);
	op_add_number(
		record, "recorded",
		op_recorded_time(&whole->selection->coverage, group->period));
	op_add_group(record, groups, group);
}

void op_group_fields(const struct op_groups *groups, struct op_fields *record)
{
	struct period_texts texts;

	fill_group(record, groups, groups->list.items, 0, &texts);
	for (size_t i = 0; i < record->count; i++)
		record->fields[i] =
			(struct op_field){ .name = record->fields[i].name };
}

void op_group_records(const struct op_groups *groups, bool all,
		      struct op_record_sink *sink)
{
	struct period_texts texts;
	struct op_fields record;

	op_for_each (group, &groups->list) {
		if (!all && !op_group_is_shown(groups, group))
			continue;
		for (size_t i = 0; i < groups->whole.columns.list.count; i++) {
			fill_group(&record, groups, group, i, &texts);
			sink->write(sink, &record);
		}
	}
}
