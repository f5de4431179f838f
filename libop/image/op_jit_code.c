#include "libop/image/op_jit_code.h"

/* Large functions go by large pages, so that none takes more than 17 links. */
enum {
	SMALL_PAGE_BITS = 11,
	LARGE_PAGE_BITS = 20,
	MAX_SMALL_SIZE = 16 << SMALL_PAGE_BITS,
	MAX_FUNCTION_SIZE = 16 << LARGE_PAGE_BITS
};
/* A map that lists one page this often is no compiler's. */
enum {
	MAX_LINKS_FOLLOWED = 1 << 14
};

static uint64_t page_of(uint64_t address, bool is_large)
{
	return is_large ? UINT64_C(1) << 63 | address >> LARGE_PAGE_BITS :
			  address >> SMALL_PAGE_BITS;
}

struct op_error *op_jit_code_add(struct op_jit_code *code, uint64_t start,
				 uint64_t size, const char *name,
				 struct op_span appeared)
{
	const struct op_jit_function function = { start, size,
						  code->names.count, appeared };
	struct op_jit_link link = { .function = code->functions.count };
	bool is_large = size > MAX_SMALL_SIZE;
	uint32_t at;

	if (!size || size > MAX_FUNCTION_SIZE || start + size < start || !*name)
		return NULL;
	OP_TRY(op_buffer_append(&code->names, name, strlen(name) + 1));
	OP_TRY(op_vector_push(&code->functions, function));
	for (struct op_jit_page page = { page_of(start, is_large), OP_NONE };
	     page.key <= page_of(start + size - 1, is_large); page.key++) {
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
	*code = (struct op_jit_code){};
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

static uint32_t newest_link(struct op_jit_code *code, uint64_t key)
{
	const struct op_jit_page *page = op_table_find(&code->pages, &key);

	return page ? page->newest : OP_NONE;
}

/* Step along the two lists of links at @heads as one, newest first. */
static const struct op_jit_function *next_older(const struct op_jit_code *code,
						uint32_t heads[2])
{
	uint32_t *at = &heads[heads[0] == OP_NONE ||
			      (heads[1] != OP_NONE && heads[1] > heads[0])];

	if (*at == OP_NONE)
		return NULL;
	const struct op_jit_link *link = &code->links.items[*at];

	*at = link->older;
	return &code->functions.items[link->function];
}

enum op_jit_answer op_jit_code_find(struct op_jit_code *code, uint64_t address,
				    struct op_span when,
				    const struct op_jit_function **ret)
{
	uint32_t heads[] = { newest_link(code, page_of(address, false)),
			     newest_link(code, page_of(address, true)) };
	struct candidates then = {}, later = {};
	uint32_t followed = 0;
	bool was_there = false;

	for (const struct op_jit_function *function;
	     (function = next_older(code, heads));) {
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
	if (when.first < code->forgotten_until)
		return OP_JIT_AMBIGUOUS;
	return was_there ? OP_JIT_CERTAIN : OP_JIT_LISTED_LATER;
}

struct op_error *op_jit_code_shrink(struct op_jit_code *code, size_t room)
{
	const struct op_span ever_after = { INT64_MAX, INT64_MAX };
	op_auto(jit_code) struct op_jit_code kept = {};
	int64_t latest = code->forgotten_until;

	op_for_each (function, &code->functions) {
		const struct op_jit_function *standing = NULL;

		latest = OP_MAX(latest, function->appeared.last);
		op_jit_code_find(code, function->start, ever_after, &standing);
		if (standing == function)
			OP_TRY(op_jit_code_add(&kept, function->start,
					       function->size,
					       op_jit_name(code, function),
					       function->appeared));
	}
	bool overflows = op_jit_code_bytes(&kept) > room;

	if (overflows)
		op_jit_code_clear(&kept);
	kept.has_overflowed = overflows || code->has_overflowed;
	kept.forgotten_until = latest;
	op_jit_code_clear(code);
	*code = kept;
	kept = (struct op_jit_code){};
	return NULL;
}
