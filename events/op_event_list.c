#include "events/op_event_list.h"

#include <inttypes.h>

#include "events/op_event_names.h"
#include "events/op_pfm.h"
#include "libutil/op_text.h"

/* Step *@ret, which starts zeroed, to the next PMU of this machine. */
static bool next_pmu(pfm_pmu_info_t *ret)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return false;
	for (int pmu = ret->pmu + 1; pmu < PFM_PMU_MAX; pmu++) {
		*ret = (pfm_pmu_info_t){ .size = sizeof(*ret) };
		if (pfm_get_pmu_info(pmu, ret) == PFM_SUCCESS &&
		    ret->is_present)
			return true;
	}
	return false;
}

const char *op_cpu_type(void)
{
	const char *name = "generic";

	/* Intel's architectural events are a PMU beside the model's own. */
	for (pfm_pmu_info_t pmu = { 0 }; next_pmu(&pmu);) {
		if (pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		name = pmu.desc;
		if (pmu.pmu != PFM_PMU_INTEL_X86_ARCH)
			break;
	}
	return name;
}

static bool encodes(struct op_events *events, const char *name)
{
	struct op_event_rate rate = { OP_DAEMON_FREQUENCY, false };

	return !op_failed(op_events_add(events, name, rate));
}

static void write_event(FILE *out, const char *name, const char *description,
			const struct op_event *event)
{
	fprintf(out, "%s: (counter: all)\n\t%s (min count: %" PRIu64 ")\n",
		name, description, op_event_minimum(event));
}

static void write_portable_events(FILE *out)
{
	const char *name;

	for (size_t i = 0; (name = op_portable_event_name(i)); i++) {
		op_auto(events) struct op_events events = { 0 };

		if (encodes(&events, name))
			write_event(out, name, events.items->description,
				    events.items);
	}
}

static void write_masks(FILE *out, const pfm_event_info_t *info)
{
	uint64_t usual = 0;
	bool any = false;

	for (pfm_event_attr_info_t mask = { 0 }; op_pfm_next_mask(info, &mask);
	     any = true)
		usual |= mask.is_dfl ? mask.code : 0;
	if (any)
		fprintf(out,
			"\tUnit masks (default 0x%" PRIx64 ")\n\t----------\n",
			usual);
	for (pfm_event_attr_info_t mask = { 0 }; op_pfm_next_mask(info, &mask);)
		fprintf(out, "\t0x%02" PRIx64 ": (name=%s) %s\n", mask.code,
			mask.name, mask.desc);
}

static void write_pfm_event(FILE *out, const pfm_pmu_info_t *pmu, int index)
{
	pfm_event_info_t info = { .size = sizeof(info) };
	struct op_event event = { .attr.type = PERF_TYPE_RAW };
	op_auto(events) struct op_events events = { 0 };

	if (pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
		return;
	bool generic = pmu->type == PFM_PMU_TYPE_OS_GENERIC;

	if (generic && op_is_portable_event(info.name))
		return;
	/* The kernel's events differ in their minimum; a CPU's do not. */
	if (generic && encodes(&events, info.name))
		event = events.items[0];
	write_event(out, info.name, info.desc, &event);
	write_masks(out, &info);
}

void op_list_events(FILE *out)
{
	fprintf(out, "oprofile: available events for CPU type \"%s\"\n\n",
		op_cpu_type());
	fputs(op_cycles_can_sample() ?
		      "The default event is cycles.\n" :
		      "No hardware counter can be sampled here, so the default event is cpu-clock.\n",
	      out);
	fputs("Names may be written in any letter case.\n\n", out);
	write_portable_events(out);
	for (pfm_pmu_info_t pmu = { 0 }; next_pmu(&pmu);) {
		if (pmu.type == PFM_PMU_TYPE_UNCORE ||
		    pmu.pmu == PFM_PMU_PERF_EVENT_RAW)
			continue;
		for (int at = pmu.first_event; at != -1;
		     at = pfm_get_event_next(at))
			write_pfm_event(out, &pmu, at);
	}
}
