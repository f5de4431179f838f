/* op_dwarf_scopes.h: the functions and inlined calls that hold addresses. */
#ifndef OP_DWARF_SCOPES_H
#define OP_DWARF_SCOPES_H
#include "libop/image/op_dwarf_query.h"
#include "libop/image/op_dwarf_unit.h"

/** A unit with calls inlined more deeply than this counts as damaged. */
#define OP_MAX_INLINE_DEPTH 1024

struct op_dwarf_scope {
	uint64_t entry; /* its offset within the unit */
	uint32_t caller; /* the scope that it was inlined into, or OP_NONE */
	uint32_t call_file, call_line; /* OP_NONE and 0 if unknown */
	uint32_t level; /* of its entry in the tree */
	uint32_t calls; /* between it and its function */
	const char *name; /* for the caller; NULL at first */
};

OP_DEFINE_VECTOR(op_dwarf_scopes, struct op_dwarf_scope);

/**
 * Replace @scopes with those around @queries, and set the scope of each. If the
 * unit is damaged, none has one.
 */
void op_dwarf_find_scopes(const struct op_dwarf_unit *unit,
			  struct op_dwarf_queries *queries,
			  struct op_dwarf_scopes *scopes);
#endif
