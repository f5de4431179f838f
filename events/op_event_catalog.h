/* op_event_catalog.h: every event that has a name here, but for tracepoints. */
#ifndef OP_EVENT_CATALOG_H
#define OP_EVENT_CATALOG_H
#include "libutil/op_text.h"

struct op_listed_mask {
	const char *name, *description;
	uint64_t code;
	bool is_default;
};

struct op_listed_event {
	const char *name;
	const char *description; /* NULL if encoding it gives that */
	OP_VECTOR(struct op_listed_mask) masks;
};

/** @event lasts only for the call. A failure ends the visit. */
typedef struct op_error *op_event_visitor(void *context,
					  const struct op_listed_event *event);

/** The portable names, then libpfm4's, then the aliases in sysfs. */
struct op_error *op_event_catalog_visit(op_event_visitor *visit, void *context);
#endif
