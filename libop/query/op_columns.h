/* op_columns.h: a report's column groups, OProfile's "classes". */
#ifndef OP_COLUMNS_H
#define OP_COLUMNS_H
#include "libop/query/op_query.h"

struct op_tally {
	uint64_t samples, weight;
};

static inline void op_tally_add(struct op_tally *sum, struct op_tally more)
{
	sum->samples += more.samples;
	sum->weight += more.weight;
}

/** Shares go by weight, since the periods of samples may differ. */
static inline double op_percent(struct op_tally part, struct op_tally whole)
{
	if (whole.weight)
		return 100 * (double)part.weight / (double)whole.weight;
	return whole.samples ?
		       100 * (double)part.samples / (double)whole.samples :
		       0;
}

struct op_column {
	struct {
		uint32_t event;
		uint32_t tgid, tid, cpu; /* OP_NONE if not separated */
	} key;
	struct op_tally total;
};

/** What columns differ in. */
enum op_axis {
	OP_AXIS_EVENT = 1 << 0,
	OP_AXIS_TGID = 1 << 1,
	OP_AXIS_TID = 1 << 2,
	OP_AXIS_CPU = 1 << 3,
};

/** A zeroed one is empty. */
struct op_columns {
	OP_TABLE(struct op_column) list; /* in the order of the report */
	uint32_t axes; /* of enum op_axis */
	uint32_t *of_count; /* the column of each of the profile's counts */
};

/** Find the columns of @selection, with totals of zero. */
struct op_error *op_columns_find(const struct op_selection *selection,
				 struct op_columns *columns);
/** Fails with OP_ERROR_USAGE if there are two axes, too many for a table. */
struct op_error *op_columns_require_one_axis(const struct op_columns *columns);
void op_columns_clear(struct op_columns *columns);
#endif
