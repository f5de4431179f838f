/*
 * Names that mean the same on every CPU. Starting libpfm4 costs half a
 * millisecond, which the usual events avoid by being listed here.
 */
#include <string.h>

#include "events/op_event_names.h"

struct generic_event {
	const char *name, *description;
	uint32_t type;
	uint64_t config;
};

enum generic_id {
	NO_GENERIC,
	CPU_CLOCK,
	TASK_CLOCK,
	PAGE_FAULTS,
	MINOR_FAULTS,
	MAJOR_FAULTS,
	SWITCHES,
	MIGRATIONS,
	CYCLES,
	INSTRUCTIONS,
	REF_CYCLES,
	BUS_CYCLES,
	CACHE_REFERENCES,
	CACHE_MISSES,
	BRANCHES,
	BRANCH_MISSES,
	L1D_LOADS,
	L1D_MISSES,
	L1I_MISSES,
};

#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define CACHE_READ(cache, result)                                      \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache |              \
				    PERF_COUNT_HW_CACHE_OP_READ << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct generic_event generic_events[] = {
	[CPU_CLOCK] = { "cpu-clock", "CPU time in nanoseconds, by timer",
			SOFTWARE(CPU_CLOCK) },
	[TASK_CLOCK] = { "task-clock", "A task's CPU time in nanoseconds",
			 SOFTWARE(TASK_CLOCK) },
	[PAGE_FAULTS] = { "page-faults", "Page faults", SOFTWARE(PAGE_FAULTS) },
	[MINOR_FAULTS] = { "minor-faults", "Page faults served from memory",
			   SOFTWARE(PAGE_FAULTS_MIN) },
	[MAJOR_FAULTS] = { "major-faults", "Page faults that waited for I/O",
			   SOFTWARE(PAGE_FAULTS_MAJ) },
	[SWITCHES] = { "context-switches", "Context switches",
		       SOFTWARE(CONTEXT_SWITCHES) },
	[MIGRATIONS] = { "cpu-migrations", "Moves of a task to another CPU",
			 SOFTWARE(CPU_MIGRATIONS) },
	[CYCLES] = { "cycles", "Clock cycles when not halted",
		     HARDWARE(CPU_CYCLES) },
	[INSTRUCTIONS] = { "instructions", "Instructions retired",
			   HARDWARE(INSTRUCTIONS) },
	[REF_CYCLES] = { "ref-cycles", "Reference cycles when not halted",
			 HARDWARE(REF_CPU_CYCLES) },
	[BUS_CYCLES] = { "bus-cycles", "Bus cycles", HARDWARE(BUS_CYCLES) },
	[CACHE_REFERENCES] = { "cache-references",
			       "Cache accesses, usually of the last level",
			       HARDWARE(CACHE_REFERENCES) },
	[CACHE_MISSES] = { "cache-misses",
			   "Cache misses, usually of the last level",
			   HARDWARE(CACHE_MISSES) },
	[BRANCHES] = { "branches", "Branch instructions retired",
		       HARDWARE(BRANCH_INSTRUCTIONS) },
	[BRANCH_MISSES] = { "branch-misses", "Mispredicted branches",
			    HARDWARE(BRANCH_MISSES) },
	[L1D_LOADS] = { "L1-dcache-loads", "Level 1 data cache reads",
			CACHE_READ(L1D, ACCESS) },
	[L1D_MISSES] = { "L1-dcache-load-misses",
			 "Level 1 data cache read misses",
			 CACHE_READ(L1D, MISS) },
	[L1I_MISSES] = { "L1-icache-load-misses",
			 "Level 1 instruction cache misses",
			 CACHE_READ(L1I, MISS) },
};

struct classic_event {
	const char *name;
	enum generic_id generic;
	uint32_t unit_mask; /* OProfile's default */
	/* The generic event only comes close, so the CPU's own is preferred. */
	bool approximate;
};

static const struct classic_event classic_events[] = {
	{ "CPU_CLK_UNHALTED", CYCLES, 0, false },
	{ "CPU_CYCLES", CYCLES, 0, false },
	{ "CPU_CLK", CYCLES, 0, false },
	{ "GLOBAL_POWER_EVENTS", CYCLES, 1, false },
	{ "PM_RUN_CYC", CYCLES, 0, true },
	{ "INST_RETIRED", INSTRUCTIONS, 0, false },
	{ "INST_RETIRED_ANY_P", INSTRUCTIONS, 0, false },
	{ "RETIRED_INSTRUCTIONS", INSTRUCTIONS, 0, false },
	{ "PM_RUN_INST_CMPL", INSTRUCTIONS, 0, true },
	{ "UNHALTED_REFERENCE_CYCLES", REF_CYCLES, 1, false },
	{ "BUS_CYCLES", BUS_CYCLES, 0, true },
	{ "LLC_REFS", CACHE_REFERENCES, 0x4f, false },
	{ "LLC_MISSES", CACHE_MISSES, 0x41, false },
	{ "BR_INST_RETIRED", BRANCHES, 0, false },
	{ "RETIRED_BRANCH_INSTRUCTIONS", BRANCHES, 0, false },
	{ "BR_PRED", BRANCHES, 0, true },
	{ "BR_MISS_PRED_RETIRED", BRANCH_MISSES, 0, false },
	{ "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", BRANCH_MISSES, 0, false },
	{ "BR_MIS_PRED", BRANCH_MISSES, 0, true },
	{ "PM_BR_MPRED_CMPL", BRANCH_MISSES, 0, true },
	{ "DATA_CACHE_ACCESSES", L1D_LOADS, 0, true },
	{ "L1D_CACHE", L1D_LOADS, 0, true },
	{ "DATA_CACHE_MISSES", L1D_MISSES, 0, true },
	{ "L1D_CACHE_REFILL", L1D_MISSES, 0, true },
	{ "PM_LD_MISS_L1", L1D_MISSES, 0, true },
	{ "L1I_CACHE_REFILL", L1I_MISSES, 0, true },
	{ "L2_CACHE_MISS", NO_GENERIC, 0, true },
	{ "L2D_CACHE_REFILL", NO_GENERIC, 0, true },
};

/* The kernel has no generic event for level 2 misses: each family's own. */
static const char *const level2_misses[] = {
	"L2_CACHE_MISS",
	"L2D_CACHE_REFILL",
	"L2_RQSTS:MISS",
	"L2_LINES_IN:ALL",
	"CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C:IC_FILL_MISS",
};

static struct op_error *rename_event(struct op_event *event, const char *name)
{
	free(event->name);
	event->name = strdup(name);
	return event->name ? NULL : op_error_nomem();
}

static struct op_error *encode_generic(struct op_event *event,
				       enum generic_id id)
{
	event->attr.type = generic_events[id].type;
	event->attr.config = generic_events[id].config;
	OP_TRY(op_event_add_all_cores(event));
	return op_event_describe(event, generic_events[id].description);
}

static struct op_error *encode_level2_misses(struct op_event *event)
{
	for (size_t i = 0; i < OP_COUNT_OF(level2_misses); i++)
		if (!op_failed(op_encode_pfm_as(event, level2_misses[i])))
			return NULL;
	return op_error_new(OP_ERROR_USAGE,
			    "no level 2 cache event is known for this CPU");
}

static struct op_error *encode_classic(struct op_event *event,
				       const struct classic_event *classic)
{
	OP_TRY(rename_event(event, classic->name));
	if (event->written_mask && event->written_mask != classic->unit_mask) {
		struct op_error *err = op_encode_pfm(event);

		if (!err || err->kind != OP_ERROR_MISSING)
			return err;
		op_error_destroy(err);
		return op_error_new(OP_ERROR_USAGE,
				    "it has no unit mask 0x%x on this CPU",
				    event->written_mask);
	}
	if (classic->approximate && (!op_failed(op_encode_pfm(event)) ||
				     !op_failed(op_encode_alias(event))))
		return NULL;
	if (classic->generic == NO_GENERIC)
		return encode_level2_misses(event);
	event->unit_mask = classic->unit_mask;
	return encode_generic(event, classic->generic);
}

struct op_error *op_encode_portable(struct op_event *event)
{
	const char *name = event->name;

	if (!strcasecmp(name, "TIMER"))
		name = generic_events[CPU_CLOCK].name;
	for (size_t id = CPU_CLOCK; id < OP_COUNT_OF(generic_events); id++) {
		if (strcasecmp(name, generic_events[id].name) != 0)
			continue;
		if (event->written_mask)
			return op_error_new(OP_ERROR_USAGE,
					    "it has no unit masks");
		OP_TRY(rename_event(event, generic_events[id].name));
		return encode_generic(event, id);
	}
	for (size_t i = 0; i < OP_COUNT_OF(classic_events); i++)
		if (!strcasecmp(name, classic_events[i].name))
			return encode_classic(event, &classic_events[i]);
	return op_event_unknown();
}

const char *op_portable_event_name(size_t index)
{
	size_t generic_count = OP_COUNT_OF(generic_events) - CPU_CLOCK;

	if (index < generic_count)
		return generic_events[CPU_CLOCK + index].name;
	index -= generic_count;
	return index < OP_COUNT_OF(classic_events) ?
		       classic_events[index].name :
		       NULL;
}

bool op_is_portable_event(const char *name)
{
	const char *known;

	for (size_t i = 0; (known = op_portable_event_name(i)); i++)
		if (!strcasecmp(name, known))
			return true;
	return false;
}
