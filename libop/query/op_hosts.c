#include "libop/query/op_hosts.h"

/* Machines that were cloned may share a name, but not a boot. */
struct boot_stretch {
	op_string host, boot;
	struct op_period period;
};

static int by_boot_and_time(const void *left, const void *right)
{
	const struct boot_stretch *a = left, *b = right;

	return OP_COMPARE(a->host, b->host)	    ?:
		       OP_COMPARE(a->boot, b->boot) ?:
		       OP_COMPARE(a->period.begin, b->period.begin);
}

struct op_error *op_count_hosts(const struct op_profile *profile,
				struct op_coverage *coverage)
{
	op_auto(vector) OP_VECTOR(struct boot_stretch) all = {};
	int64_t reached = INT64_MIN;

	op_for_each (stretch, &profile->stretches) {
		const struct op_run *run = &profile->runs.items[stretch->run];
		struct boot_stretch own = { run->host,
					    run->boot_id,
					    { stretch->begin, stretch->end } };

		OP_TRY(op_vector_push(&all, own));
	}
	op_vector_sort(&all, by_boot_and_time);
	coverage->hosts = 0;
	coverage->host_time = 0;
	op_for_each (at, &all) {
		bool new_host = at == all.items || at->host != at[-1].host;

		if (new_host || at->boot != at[-1].boot)
			reached = INT64_MIN;
		coverage->hosts += new_host;
		coverage->host_time += (double)op_period_length(
			(struct op_period){ OP_MAX(at->period.begin, reached),
					    at->period.end });
		reached = OP_MAX(reached, at->period.end);
	}
	return NULL;
}
