#include "libop/db/op_column.h"

/* The rows to fill. Passed by value, so that the loops keep it in registers. */
struct span {
	char *at; /* the field in the first row */
	size_t stride, begin, end;
};

/* Values must lie below this, or else be OP_NONE where that is allowed. */
static uint64_t limit_of(const struct op_field *field,
			 const struct op_profile *profile)
{
	switch (field->type) {
	case OP_FIELD_NUMBER:
		return (uint64_t)UINT32_MAX + 1;
	case OP_FIELD_ENUM:
		return field->target;
	case OP_FIELD_STRING:
		return profile->strings.starts.count + 1;
	default:
		return op_rows_of(profile, field->target)->count;
	}
}

/* Copies @in for the rare long number, so that it need not live in memory. */
OP_INLINE uint64_t read_number(struct op_reader *in)
{
	if (__builtin_expect(in->at != in->end && *in->at < 0x80, true))
		return *in->at++;
	struct op_reader copy = *in;
	uint64_t number = op_read_long_uleb(&copy);

	*in = copy;
	return number;
}

/* Inlined with a constant @coding and @size, which gives each a tight loop. */
OP_INLINE bool read_numbers(struct op_column *column, struct span span,
			    enum op_coding coding, size_t size)
{
	struct op_reader in = column->in;
	struct op_predictor predictor = column->predictor;
	uint64_t limit = limit_of(column->field, predictor.profile);
	bool optional = column->field->type == OP_FIELD_ROW_OR_NONE;

	for (size_t i = span.begin; i < span.end; i++, span.at += span.stride) {
		uint64_t value = read_number(&in);

		if (coding != OP_CODING_PLAIN)
			value = op_predict(&predictor, coding, i) +
				op_unzigzag(value);
		if (size == 4) {
			value = (uint32_t)value;
			if (value >= limit && !(optional && value == OP_NONE))
				return false;
			*(uint32_t *)span.at = value;
		} else {
			*(uint64_t *)span.at = value;
		}
		op_predictor_learn(&predictor, coding, i, value);
	}
	column->in = in;
	column->predictor = predictor;
	return !in.failed;
}

static bool read_bytes(struct op_reader *in, struct span span, size_t size)
{
	for (size_t i = span.begin; i < span.end; i++, span.at += span.stride) {
		const void *bytes = op_read_bytes(in, size);

		if (!bytes)
			return false;
		memcpy(span.at, bytes, size);
	}
	return true;
}

static bool read_counters(struct op_reader *in, struct span span)
{
	for (size_t i = span.begin; i < span.end; i++, span.at += span.stride) {
		uint64_t *counters = (void *)span.at;
		uint64_t tag;

		memset(counters, 0, OP_COUNTERS * sizeof(*counters));
		while ((tag = op_read_uleb(in))) {
			uint64_t value = op_read_uleb(in);

			if (tag <= OP_COUNTERS)
				counters[tag - 1] = value;
		}
	}
	return !in->failed;
}

/* Linear even if hostile: a row climbs only what earlier rows descended. */
static bool read_callers(struct op_reader *in, struct span span,
			 struct op_stack *stacks)
{
	for (size_t i = span.begin; i < span.end; i++) {
		uint32_t caller = i - 1;

		for (uint64_t steps = op_read_uleb(in); steps; steps--) {
			if (caller == OP_NONE)
				return false;
			caller = stacks[caller].key.caller;
		}
		stacks[i].key.caller = caller;
	}
	return !in->failed;
}

/* A time that is merged away is 0, and a CPU is OP_NONE. */
static void fill_merged_away(struct span span, size_t size)
{
	for (size_t i = span.begin; i < span.end; i++, span.at += span.stride)
		if (size == 4)
			*(uint32_t *)span.at = OP_NONE;
		else
			*(uint64_t *)span.at = 0;
}

static bool read_span(struct op_column *column, struct span span,
		      struct op_profile *profile)
{
	size_t size = column->field->size;

	switch (column->field->coding) {
	case OP_CODING_PLAIN:
		if (size == 4)
			return read_numbers(column, span, OP_CODING_PLAIN, 4);
		return read_numbers(column, span, OP_CODING_PLAIN, 8);
	case OP_CODING_DELTA:
		if (size == 4)
			return read_numbers(column, span, OP_CODING_DELTA, 4);
		return read_numbers(column, span, OP_CODING_DELTA, 8);
	case OP_CODING_START:
		return read_numbers(column, span, OP_CODING_START, 8);
	case OP_CODING_ADDRESS:
		return read_numbers(column, span, OP_CODING_ADDRESS, 8);
	case OP_CODING_CALLEE:
		return read_numbers(column, span, OP_CODING_CALLEE, 4);
	case OP_CODING_WEIGHT:
		return read_numbers(column, span, OP_CODING_WEIGHT, 8);
	case OP_CODING_BYTES:
		return read_bytes(&column->in, span, size);
	case OP_CODING_COUNTERS:
		return read_counters(&column->in, span);
	case OP_CODING_CLIMB:
		return read_callers(&column->in, span, profile->stacks.items);
	}
	return false;
}

bool op_column_read(struct op_column *column, struct op_profile *profile,
		    size_t begin, size_t end)
{
	char *row = op_row_at(profile, column->table, begin);
	struct span span = { row + column->field->offset,
			     op_schema[column->table].row_size, begin, end };

	if (!column->skipped)
		return read_span(column, span, profile);
	fill_merged_away(span, column->field->size);
	return true;
}
