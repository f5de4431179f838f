/* One event for the user, though each kind of core has a PMU of its own. */
#include "events/op_event_names.h"

enum {
	/* Of a generic event's config, since Linux 5.13. */
	PMU_TYPE_SHIFT = 32,
	/* Arm defines the codes below this; the others are each model's own. */
	ARM_COMMON_CODES = 0x40
};

struct op_error *op_event_add_part(struct op_event *event,
				   const struct op_pmu *pmu,
				   const struct perf_event_attr *attr)
{
	op_for_each (part, &event->parts)
		if (part->pmu == pmu)
			return NULL;
	return op_vector_push(
		&event->parts,
		(struct op_event_part){ pmu, attr->type, attr->config,
					attr->config1, attr->config2 });
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE ||
	       attr->type == PERF_TYPE_HW_CACHE;
}

static bool is_arm(const struct op_pmu *pmu)
{
	return op_starts_with(pmu->name, "arm");
}

/*
 * Intel's PMUs are told by type. ARM's accept that only since Linux 6.6, but on
 * every kernel each passes on what is opened on a CPU that is not its own.
 */
struct op_error *op_event_add_all_cores(struct op_event *event)
{
	if ((!is_generic(&event->attr) && event->attr.type != PERF_TYPE_RAW) ||
	    op_pmus()->core_kinds < 2)
		return NULL;
	op_for_each (pmu, op_pmus()) {
		struct perf_event_attr attr = event->attr;

		if (!is_generic(&attr))
			attr.type = pmu->type;
		else if (op_starts_with(pmu->name, "cpu_"))
			attr.config |= (uint64_t)pmu->type << PMU_TYPE_SHIFT;
		if (pmu->reach == OP_PMU_CORES)
			OP_TRY(op_event_add_part(event, pmu, &attr));
	}
	return NULL;
}

/* On ARM, libpfm4 knows the model of the first CPU alone. */
static bool code_holds_on(const struct op_pmu *pmu,
			  const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_RAW && is_arm(pmu))
		return attr->config < ARM_COMMON_CODES ||
		       op_pmu_has_cpu(pmu, 0);
	return attr->type == pmu->type;
}

struct op_error *op_event_add_native(struct op_event *event,
				     const struct perf_event_attr *attr)
{
	op_for_each (pmu, op_pmus()) {
		struct perf_event_attr own = *attr;

		own.type = pmu->type;
		if (op_pmu_is_choosy(pmu) && code_holds_on(pmu, attr))
			OP_TRY(op_event_add_part(event, pmu, &own));
	}
	return NULL;
}

bool op_pmu_is_choosy(const struct op_pmu *pmu)
{
	return pmu->reach == OP_PMU_SHARED ||
	       (pmu->reach == OP_PMU_CORES && op_pmus()->core_kinds > 1);
}

bool op_event_is_shared(const struct op_event *event)
{
	return event->parts.count &&
	       event->parts.items->pmu->reach == OP_PMU_SHARED;
}

bool op_event_skips_cores(const struct op_event *event)
{
	return event->parts.count && !op_event_is_shared(event) &&
	       event->parts.count < op_pmus()->core_kinds;
}

bool op_event_fit_to_cpu(const struct op_event *event, uint32_t cpu,
			 struct perf_event_attr *attr)
{
	op_for_each (part, &event->parts) {
		if (!op_pmu_has_cpu(part->pmu, cpu))
			continue;
		attr->type = part->type;
		attr->config = part->config;
		attr->config1 = part->config1;
		attr->config2 = part->config2;
		return true;
	}
	return !event->parts.count;
}

struct op_error *op_event_check_places(const struct op_event *event,
				       const struct op_numbers *cpus)
{
	struct perf_event_attr attr;

	if (!cpus && op_event_is_shared(event))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"%s belongs to a socket or device, and to no process",
				event->name),
			"count it with ocount --system-wide");
	if (!cpus || !event->parts.count)
		return NULL;
	op_for_each (cpu, cpus)
		if (op_event_fit_to_cpu(event, *cpu, &attr))
			return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "none of the chosen CPUs has the event %s",
			     event->name),
		"CPU %u has it", event->parts.items->pmu->cpus.items[0]);
}

void op_events_notify_skipped_cores(const struct op_events *events,
				    const struct op_notifier *notifier)
{
	op_for_each (event, events)
		if (op_event_skips_cores(event))
			op_notify(
				notifier,
				"%s exists on %s but not on every kind of core, so it misses what runs on the others",
				event->name, event->parts.items->pmu->name);
}
