/* ophelp: lists the events that can be sampled. */
#include <inttypes.h>

#include "events/op_event_list.h"
#include "events/op_event_names.h"
#include "events/op_pfm.h"
#include "libutil/op_cli.h"

struct options {
	int default_event, cpu_type, version;
};

static const struct op_event_rate usual_rate = { OP_DAEMON_FREQUENCY, false };

/* Front ends pass this count on, so it is a period even for cycles. */
static struct op_error *print_default_event(void)
{
	op_auto(events) struct op_events events = { 0 };

	OP_TRY(op_events_add(&events, "default", usual_rate));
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

static struct op_error *act(const struct options *options, const char **names)
{
	if (options->version)
		op_cli_print_version();
	else if (options->cpu_type)
		puts(op_cpu_type());
	else if (options->default_event)
		return print_default_event();
	else if (!names)
		op_list_events(stdout);
	else
		for (; *names; names++)
			OP_TRY(print_code(*names));
	return NULL;
}

static struct op_error *run(int argc, const char **argv)
{
	struct options options = { 0 };
	const struct poptOption table[] = {
		{ "get-default-event", 'd', POPT_ARG_NONE,
		  &options.default_event, 0, "show the default event", NULL },
		{ "get-cpu-type", 'r', POPT_ARG_NONE, &options.cpu_type, 0,
		  "show the name of this CPU", NULL },
		{ "version", 'v', POPT_ARG_NONE, &options.version, 0,
		  "show the version", NULL },
		POPT_AUTOHELP POPT_TABLEEND
	};
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);

	if (!context)
		return op_error_nomem();
	poptSetOtherOptionHelp(context, "[OPTION...] [EVENT]");
	int code = poptGetNextOpt(context);

	if (code < -1)
		return op_cli_option_error(context, code);
	return act(&options, poptGetArgs(context));
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(argc, argv));
}
