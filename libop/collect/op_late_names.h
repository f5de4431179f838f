/*
 * op_late_names.h: frames that get their functions in one go. In the order of
 * their addresses, each part of a binary's tables is read once.
 */
#ifndef OP_LATE_NAMES_H
#define OP_LATE_NAMES_H
#include "libop/db/op_profile.h"
#include "libop/image/op_symbols.h"

struct op_late_name {
	struct op_symbols *symbols; /* must stay open until it is settled */
	uint32_t frame;
};

OP_DEFINE_VECTOR(op_late_names, struct op_late_name);

/** Name these frames of @profile, and empty @names. */
struct op_error *op_late_names_settle(struct op_late_names *names,
				      struct op_profile *profile);
#endif
