/* terms.h: intel_pt/TERMS/, checked against what sysfs says the CPU can do. */
#ifndef TRACE_RECORD_PT_TERMS_H
#define TRACE_RECORD_PT_TERMS_H
#include "events/op_event.h"

struct pt_terms {
	const struct op_pmu *pmu;
	struct perf_event_attr attr; /* its type, config and modes */
	bool modes_given;
};

/** Whether @text is meant for Intel PT, however badly it is written. */
bool pt_is_named(const char *text);

/**
 * Terms that @text leaves out get defaults that suit the CPU. Without Intel PT
 * this fails with OP_ERROR_MISSING, and says what to use instead.
 */
struct op_error *pt_terms_parse(const char *text, struct pt_terms *ret);

/** The bits of config that the term @name takes; 0 if the kernel lacks it. */
uint64_t pt_term_bits(const struct pt_terms *terms, const char *name);
/** The number in caps/@name, or 0. */
uint64_t pt_capability(const struct pt_terms *terms, const char *name);
#endif
