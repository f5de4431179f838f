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
/** An alias from sysfs without its PMU, on each kind of core that has it. */
op_encoder op_encode_alias;
/** "system:name", as tracefs numbers it. */
op_encoder op_encode_tracepoint;

/**
 * Open the top of tracefs, or return -1 and set errno. Where it is not mounted,
 * root gets a mount that no one else sees and that ends with the descriptor.
 */
int op_tracefs_open(void);
/** Add each "system:name" of this kernel, sorted. */
struct op_error *op_list_tracepoints(struct op_texts *names);

/** Whether the events of @pmu open only on some CPUs, and so need parts. */
bool op_pmu_is_choosy(const struct op_pmu *pmu);
/** Have @event opened as @attr on the CPUs of @pmu, unless it has a way. */
struct op_error *op_event_add_part(struct op_event *event,
				   const struct op_pmu *pmu,
				   const struct perf_event_attr *attr);
/** On a hybrid CPU, give a generic or raw event a part for each kind of core.
 */
struct op_error *op_event_add_all_cores(struct op_event *event);
/** Add a part for each choosy PMU on which @attr, from libpfm4, is right. */
struct op_error *op_event_add_native(struct op_event *event,
				     const struct perf_event_attr *attr);

/** The names that op_encode_portable() knows, from 0 on; NULL at their end. */
const char *op_portable_event_name(size_t index);
bool op_is_portable_event(const char *name);

/** Encode @name in place of the name of @event. */
struct op_error *op_encode_pfm_as(struct op_event *event, const char *name);

/** Replace the description of @event with a copy of @text. */
struct op_error *op_event_describe(struct op_event *event, const char *text);

/** The error with which an encoder passes a name on. */
OP_FAILS struct op_error *op_event_unknown(void);

/** The error for a name that no encoder knows, with the nearest that one does.
 */
OP_FAILS struct op_error *op_event_misspelt(const char *name);

/** False if the kernel would take precise_ip for @event and ignore it. */
bool op_event_may_be_precise(const struct op_event *event);
/** The highest precise_ip with which @event opens here. */
unsigned int op_event_best_precision(const struct op_event *event);

/** Whether cycles open for sampling and really interrupt. Takes under 5 ms. */
bool op_cycles_can_sample(void);
#endif
