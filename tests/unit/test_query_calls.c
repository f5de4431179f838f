/* Filters on stacks, and call reports on seeded random ones. */
#include <inttypes.h>

#include "tests/unit/made_profile.h"

#define MILL(stack) .image = "/opt/mill", .calls = (stack)

static void make_mill(void)
{
	made_session(0, { 1, MILL("main>_Z5grindii>lib:turn") },
		     { 2, MILL("main>_Z5grindii") },
		     { 4, MILL("main>lib:turn") },
		     { 8, MILL("[truncated]>sieve") });
}

TEST(focus_keeps_the_samples_below_a_function_in_any_report)
{
	make_mill();
	assert_report("-n --focus='grind(int, int)'",
		      "        2 66.6667 mill\n"
		      "        1 33.3333 libgear.so.1\n");
	assert_report("-ln --focus='gr*' --ignore=turn",
		      "2        100.000  grind(int, int)\n");
	assert_report("--format=folded --focus='_Z5*' --focus=sieve -e turn |"
		      " cut -d';' -f3 | sort",
		      "grind(int, int) 2\nsieve 8\n");
	assert_refused("-l --focus=grind", "try '*name*'");
}

TEST(ignore_drops_cut_stacks_by_their_marker)
{
	make_mill();
	assert_report("-n --ignore='[truncated]'",
		      "        5 71.4286 libgear.so.1\n"
		      "        2 28.5714 mill\n");
}

enum {
	SEGMENTS = 3,
	STACKS = 80,
	DEPTH = 9,
	FUNCTIONS = 4,
	CPUS = 2
};

/* Of one CPU. Functions are the letters from a on. */
struct sums {
	uint64_t own[FUNCTIONS], total[FUNCTIONS];
	uint64_t arcs[FUNCTIONS][FUNCTIONS];
};

static void add_to_sums(struct sums *sums, const char *calls, uint64_t samples)
{
	sums->own[calls[strlen(calls) - 1] - 'a'] += samples;
	for (int a = 0; a < FUNCTIONS; a++) {
		sums->total[a] += strchr(calls, 'a' + a) ? samples : 0;
		for (int b = 0; b < FUNCTIONS; b++) {
			char arc[] = { (char)('a' + a), '>', (char)('a' + b),
				       0 };

			sums->arcs[a][b] += strstr(calls, arc) ? samples : 0;
		}
	}
}

static void make_random_segment(uint64_t *seed, int id, struct sums *sums)
{
	char calls[STACKS][2 * DEPTH] = {};
	struct made_samples rows[STACKS + 1] = {};

	for (int i = 0; i < STACKS; i++) {
		size_t depth = 1 + unit_random(seed) % DEPTH;
		struct made_samples *row = &rows[i];

		for (size_t at = 0; at < 2 * depth - 1; at++)
			calls[i][at] =
				(char)(at % 2 ? '>' :
						'a' + unit_random(seed) %
								FUNCTIONS);
		*row = (struct made_samples){ 1 + unit_random(seed) % 99,
					      MILL(calls[i]) };
		row->application = unit_random(seed) % 2 ? "/x" : "/y";
		row->offset = unit_random(seed) % 2;
		row->cpu = unit_random(seed) % CPUS;
		add_to_sums(&sums[row->cpu], row->calls, row->samples);
	}
	made_segment(
		(struct made_run){ .id = id,
				   .separation = OP_SEPARATE_CPU |
						 (id ? OP_SEPARATE_LIB : 0) },
		rows);
}

/* The field @summed of the lines of @table that meet @test must add to @sum. */
static void assert_sum(const char *table, int summed, const char *test,
		       uint64_t sum)
{
	unit_shell("tr -d '\"' <%s | awk -F, '%s { sum += $%d } "
		   "END { exit sum != %" PRIu64 " }'",
		   table, test, summed, sum);
}

static void assert_function(const struct sums *sums, int cpu, int function)
{
	char test[80];

	snprintf(test, sizeof(test), "$5 == %d && $13 == \"%c\"", cpu,
		 'a' + function);
	assert_sum("tree", 6, test, sums->own[function]);
	assert_sum("inverted", 6, test, sums->own[function]);
	assert_sum("rows", 17, test, sums->total[function]);
	for (int callee = 0; callee < FUNCTIONS; callee++) {
		snprintf(test, sizeof(test),
			 "$5 == %d && $9 == \"%c\" && $13 == \"%c\"", cpu,
			 'a' + function, 'a' + callee);
		assert_sum("arcs", 6, test, sums->arcs[function][callee]);
	}
}

TEST(call_reports_agree_with_counting_each_stack_by_itself)
{
	struct sums sums[CPUS] = {};
	uint64_t seed = 20270102;

	for (int segment = 0; segment < SEGMENTS; segment++)
		make_random_segment(&seed, segment, sums);
	assert_report("--format=csv -c -o arcs", "");
	assert_report("--format=csv --tree -o tree", "");
	assert_report("--format=csv --inverted -o inverted", "");
	assert_report("--format=json -c -o json", "");
	unit_shell(
		"grep total_samples json | sed 's/ *\"[a-z_]*\": //g' >rows");
	for (int cpu = 0; cpu < CPUS; cpu++)
		for (int function = 0; function < FUNCTIONS; function++)
			assert_function(&sums[cpu], cpu, function);
}

static void record_recursion(size_t depth)
{
	op_auto(free) char *calls = calloc(depth, 2);

	for (size_t at = 0; at < 2 * depth - 1; at++)
		calls[at] = at % 2 ? '>' : 'f';
	made_session(0, { .samples = 1, .image = "/mill", .calls = calls });
}

TEST(a_tree_is_built_to_its_limit_and_refused_beyond)
{
	record_recursion(16384);
	assert_report("--format=csv --tree -o tree", "");
	record_recursion(16385);
	assert_refused("--tree", "limit of 16384");
	assert_refused("--inverted", "limit of 16384");
}
