#include "libop/collect/op_import_events.h"

#include <inttypes.h>

#include "libutil/op_strings.h"
#include "libutil/op_time.h"

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static char *name_cache_event(uint64_t config, const char *modes)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache",
					      "LLC",	   "dTLB",
					      "iTLB",	   "branch",
					      "node" };
	static const char *const uses[][2] = { { "loads", "load-misses" },
					       { "stores", "store-misses" },
					       { "prefetches",
						 "prefetch-misses" } };
	uint8_t cache = config, use = config >> 8, result = config >> 16;

	if (cache >= OP_COUNT_OF(caches) || use >= OP_COUNT_OF(uses) ||
	    result > 1)
		return NULL;
	return op_format("%s-%s%s", caches[cache], uses[use][result], modes);
}

/* A recorder that was killed has saved no names. These are perf's. */
static char *name_by_number(const struct perf_event_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",
		"page-faults",	    "context-switches",
		"cpu-migrations",   "minor-faults",
		"major-faults",	    "alignment-faults",
		"emulation-faults", "dummy",
		"bpf-output",	    "cgroup-switches",
	};
	const char *modes = attr->exclude_kernel == attr->exclude_user ? "" :
			    attr->exclude_kernel		       ? ":u" :
									 ":k";
	uint64_t config = attr->config;
	uint32_t generic = config; /* above it, a hybrid CPU names its PMU */
	char *name = attr->type == PERF_TYPE_HW_CACHE ?
			     name_cache_event(config, modes) :
			     NULL;

	if (attr->type == PERF_TYPE_HARDWARE && generic < OP_COUNT_OF(hardware))
		return op_format("%s%s", hardware[generic], modes);
	if (attr->type == PERF_TYPE_SOFTWARE && config < OP_COUNT_OF(software))
		return op_format("%s%s", software[config], modes);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return op_format("tracepoint-%" PRIu64, config);
	if (attr->type == PERF_TYPE_RAW)
		return op_format("r%" PRIx64 "%s", config, modes);
	return name  ?:
		       op_format("pmu%u/config=0x%" PRIx64 "/%s", attr->type,
				 config, modes);
}

/* Reports would add up two events of one name. */
static struct op_error *give_name(struct op_event *event,
				  const struct op_perf_event *saved,
				  size_t position, struct op_strings *taken)
{
	size_t before = taken->starts.count;
	op_string string;

	event->name = saved->name ? strdup(saved->name) :
				    name_by_number(&saved->attr);
	while (event->name) {
		OP_TRY(op_strings_intern(taken, event->name, &string));
		if (string > before)
			return NULL;
		op_auto(free) char *twice = event->name;

		event->name = op_format("%s#%zu", twice, position + 1);
	}
	return op_error_nomem();
}

static struct op_error *add_event(struct op_events *events,
				  const struct op_perf_event *saved,
				  struct op_strings *taken)
{
	OP_TRY(op_vector_push(events,
			      (struct op_event){ .attr = saved->attr }));
	struct op_event *event = &events->items[events->count - 1];
	struct perf_event_attr *attr = &event->attr;

	event->is_clock = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
			  is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
	/* As the kernel does. */
	if (event->is_clock && attr->freq && attr->sample_freq) {
		attr->sample_period = OP_SECOND / attr->sample_freq;
		attr->freq = false;
	}
	event->description = strdup("recorded by perf");
	event->mask_description = strdup("No unit mask");
	if (!event->description || !event->mask_description)
		return op_error_nomem();
	return give_name(event, saved, events->count - 1, taken);
}

struct op_error *op_import_events(const struct op_perf_header *header,
				  struct op_events *events,
				  struct op_numbers *positions)
{
	struct op_strings taken = {};
	struct op_error *err = NULL;

	op_for_each (saved, &header->events) {
		/* perf adds it to hear of processes. A session needs one event.
		 */
		bool is_left_out =
			is_software(&saved->attr, PERF_COUNT_SW_DUMMY) &&
			(events->count ||
			 saved + 1 <
				 header->events.items + header->events.count);

		err = op_vector_push(positions,
				     is_left_out ? OP_NONE : events->count);
		if (!err && !is_left_out)
			err = add_event(events, saved, &taken);
		if (err)
			break;
	}
	op_strings_clear(&taken);
	return err;
}
