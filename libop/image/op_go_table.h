/*
 * op_go_table.h: the table of functions that Go's runtime needs, and that
 * stripping therefore leaves. Reads the formats of Go 1.2, 1.16, 1.18 and 1.20.
 */
#ifndef OP_GO_TABLE_H
#define OP_GO_TABLE_H
#include "libop/image/op_symbols.h"

struct op_go_table;

/** NULL if @binary, which must outlive it, has no sound table. */
struct op_go_table *op_go_table_open(struct op_elf *binary);
void op_go_table_close(struct op_go_table *table);
/** As op_symbols_find(). A function includes the padding after it. */
bool op_go_table_find(struct op_go_table *table, uint64_t address,
		      struct op_symbol *ret);
/** As op_symbols_go_frame(). */
bool op_go_table_frame(struct op_go_table *table, uint64_t address,
		       struct op_go_frame *ret);
#endif
