/* ophelp: lists the events that can be sampled. */
#include <inttypes.h>

#include "events/op_cpu_type.h"
#include "events/op_event_list.h"
#include "events/op_event_names.h"
#include "events/op_pfm.h"
#include "libutil/op_cli.h"

static struct {
	char *cpu_type;
	int default_event, get_cpu_type, check, unit_mask, extra_mask, depth;
	int ignore_count, xml, available, tracepoints;
} given;

static const struct poptOption table[] = {
	{ "available", 'a', POPT_ARG_NONE, &given.available, 0,
	  "list only the events that open on this machine", NULL },
	{ "tracepoints", 't', POPT_ARG_NONE, &given.tracepoints, 0,
	  "list the kernel's tracepoints", NULL },
	{ "xml", 'X', POPT_ARG_NONE, &given.xml, 0, "list the events in XML",
	  NULL },
	{ "cpu-type", 'c', POPT_ARG_STRING, &given.cpu_type, 0,
	  "answer for another CPU, such as i386/skylake", "TYPE" },
	{ "get-cpu-type", 'r', POPT_ARG_NONE, &given.get_cpu_type, 0,
	  "show the name of this CPU", NULL },
	{ "get-default-event", 'd', POPT_ARG_NONE, &given.default_event, 0,
	  "show the default event", NULL },
	{ "check-events", 'e', POPT_ARG_NONE, &given.check, 0,
	  "check that the events can be recorded", NULL },
	{ "callgraph", 0, POPT_ARG_INT, &given.depth, 0,
	  "check them for recording call stacks", "DEPTH" },
	{ "ignore-count", 'i', POPT_ARG_NONE, &given.ignore_count, 0,
	  "the events have no count, as for ocount", NULL },
	{ "unit-mask", 'u', POPT_ARG_NONE, &given.unit_mask, 0,
	  "show the event's unit mask", NULL },
	{ "extra-mask", 'E', POPT_ARG_NONE, &given.extra_mask, 0,
	  "show the event's bits beyond its code and unit mask", NULL },
	OP_CLI_HELP,
	OP_CLI_EXAMPLES("\n  ophelp --available"
			"\n  ophelp --check-events cpu-clock:250000"
			"\n  ophelp --cpu-type=i386/skylake"),
	POPT_TABLEEND
};

static const struct op_event_rate usual_rate = { OP_DAEMON_FREQUENCY, false };

/* Front ends pass this count on, so it is a period even for cycles. */
static struct op_error *print_default_event(void)
{
	op_auto(events) struct op_events events = { 0 };

	OP_TRY(op_events_add(&events, given.cpu_type ? "cycles" : "default",
			     usual_rate));
	const struct op_event *event = events.items;
	uint64_t count = event->is_clock ? event->attr.sample_period : 100000;

	printf("%s:%" PRIu64 ":0:1:1\n", event->name, count);
	return NULL;
}

/* The CPU's own code where it has that name, else the kernel's. */
static struct op_error *print_code(const char *name)
{
	op_auto(events) struct op_events events = { 0 };
	pfm_event_info_t info = { .size = sizeof(info) };

	if (pfm_initialize() == PFM_SUCCESS &&
	    pfm_get_event_info(pfm_find_event(name), PFM_OS_NONE, &info) ==
		    PFM_SUCCESS &&
	    info.pmu != PFM_PMU_PERF_EVENT &&
	    info.pmu != PFM_PMU_PERF_EVENT_RAW) {
		printf("%" PRIu64 "\n", info.code);
		return NULL;
	}
	OP_TRY(op_events_add(&events, name, usual_rate));
	op_for_each (event, &events)
		printf("%" PRIu64 "\n", (uint64_t)event->attr.config);
	return NULL;
}

static struct op_error *print_tracepoints(void)
{
	op_auto(texts) struct op_texts names = { 0 };

	OP_TRY(op_list_tracepoints(&names));
	op_for_each (name, &names)
		puts(*name);
	return NULL;
}

static struct op_error *check_event(const struct op_event *event)
{
	if (given.depth && !given.ignore_count)
		OP_TRY(op_event_check_for_stacks(event));
	if (given.cpu_type || (given.ignore_count &&
			       op_event_availability(event) != OP_EVENT_ABSENT))
		return NULL;
	return op_event_check(event);
}

/* The kernel assigns counters, so an event's number is its position. */
static struct op_error *print_counters(const struct op_events *events)
{
	op_for_each (event, events)
		OP_TRY(check_event(event));
	for (size_t i = 0; i < events->count; i++)
		printf("%zu ", i);
	putchar('\n');
	return NULL;
}

/* x86 has its edge, any-thread, invert and threshold bits here. */
static uint64_t extra_bits(const struct op_event *event)
{
	return event->attr.type == PERF_TYPE_RAW ?
		       event->attr.config & 0xffa40000 :
		       0;
}

static struct op_error *answer_for_events(const char **lists)
{
	op_auto(events) struct op_events events = { 0 };

	if (!lists)
		return op_error_new(OP_ERROR_USAGE, "no event was given");
	for (; *lists; lists++)
		OP_TRY(given.ignore_count ?
			       op_events_add_counted(&events, *lists) :
			       op_events_add(&events, *lists, usual_rate));
	if (given.check)
		return print_counters(&events);
	op_for_each (event, &events)
		printf("%" PRIu64 "\n",
		       given.unit_mask ? event->unit_mask : extra_bits(event));
	return NULL;
}

static struct op_error *act(const char **names)
{
	if (given.cpu_type)
		OP_TRY(op_cpu_type_choose(given.cpu_type));
	if (given.get_cpu_type)
		puts(op_cpu_type());
	else if (given.default_event)
		return print_default_event();
	else if (given.tracepoints)
		return print_tracepoints();
	else if (given.check || given.unit_mask || given.extra_mask)
		return answer_for_events(names);
	else if (!names)
		return op_list_events(
			stdout, (struct op_list_options){
					given.xml, given.available,
					given.cpu_type && !given.available });
	else
		for (; *names; names++)
			OP_TRY(print_code(*names));
	return NULL;
}

int main(int argc, const char **argv)
{
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);

	poptSetOtherOptionHelp(context, "[OPTION...] [EVENT...]");
	int code = poptGetNextOpt(context);

	return op_cli_finish(code < -1 ? op_cli_option_error(context, code) :
					 act(poptGetArgs(context)));
}
