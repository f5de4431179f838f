/* names.h: the kernel's events and functions, as users name them. */
#ifndef TRACE_RECORD_NAMES_H
#define TRACE_RECORD_NAMES_H
#include "libutil/op_text.h"

/**
 * Add the positions of those of @events, each "system:name", that @pattern
 * selects: "all", or a system, a name or both, as globs or else as regular
 * expressions.
 */
struct op_error *trace_match_events(const struct op_texts *events,
				    const char *pattern,
				    struct op_numbers *found);
/** The error for a @pattern that selects nothing, with the nearest names. */
OP_FAILS struct op_error *trace_unknown_event(const struct op_texts *events,
					      const char *pattern);

/** Add each function that can be traced, as "name" or "name [module]". */
struct op_error *trace_list_functions(struct op_texts *functions);
/** Whether @pattern, "GLOB" or "GLOB:mod:GLOB", selects such a @function. */
bool trace_function_matches(const char *pattern, const char *function);
OP_FAILS struct op_error *trace_unknown_function(const char *pattern);

/** The error for a kernel that lacks @what, since it lacks CONFIG_@option. */
OP_FAILS struct op_error *trace_kernel_lacks(const char *what,
					     const char *option);
#endif
