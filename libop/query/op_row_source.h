/* op_row_source.h: the source lines and the code of a report's rows. */
#ifndef OP_ROW_SOURCE_H
#define OP_ROW_SOURCE_H
#include "libop/query/op_report.h"

/** Whether @options show source lines, or sort by them. */
bool op_needs_places(const struct op_report_options *options);
/** Fill in the places of the rows and their children. Serves the builders. */
struct op_error *op_place_rows(struct op_report *report);
/**
 * Replace the content of @code with that of the function of @row, or with
 * nothing if no binary of its build holds it. Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_row_code(const struct op_report *report,
			     const struct op_row *row, struct op_buffer *code);

/**
 * Where @function opens, given the @chain of its start. It may begin with
 * inlined code, whose line is not its own.
 */
struct op_source_place op_function_source(const struct op_report *report,
					  struct op_place function,
					  struct op_source_chain chain);
#endif
