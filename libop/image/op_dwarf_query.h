/* op_dwarf_query.h: the addresses that one unit is asked about. */
#ifndef OP_DWARF_QUERY_H
#define OP_DWARF_QUERY_H
#include "libutil/op_sort.h"
#include "libutil/op_table.h"

struct op_dwarf_query {
	uint64_t address;
	uint32_t item; /* the caller's */
	bool has_row;
	uint32_t file, line; /* as the line table numbers them */
	uint32_t first_file, first_line; /* the same of the first row there */
	bool first_is_body; /* no prologue comes before that row */
	uint32_t scope; /* the innermost that holds it, or OP_NONE */
};

/** By rising address. */
OP_DEFINE_VECTOR(op_dwarf_queries, struct op_dwarf_query);

/** The position of the first query at or after @address. */
static inline size_t op_dwarf_query_from(const struct op_dwarf_queries *queries,
					 uint64_t address)
{
	return op_count_leading(i, queries->count,
				queries->items[i].address < address);
}

/** Visit, by pointer, the queries in a struct op_dwarf_range. */
#define op_for_each_query_in(query, queries, range)                  \
	for (struct op_dwarf_query *query =                          \
		     (queries)->items +                              \
		     op_dwarf_query_from((queries), (range)->start); \
	     query < (queries)->items + (queries)->count &&          \
	     query->address < (range)->end;                          \
	     query++)
#endif
