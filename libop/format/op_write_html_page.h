/* op_write_html_page.h: the shell of every page: one file, with no network. */
#ifndef OP_WRITE_HTML_PAGE_H
#define OP_WRITE_HTML_PAGE_H
#include "libop/format/op_write_html_data.h"
#include "libutil/op_embed.h"

/**
 * Make libop/format/page/@file the text op_page_@name. The object file must
 * depend on it: see this folder's Makemodule.am.
 */
#define OP_PAGE_FILE(name, file)                           \
	OP_EMBED(op_page_##name, OP_PAGE_FOLDER "/" file); \
	extern const char op_page_##name[]

/** The scripts of a flame graph, for op_write_html_stacks.h's tables. */
extern const char op_page_stacks[], op_page_flame[], op_page_flame_panel[];
/** A sortable table, and the callers and callees of a function. */
extern const char op_page_table[], op_page_calls[];

/**
 * Write a page with the markup @body, style.css and @data. It runs data.js,
 * dom.js, units.js, names.js and state.js, then @scripts, which end with NULL.
 */
struct op_error *op_write_html_page(FILE *out, const char *body,
				    const char *const *scripts,
				    const struct op_html_data *data);
#endif
