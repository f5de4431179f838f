/* Files stand in for events: each holds what its reads will return. */
#include <sys/mman.h>

#include "libop/perf/op_perf_open.h"
#include "libop/perf/op_staleness.h"
#include "tests/unit/unit.h"

enum {
	CHECKS = 8
};

static struct op_sampler sampler;

/* On the first CPU alone; its time stands still from the check @last on. */
static void make_sampler(uint64_t last)
{
	struct op_open_source opened = { .fd = memfd_create("event", 0) };

	for (uint64_t check = 1; check <= CHECKS; check++) {
		struct op_event_totals totals = { .time_running =
							  OP_MIN(check, last) };

		ck_assert_int_eq(write(opened.fd, &totals, sizeof(totals)),
				 sizeof(totals));
	}
	lseek(opened.fd, 0, SEEK_SET);
	assert_ok(op_perf_online_cpus(&(struct op_numbers){}, &sampler.cpus));
	assert_ok(op_vector_push(
		&sampler.sources,
		(struct op_source){ .role = OP_ROLE_PROCESSES }));
	assert_ok(op_vector_push(&sampler.opened, opened));
}

TEST(an_event_that_stands_still_on_an_online_cpu_is_stale)
{
	make_sampler(3);
	for (int check = 1; check <= 3; check++)
		ck_assert_ptr_null(op_sampler_staleness(&sampler, NULL));
	ck_assert_str_eq(op_sampler_staleness(&sampler, NULL),
			 "a CPU came online");
}

TEST(a_cpu_without_events_makes_a_sampler_stale)
{
	make_sampler(CHECKS);
	ck_assert_ptr_null(op_sampler_staleness(&sampler, NULL));
	sampler.cpus.count--;
	ck_assert_ptr_nonnull(op_sampler_staleness(&sampler, NULL));
}
