#include "libop/perf/op_counters.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "libop/perf/op_perf_open.h"

static struct op_error *open_one(struct op_counters *counters,
				 struct op_open_counter counter,
				 struct op_perf_target target)
{
	const struct op_event *event = &counters->events->items[counter.event];
	struct perf_event_attr attr = event->attr;

	if (!op_event_fit_to_cpu(event, target.cpu, &attr))
		return NULL;
	attr.disabled = 1;
	attr.inherit = counters->inherit;
	attr.enable_on_exec = counters->from_exec;
	attr.read_format =
		PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	OP_TRY(op_vector_reserve(&counters->opened, 1));
	counter.fd = op_perf_open(&attr, target);
	if (counter.fd >= 0)
		return op_vector_push(&counters->opened, counter);
	/* A thread that has just ended costs only itself. */
	if (errno == ESRCH && counters->inherit)
		return NULL;
	return op_perf_refusal(errno, event->label, &attr, target);
}

static struct op_error *open_in_place(struct op_counters *counters,
				      struct op_open_counter counter)
{
	const struct op_event *event = &counters->events->items[counter.event];
	int place = counters->places.items[counter.place];

	if (!counters->per_task)
		return open_one(counters, counter,
				(struct op_perf_target){ place, -1, -1 });
	if (!event->parts.count)
		return open_one(counters, counter,
				(struct op_perf_target){ -1, place, -1 });
	op_for_each (part, &event->parts)
		op_for_each (cpu, &part->pmu->cpus)
			OP_TRY(open_one(
				counters, counter,
				(struct op_perf_target){ *cpu, place, -1 }));
	return NULL;
}

static struct op_error *open_event(struct op_counters *counters,
				   uint32_t position)
{
	const struct op_event *event = &counters->events->items[position];
	struct op_open_counter counter = { .event = position };
	size_t before = counters->opened.count;

	OP_TRY(op_event_check_places(
		event, counters->per_task ? NULL : &counters->places));
	for (; counter.place < counters->places.count; counter.place++)
		OP_TRY(open_in_place(counters, counter));
	if (counters->opened.count == before)
		return op_error_new(OP_ERROR_MISSING, "the process has ended");
	return NULL;
}

/* A clock counts both modes whatever it is told, so that loses nothing. */
static void leave_out_refused_kernel(const struct op_counters *counters)
{
	bool all_clocks = true;

	op_for_each (event, counters->events)
		all_clocks &= event->is_clock;
	op_perf_leave_out_refused_kernel(counters->events, "counting",
					 all_clocks ? &(struct op_notifier){} :
						      &counters->notifier);
}

struct op_error *op_counters_open(struct op_counters *counters)
{
	op_auto(vector) struct op_numbers online = {};

	if (counters->per_task)
		leave_out_refused_kernel(counters);
	else if (counters->places.count)
		OP_TRY(op_perf_online_cpus(&counters->places, &online));
	else
		OP_TRY(op_perf_online_cpus(&online, &counters->places));
	for (uint32_t i = 0; i < counters->events->count; i++)
		OP_TRY(open_event(counters, i));
	op_events_notify_skipped_cores(counters->events, &counters->notifier);
	return NULL;
}

void op_counters_close(struct op_counters *counters)
{
	op_for_each (counter, &counters->opened)
		close(counter->fd);
	op_vector_clear(&counters->opened);
	op_vector_clear(&counters->places);
}

void op_counters_set_running(const struct op_counters *counters, bool on)
{
	op_for_each (counter, &counters->opened)
		ioctl(counter->fd,
		      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Time on a core that lacks the event is no time to make up for. */
bool op_reading_is_scaled(const struct op_event *event,
			  const struct op_reading *reading)
{
	return reading->running &&
	       (double)reading->running < 0.99 * (double)reading->enabled &&
	       !op_event_skips_cores(event);
}

/* A task's counters, one for each CPU, are all enabled while one of them runs.
 */
static void add_news(struct op_open_counter *counter, struct op_reading *sum)
{
	struct op_reading now;

	if (read(counter->fd, &now, sizeof(now)) != sizeof(now))
		return;
	sum->count += now.count - counter->last.count;
	sum->running += now.running - counter->last.running;
	sum->enabled =
		OP_MAX(sum->enabled, now.enabled - counter->last.enabled);
	sum->enabled = OP_MAX(sum->enabled, sum->running);
	counter->last = now;
}

void op_counters_read(struct op_counters *counters, struct op_reading *ret)
{
	const struct op_events *events = counters->events;
	size_t size = counters->places.count * events->count;

	memset(ret, 0, size * sizeof(*ret));
	op_for_each (counter, &counters->opened)
		add_news(counter,
			 &ret[counter->place * events->count + counter->event]);
	for (size_t i = 0; i < size; i++)
		if (op_reading_is_scaled(&events->items[i % events->count],
					 &ret[i]))
			ret[i].count = (uint64_t)((double)ret[i].count *
						  (double)ret[i].enabled /
						  (double)ret[i].running);
}
