/* Reports on seeded random sessions, against sums made here. */
#include <inttypes.h>

#include "tests/unit/made_profile.h"

enum {
	SEGMENTS = 3,
	ROWS = 60,
	IMAGES = 4,
	FUNCTIONS = 3,
	CPUS = 3
};

static const char *const images[IMAGES] = { "/a", "/b", "/c", "/d" };
static const char *const functions[FUNCTIONS] = { "f", "g", "h" };

/* Samples of each function on each CPU, whichever image it is in. */
static void make_random_session(uint64_t seed, uint64_t sums[FUNCTIONS][CPUS])
{
	for (int segment = 0; segment < SEGMENTS; segment++) {
		struct made_samples rows[ROWS + 1] = {};

		for (int i = 0; i < ROWS; i++) {
			uint64_t function = unit_random(&seed) % FUNCTIONS;
			struct made_samples *row = &rows[i];

			row->samples = 1 + unit_random(&seed) % 1000;
			row->image = images[unit_random(&seed) % IMAGES];
			row->application = images[unit_random(&seed) % 2];
			row->function = functions[function];
			row->start = function * 0x100;
			row->offset = unit_random(&seed) % 4;
			row->tgid = 1 + unit_random(&seed) % 2;
			row->tid = 1 + unit_random(&seed) % 4;
			row->cpu = unit_random(&seed) % CPUS;
			sums[function][row->cpu] += row->samples;
		}
		made_segment(
			(struct made_run){ .id = segment,
					   .separation =
						   unit_random(&seed) % 16 },
			rows);
	}
}

static void assert_sum(const char *view, int function, int cpu, uint64_t sum)
{
	char arguments[100];

	snprintf(arguments, sizeof(arguments),
		 "%s -n --format=csv -o table cpu:%d", view, cpu);
	assert_report(arguments, "");
	unit_shell(
		"awk -F, '$13 == \"\\\"%s\\\"\" { sum += $6 } END { exit sum != %" PRIu64
		" }' table",
		functions[function], sum);
}

TEST(every_split_and_merge_keeps_the_sum_of_each_function)
{
	static const char *const views[] = {
		"-l",
		"-d",
		"-l -m all",
		"-d --separate=all",
		"-lr --separate=none",
		"-l --separate=thread,lib -m tid -s vma",
	};
	uint64_t sums[FUNCTIONS][CPUS] = {};

	make_random_session(20270102, sums);
	for (size_t view = 0; view < OP_COUNT_OF(views); view++)
		for (int i = 0; i < FUNCTIONS; i++) {
			int cpu = (int)(view + i) % CPUS;

			assert_sum(views[view], i, cpu, sums[i][cpu]);
		}
}
