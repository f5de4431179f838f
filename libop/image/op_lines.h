/*
 * op_lines.h: source lines and inlined calls, from the DWARF of a file that is
 * proved to be of the build that ran. Only report tools use it.
 */
#ifndef OP_LINES_H
#define OP_LINES_H
#include "libop/image/op_symbols.h"

struct op_source_file {
	const char *path; /* joined with the directory of compilation */
	bool has_md5; /* DWARF 5 may give that of the compiled text */
	uint8_t md5[16];
};

/** A place in the source. */
struct op_source_place {
	const struct op_source_file *file; /* NULL if unknown; one per path */
	uint32_t line; /* 0 if unknown */
	/* The function there: mangled if it has a linkage name; NULL if
	 * unknown. */
	const char *function;
};

/**
 * Where one address lies. The innermost place comes first; each further one is
 * the call that the one before it was inlined for. A count of 0 means that
 * nothing is known.
 */
struct op_source_chain {
	const struct op_source_place *places;
	uint32_t count;
	/*
	 * Where a function that is entered at the address opens, even if its
	 * first instruction was inlined. NULL if count is 0, or if it takes
	 * OP_LINES_AND_INLINES to tell.
	 */
	const struct op_source_place *opening;
};

enum op_lines_detail {
	OP_LINES_ONLY, /* one place, without its function */
	OP_LINES_AND_INLINES,
};

struct op_lines;

/**
 * Find the DWARF for the build of @symbols, which must outlive the result.
 * Missing or damaged DWARF is no failure: see op_lines_explain(). Fails only
 * with OP_ERROR_NOMEM.
 */
struct op_error *op_lines_open(struct op_symbols *symbols,
			       const struct op_search *search,
			       struct op_lines **ret);
void op_lines_close(struct op_lines *lines);
OP_DEFINE_DROP(lines, struct op_lines *, op_lines_close)

bool op_lines_has_dwarf(const struct op_lines *lines);
/** Whether asking for inlines may lead to .dwo or .dwp files. */
bool op_lines_may_be_split(const struct op_lines *lines);

/** Say that inlines will be asked for, so that work can begin meanwhile. */
void op_lines_expect_inlines(struct op_lines *lines);

/**
 * Fill in @chains for @count @addresses, which are as in struct op_symbol and
 * in any order. Ask for all at once: each unit is then read once. The results
 * last until op_lines_close(). Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_lines_find(struct op_lines *lines,
			       const uint64_t *addresses, size_t count,
			       enum op_lines_detail detail,
			       struct op_source_chain *chains);

/** Why there are no lines, with the cure, or NULL. The caller destroys it. */
struct op_error *op_lines_explain(const struct op_lines *lines);
#endif
