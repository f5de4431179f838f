/* phrase.h: the argument of a %s: a field, flags by name, or a choice of them.
 */
#ifndef TRACE_REPORT_PHRASE_H
#define TRACE_REPORT_PHRASE_H
#include "trace/report/expression.h"
#include "trace/report/stream.h"

struct trace_phrase;

/** @width pads as in %*s. NULL for what only libtraceevent knows. */
struct trace_phrase *trace_phrase_compile(const struct trace_type *type,
					  const struct tep_print_arg *arg,
					  int width,
					  struct trace_stream *stream);
void trace_phrase_destroy(struct trace_phrase *phrase);
/** If it @ends_line, a newline at its end is left out. */
void trace_put_phrase(struct trace_out *out, const struct trace_phrase *phrase,
		      const struct trace_event *event, bool ends_line);
#endif
