/*
 * Inputs name files and tracepoints, which parsers then look for. The linker
 * sends them here, so that they find only what a target has put into its own
 * directory, alike on every machine.
 */
#include "events/op_event_catalog.h"
#include "events/op_event_names.h"
#include "libutil/op_file.h"
#include "tests/fuzz/fuzz.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typeof(op_open_regular) __real_op_open_regular, __wrap_op_open_regular;
typeof(op_encode_tracepoint) __wrap_op_encode_tracepoint;
typeof(op_list_tracepoints) __wrap_op_list_tracepoints;
typeof(op_event_catalog_visit) __wrap_op_event_catalog_visit;

int __wrap_op_open_regular(int dir, const char *path)
{
	return __real_op_open_regular(dir, basename(path));
}

struct op_error *__wrap_op_encode_tracepoint(struct op_event *event)
{
	(void)event;
	return op_event_unknown();
}

struct op_error *__wrap_op_list_tracepoints(struct op_texts *names)
{
	return op_texts_add(names, "sched:sched_switch");
}

/* Each misspelt name would be compared with thousands. */
struct op_error *__wrap_op_event_catalog_visit(op_event_visitor *visit,
					       void *context)
{
	return visit(context, &(struct op_listed_event){ .name = "cpu-clock" });
}
/* NOLINTEND(bugprone-reserved-identifier) */
