/* op_event_list.h: the events as ophelp shows them. */
#ifndef OP_EVENT_LIST_H
#define OP_EVENT_LIST_H
#include <stdbool.h>

#include "libutil/op_error.h"

struct op_list_options {
	bool xml;
	bool only_available;
	bool other_cpu; /* so what opens here says nothing */
};

/** Write every event with its minimum, its unit masks and whether it opens. */
struct op_error *op_list_events(FILE *out, struct op_list_options options);
#endif
