#include "trace/report/quantiles.h"

/* A band is the values that share their first few bits. */
static uint64_t band_of(uint64_t value)
{
	enum {
		KEPT_BITS = 6
	};
	int dropped = 64 - __builtin_clzll(value | 1) - KEPT_BITS;

	return dropped > 0 ? value >> dropped << dropped : value;
}

struct op_error *trace_quantiles_add(struct trace_quantiles *quantiles,
				     uint32_t series, uint64_t value)
{
	struct trace_tally tally = { .key = { series, band_of(value) } };
	uint32_t position;

	while (quantiles->series.count <= series)
		OP_TRY(op_vector_push(&quantiles->series,
				      (struct trace_series){}));
	struct trace_series *whole = &quantiles->series.items[series];

	if (!quantiles->second_pass)
		whole->count++;
	else if (tally.key.value == whole->values[TRACE_MEDIAN] ||
		 tally.key.value == whole->values[TRACE_P99])
		tally.key.value = value;
	else
		return NULL;
	OP_TRY(op_table_intern(&quantiles->tallies, &tally, &position));
	quantiles->tallies.items[position].count++;
	return NULL;
}

static int by_value(const void *a, const void *b)
{
	const struct trace_tally *x = a, *y = b;

	return OP_COMPARE(x->key.value, y->key.value);
}

/* Walk the rising values, and stop each series at its rank. */
static void narrow(struct trace_quantiles *quantiles, int which)
{
	op_for_each (tally, &quantiles->tallies) {
		struct trace_series *series =
			&quantiles->series.items[tally->key.series];

		if (series->found[which] ||
		    (quantiles->second_pass &&
		     band_of(tally->key.value) != series->values[which]))
			continue;
		series->found[which] = series->ranks[which] <= tally->count;
		if (series->found[which])
			series->values[which] = tally->key.value;
		else
			series->ranks[which] -= tally->count;
	}
}

void trace_quantiles_end_pass(struct trace_quantiles *quantiles)
{
	static const unsigned percents[] = {
		[TRACE_MEDIAN] = 50, [TRACE_P99] = 99
	};

	op_vector_sort(&quantiles->tallies, by_value);
	for (int which = 0; which < TRACE_QUANTILES; which++) {
		op_for_each (series, &quantiles->series) {
			series->found[which] = false;
			if (!quantiles->second_pass)
				series->ranks[which] =
					(series->count * percents[which] + 99) /
					100;
		}
		narrow(quantiles, which);
	}
	op_table_clear(&quantiles->tallies);
	quantiles->second_pass = true;
}

void trace_quantiles_clear(struct trace_quantiles *quantiles)
{
	op_table_clear(&quantiles->tallies);
	op_vector_clear(&quantiles->series);
}
