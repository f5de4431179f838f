/*
 * op_write_html_data.h: the tables that a page's scripts read with
 * page/data.js. They travel compressed and in base64, so that no name is ever
 * seen by the browser's parser of markup. Failure is sticky until the end.
 */
#ifndef OP_WRITE_HTML_DATA_H
#define OP_WRITE_HTML_DATA_H
#include "libutil/op_bytes.h"

struct op_html_table;

/** A zeroed one is empty. */
struct op_html_data {
	struct op_html_table *tables;
	bool failed;
};

void op_html_data_clear(struct op_html_data *data);
#define op_drop_html_data op_html_data_clear

/**
 * Add a table, which @data owns. @columns are names between spaces; those of
 * texts end in "$" and those of reals in ".". Both arguments outlive @data.
 * Fill it row by row with the next three functions, which accept the NULL that
 * a failure gives.
 */
struct op_html_table *op_html_table(struct op_html_data *data, const char *name,
				    const char *columns);
/** Scripts see it exactly up to 2^53. */
void op_html_number(struct op_html_table *table, uint64_t number);
/** It keeps seven digits, and may be infinite. */
void op_html_real(struct op_html_table *table, double real);
/** Each byte of invalid UTF-8 or of a control character becomes \xHH. */
void op_html_text(struct op_html_table *table, const char *text);

/** Write all tables in base64. Fails only with OP_ERROR_NOMEM. */
struct op_error *op_html_data_write(FILE *out, const struct op_html_data *data);
#endif
