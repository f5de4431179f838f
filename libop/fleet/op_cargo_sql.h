/* op_cargo_sql.h: the SQL that unpacks what op_cargo_row.h has packed. */
#ifndef OP_CARGO_SQL_H
#define OP_CARGO_SQL_H
#include "libop/fleet/op_sql.h"

/** Add the SELECT that makes rows of that table from those of the inbox. */
void op_cargo_select_functions(struct op_sql *sql, const char *database);
void op_cargo_select_stacks(struct op_sql *sql, const char *database);
void op_cargo_select_counts(struct op_sql *sql, const char *database);
#endif
