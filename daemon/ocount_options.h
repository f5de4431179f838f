/* ocount_options.h: what ocount was asked to do. */
#ifndef OCOUNT_OPTIONS_H
#define OCOUNT_OPTIONS_H
#include "events/op_event.h"
#include "libutil/op_cli.h"

struct count_options {
	/* One of these four is given; with none, the whole system counts. */
	const char *const *command;
	struct op_numbers pids, tids, cpus;
	struct op_events events;
	const char *output_path; /* or NULL */
	int64_t duration, interval; /* in nanoseconds, or 0 */
	uint64_t intervals; /* after which to stop, or 0 */
	bool separate, brief, verbose;
};

extern const struct poptOption count_option_table[];

/** @ret starts zeroed, and points into @context. The caller clears it. */
struct op_error *read_count_options(poptContext context,
				    struct count_options *ret);
void op_drop_count_options(struct count_options *options);
#endif
