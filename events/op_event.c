#include "events/op_event.h"

#include <inttypes.h>
#include <string.h>

#include "events/op_event_names.h"
#include "events/op_event_syntax.h"
#include "libutil/op_time.h"

/* OProfile's, by which recording stacks raises a counter's minimum. */
enum {
	STACKS_FACTOR = 15
};

/* Tried in this order; the first that knows a name decides. */
static op_encoder *const encoders[] = {
	op_encode_portable, op_encode_pmu,	  op_encode_pfm,
	op_encode_alias,    op_encode_tracepoint,
};

static void op_drop_event(struct op_event *event)
{
	free(event->name);
	free(event->label);
	op_vector_clear(&event->parts);
	free(event->description);
	free(event->mask_description);
}

struct op_error *op_event_unknown(void)
{
	return op_error_new(OP_ERROR_MISSING, "unknown event");
}

struct op_error *op_event_describe(struct op_event *event, const char *text)
{
	free(event->description);
	event->description = strdup(text);
	return event->description ? NULL : op_error_nomem();
}

static struct op_error *resolve_default(struct op_event *event)
{
	if (strcasecmp(event->name, "default") != 0)
		return NULL;
	free(event->name);
	event->name = strdup(op_cycles_can_sample() ? "cycles" : "cpu-clock");
	return event->name ? NULL : op_error_nomem();
}

static struct op_error *encode(struct op_event *event)
{
	for (size_t i = 0; i < OP_COUNT_OF(encoders); i++) {
		struct op_error *err = encoders[i](event);

		if (!err || err->kind != OP_ERROR_MISSING)
			return err;
		op_error_destroy(err);
	}
	return op_event_misspelt(event->name);
}

bool op_event_is_hardware(const struct op_event *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE &&
	       event->attr.type != PERF_TYPE_TRACEPOINT;
}

static struct op_error *set_precision(struct op_event *event,
				      const char *letters)
{
	unsigned int level = 0;

	for (const char *at = letters; *at; at++)
		level += *at == 'p';
	if (level > 3)
		return op_error_new(OP_ERROR_USAGE,
				    "precision goes no higher than ppp");
	if (strchr(letters, 'P'))
		level = OP_MAX(level, op_event_best_precision(event));
	if (level)
		event->attr.precise_ip = level;
	if (event->attr.precise_ip && !op_event_may_be_precise(event))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "it cannot be sampled precisely"),
			"leave out the p, or write P for the best that there is");
	return NULL;
}

/* The letters mean the same after every kind of name, and stay part of it. */
static struct op_error *encode_with_modifiers(struct op_event *event)
{
	char *start = op_event_modifiers(event->name);
	op_auto(free) char *letters = strdup(start);

	if (!letters)
		return op_error_nomem();
	*start = '\0';
	OP_TRY(resolve_default(event));
	OP_TRY(encode(event));
	op_auto(free) char *plain = event->name;

	event->name = op_format("%s%s", plain, letters);
	if (!event->name)
		return op_error_nomem();
	event->attr.exclude_kernel |=
		strchr(letters, 'u') && !strchr(letters, 'k');
	event->attr.exclude_user |=
		strchr(letters, 'k') && !strchr(letters, 'u');
	return set_precision(event, letters);
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The hardware limits are the lowest that OProfile had for any CPU. */
uint64_t op_event_minimum(const struct op_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (is_clock(attr))
		return OP_SECOND / OP_MAX_FREQUENCY;
	if (!op_event_is_hardware(event))
		return 1;
	if (attr->type == PERF_TYPE_HARDWARE &&
	    (attr->config == PERF_COUNT_HW_CPU_CYCLES ||
	     attr->config == PERF_COUNT_HW_INSTRUCTIONS))
		return 3000;
	return 500;
}

struct op_error *op_event_check_for_stacks(const struct op_event *event)
{
	uint64_t minimum = STACKS_FACTOR * op_event_minimum(event);

	if (!op_event_is_hardware(event) || event->attr.freq ||
	    event->attr.sample_period >= minimum)
		return NULL;
	return op_error_new(
		OP_ERROR_USAGE,
		"event %s: with call stacks its count must be at least %" PRIu64,
		event->name, minimum);
}

static struct op_error *set_count(struct op_event *event, uint64_t count)
{
	uint64_t minimum = op_event_minimum(event);

	if (count < minimum)
		return op_error_new(OP_ERROR_USAGE,
				    "count %" PRIu64
				    " is below the minimum of %" PRIu64 "%s",
				    count, minimum,
				    event->is_clock ? " nanoseconds" : "");
	event->attr.sample_period = count;
	event->rate_given = true;
	return NULL;
}

static struct op_error *set_frequency(struct op_event *event,
				      struct op_event_rate rate)
{
	if (!rate.frequency || rate.frequency > OP_MAX_FREQUENCY)
		return op_error_new(
			OP_ERROR_USAGE,
			"the frequency must be from 1 to %d Hz, not %" PRIu32,
			OP_MAX_FREQUENCY, rate.frequency);
	/* Tracepoints come in bursts, which a frequency would follow late. */
	if (event->attr.type == PERF_TYPE_TRACEPOINT && !rate.given)
		return set_count(event, 1);
	event->rate_given = rate.given;
	event->attr.freq = !event->is_clock;
	if (event->is_clock)
		event->attr.sample_period = OP_SECOND / rate.frequency;
	else
		event->attr.sample_freq = rate.frequency;
	return NULL;
}

/* A modifier in the name, as in cycles:u, has already excluded its share. */
static struct op_error *set_modes(struct op_event *event,
				  const struct op_event_fields *fields)
{
	struct perf_event_attr *attr = &event->attr;

	attr->exclude_kernel |= !fields->kernel;
	attr->exclude_user |= !fields->user;
	event->modes_given = fields->modes_given || attr->exclude_kernel ||
			     attr->exclude_user;
	if (attr->exclude_kernel && attr->exclude_user)
		return op_error_new(
			OP_ERROR_USAGE,
			"it counts in neither kernel nor user mode");
	return NULL;
}

static struct op_error *set_label(struct op_event *event,
				  const struct op_event_fields *fields)
{
	const char *mask = fields->mask_text ? fields->mask_text : "";

	event->label = op_format(
		fields->modes_given ? "%s%s%.*s:%d:%d" : "%s%s%.*s",
		event->name, *mask ? ":" : "", (int)strcspn(mask, ":"), mask,
		fields->kernel, fields->user);
	return event->label ? NULL : op_error_nomem();
}

/* Here and below, an event that is only counted has no @rate. */
static struct op_error *read_event(struct op_event *event, const char *text,
				   const struct op_event_rate *rate)
{
	struct op_event_fields fields;

	OP_TRY(op_event_fields_parse(text, rate != NULL, &fields));
	event->name = fields.name;
	event->written_mask = fields.unit_mask;
	OP_TRY(encode_with_modifiers(event));
	if (!event->mask_description)
		event->mask_description =
			strdup(event->unit_mask ? "Default" : "No unit mask");
	if (!event->mask_description)
		return op_error_nomem();
	event->is_clock = is_clock(&event->attr);
	OP_TRY(set_modes(event, &fields));
	if (!rate)
		return set_label(event, &fields);
	return fields.count ? set_count(event, fields.count) :
			      set_frequency(event, *rate);
}

/* Reports tell events apart by name and unit mask, the kernel by attr. */
static bool are_duplicates(const struct op_event *a, const struct op_event *b)
{
	struct perf_event_attr attr = b->attr;

	attr.freq = a->attr.freq;
	attr.sample_period = a->attr.sample_period;
	if (a->parts.count && b->parts.count &&
	    a->parts.items->pmu != b->parts.items->pmu)
		return false;
	if (!memcmp(&a->attr, &attr, sizeof(attr))) /* NOLINT: no padding */
		return true;
	return !strcasecmp(a->name, b->name) && a->unit_mask == b->unit_mask &&
	       a->attr.exclude_kernel == attr.exclude_kernel &&
	       a->attr.exclude_user == attr.exclude_user;
}

static struct op_error *add_event(struct op_events *events, const char *text,
				  const struct op_event_rate *rate)
{
	op_auto(event) struct op_event event = { 0 };

	if (events->count >= OP_MAX_EVENTS)
		return op_error_new(OP_ERROR_USAGE,
				    "at most %d events can be recorded at once",
				    OP_MAX_EVENTS);
	OP_TRY(read_event(&event, text, rate));
	op_for_each (other, events)
		if (rate && are_duplicates(other, &event))
			return op_error_new(OP_ERROR_USAGE,
					    "duplicate of the event %s",
					    other->name);
	OP_TRY(op_vector_push(events, event));
	event = (struct op_event){ 0 };
	return NULL;
}

static struct op_error *add_list(struct op_events *events, const char *list,
				 const struct op_event_rate *rate)
{
	op_auto(texts) struct op_texts texts = { 0 };

	OP_TRY(op_event_list_split(&texts, list));
	if (!texts.count)
		return op_error_new(OP_ERROR_USAGE, "the event list is empty");
	op_for_each (text, &texts) {
		struct op_error *err = add_event(events, *text, rate);

		if (err)
			return op_error_wrap(err, "event %s", *text);
	}
	return NULL;
}

struct op_error *op_events_add(struct op_events *events, const char *list,
			       struct op_event_rate rate)
{
	return add_list(events, list, &rate);
}

struct op_error *op_events_choose(struct op_events *events, char *const *lists,
				  const char *frequency, uint64_t hertz)
{
	if (frequency && (!op_parse_number(frequency, 10, &hertz) || !hertz ||
			  hertz > OP_MAX_FREQUENCY))
		return op_error_new(
			OP_ERROR_USAGE,
			"--frequency=%s: give samples a second, from 1 to %d",
			frequency, OP_MAX_FREQUENCY);
	const struct op_event_rate rate = { hertz, frequency != NULL };

	for (; lists && *lists; lists++)
		OP_TRY(op_events_add(events, *lists, rate));
	return events->count ? NULL : op_events_add(events, "default", rate);
}

struct op_error *op_events_add_counted(struct op_events *events,
				       const char *list)
{
	return add_list(events, list, NULL);
}

void op_events_clear(struct op_events *events)
{
	op_for_each (event, events)
		op_drop_event(event);
	op_vector_clear(events);
}

char *op_event_specification(const struct op_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	return op_format("%s:%" PRIu64 ":%" PRIu32 ":%d:%d", event->name,
			 attr->freq ? 0 : (uint64_t)attr->sample_period,
			 event->written_mask, !attr->exclude_kernel,
			 !attr->exclude_user);
}
