/* op_import_events.h: perf's events as those of a session. */
#ifndef OP_IMPORT_EVENTS_H
#define OP_IMPORT_EVENTS_H
#include "events/op_event.h"
#include "libop/perf/op_perf_data.h"

/**
 * Fill the empty @events with those of @header that can have samples, each with
 * a name of its own. @positions gets the place among them for each of
 * @header's, or OP_NONE. The caller clears both in any case.
 */
struct op_error *op_import_events(const struct op_perf_header *header,
				  struct op_events *events,
				  struct op_numbers *positions);
#endif
