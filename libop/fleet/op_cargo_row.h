/*
 * op_cargo_row.h: a cargo as it crosses the network: one row of the table
 * "inbox", which stores nothing. Ids are random, and would take more bytes than
 * all else. So each is sent once and then goes by its position, and the server
 * works out those of new functions and stacks.
 */
#ifndef OP_CARGO_ROW_H
#define OP_CARGO_ROW_H
#include "libop/fleet/op_cargo.h"
#include "libop/fleet/op_native.h"

extern const struct op_fleet_column op_cargo_columns[];

/** Move @cargo, unless it is empty, to @block. Names are for the day @week. */
struct op_error *op_cargo_pack(struct op_cargo *cargo, const uint8_t *secret,
			       uint32_t week, struct op_native *block);
#endif
