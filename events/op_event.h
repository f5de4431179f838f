/* op_event.h: from an event as users write it to what perf_event_open takes. */
#ifndef OP_EVENT_H
#define OP_EVENT_H
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "events/op_pmu.h"

enum {
	OP_MAX_EVENTS = 24,
	OP_DAEMON_FREQUENCY = 997, /* opcontrol's default, in Hz */
	OP_MAX_FREQUENCY = 100000, /* the kernel's timers go no faster */
};

/** How an event is opened on the CPUs of one PMU. */
struct op_event_part {
	const struct op_pmu *pmu;
	uint32_t type;
	uint64_t config, config1, config2;
};

struct op_event {
	char *name; /* as reports show it; never "default" */
	char *label; /* if it is only counted: with the fields that were typed
		      */
	char *description, *mask_description;
	uint32_t unit_mask;
	uint32_t written_mask; /* 0 if the name or the default chose it */
	bool is_clock; /* it counts nanoseconds */
	bool modes_given; /* the user spelt out kernel and user */
	bool rate_given; /* the user gave a count or a frequency */
	/*
	 * What to count, in which modes, and how often; the rest is zero. A
	 * clock always has a period, other events may have a frequency.
	 */
	struct perf_event_attr attr;
	/* None if attr holds on every CPU; see op_event_fit_to_cpu(). */
	OP_VECTOR(struct op_event_part) parts;
};

OP_DEFINE_VECTOR(op_events, struct op_event);

/** The rate of events that are written without a count. */
struct op_event_rate {
	uint32_t frequency; /* samples a second */
	bool given; /* by the user, not by the program's default */
};

/**
 * Add the events of a comma list of name[:count[:unitmask[:kernel[:user]]]].
 * A count or unit mask of 0 is the same as none.
 * "default" is cycles where a PMU can sample and cpu-clock elsewhere. Fails
 * with OP_ERROR_USAGE for an unknown name, a bad field, a count below the
 * minimum, a duplicate or too many events.
 */
struct op_error *op_events_add(struct op_events *events, const char *list,
			       struct op_event_rate rate);
/**
 * The same for the options --events, as @lists, and --frequency. Either may be
 * NULL, which gives the default event, or @hertz.
 */
struct op_error *op_events_choose(struct op_events *events, char *const *lists,
				  const char *frequency, uint64_t hertz);
/**
 * Like op_events_add(), for events that are counted and not sampled, which are
 * written as name[:unitmask[:kernel[:user]]] and may repeat.
 */
struct op_error *op_events_add_counted(struct op_events *events,
				       const char *list);
void op_events_clear(struct op_events *events);
#define op_drop_events op_events_clear

/** @event with all five fields, as op_events_add() reads it. Caller frees. */
char *op_event_specification(const struct op_event *event);

/** The least count that @event may be given. */
uint64_t op_event_minimum(const struct op_event *event);

/** Fails with OP_ERROR_USAGE if its count is too low to record stacks. */
struct op_error *op_event_check_for_stacks(const struct op_event *event);

/** Whether a counter counts it, rather than the kernel. */
bool op_event_is_hardware(const struct op_event *event);

/**
 * Make @attr, a copy of that of @event, address the PMU of @cpu. False if that
 * CPU lacks the event. One that has parts must be opened on each CPU apart.
 */
bool op_event_fit_to_cpu(const struct op_event *event, uint32_t cpu,
			 struct perf_event_attr *attr);
/** Whether it belongs to a socket or device, and so to no task. */
bool op_event_is_shared(const struct op_event *event);
/**
 * Fails with OP_ERROR_USAGE unless one of @cpus has @event or, if that is NULL,
 * unless it can follow a task.
 */
struct op_error *op_event_check_places(const struct op_event *event,
				       const struct op_numbers *cpus);
/** Whether some kinds of core have it and others do not. */
bool op_event_skips_cores(const struct op_event *event);
void op_events_notify_skipped_cores(const struct op_events *events,
				    const struct op_notifier *notifier);

enum op_availability {
	OP_EVENT_SAMPLES,
	OP_EVENT_ONLY_COUNTS,
	OP_EVENT_FORBIDDEN, /* to this user, so nothing more is known */
	OP_EVENT_BUSY, /* likewise, for want of a counter or descriptor */
	OP_EVENT_ABSENT,
};

/** Find out by opening it. */
enum op_availability op_event_availability(const struct op_event *event);

/**
 * Fails with OP_ERROR_USAGE if this machine is known to be unable to sample
 * @event. Lack of permission to find out is no failure.
 */
struct op_error *op_event_check(const struct op_event *event);

/** Fails, with the cure, unless the kernel lets us sample a whole CPU. */
struct op_error *op_check_system_wide(void);
#endif
