/*
 * op_event_names.h: the sources of event names. Each op_encode_*() fills in the
 * attr, descriptions and unit mask of @event from its name and written_mask.
 * It fails with OP_ERROR_MISSING, changing nothing, if the name is not its own.
 */
#ifndef OP_EVENT_NAMES_H
#define OP_EVENT_NAMES_H
#include "events/op_event.h"

typedef struct op_error *op_encoder(struct op_event *event);

/** The commonest events, and OProfile's names. It corrects letter case. */
op_encoder op_encode_portable;
/** Everything that libpfm4 knows. */
op_encoder op_encode_pfm;
/** "pmu/term=value,alias/", as sysfs describes that PMU. */
op_encoder op_encode_pmu;
/** "system:name", as tracefs numbers it. */
op_encoder op_encode_tracepoint;

/* The same two, with the kernel's directories given. */
struct op_error *op_encode_pmu_under(struct op_event *event,
				     const char *devices);
struct op_error *op_encode_tracepoint_under(struct op_event *event,
					    const char *events_dir);

/** The names that op_encode_portable() knows, from 0 on; NULL at their end. */
const char *op_portable_event_name(size_t index);
bool op_is_portable_event(const char *name);

/** Encode @name in place of the name of @event. */
struct op_error *op_encode_pfm_as(struct op_event *event, const char *name);

/** Replace the description of @event with a copy of @text. */
struct op_error *op_event_describe(struct op_event *event, const char *text);

/** The error with which an encoder passes a name on. */
OP_FAILS struct op_error *op_event_unknown(void);

/** Whether cycles open for sampling and really interrupt. Takes under 5 ms. */
bool op_cycles_can_sample(void);
#endif
