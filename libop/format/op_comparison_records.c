#include "libop/format/op_comparison_records.h"

#include <math.h>

#include "libop/format/op_fields.h"
#include "libop/query/op_health.h"

struct change_names {
	const char *samples[OP_SIDES], *cost[OP_SIDES];
	const char *change, *low, *high, *verdict;
};

static const struct change_names self_names = {
	{ "old_samples", "new_samples" },
	{ "old_cost", "new_cost" },
	"change",
	"change_low",
	"change_high",
	"verdict",
};

static const struct change_names total_names = {
	{ "total_old_samples", "total_new_samples" },
	{ "total_old_cost", "total_new_cost" },
	"total_change",
	"total_change_low",
	"total_change_high",
	"total_verdict",
};

/* Null unless it is finite. */
static void add_real(struct op_fields *record, const char *name, double value)
{
	record->fields[record->count++] = (struct op_field){
		name, isfinite(value) ? OP_FIELD_PERCENT : OP_FIELD_NULL,
		.percent = value
	};
}

static void add_change(struct op_fields *record,
		       const struct change_names *names,
		       const struct op_change *change, bool known)
{
	size_t first = record->count;

	for (int side = 0; side < OP_SIDES; side++)
		op_add_number(record, names->samples[side],
			      change->samples[side]);
	for (int side = 0; side < OP_SIDES; side++)
		add_real(record, names->cost[side], change->cost[side]);
	add_real(record, names->change, 100 * (op_change_ratio(change) - 1));
	add_real(record, names->low, 100 * (change->low - 1));
	add_real(record, names->high, 100 * (change->high - 1));
	op_add_text(record, names->verdict, op_verdict_name(change->verdict));
	for (size_t i = first; !known && i < record->count; i++)
		record->fields[i].type = OP_FIELD_NULL;
}

static void add_gate(struct op_fields *record,
		     const struct op_comparison *comparison, bool fails)
{
	op_add_field(record, "fails",
		     comparison->has_gate ? OP_FIELD_FLAG : OP_FIELD_NULL,
		     fails);
}

void op_comparison_record(const struct op_comparison *comparison,
			  struct op_record_sink *sink)
{
	const struct op_profile *profile = comparison->profile;
	struct op_fields record = {};

	op_add_string(&record, "event", profile,
		      profile->events.items[comparison->event].key.name);
	op_add_text(&record, "unit", comparison->is_time ? "ns" : "events");
	op_add_text(&record, "per",
		    comparison->basis == OP_PER_RUN ? "run" : "second");
	op_add_field(&record, "stacks", OP_FIELD_FLAG, comparison->has_stacks);
	add_real(&record, "fail_above",
		 comparison->has_gate ? comparison->fail_above : NAN);
	add_gate(&record, comparison, op_comparison_fails(comparison));
	sink->write(sink, &record);
}

void op_trial_records(const struct op_comparison *comparison,
		      struct op_record_sink *sink)
{
	op_for_each (trial, &comparison->trials) {
		char begin[OP_TIME_TEXT_SIZE], end[OP_TIME_TEXT_SIZE];
		struct op_fields record = {};

		op_add_text(&record, "side",
			    trial->side == OP_OLD ? "old" : "new");
		op_add_text(&record, "name", trial->name);
		op_add_text(&record, "begin",
			    op_time_text(trial->covered.begin, begin));
		op_add_text(&record, "end",
			    op_time_text(trial->covered.end, end));
		op_add_number(&record, "recorded", trial->recorded);
		op_add_number(&record, "samples", trial->samples);
		add_real(&record, "lost_percent", 100 * trial->lost);
		op_add_field(&record, "incomplete", OP_FIELD_FLAG,
			     trial->incomplete);
		sink->write(sink, &record);
	}
}

/* @pair is NULL for the whole. */
static void write_function(const struct op_comparison *comparison,
			   const struct op_pair *pair,
			   const struct op_compared *function,
			   struct op_record_sink *sink)
{
	const struct op_pairing *pairing = &comparison->pairing;
	struct op_fields record;

	record.count = 0;
	op_add_text(&record, "symbol",
		    pair ? op_pair_text(pairing, pair->symbol) : NULL);
	op_add_text(&record, "image",
		    pair ? op_pair_text(pairing, pair->image) : NULL);
	add_change(&record, &self_names, &function->self, true);
	add_change(&record, &total_names, &function->total,
		   comparison->has_stacks);
	op_add_field(&record, "summed", pair ? OP_FIELD_FLAG : OP_FIELD_NULL,
		     pair && pair->summed);
	add_gate(&record, comparison, function->fails);
	sink->write(sink, &record);
}

void op_whole_record(const struct op_comparison *comparison,
		     struct op_record_sink *sink)
{
	const struct op_compared whole = { .pair = OP_NONE,
					   .self = comparison->whole,
					   .total = comparison->whole,
					   .fails = comparison->whole_fails };

	write_function(comparison, NULL, &whole, sink);
}

void op_compared_records(const struct op_comparison *comparison,
			 struct op_record_sink *sink)
{
	op_for_each (position, &comparison->shown)
		write_function(comparison,
			       &comparison->pairing.pairs.items[*position],
			       &comparison->functions.items[*position], sink);
}
