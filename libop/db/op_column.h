/* op_column.h: filling one field of a table's rows from its column. */
#ifndef OP_COLUMN_H
#define OP_COLUMN_H
#include "libop/db/op_predict.h"
#include "libutil/op_bytes.h"

struct op_column {
	enum op_table_id table;
	const struct op_field *field;
	struct op_reader in;
	bool skipped; /* its dimension is unwanted */
	struct op_predictor predictor;
};

/**
 * Fill the rows from @begin up to @end, whose earlier fields are filled, as are
 * the rows before them. False if the column ends or a value is out of range.
 */
bool op_column_read(struct op_column *column, struct op_profile *profile,
		    size_t begin, size_t end);
#endif
