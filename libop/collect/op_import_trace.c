/* An instruction trace among the records that are imported. */
#include "libop/collect/op_import_private.h"

static struct op_error *describe_instructions(struct op_events *events,
					      struct op_event *event)
{
	bool is_taken = false;

	op_for_each (other, events)
		is_taken |= !strcmp(other->name, "instructions");
	free(event->name);
	free(event->description);
	event->name = strdup(is_taken ? "traced-instructions" : "instructions");
	event->description = strdup(OP_TRACED_EVENT);
	event->attr.freq = false;
	event->attr.sample_period = 1;
	return event->name && event->description ? NULL : op_error_nomem();
}

/* The event that traced stands for the instructions. */
struct op_error *op_import_find_tracer(struct import *import)
{
	const struct op_perf_header *header = op_perf_data_header(import->data);
	struct op_events *events = &import->settings.events;

	if (!import->options->count_trace || header->is_stream ||
	    header->aux_type != OP_PERF_AUX_INTEL_PT || !header->aux_info.count)
		return NULL;
	op_for_each (event, events) {
		if (event->attr.type != header->aux_info.items[0])
			continue;
		import->tracer = &event->attr;
		import->trace_event = event - events->items;
		return describe_instructions(events, event);
	}
	return NULL;
}

static struct op_error *start_trace(void *context, int64_t time, bool has_cpus)
{
	struct import *import = context;

	OP_TRY(import->now ?
		       op_import_flush(import) :
		       op_import_start_sampling(import, import->tracer, time));
	import->has_cpus |= has_cpus;
	import->flushed_until = op_origin_time(&import->machine.origin, time);
	return NULL;
}

static int64_t wall_time(void *context, int64_t time)
{
	const struct import *import = context;

	return op_origin_time(&import->machine.origin, time) +
	       import->collector.wall_offset;
}

static struct op_error *flush_trace(void *context, int64_t time, bool is_last)
{
	struct import *import = context;

	import->now = OP_MAX(import->now,
			     op_origin_time(&import->machine.origin, time));
	return is_last ? NULL : op_import_flush(import);
}

struct op_error *op_import_count_trace(struct import *import)
{
	const struct op_import_sink sink = { &import->collector.profile,
					     import->trace_event,
					     start_trace,
					     wall_time,
					     flush_trace,
					     import };

	if (!import->tracer || !op_perf_data_tally(import->data)->aux_buffers)
		return NULL;
	op_progress_end(&import->progress);
	return import->options->count_trace(import->options, &sink);
}
