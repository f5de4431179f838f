/* op_event_list.h: the CPU and its events, as ophelp shows them. */
#ifndef OP_EVENT_LIST_H
#define OP_EVENT_LIST_H
#include "libutil/op_error.h"

/** libpfm4's name for this CPU, or "generic" if it does not know it. */
const char *op_cpu_type(void);

/** Write every event with its description, minimum and unit masks. */
void op_list_events(FILE *out);
#endif
