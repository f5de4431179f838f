#include "libop/image/op_jit_code.h"

enum {
	PAGE_BITS = 11,
	MAX_FUNCTION_SIZE = 16 << 20
};
/* A map that lists one page this often is no compiler's. */
enum {
	MAX_LINKS_FOLLOWED = 1 << 14
};

struct op_error *op_jit_code_add(struct op_jit_code *code, uint64_t start,
				 uint64_t size, const char *name,
				 struct op_span appeared)
{
	const struct op_jit_function function = { start, size,
						  code->names.count, appeared };
	struct op_jit_link link = { .function = code->functions.count };
	uint32_t at;

	if (!size || size > MAX_FUNCTION_SIZE || start + size < start || !*name)
		return NULL;
	OP_TRY(op_buffer_append(&code->names, name, strlen(name) + 1));
	OP_TRY(op_vector_push(&code->functions, function));
	for (struct op_jit_page page = { start >> PAGE_BITS, OP_NONE };
	     page.key <= (start + size - 1) >> PAGE_BITS; page.key++) {
		OP_TRY(op_table_intern(&code->pages, &page, &at));
		link.older = code->pages.items[at].newest;
		OP_TRY(op_vector_push(&code->links, link));
		code->pages.items[at].newest = code->links.count - 1;
	}
	return NULL;
}

void op_jit_code_clear(struct op_jit_code *code)
{
	op_vector_clear(&code->functions);
	op_vector_clear(&code->names);
	op_table_clear(&code->pages);
	op_vector_clear(&code->links);
}

size_t op_jit_code_bytes(const struct op_jit_code *code)
{
	return code->functions.count * sizeof(struct op_jit_function) +
	       code->names.count +
	       code->pages.count * 3 * sizeof(struct op_jit_page) +
	       code->links.count * sizeof(struct op_jit_link);
}

/* The functions that may have been there, and whether they read alike. */
struct candidates {
	const struct op_jit_function *function;
	bool differ;
};

static void consider(const struct op_jit_code *code,
		     struct candidates *candidates,
		     const struct op_jit_function *function)
{
	if (!candidates->function)
		candidates->function = function;
	else if (strcmp(op_jit_name(code, candidates->function),
			op_jit_name(code, function)) != 0)
		candidates->differ = true;
}

enum op_jit_answer op_jit_code_find(struct op_jit_code *code, uint64_t address,
				    struct op_span when,
				    const struct op_jit_function **ret)
{
	const uint64_t key = address >> PAGE_BITS;
	const struct op_jit_page *page = op_table_find(&code->pages, &key);
	struct candidates then = {}, later = {};
	uint32_t followed = 0;
	bool was_there = false;

	for (uint32_t at = page ? page->newest : OP_NONE; at != OP_NONE;
	     at = code->links.items[at].older) {
		const struct op_jit_function *function =
			&code->functions.items[code->links.items[at].function];

		if (++followed > MAX_LINKS_FOLLOWED)
			return OP_JIT_AMBIGUOUS;
		if (address - function->start >= function->size)
			continue;
		if (function->appeared.first <= when.last) {
			consider(code, &then, function);
			was_there = function->appeared.last <= when.first;
			if (was_there)
				break;
			continue;
		}
		if (later.function &&
		    function->appeared.last < later.function->appeared.last)
			later = (struct candidates){};
		consider(code, &later, function);
	}
	const struct candidates *found = then.function ? &then : &later;

	*ret = found->function;
	if (!found->function || found->differ)
		return found->differ ? OP_JIT_AMBIGUOUS : OP_JIT_UNLISTED;
	return was_there ? OP_JIT_CERTAIN : OP_JIT_LISTED_LATER;
}
