#include "libop/image/op_functions.h"

#include <string.h>

#include "libutil/op_sort.h"

static uint64_t end_of(const struct op_indexed_function *function)
{
	return function->start + function->range.size;
}

static bool holds(const struct op_indexed_function *function, uint64_t address)
{
	return address >= function->start && address < end_of(function);
}

static bool same_bounds(const struct op_indexed_function *a,
			const struct op_indexed_function *b)
{
	return a->start == b->start && a->range.size == b->range.size;
}

struct op_error *op_functions_reserve(struct op_functions *functions,
				      size_t extra)
{
	OP_TRY(op_vector_reserve(&functions->starts, extra));
	return op_vector_reserve(&functions->ranges, extra);
}

/* The sorted starts grow into functions in place, last first, to save memory.
 */
static struct op_error *sort_by_start(struct op_functions *functions)
{
	size_t count = functions->starts.count;

	OP_TRY(op_sort(functions->starts.items, count));
	char *memory = reallocarray(functions->starts.items, count,
				    sizeof(struct op_indexed_function));
	if (!memory)
		return op_error_nomem();
	functions->starts = (typeof(functions->starts)){};
	for (size_t i = count; i--;) {
		struct op_sort_entry entry;

		memcpy(&entry, memory + i * sizeof(entry), sizeof(entry));
		struct op_indexed_function function = {
			entry.key, functions->ranges.items[entry.item]
		};
		memcpy(memory + i * sizeof(function), &function,
		       sizeof(function));
	}
	functions->items = (void *)memory;
	functions->count = count;
	op_vector_clear(&functions->ranges);
	return NULL;
}

static int compare_at_one_start(const void *left, const void *right)
{
	const struct op_indexed_function *a = left, *b = right;

	if (a->range.kind != b->range.kind)
		return (int)a->range.kind - (int)b->range.kind;
	return (int)b->range.size - (int)a->range.size;
}

static void sort_equal_starts(struct op_functions *functions)
{
	struct op_indexed_function *items = functions->items;

	for (size_t first = 0, end; first < functions->count; first = end) {
		bool sorted = true;

		for (end = first + 1; end < functions->count &&
				      items[end].start == items[first].start;
		     end++)
			sorted &= compare_at_one_start(&items[end - 1],
						       &items[end]) <= 0;
		if (!sorted)
			qsort(items + first, end - first, sizeof(*items),
			      compare_at_one_start);
	}
}

static void shorten(struct op_indexed_function *label, uint64_t size)
{
	if (size < label->range.size)
		label->range.size = size;
}

static void resolve_labels(struct op_functions *functions,
			   struct op_label_filter labels)
{
	struct op_indexed_function *items = functions->items;
	uint64_t covered_to = 0;
	size_t kept = 0, ended = 0; /* those between are labels still open */

	op_for_each (function, functions) {
		enum op_range_kind kind = function->range.kind;

		if (kind == OP_RANGE_LABEL && function->start < covered_to)
			continue;
		if (kind == OP_RANGE_LABEL)
			shorten(function,
				labels.reach(labels.context, function));
		if (!function->range.size)
			continue;
		for (; ended < kept && items[ended].start < function->start;
		     ended++)
			shorten(&items[ended],
				function->start - items[ended].start);
		if (kind != OP_RANGE_BOUNDARY)
			items[kept++] = *function;
		if (kind == OP_RANGE_FUNCTION) {
			covered_to = OP_MAX(covered_to, end_of(function));
			ended = kept;
		}
	}
	functions->count = kept;
}

/* From the outer function @outer outwards, the first that holds @address. */
static uint32_t outer_at(const struct op_functions *functions, uint32_t outer,
			 uint64_t address)
{
	while (outer) {
		const struct op_outer_function *candidate =
			&functions->outers.items[outer - 1];

		if (holds(&functions->items[candidate->function], address))
			break;
		outer = candidate->around;
	}
	return outer;
}

static struct op_error *link_outers(struct op_functions *functions)
{
	for (size_t i = 0; i + 1 < functions->count; i++) {
		const struct op_indexed_function *function =
			&functions->items[i];

		if (!holds(function, function[1].start) ||
		    same_bounds(function, function + 1))
			continue;
		struct op_outer_function outer = {
			i, outer_at(functions, functions->outers.count,
				    function->start)
		};
		OP_TRY(op_vector_push(&functions->outers, outer));
	}
	return NULL;
}

struct op_error *op_functions_finish(struct op_functions *functions,
				     struct op_label_filter labels)
{
	if (!functions->starts.count) {
		op_functions_clear(functions);
		return NULL;
	}
	OP_TRY(sort_by_start(functions));
	sort_equal_starts(functions);
	resolve_labels(functions, labels);
	return link_outers(functions);
}

void op_functions_clear(struct op_functions *functions)
{
	free(functions->items);
	free(functions->outers.items);
	free(functions->starts.items);
	free(functions->ranges.items);
	*functions = (struct op_functions){};
}

static size_t count_started(const struct op_functions *functions,
			    uint64_t address)
{
	return op_count_leading(i, functions->count,
				functions->items[i].start <= address);
}

static size_t count_outers_before(const struct op_functions *functions,
				  size_t function)
{
	return op_count_leading(i, functions->outers.count,
				functions->outers.items[i].function < function);
}

struct op_indexed_function *
op_functions_find(const struct op_functions *functions, uint64_t address)
{
	size_t started = count_started(functions, address);

	if (!started)
		return NULL;
	if (holds(&functions->items[started - 1], address))
		return &functions->items[started - 1];
	uint32_t outer = outer_at(
		functions, count_outers_before(functions, started), address);

	if (!outer)
		return NULL;
	return &functions->items[functions->outers.items[outer - 1].function];
}

struct op_indexed_function *
op_functions_alias(const struct op_functions *functions,
		   struct op_indexed_function *function)
{
	if (function == functions->items ||
	    !same_bounds(function - 1, function))
		return NULL;
	return function - 1;
}

uint64_t op_functions_widest_gap(const struct op_functions *functions,
				 uint64_t start, uint64_t end)
{
	uint64_t widest = 0;

	op_for_each (function, functions) {
		if (function->start >= end)
			break;
		if (function->start > start)
			widest = OP_MAX(widest, function->start - start);
		start = OP_MAX(start, end_of(function));
	}
	return start < end ? OP_MAX(widest, end - start) : widest;
}
