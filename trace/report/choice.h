/* choice.h: the tasks, CPUs and time that the user chose, for any source. */
#ifndef TRACE_REPORT_CHOICE_H
#define TRACE_REPORT_CHOICE_H
#include "libutil/op_text.h"
#include "trace/report/source.h"

/** An empty list chooses all. A task is chosen by its tid or by its name. */
struct trace_choice {
	struct op_numbers tids, cpus;
	struct op_texts comms; /* globs */
	int64_t begin, end; /* end is excluded */
};

void trace_choice_clear(struct trace_choice *choice);
bool trace_choice_has_task(const struct trace_choice *choice, int32_t tid,
			   const char *comm);

static inline bool trace_choice_has_moment(const struct trace_choice *choice,
					   uint32_t cpu, int64_t time)
{
	return time >= choice->begin && time < choice->end &&
	       (!choice->cpus.count || op_numbers_contain(&choice->cpus, cpu));
}

struct trace_sieve {
	const struct trace_choice *choice;
	const struct trace_visitor *visitor;
};

/** A visitor of all but events, which passes on what is chosen and wanted. */
struct trace_visitor trace_sieve_visitor(struct trace_sieve *sieve);
#endif
