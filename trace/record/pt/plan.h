/* plan.h: all that is decided about an instruction trace before it starts. */
#ifndef TRACE_RECORD_PT_PLAN_H
#define TRACE_RECORD_PT_PLAN_H
#include "trace/record/options.h"
#include "trace/record/pt/filter.h"
#include "trace/record/pt/kernel.h"
#include "trace/record/pt/terms.h"

struct pt_plan {
	const struct trace_request *request;
	const char *name; /* of the event, as it was typed */
	struct pt_terms terms;
	struct pt_kernel kernel;
	struct pt_filter filter;
	bool whole_cpus, traces_command;
	struct op_numbers online_cpus;
	size_t buffer_size; /* a CPU; unless it was asked for, it may shrink */
};

/** @ret must be zeroed. Clear it in any case. */
struct op_error *pt_plan_make(const struct trace_request *request,
			      const struct op_notifier *notifier,
			      struct pt_plan *ret);
bool pt_plan_traces_cpu(const struct pt_plan *plan, uint32_t cpu);
void pt_plan_show(const struct pt_plan *plan, FILE *out);
void pt_plan_clear(struct pt_plan *plan);
#define op_drop_pt_plan pt_plan_clear
#endif
