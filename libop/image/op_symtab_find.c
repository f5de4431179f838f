/*
 * One name for each function. Aliases are compared at the first look-up, since
 * most functions are never sampled and their names need never be read.
 */
#include <string.h>

#include "libop/image/op_symtab.h"

enum {
	MAX_FOUND_TEXTS = 1 << 20
};

struct alias {
	const char *text;
	size_t length; /* without a version, such as @@GLIBC_2.2.5 */
	struct op_range range;
};

/* ARM and RISC-V mark code and data with $a, $d, $t, $x; .L labels are jumps'.
 */
bool op_is_function_name(const char *name)
{
	if (name[0] == '$' && name[1] && strchr("adtx", name[1]))
		return name[2] && name[2] != '.' &&
		       !op_starts_with(name, "$xrv");
	return *name && !op_starts_with(name, ".L");
}

static int visibility_of(const struct alias *alias)
{
	return OP_MIN((int)alias->range.rank, OP_RANK_WEAK);
}

/*
 * Negative if @a is the name that programmers know. Underscores count before
 * weakness, since the C library makes read a weak alias of __read.
 */
static int compare_aliases(const struct alias *a, const struct alias *b)
{
	return OP_COMPARE(visibility_of(b), visibility_of(a))		      ?:
		       OP_COMPARE(strspn(a->text, "_"), strspn(b->text, "_")) ?:
		       OP_COMPARE((int)b->range.rank, (int)a->range.rank)     ?:
		       OP_COMPARE(a->length, b->length)			      ?:
		       memcmp(a->text, b->text, a->length);
}

static bool read_alias(struct op_symtab *table, struct op_range range,
		       struct alias *ret)
{
	const char *text =
		op_strtab_get(&table->strings, range.name, &table->scratch);

	*ret = (struct alias){ text, text ? strcspn(text, "@") : 0, range };
	return ret->length && op_is_function_name(text);
}

/* Move the text of @alias to the table's name. */
static bool keep(struct op_symtab *table, struct alias *alias)
{
	if (op_failed(op_vector_reserve(&table->name, alias->length + 1)))
		return false;
	alias->text = memcpy(table->name.items, alias->text, alias->length);
	table->name.items[alias->length] = '\0';
	return true;
}

/* False without memory. */
static bool consider(struct op_symtab *table, struct op_range range,
		     struct alias *best)
{
	struct alias alias;

	if (!read_alias(table, range, &alias) ||
	    (best->text && compare_aliases(&alias, best) >= 0))
		return true;
	*best = alias;
	return keep(table, best);
}

static bool read_name(struct op_symtab *table,
		      struct op_indexed_function *function)
{
	struct alias best = {};

	for (struct op_indexed_function *other = function; other;
	     other = op_functions_alias(&table->functions, other)) {
		if (!consider(table, other->range, &best))
			return false;
		if (other->range.rank == OP_RANK_CHOSEN)
			break;
	}
	if (!best.text || op_strtab_stale(&table->strings))
		return false;
	function->range.name = best.range.name;
	function->range.rank = OP_RANK_CHOSEN;
	return true;
}

static struct op_error *remember_name(struct op_symtab *table,
				      uint32_t function)
{
	const char *name = (const char *)table->name.items;

	if (table->found_texts.count > MAX_FOUND_TEXTS) {
		op_table_clear(&table->found);
		table->found_texts.count = 0;
	}
	struct op_found_name found = { function, table->found_texts.count };

	OP_TRY(op_buffer_append(&table->found_texts, name, strlen(name) + 1));
	return op_vector_push(&table->found, found);
}

static const char *name_of(struct op_symtab *table,
			   struct op_indexed_function *function)
{
	uint32_t position = function - table->functions.items;
	const struct op_found_name *found =
		op_table_find(&table->found, &position);

	if (found)
		return (const char *)table->found_texts.items + found->text;
	if (!read_name(table, function))
		return NULL;
	op_error_destroy(remember_name(table, position));
	return (const char *)table->name.items;
}

bool op_symtab_find(struct op_symtab *table, uint64_t address,
		    struct op_symbol *ret)
{
	struct op_indexed_function *function =
		op_functions_find(&table->functions, address);
	const char *name = function ? name_of(table, function) : NULL;

	if (!name)
		return false;
	*ret = (struct op_symbol){ function->start, function->range.size,
				   name };
	return true;
}

const char *op_symtab_ifunc(struct op_symtab *table, uint64_t resolver)
{
	struct alias best = {};

	op_for_each (ifunc, &table->ifuncs)
		if (ifunc->start == resolver &&
		    !consider(table, ifunc->range, &best))
			return NULL;
	return op_strtab_stale(&table->strings) ? NULL : best.text;
}
