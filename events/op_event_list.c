#include "events/op_event_list.h"

#include <inttypes.h>

#include "events/op_cpu_type.h"
#include "events/op_event_catalog.h"
#include "events/op_event_names.h"

static const char *const marks[] = {
	[OP_EVENT_SAMPLES] = " [available]",
	[OP_EVENT_ONLY_COUNTS] = " [ocount only]",
	[OP_EVENT_FORBIDDEN] = " [needs privilege]",
	[OP_EVENT_BUSY] = " [busy]",
	[OP_EVENT_ABSENT] = " [not on this machine]",
};

struct listing {
	FILE *out;
	struct op_list_options options;
};

struct entry {
	const struct op_listed_event *event;
	const char *description, *mark;
	uint64_t minimum;
};

static uint64_t default_mask(const struct op_listed_event *event)
{
	uint64_t sum = 0;

	op_for_each (mask, &event->masks)
		sum |= mask->is_default ? mask->code : 0;
	return sum;
}

static void write_text(FILE *out, const struct entry *entry)
{
	const struct op_listed_event *event = entry->event;

	fprintf(out, "%s: (counter: all)%s\n\t%s (min count: %" PRIu64 ")\n",
		event->name, entry->mark, entry->description, entry->minimum);
	if (event->masks.count)
		fprintf(out,
			"\tUnit masks (default 0x%" PRIx64 ")\n\t----------\n",
			default_mask(event));
	op_for_each (mask, &event->masks)
		fprintf(out, "\t0x%02" PRIx64 ": (name=%s) %s\n", mask->code,
			mask->name, mask->description);
}

/* libpfm4's descriptions hold quotes, signs and stray bytes. */
static void write_attribute(FILE *out, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	for (const unsigned char *at = (const void *)value; at && *at; at++) {
		if (*at == '"' || *at == '&' || *at == '<')
			fprintf(out, "&#%d;", *at);
		else
			putc(*at < ' ' || *at > '~' ? ' ' : *at, out);
	}
	putc('"', out);
}

static const char *mask_category(const struct op_listed_event *event)
{
	if (event->masks.count == 1)
		return "mandatory";
	op_for_each (mask, &event->masks)
		if (__builtin_popcountll(mask->code) != 1 && !mask->is_default)
			return "exclusive";
	return "bitmask";
}

static void write_xml_masks(FILE *out, const struct op_listed_event *event)
{
	fprintf(out, "<unit_masks default=\"%" PRIu64 "\" category=\"%s\">\n",
		default_mask(event), mask_category(event));
	op_for_each (mask, &event->masks) {
		fputs("<unit_mask", out);
		write_attribute(out, "name", mask->name);
		fprintf(out, " mask=\"%" PRIu64 "\"", mask->code);
		write_attribute(out, "desc", mask->description);
		fputs("/>\n", out);
	}
	fputs("</unit_masks>\n", out);
}

/* The kernel assigns counters, so every event may take every position. */
static void write_xml(FILE *out, const struct entry *entry)
{
	op_auto(free) char *description =
		op_format("%s%s", entry->description, entry->mark);

	fputs("<event", out);
	write_attribute(out, "event_name", entry->event->name);
	write_attribute(out, "desc", description);
	fprintf(out, " counter_mask=\"%u\" min_count=\"%" PRIu64 "\">\n",
		(1U << OP_MAX_EVENTS) - 1, entry->minimum);
	if (entry->event->masks.count)
		write_xml_masks(out, entry->event);
	fputs("</event>\n", out);
}

/* Some events have no default mask; any of theirs shows whether they open. */
static bool encodes(const struct op_listed_event *event, struct op_events *ret)
{
	if (!op_failed(op_events_add_counted(ret, event->name)))
		return true;
	op_for_each (mask, &event->masks) {
		op_auto(free) char *name =
			op_format("%s:%s", event->name, mask->name);

		if (name && !op_failed(op_events_add_counted(ret, name)))
			return true;
	}
	return false;
}

static struct op_error *write_event(void *context,
				    const struct op_listed_event *listed)
{
	const struct listing *listing = context;
	op_auto(events) struct op_events events = { 0 };
	const struct op_event unencoded = { .attr.type = PERF_TYPE_RAW };
	const struct op_event *event =
		encodes(listed, &events) ? events.items : &unencoded;
	struct entry entry = { listed,
			       listed->description ?: event->description, "",
			       op_event_minimum(event) };
	enum op_availability availability = OP_EVENT_ABSENT;

	if (events.count && !listing->options.other_cpu)
		availability = op_event_availability(event);
	if (!listing->options.other_cpu)
		entry.mark = marks[availability];
	if (entry.description && (!listing->options.only_available ||
				  availability <= OP_EVENT_ONLY_COUNTS))
		(listing->options.xml ? write_xml : write_text)(listing->out,
								&entry);
	return NULL;
}

static void write_heading(FILE *out, struct op_list_options options)
{
	if (options.xml) {
		fputs("<?xml version=\"1.0\" ?>\n<help_events schemaversion=\"2.0\">\n<header",
		      out);
		write_attribute(out, "title", op_cpu_type());
		fputs(" doc=\"See ophelp(1).\"/>\n", out);
		return;
	}
	fprintf(out, "oprofile: available events for CPU type \"%s\"\n\n",
		op_cpu_type());
	if (!options.other_cpu)
		fputs(op_cycles_can_sample() ?
			      "The default event is cycles.\n" :
			      "No hardware counter can be sampled here, so the default event is cpu-clock.\n",
		      out);
	fputs("Names may be written in any letter case. For tracepoints, see ophelp --tracepoints.\n\n",
	      out);
}

struct op_error *op_list_events(FILE *out, struct op_list_options options)
{
	write_heading(out, options);
	OP_TRY(op_event_catalog_visit(write_event,
				      &(struct listing){ out, options }));
	if (options.xml)
		fputs("</help_events>\n", out);
	return NULL;
}
