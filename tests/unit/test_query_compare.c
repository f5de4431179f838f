/* opreport's comparisons of made-up sessions. */
#include "libop/query/op_lasting_names.h"
#include "libutil/op_text.h"
#include "tests/unit/made_profile.h"

#define MILL .image = "/opt/mill", .names = OP_NAMES_COMPLETE
#define GRIND MILL, .function = "grind", .start = 0x300
#define SIEVE MILL, .function = "sieve", .start = 0x100
#define CSV "-n --format=csv --compare old new "

static void make_run(const char *name, struct made_run run,
		     const struct made_samples *samples)
{
	static uint8_t id;

	run.id = ++id;
	made_segment(run, samples);
	unit_shell("mv data '%s'", name);
}

#define SAMPLES(...) ((struct made_samples[]){ __VA_ARGS__, {} })
#define make(name, ...) \
	make_run(name, (struct made_run){}, SAMPLES(__VA_ARGS__))

static const char *report(const char *arguments)
{
	const struct made_output *output = made_report(arguments);

	ck_assert_msg(!output->status, "%s", output->err);
	return output->out;
}

static size_t count_lines(const char *text)
{
	size_t lines = 0;

	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}

static void make_doubling(void)
{
	make("old", { 1000, GRIND }, { 1000, SIEVE });
	make("new", { 2000, GRIND }, { 1000, SIEVE });
}

TEST(one_function_doubles_and_another_stays)
{
	make_doubling();
	const char *out = report("--compare old new");

	assert_contains(out, "Total: 200M to 300M, +50.0% (1.50x; ");
	assert_contains(out, "\n100M      200M      +100.0%  +");
	assert_contains(out, " higher  mill                     grind\n"
			     "100M      100M      +0.0%    -");
	assert_contains(out, " noise   mill                     sieve\n");
	assert_contains(out, "only sampling noise");
	assert_contains(report("--compare new old"), "-50.0%");
}

TEST(gate_needs_both_size_and_significance)
{
	make_doubling();
	make("small", { 1000, GRIND }, { 1000, SIEVE },
	     { 3, MILL, .function = "rare" });
	const struct made_output *output =
		made_report("--compare old new --fail-above=99% -t 100");

	ck_assert_int_eq(output->status, 2);
	assert_contains(output->err, "grind in mill rose by more than 99%");
	assert_contains(output->out, "grind");
	ck_assert(!strstr(output->err, "total"));
	report("--compare old new --fail-above=100");
	report("--compare new old --fail-above=0");
	report("--compare old small --fail-above=0");
	report("--compare old new --fail-above=5 -e grind");
	ck_assert_int_eq(
		made_report("--compare old new --fail-above=5 -o /dev/full")
			->status,
		1);
}

#define MINCE MILL, .function = "mince", .start = 0x500
#define CRUSH MILL, .function = "crush", .start = 0x700

TEST(gate_holds_new_functions_against_those_that_are_gone)
{
	make("old", { 1000, GRIND }, { 90000, SIEVE });
	make("renamed", { 1020, MINCE }, { 90000, SIEVE });
	make("split", { 600, MINCE }, { 400, CRUSH }, { 90000, SIEVE });
	make("slower", { 900, MINCE }, { 400, CRUSH }, { 90000, SIEVE });
	make("added", { 1000, GRIND }, { 100, MINCE }, { 80000, SIEVE });
	assert_contains(report("--fail-above=5 --compare old renamed"),
			"together they cost 1.02 times as much");
	assert_contains(report("--fail-above=5 --compare old split"),
			" 1.00 times");
	assert_contains(report("--fail-above=31 --compare old slower"),
			" 1.30 times");
	assert_contains(
		made_report("--fail-above=29 --compare old slower")->err,
		"crush in mill rose");
	assert_contains(made_report("--fail-above=5 --compare old added")->err,
			"mince in mill rose");
}

TEST(gate_flags_the_total_in_records)
{
	make_doubling();
	const char *out = made_report("--fail-above=5 " CSV)->out;

	assert_contains(strndupa(out, strcspn(out, "\n") + 1), ",true\n");
}

TEST(gate_sees_a_rise_that_is_spread_over_all_functions)
{
	struct made_samples samples[41] = {};
	char names[40][16];

	for (int side = 0; side < 2; side++) {
		for (int i = 0; i < 40; i++) {
			snprintf(names[i], sizeof(names[i]), "f%d", i);
			samples[i] =
				(struct made_samples){ side ? 120 : 100, MILL,
						       .function = names[i] };
		}
		make_run(side ? "new" : "old", (struct made_run){}, samples);
	}
	const struct made_output *output =
		made_report("--fail-above=10 --compare old new");

	ck_assert_int_eq(output->status, 2);
	assert_contains(output->err, "the total rose");
	ck_assert_uint_eq(count_lines(output->err), 1);
}

TEST(rates_losses_and_multiplexing_are_made_up_for)
{
	make("old", { 1000, GRIND });
	make("new", { 250, 1000 * (uint64_t)MADE_PERIOD, GRIND });
	make_run("lossy",
		 (struct made_run){ .counters = { [OP_RECEIVED] = 800,
						  [OP_LOST_SAMPLES] = 200 } },
		 SAMPLES({ 800, GRIND }));
	make_run("shared",
		 (struct made_run){ .counters = { [OP_RECEIVED] = 500,
						  [OP_TIME_ENABLED] = 2,
						  [OP_TIME_RUNNING] = 1 } },
		 SAMPLES({ 500, GRIND }));
	assert_contains(report(CSV), "\"mill\",1000,250,1e+08,1e+08,0,");
	assert_contains(report("--compare old shared"), "100M to 100M");
	assert_contains(report("--compare old lossy"), "100M to 100M");
	assert_contains(report("--compare old lossy"), "lossy lost 20%");
}

TEST(samples_of_unequal_weight_prove_little)
{
	make("old", { 1000, GRIND }, { 2, 2, SIEVE });
	make("new", { 1000, GRIND }, { 2, SIEVE });
	report("--compare old new --fail-above=5");
}

TEST(repeated_runs_are_averaged_and_show_their_spread)
{
	make("a", { 10000, GRIND });
	make("b", { 14000, GRIND });
	make("c", { 12000, GRIND });
	make("d", { 15000, GRIND });
	ck_assert_int_eq(made_report("--compare a d --fail-above=5")->status,
			 2);
	assert_contains(report("--compare a,b,c d --fail-above=5"),
			"1.20G to 1.50G, +25.0%");
	assert_refused("--compare a,./a d", "in its list twice");
}

TEST(functions_pair_across_builds)
{
	make("old",
	     { 10, .image = "/a/libgear-1.2.so.1.0", .id = "01",
	       .function = "turn" },
	     { 20, .image = "/a/mill-0123456789abcdef", .id = "02",
	       .function = "_ZN4mill5grind17h0123456789abcdefE" },
	     { 30, .image = "/a/libold.so", .id = "03", .function = "spin" },
	     { 40, .image = "7.jo", .kind = OP_IMAGE_JIT,
	       .function = "A.run" });
	make("new",
	     { 5, .image = "/b/libgear-1.3.so.2", .id = "11",
	       .function = "turn.isra.0", .start = 0x500 },
	     { 6, .image = "/b/libgear-1.3.so.2", .id = "11",
	       .function = "turn.part.0.cold" },
	     { 21, .image = "/b/mill-fedcba9876543210", .id = "12",
	       .function = "_ZN4mill5grind17hfedcba9876543210E.llvm.12" },
	     { 31, .image = "/b/libnew.so", .id = "13", .function = "spin" },
	     { 41, .image = "8.jo", .kind = OP_IMAGE_JIT,
	       .function = "A.run" });
	const char *out = report(CSV);

	assert_contains(out, "\"turn\",\"libgear-1.3.so.2\",10,11,");
	assert_contains(out,
			"\"mill::grind\",\"mill-fedcba9876543210\",20,21,");
	assert_contains(out, "\"spin\",\"libnew.so\",30,31,");
	assert_contains(out, "\"A.run\",\"[jit]\",40,41,");
	ck_assert_uint_eq(count_lines(out), 5);
	assert_contains(report(CSV "--focus=turn"), ",,10,11,");
	assert_contains(report(CSV "-e turn.isra.0"), ",,90,93,");
}

static void assert_cut(const char *symbol, bool dotted, const char *expected)
{
	op_auto(free) char *copy = strdup(symbol);

	op_cut_symbol(copy, dotted);
	ck_assert_str_eq(copy, expected);
}

TEST(only_a_compilers_suffixes_are_cut)
{
	assert_cut("f.constprop.3.isra.0", false, "f");
	assert_cut("f.lto_priv.0", false, "f");
	assert_cut("memcpy@@GLIBC_2.14", false, "memcpy");
	assert_cut("memcpy@plt", false, "memcpy@plt");
	assert_cut("main._omp_fn.0", false, "main._omp_fn");
	assert_cut("main.cold", true, "main.cold");
	assert_cut(".cold", false, ".cold");
}

TEST(addresses_tell_functions_apart_only_within_one_build)
{
#define TWINS(build, first)                                                 \
	{ first, MILL, .id = (build), .function = "twin", .start = 0x100 }, \
		{ 20, MILL, .id = (build), .function = "twin",              \
		  .start = 0x200 },                                         \
		{ first, MILL, .id = (build), .function = "",               \
		  .start = 0x300 },                                         \
		{ 40, MILL, .id = (build), .function = "", .start = 0x400 }
	make("old", TWINS("01", 10));
	make("new", TWINS("01", 15));
	make("other", TWINS("02", 15));
	const char *out = report(CSV);

	assert_contains(out, "\"twin@0x100\",\"mill\",10,15,");
	assert_contains(out, "\"[mill+0x400]\",\"mill\",40,40,");
	out = report("-n --format=csv --compare old other");
	assert_contains(out, "\"twin\",\"mill\",30,35,");
	assert_contains(out, "\"(no symbols)\",\"mill\",50,55,");
	assert_contains(report("--compare old other"), "twin (several)\n");
}

TEST(a_stripped_build_is_compared_as_a_whole)
{
	make("old", { 900, .image = "/opt/mill", .id = "01", .function = "" });
	make("new", { 500, GRIND, .id = "02" }, { 400, SIEVE, .id = "02" });
	assert_contains(report(CSV "--fail-above=5"),
			"\"(whole image)\",\"mill\",900,900,");
}

TEST(namesakes_that_ran_on_both_sides_stay_apart)
{
	make("old", { 1, .image = "/a/x", .function = "f" },
	     { 2, .image = "/b/x", .function = "f" });
	make("new", { 3, .image = "/a/x", .function = "f" },
	     { 4, .image = "/b/x", .function = "f" });
	assert_contains(report(CSV), "\"f\",\"/b/x\",2,4,");
}

TEST(totals_count_recursion_once_and_need_stacks_on_both_sides)
{
	make("old", { 100, MILL, .calls = "main>walk>walk>leaf" },
	     { 50, MILL, .calls = "main>walk" }, { 7, MILL, .calls = "main" });
	make("new", { 100, 400 * (uint64_t)MADE_PERIOD, MILL,
		      .calls = "main>walk>walk.isra.0>leaf" });
	make("flat", { 100, MILL, .function = "leaf" });
	assert_contains(report(CSV "--sort=symbol"), ",150,100,1.5e+07,4e+07,");
	assert_contains(report(CSV "--focus=walk"), ",,150,100,");
	assert_contains(report(CSV "--ignore=leaf"), ",,57,0,");
	assert_report(
		"--compare old new --format=folded",
		"main 7 0\nmain;walk 50 0\nmain;walk;walk;leaf 100 400\n");
	const char *out = report("--compare old flat");

	assert_contains(out, "flat has no call stacks");
	ck_assert(!strstr(out, "old total"));
}

TEST(time_ranges_are_compared_per_second)
{
	struct made_samples samples[31] = {};

	for (int i = 0; i < 30; i++)
		samples[i] = (struct made_samples){ i < 20 ? 100 : 150, GRIND,
						    .time = 1000 + i };
	made_segment((struct made_run){ .begin = 1000, .end = 1030 }, samples);
#define RANGES "time:@1000..@1020 time:@1020..@1030"
	const char *out = report("--compare " RANGES);

	assert_contains(out,
			"per second recorded\nTotal: 10.0M to 15.0M, +50.0%");
	assert_contains(report("--per=run --compare " RANGES),
			"per run\nTotal: 200M to 150M, -25.0%");
	assert_contains(
		report("--compare { time:@1000..@1005 } { time:@1025..@1099 }"),
		"10.0M to 15.0M");
}

TEST(words_apply_to_both_sides_wherever_they_stand)
{
	make("old", { 10, GRIND, .comm = "a" }, { 20, GRIND, .comm = "b" });
	make("new", { 30, GRIND, .comm = "a" }, { 40, GRIND, .comm = "b" });
	assert_contains(report(CSV "comm:a"), ",,10,30,");
	assert_contains(report("'*mill' " CSV "comm:b"), ",,20,40,");
	assert_contains(report("old comm:b new --format=csv --compare"),
			",,20,40,");
}

TEST(operands_may_be_names_or_any_directory_of_a_session)
{
	make_doubling();
	unit_shell("mkdir -p data/samples job && mv new job/oprofile_data &&"
		   "cp -r old/samples/current data/samples/a,b");
	assert_contains(report("--compare 'a\\,b' job"), "1.50x");
	assert_contains(report("--compare old/samples/current job/"), "1.50x");
	unit_shell("mkdir data/samples/old && touch perf.data");
	assert_refused("--compare old job", "./old or session:old");
	assert_refused("--compare job nowhere", "nowhere is neither");
	assert_refused("--compare job perf.data", "opimport");
}

TEST(different_events_are_not_compared_silently)
{
	make("old", { 10, GRIND });
	make("new", { 10, GRIND, .event = "cpu-clock" });
	make("mask", { 10, GRIND, .unit_mask = 1 });
	make("both", { 7, GRIND }, { 20, GRIND, .event = "cpu-clock" });
	assert_refused("--compare old new",
		       "CPU_CLK_UNHALTED, but new has cpu-");
	assert_refused("--compare old mask", "another unit mask");
	assert_refused("--compare old,new both", "different events");
	assert_contains(report("--compare new both"), "only cpu-clock is");
	assert_contains(report("--compare new both"), "1.00ms to 2.00ms");
#define OLD "session:./old/samples/current"
#define NEW "session:./new/samples/current"
	assert_refused("{ " OLD " } { " NEW " }", "different events");
	assert_contains(report("--compare { " OLD " event:CPU_CLK_UNHALTED } "
			       "{ " NEW " event:cpu-clock }"),
			"different events are compared");
}

TEST(gate_refuses_a_run_that_ended_early)
{
	make("old", { 1000, GRIND });
	make_run("new", (struct made_run){ .unfinished = true },
		 SAMPLES({ 100, GRIND }));
	assert_contains(report("--compare old new"), "new is incomplete");
	ck_assert_int_eq(made_report(CSV "--fail-above=5")->status, 1);
}

TEST(names_stay_text_in_comparisons)
{
	make("old", { 1, MILL, .function = "=1+\"<b>&;\033" });
	make("new", { 1, MILL, .function = "=1+\"<b>&;\033" });
	assert_contains(report(CSV), "\n\"'=1+\"\"<b>&;\\x1b\",");
	assert_contains(report("--compare old new"), "<b>&;\\x1b\n");
	assert_contains(report("-X --compare old new"),
			" symbol=\"=1+&quot;&lt;b&gt;&amp;;\\x1b\"");
	assert_contains(report("--format=json --compare old new"),
			"\"=1+\\\"<b>&;\\u001b\"");
	assert_report("--format=folded --compare old new",
		      "=1+\"<b>&\\x3b\\x1b 1 1\n");
}

TEST(braces_give_oprofiles_differential_profile)
{
	make("old", { 400, GRIND }, { 120, MILL, .function = "old_sort" },
	     { 480, MILL, .function = "same", .start = 0x700 });
	made_session(0, { 500, GRIND, .id = "02" }, { 20, SIEVE, .id = "02" },
		     { 480, MILL, .id = "02", .function = "same" });
	assert_report("-l { " OLD " } {}",
		      MADE_HEADER "samples  %        diff %    symbol name\n"
				  "500      50.0000  +25.0000  grind\n"
				  "480      48.0000        0   same\n"
				  "120      ---      ---       old_sort\n"
				  "20        2.0000  +++       sieve\n");
	assert_report("-ln -t 26 -s symbol '*mill' { " OLD " } { }",
		      "120      ---      ---       old_sort\n"
		      "20        2.0000  +++       sieve\n");
}

TEST(bad_comparisons_get_one_message)
{
	make_doubling();
	assert_refused("--compare old", "needs OLD and NEW");
	assert_refused("--compare old ,", "NEW names no run");
	assert_refused("--fail-above=5", "needs --compare");
	assert_refused(CSV "--fail-above=-1", "not a percentage");
	assert_refused(CSV "--fail-above=nan", "not a percentage");
	assert_refused(CSV "--per=day", "choose from run, second");
	assert_refused(CSV "--tree", "--tree cannot");
	assert_refused(CSV "-s vma", "sorted by");
	assert_refused(CSV "comm:none", "old: no samples");
}

TEST(bad_braces_get_one_message)
{
	assert_refused("{} { a }", "cannot be empty");
	assert_refused("{ a }", "second braces");
	assert_refused("{ a } { b", "not closed");
	assert_refused("{ a { b } }", "nested");
	assert_refused("a } { b }", "has no {");
	assert_refused("{ a } {} {}", "only two");
	assert_refused("-d { a } {}", "--details cannot");
}
