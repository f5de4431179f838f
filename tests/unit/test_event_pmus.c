/* Events on made-up sysfs trees, hybrid CPUs among them. */
#include "events/op_event.h"
#include "tests/unit/unit.h"

static struct op_events events;

static struct op_error *add(const char *text)
{
	op_pmu_root = "devices";
	op_events_clear(&events);
	return op_events_add_counted(&events, text);
}

static void write_pmu_file(const char *pmu, const char *file, const char *text)
{
	op_auto(free) char *path = op_format("devices/%s/%s", pmu, file);

	unit_write_text(path, text);
}

static void make_cores(const char *pmu, const char *type, const char *cpus)
{
	write_pmu_file(pmu, "type", type);
	write_pmu_file(pmu, "cpus", cpus);
	write_pmu_file(pmu, "format/event", "config:0-15\n");
}

static void assert_opens_as(uint32_t cpu, uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = events.items->attr;

	ck_assert(op_event_fit_to_cpu(events.items, cpu, &attr));
	ck_assert_uint_eq(attr.type, type);
	ck_assert_uint_eq(attr.config, config);
}

static bool exists_on(uint32_t cpu)
{
	struct perf_event_attr attr;

	return op_event_fit_to_cpu(events.items, cpu, &attr);
}

TEST(pmu_terms_land_in_the_bits_that_sysfs_names)
{
	write_pmu_file("cpu", "type", "4\n");
	write_pmu_file("cpu", "format/event", "config:0-7,32-35\n");
	write_pmu_file("cpu", "format/edge", "config:18\n");
	write_pmu_file("cpu", "format/ldlat", "config1:0-15\n");
	write_pmu_file("cpu", "events/loads", "event=0xcd,ldlat=3\n");
	assert_ok(add("cpu/event=0x1c2,edge/upp"));
	assert_opens_as(0, 4, 0x1000400c2);
	ck_assert(events.items->attr.exclude_kernel &&
		  events.items->attr.precise_ip == 2);
	assert_ok(add("cpu/loads,ldlat=4/"));
	ck_assert(events.items->attr.config == 0xcd &&
		  events.items->attr.config1 == 4);
	assert_ok(add("LOADS:k"));
	ck_assert(events.items->attr.config1 == 3 &&
		  events.items->attr.exclude_user);
	assert_fails(add("cpu/event=0x1000/"), OP_ERROR_USAGE, "12 bits");
	assert_fails(add("cpu/umask=1/"), OP_ERROR_USAGE, "unknown term umask");
	assert_fails(add("cpu/event=1"), OP_ERROR_USAGE, "write it as");
	assert_fails(add("gpu/event=1/"), OP_ERROR_USAGE, "no PMU named gpu");
	assert_fails(add("laods"), OP_ERROR_USAGE, "did you mean cpu/loads/");
}

/* linux/perf_event.h: a generic event's PMU goes in the top half of config. */
TEST(intel_hybrid_event_addresses_the_pmu_of_each_cpu)
{
	make_cores("cpu_core", "4\n", "0-3\n");
	make_cores("cpu_atom", "10\n", "4-7\n");
	write_pmu_file("cpu_core", "events/topdown-retiring", "event=0x8000\n");
	write_pmu_file("cpu_atom", "events/topdown-retiring", "event=0xc2\n");
	assert_ok(add("INST_RETIRED"));
	ck_assert(events.count == 1 && !op_event_skips_cores(events.items));
	assert_opens_as(3, PERF_TYPE_HARDWARE, 0x400000001);
	assert_opens_as(4, PERF_TYPE_HARDWARE, 0xa00000001);
	assert_ok(add("dTLB-load-misses"));
	assert_opens_as(7, PERF_TYPE_HW_CACHE, 0xa00010003);
	assert_ok(add("r412e"));
	assert_opens_as(0, 4, 0x412e);
	assert_opens_as(4, 10, 0x412e);
	assert_ok(add("topdown-retiring"));
	assert_opens_as(0, 4, 0x8000);
	assert_opens_as(4, 10, 0xc2);
	assert_ok(add("page-faults"));
	ck_assert_uint_eq(events.items->parts.count, 0);
}

TEST(event_of_one_kind_of_core_stays_off_the_others)
{
	struct op_numbers big = { (uint32_t[]){ 1 }, 1, 1 };

	make_cores("cpu_core", "4\n", "0-3\n");
	make_cores("cpu_atom", "10\n", "4-7\n");
	assert_ok(add("cpu_atom/event=0x71/"));
	assert_opens_as(5, 10, 0x71);
	ck_assert(!exists_on(3) && op_event_skips_cores(events.items));
	assert_fails(op_event_check_places(events.items, &big), OP_ERROR_USAGE,
		     "CPU 4 has it");
}

TEST(big_little_event_is_opened_on_both_clusters)
{
	make_cores("armv8_cortex_a53", "8\n", "0-3\n");
	make_cores("armv8_cortex_a72", "9\n", "4-5\n");
	write_pmu_file("armv8_cortex_a53", "events/l1d_cache_wb",
		       "event=0x15\n");
	write_pmu_file("armv8_cortex_a72", "events/l1d_cache_wb",
		       "event=0x15\n");
	write_pmu_file("armv8_cortex_a72", "events/inst_spec", "event=0x1b\n");
	assert_ok(add("CPU_CYCLES"));
	ck_assert_uint_eq(events.items->parts.count, 2);
	assert_opens_as(5, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	assert_ok(add("L1D_CACHE_WB"));
	assert_opens_as(0, 8, 0x15);
	assert_opens_as(4, 9, 0x15);
	assert_ok(add("armv8_cortex_a72/inst_spec/"));
	ck_assert(!exists_on(0) && exists_on(4));
	assert_fails(add("cycles:p"), OP_ERROR_USAGE, "precisely");
}

#if defined(__x86_64__) || defined(__i386__)
TEST(code_from_one_models_table_is_not_given_to_another)
{
	setenv("LIBPFM_FORCE_PMU", "spr", 1);
	make_cores("cpu_core", "4\n", "0-3\n");
	make_cores("cpu_atom", "10\n", "4-7\n");
	assert_ok(add("LONGEST_LAT_CACHE:MISS"));
	ck_assert(exists_on(0) && !exists_on(4));
}
#endif

TEST(cpu_that_libpfm_does_not_know_has_generic_events_and_aliases)
{
	setenv("LIBPFM_FORCE_PMU", "unheard_of", 1);
	make_cores("armv8_pmuv3", "8\n", "0-3\n");
	write_pmu_file("armv8_pmuv3", "events/l2d_cache_refill",
		       "event=0x17\n");
	assert_ok(add("branch-misses"));
	assert_opens_as(0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
	assert_ok(add("L2D_CACHE_REFILL"));
	assert_opens_as(0, 8, 0x17);
}

TEST(event_of_a_socket_is_opened_once_and_for_no_task)
{
	write_pmu_file("power", "type", "12\n");
	write_pmu_file("power", "cpumask", "0,16\n");
	write_pmu_file("power", "events/energy-pkg", "config=2\n");
	assert_ok(add("energy-pkg"));
	assert_opens_as(16, 12, 2);
	ck_assert(!exists_on(1));
	assert_fails(op_event_check_places(events.items, NULL), OP_ERROR_USAGE,
		     "--system-wide");
}
