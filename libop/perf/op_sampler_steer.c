/* Starting, pacing and reading the events that op_sampler.c has opened. */
#include <sys/ioctl.h>

#include "libop/perf/op_sampler.h"
#include "libutil/op_time.h"

/* A ring must last 16 ms, or the scheduler alone can make us miss samples. */
enum {
	RINGS_A_SECOND = 63
};

static void switch_once(const struct op_sampler *sampler, bool processes,
			unsigned long request)
{
	op_for_each (opened, &sampler->opened) {
		const struct op_source *source =
			&sampler->sources.items[opened->source];

		if (op_source_samples(source) != processes &&
		    !opened->is_retired)
			ioctl(opened->fd, request, 0);
	}
}

/* A thread that is being created just then copies the old state, for good. */
static void switch_sources(const struct op_sampler *sampler, bool processes,
			   unsigned long request)
{
	switch_once(sampler, processes, request);
	if (!sampler->last_writers.count)
		return;
	usleep(1000);
	switch_once(sampler, processes, request);
}

void op_sampler_watch_processes(const struct op_sampler *sampler)
{
	switch_sources(sampler, true, PERF_EVENT_IOC_ENABLE);
}

void op_sampler_set_sampling(const struct op_sampler *sampler, bool on)
{
	switch_sources(sampler, false,
		       on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
	if (sampler->program)
		sampler->program->set_sampling(sampler->program->context, on);
}

static void set_rate(struct op_sampler *sampler, uint32_t event, uint64_t rate)
{
	op_for_each (opened, &sampler->opened) {
		struct op_source *source =
			&sampler->sources.items[opened->source];

		if (source->role != OP_ROLE_SAMPLES || source->event != event)
			continue;
		source->attr.sample_period = rate; /* or its frequency */
		ioctl(opened->fd, PERF_EVENT_IOC_PERIOD, &rate);
	}
}

void op_sampler_fit_rates(struct op_sampler *sampler, struct op_events *events,
			  size_t ring_size, const struct op_notifier *notifier)
{
	uint64_t most = OP_MAX(ring_size / (OP_STACK_COPY_SIZE + 2048) *
				       RINGS_A_SECOND / events->count,
			       1U);

	op_for_each (event, events) {
		struct perf_event_attr *attr = &event->attr;

		if (!sampler->copies_stacks || event->rate_given ||
		    (attr->freq ? attr->sample_freq :
				  OP_SECOND / attr->sample_period) <= most)
			continue;
		attr->sample_period = attr->freq ? most : OP_SECOND / most;
		set_rate(sampler, event - events->items, attr->sample_period);
		op_notify(
			notifier,
			"sampling %s at %u Hz, since a buffer of %zu KiB holds too "
			"few stacks for more; raise 'ulimit -l', or run as root",
			event->name, (unsigned int)most, ring_size >> 10);
	}
}

/*
 * A task's event is enabled on every CPU, and runs on one. If some CPUs lack
 * it, time there would pass for time spent waiting for a counter.
 */
static uint64_t time_enabled(const struct op_sampler *sampler,
			     const struct op_source *source,
			     const struct op_event_totals *one)
{
	if (source->attr.type == PERF_TYPE_SOFTWARE ||
	    source->attr.type == PERF_TYPE_TRACEPOINT)
		return one->time_running;
	if (!sampler->per_task)
		return one->time_enabled;
	return sampler->local_events >> source->event & 1 ?
		       one->time_running :
		       one->time_enabled / sampler->cpus.count;
}

void op_sampler_read(const struct op_sampler *sampler,
		     struct op_sampler_totals *ret)
{
	*ret = (struct op_sampler_totals){};
	if (sampler->program)
		sampler->program->count_filtered(sampler->program->context,
						 ret);
	ret->events[sampler->first_wait_event].lost = ret->missed_waits;
	op_for_each (opened, &sampler->opened) {
		const struct op_source *source =
			&sampler->sources.items[opened->source];
		struct op_event_totals *sum = &ret->events[source->event];
		struct op_event_totals one = {}; /* in the kernel's order */

		if (opened->is_retired || source->role == OP_ROLE_WALKS ||
		    read(opened->fd, &one, sizeof(one)) < 0)
			continue;
		if (source->role == OP_ROLE_PROCESSES)
			ret->lost_process_records += one.lost;
		else
			sum->lost += one.lost;
		if (source->role != OP_ROLE_SAMPLES)
			continue;
		sum->count += one.count;
		sum->time_enabled += time_enabled(sampler, source, &one);
		sum->time_running += one.time_running;
	}
}
