#include "libop/perf/op_staleness.h"

#include <sys/stat.h>

#include "libop/perf/op_perf_open.h"

/* Reading an event interrupts its CPU. */
enum {
	CPUS_A_CHECK = 4
};

static bool has_stopped(struct op_open_source *opened)
{
	struct op_event_totals now = {};
	uint64_t before = opened->time_running;

	if (read(opened->fd, &now, sizeof(now)) < 0)
		return false;
	opened->time_running = now.time_running;
	return now.time_running == before;
}

/* A CPU may have gone and come back since the last look. */
static bool has_stopped_cpu(struct op_sampler *sampler,
			    const struct op_numbers *online)
{
	size_t left = OP_MIN(sampler->cpus.count, CPUS_A_CHECK);

	for (size_t i = 0; left && i < sampler->opened.count; i++) {
		sampler->next_to_check %= sampler->opened.count;
		struct op_open_source *opened =
			&sampler->opened.items[sampler->next_to_check++];

		if (sampler->sources.items[opened->source].role !=
		    OP_ROLE_PROCESSES)
			continue;
		left--;
		if (has_stopped(opened) &&
		    op_numbers_contain(online,
				       sampler->cpus.items[opened->cpu]))
			return true;
	}
	return false;
}

/* Both lists rise. */
static bool has_new_cpu(const struct op_numbers *known,
			const struct op_numbers *online)
{
	size_t at = 0;

	op_for_each (cpu, online) {
		while (at < known->count && known->items[at] < *cpu)
			at++;
		if (at == known->count || known->items[at] != *cpu)
			return true;
	}
	return false;
}

const char *op_sampler_staleness(struct op_sampler *sampler, const char *cgroup)
{
	op_auto(vector) struct op_numbers online = {};
	struct stat status;

	if (sampler->per_task)
		return NULL;
	if (cgroup && !stat(cgroup, &status) &&
	    status.st_ino != sampler->cgroup)
		return "the cgroup was created anew";
	if (op_failed(op_perf_online_cpus(&(struct op_numbers){}, &online)))
		return NULL;
	return has_new_cpu(&sampler->cpus, &online) ||
			       has_stopped_cpu(sampler, &online) ?
		       "a CPU came online" :
		       NULL;
}
