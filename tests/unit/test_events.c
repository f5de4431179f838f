/*
 * Each test has its own process, so each can force a PMU before libpfm4 starts.
 * The codes of real CPUs are in tests/system/test_events.py.
 */
#include <string.h>

#include "events/op_event_names.h"
#include "events/op_event_syntax.h"
#include "tests/unit/unit.h"

static const struct op_event_rate usual = { 1000, false };

static struct perf_event_attr attr_of(const char *text)
{
	op_auto(events) struct op_events events = { 0 };

	assert_ok(op_events_add(&events, text, usual));
	ck_assert_uint_eq(events.count, 1);
	return events.items[0].attr;
}

static void assert_encodes(const char *text, uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = attr_of(text);

	ck_assert_msg(attr.type == type && attr.config == config,
		      "%s is %u/%#llx", text, attr.type,
		      (unsigned long long)attr.config);
	ck_assert(!attr.exclude_hv && !attr.exclude_guest);
}

static void assert_refused(const char *list, const char *reason)
{
	op_auto(events) struct op_events events = { 0 };

	assert_fails(op_events_add(&events, list, usual), OP_ERROR_USAGE,
		     reason);
}

TEST(clock_gets_a_period_and_other_events_a_frequency)
{
	op_auto(events) struct op_events events = { 0 };

	assert_ok(op_events_add(&events, "timer, task-clock:0x10000,CYCLES,",
				usual));
	ck_assert_uint_eq(events.count, 3);
	const struct op_event *event = events.items;

	ck_assert_str_eq(event[0].name, "cpu-clock");
	ck_assert(event[0].is_clock && !event[0].attr.freq &&
		  !event[0].rate_given);
	ck_assert_uint_eq(event[0].attr.sample_period, 1000000);
	ck_assert(event[1].is_clock && event[1].rate_given);
	ck_assert_uint_eq(event[1].attr.sample_period, 65536);
	ck_assert(!event[2].is_clock && event[2].attr.freq);
	ck_assert_uint_eq(event[2].attr.sample_freq, 1000);
}

TEST(default_event_is_cycles_only_where_they_sample)
{
	if (op_cycles_can_sample())
		assert_encodes("default", PERF_TYPE_HARDWARE,
			       PERF_COUNT_HW_CPU_CYCLES);
	else
		assert_encodes("default", PERF_TYPE_SOFTWARE,
			       PERF_COUNT_SW_CPU_CLOCK);
}

TEST(modes_come_from_fields_or_modifiers)
{
	ck_assert(attr_of("cpu-clock:20000:0:0:1").exclude_kernel);
	ck_assert(!attr_of("cpu-clock:20000:0:0").exclude_user);
	ck_assert(attr_of("cycles:20000:0:1:0").exclude_user);
	ck_assert(attr_of("cycles:u:20000").exclude_kernel);
	assert_refused("cycles:20000:0:0:0", "neither");
	assert_refused("cycles:u:20000:0:1:0", "neither");
}

TEST(generic_software_and_raw_events_encode)
{
	assert_encodes("page-faults:1", PERF_TYPE_SOFTWARE,
		       PERF_COUNT_SW_PAGE_FAULTS);
	assert_encodes("Context-Switches", PERF_TYPE_SOFTWARE,
		       PERF_COUNT_SW_CONTEXT_SWITCHES);
	assert_encodes("r412e:5000", PERF_TYPE_RAW, 0x412e);
	/* cache | operation << 8 | result << 16, as perf_event_open(2) says */
	assert_encodes("dTLB-load-misses", PERF_TYPE_HW_CACHE, 0x10003);
	assert_encodes("L1-icache-load-misses", PERF_TYPE_HW_CACHE, 0x10001);
}

TEST(classic_names_work_on_any_cpu_in_any_case)
{
	assert_encodes("cpu_clk_unhalted:100000:0:1:1", PERF_TYPE_HARDWARE,
		       PERF_COUNT_HW_CPU_CYCLES);
	assert_encodes("GLOBAL_POWER_EVENTS:100000:1", PERF_TYPE_HARDWARE,
		       PERF_COUNT_HW_CPU_CYCLES);
	assert_encodes("Retired_Instructions", PERF_TYPE_HARDWARE,
		       PERF_COUNT_HW_INSTRUCTIONS);
	assert_encodes("LLC_MISSES:6000:0x41", PERF_TYPE_HARDWARE,
		       PERF_COUNT_HW_CACHE_MISSES);
	assert_refused("PM_RUN_CYC:100000:0x77", "unit mask 0x77");
}

TEST(bad_events_are_refused_with_their_cause)
{
	assert_refused("cylces", "event cylces: unknown event name");
	assert_refused("cpu-clock:9999", "minimum of 10000");
	assert_refused("cycles:2999", "minimum of 3000");
	assert_refused("cycles:-5", "count must be");
	assert_refused("cycles:100k", "count that is no number");
	assert_refused("cycles:9223372036854775808", "count must be");
	assert_refused("cycles:5000:3", "no unit masks");
	assert_refused("cycles:5000:0:2", "kernel field");
	assert_refused("cycles:5000:0:1:1:1", "too many fields");
	assert_refused("cycles:period=5", "--frequency");
	assert_refused("cycles:5000,CPU_CYCLES:9000", "duplicate");
	assert_refused(" ,", "empty");
}

TEST(the_25th_event_is_refused)
{
	op_auto(events) struct op_events events = { 0 };

	for (int code = 1; code <= 24; code++) {
		op_auto(free) char *raw = op_format("r%x", code);

		assert_ok(op_events_add(&events, raw, usual));
	}
	assert_fails(op_events_add(&events, "cycles", usual), OP_ERROR_USAGE,
		     "at most 24");
}

TEST(misspelt_event_gets_the_nearest_names)
{
	assert_refused("cylces", "did you mean cycles?");
	assert_refused("cache_miss:5000", "did you mean cache-misses");
	assert_refused("CPU_CLK_UNHALTD:u", "did you mean CPU_CLK_UNHALTED?");
	assert_refused("zzzzzzzzzzzz", "ophelp lists the events");
}

TEST(precision_follows_any_name)
{
	op_pmu_root = "none";
	ck_assert_uint_eq(attr_of("cycles:pp:5000").precise_ip, 2);
	ck_assert_uint_eq(attr_of("r1c0:u:ppp").precise_ip, 3);
	ck_assert(attr_of("INST_RETIRED:up").exclude_kernel);
	ck_assert_uint_eq(attr_of("cpu-clock:P").precise_ip, 0);
	assert_refused("cycles:pppp", "no higher than ppp");
	assert_refused("cpu-clock:p", "cannot be sampled precisely");
}

static void assert_counted(const char *text, const char *label, bool kernel,
			   bool user)
{
	op_auto(events) struct op_events events = { 0 };

	assert_ok(op_events_add_counted(&events, text));
	ck_assert_str_eq(events.items->label, label);
	ck_assert_uint_eq(events.items->attr.sample_period, 0);
	ck_assert(events.items->attr.exclude_kernel == !kernel);
	ck_assert(events.items->attr.exclude_user == !user);
}

TEST(counted_event_has_no_count_and_shows_what_was_typed)
{
	assert_counted("CYCLES", "cycles", true, true);
	assert_counted("llc_misses:0x41", "LLC_MISSES:0x41", true, true);
	assert_counted("cycles:0:0", "cycles:0:0:1", false, true);
	assert_counted("cycles:0:1:0", "cycles:0:1:0", true, false);
	assert_counted("PERF_COUNT_HW_CACHE_L1D:MISS:0:1",
		       "PERF_COUNT_HW_CACHE_L1D:MISS:0:1", false, true);
}

#if defined(__x86_64__) || defined(__i386__)
TEST(unit_mask_must_be_one_of_the_events_own)
{
	op_auto(events) struct op_events events = { 0 };

	setenv("LIBPFM_FORCE_PMU", "skl", 1);
	assert_refused("longest_lat_cache:6000", "masks are MISS, REFERENCE");
	assert_refused("longest_lat_cache:6000:hit", "unknown unit mask");
	assert_refused("longest_lat_cache:6000:0x77", "no unit mask 0x77");
	assert_ok(op_events_add(&events, "longest_lat_cache:6000:miss", usual));
	ck_assert_uint_eq(events.items[0].unit_mask, 0x41);
}

TEST(classic_name_prefers_the_cpus_own_event_to_a_near_one)
{
	op_pmu_root = "none";
	setenv("LIBPFM_FORCE_PMU", "amd64_fam10h_barcelona", 1);
	ck_assert_uint_eq(attr_of("data_cache_misses").type, PERF_TYPE_RAW);
	assert_encodes("L1D_CACHE_REFILL", PERF_TYPE_HW_CACHE, 0x10000);
}
#endif

TEST(commas_between_slashes_do_not_split)
{
	op_auto(texts) struct op_texts texts = { 0 };

	assert_ok(op_event_list_split(&texts, "a/b=1,c=2/:500,d"));
	ck_assert_uint_eq(texts.count, 2);
	ck_assert_str_eq(texts.items[0], "a/b=1,c=2/:500");
}

TEST(whatever_is_accepted_reads_back_from_its_specification)
{
	static const char *const names[] = { "cycles", "TIMER",
					     "faults", "LLC_REFS",
					     "r1a",    "software/config=3/",
					     "" };
	static const char *const fields[] = { ":0", ":1",  ":20000", ":0x4f",
					      ":u", ":k",  ":",	     "/",
					      ",",  "\xff" };
	uint64_t seed = 1;
	int accepted = 0;

	for (int round = 0; round < 3000; round++) {
		op_auto(events) struct op_events events = { 0 };
		char text[128];
		char *end = stpcpy(
			text, names[unit_random(&seed) % OP_COUNT_OF(names)]);

		for (uint64_t left = unit_random(&seed) % 6; left; left--)
			end = stpcpy(end, fields[unit_random(&seed) %
						 OP_COUNT_OF(fields)]);
		if (op_failed(op_events_add(&events, text, usual)))
			continue;
		op_auto(free) char *whole =
			op_event_specification(events.items);
		struct perf_event_attr again = attr_of(whole);

		ck_assert_mem_eq(&again, &events.items->attr, sizeof(again));
		accepted++;
	}
	ck_assert_int_gt(accepted, 500);
}
