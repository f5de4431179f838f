#include "tests/unit/made_profile.h"

#define MILL .image = "/opt/mill"
#define GRIND MILL, .function = "grind", .start = 0x300
#define SIEVE MILL, .function = "sieve", .start = 0x100
#define AUGER MILL, .function = "auger", .start = 0x200
#define LIBC .image = "/lib/libc.so.6", .function = "memcpy"

static void make_two_applications(void)
{
	made_session(
		OP_SEPARATE_LIB,
		{ 40, GRIND, .tgid = 10, .comm = "mill", .cgroup = "/a/x" },
		{ 30, LIBC, .application = "/opt/mill", .tgid = 10, .tid = 11,
		  .comm = "worker-1", .cgroup = "/a/x", .cpu = 1 },
		{ 20, .image = "/opt/oven", .function = "bake", .tgid = 20,
		  .comm = "oven", .cgroup = "/b", .cpu = 1 },
		{ 10, LIBC, .application = "/opt/oven", .tgid = 20,
		  .comm = "oven", .cgroup = "/b" });
}

/* The four rows above have distinct sums, so the total shows the choice. */
static void assert_total(const char *words, int samples)
{
	char arguments[200], expected[40];

	snprintf(arguments, sizeof(arguments), "--format=json %s", words);
	snprintf(expected, sizeof(expected), "\"weight\": %d, \"event_index\"",
		 samples * MADE_PERIOD);
	assert_contains(made_report(arguments)->out, expected);
}

TEST(image_words_choose_by_role)
{
	make_two_applications();
	assert_total("image:/opt/mill", 70);
	assert_total("lib-image:/opt/mill", 40);
	assert_total("'lib-image:*libc*'", 40);
	assert_total("'*libc.so.6' image:/opt/oven", 10);
	assert_total("/opt/oven '/lib/*'", 60);
	assert_total("'image-exclude:*oven,*.6'", 40);
	assert_total("image:/opt/mill image:/opt/oven", 30);
	assert_refused("image:/lib/libc.so.6", "no samples");
	assert_refused("mill", "'*/mill'");
}

TEST(task_and_cpu_words_work_without_separation)
{
	make_two_applications();
	assert_total("cpu:1", 50);
	assert_total("cpu:all tgid:20", 30);
	assert_total("tid:11,20", 60);
	assert_total("'comm:work*,mill'", 70);
	assert_total("'cgroup:/a/*' cpu:0", 40);
	assert_total("event:cpu_clk_unhalted count:100000 unit-mask:0x0", 100);
	assert_refused("event:INST_RETIRED", "no such event");
}

TEST(relative_name_is_resolved_even_if_its_file_is_gone)
{
	op_auto(free) char *here = getcwd(NULL, 0);
	char path[4096];

	snprintf(path, sizeof(path), "%s/real/[mill]", here);
	made_session(0, { 5, .image = path }, { 1, GRIND });
	unit_shell("mkdir real && ln -s real link");
	assert_report("-n './link/[mill]'", "        5 100.000 [mill]\n");
}

TEST(bad_arguments_get_one_message)
{
	make_two_applications();
	assert_refused("cpu:1 cpu:1", "twice");
	assert_refused("cpu:one", "not a number");
	assert_refused("tid:", "needs a value");
	assert_refused("-t 101", "0 to 100");
	assert_refused("-t nan", "0 to 100");
	assert_refused("-l%", "needs --details");
	assert_refused("-x -m lib", "--exclude-dependent");
	assert_refused("-m disk", "choose from cpu, tid");
	assert_refused("-p /nowhere", "/nowhere");
	assert_refused("--colour", "--colour");
	assert_refused("session:older", "older");
	assert_refused("session-exclude:current", "no session");
}

static void assert_same_report(const char *words, const char *others)
{
	op_auto(free) char *expected = strdup(made_report(others)->out);

	assert_contains(expected, "symbol name");
	ck_assert_str_eq(made_report(words)->out, expected);
}

TEST(options_for_functions_imply_symbols)
{
	make_two_applications();
	assert_same_report("-g", "-lg");
	assert_same_report("-w", "-lw");
	assert_same_report("-a", "-la");
	assert_same_report("-s vma", "-ls vma");
	assert_same_report("-e none", "-le none");
	assert_same_report("-i grind", "-li grind");
}

TEST(verbose_takes_only_topics_from_the_specification)
{
	make_two_applications();
	assert_same_report("-lV cpu:1", "-l cpu:1");
	assert_same_report("--verbose all,bfd -l", "-l");
	assert_same_report("-V -l", "-l");
	assert_contains(made_report("--verbose")->err, "read session");
	assert_refused("-V session:older", "older");
	assert_refused("-V all,loud", "loud");
	assert_refused("--verbose=cpu:1", "choose from all");
}

TEST(empty_session_has_stats_but_no_report)
{
	assert_refused("", "data/samples/current");
	made_segment((struct made_run){ .counters[OP_LOST_SAMPLES] = 9 },
		     (struct made_samples[]){ {} });
	assert_refused("-l", "holds no samples");
	assert_contains(made_report("--stats --format=json")->out,
			"\"lost_samples\": 9,");
}

TEST(sessions_and_segments_are_summed_once)
{
	made_session(0, { 1, GRIND });
	unit_shell("mv data/samples/current data/samples/old");
	made_session(0, { 2, GRIND, .cpu = 3 });
	made_session(0, { 4, GRIND, .tgid = 9 }, { 3, SIEVE });
	assert_report("-ln session:old,current,./data/samples/old",
		      "7        70.0000  grind\n"
		      "3        30.0000  sieve\n");
	assert_report("-ln session:old,current session-exclude:current",
		      "1        100.000  grind\n");
	assert_report("-ln tgid:9", "4        100.000  grind\n");
}

TEST(percentages_go_by_weight)
{
	made_session(0, { 9, 100, GRIND }, { 1, 300, SIEVE });
	assert_report("-ln", "1        75.0000  sieve\n"
			     "9        25.0000  grind\n");
}

TEST(filters_change_the_total_and_thresholds_do_not)
{
	made_session(0, { 60, GRIND }, { 30, SIEVE }, { 10, AUGER });
	assert_report("-ln -t 30", "60       60.0000  grind\n"
				   "30       30.0000  sieve\n");
	assert_report("-ln -e grind", "30       75.0000  sieve\n"
				      "10       25.0000  auger\n");
	assert_report("-ln -i grind,auger -e grind",
		      "10       100.000  auger\n");
	assert_refused("-l -i 'gr*'", "symbol filters");
}

TEST(sort_keys_fall_back_on_the_unused_ones)
{
	made_session(0, { 2, GRIND }, { 1, SIEVE }, { 1, AUGER });
	assert_report("-ln", "2        50.0000  grind\n"
			     "1        25.0000  auger\n"
			     "1        25.0000  sieve\n");
	assert_report("-ln -s vma", "1        25.0000  sieve\n"
				    "1        25.0000  auger\n"
				    "2        50.0000  grind\n");
	assert_report("-lnr -s symbol", "1        25.0000  sieve\n"
					"2        50.0000  grind\n"
					"1        25.0000  auger\n");
}

TEST(text_allows_one_axis_of_columns)
{
	make_two_applications();
	assert_refused("--separate=thread", "both tgid and tid");
	assert_refused("--separate=thread,cpu -m tid", "--merge=cpu");
	assert_report("-n --separate=thread -m tid /lib/libc.so.6",
		      "       30 100.000        10 100.000 libc.so.6\n");
	assert_contains(made_report("--separate=thread tid:10,20")->out,
			"Processes with a thread ID of 10\n"
			"Processes with a thread ID of 20\n");
}

TEST(events_are_ordered_by_name_and_masks_merge)
{
	made_session(0, { 1, GRIND, .event = "LLC", .unit_mask = 0x41 },
		     { 2, GRIND, .event = "LLC", .unit_mask = 1 },
		     { 4, GRIND, .event = "BR" });
	assert_report(
		"-ln",
		"4        100.000  2        100.000  1        100.000  grind\n");
	assert_report("-ln -m unitmask",
		      "4        100.000  3        100.000  grind\n");
}

TEST(notices_come_only_when_they_apply)
{
	const struct made_samples samples[] = { { 90, GRIND }, {} };

	made_segment(
		(struct made_run){ .counters = { [OP_RECEIVED] = 90,
						 [OP_RECEIVED_WEIGHT] = 1,
						 [OP_EVENT_COUNT] = 100 } },
		samples);
	ck_assert_str_eq(made_report("-l")->err, "");
	made_segment((struct made_run){ .id = 1,
					.unfinished = true,
					.counters = { [OP_LOST_SAMPLES] = 10,
						      [OP_DROPPED_WRITE] = 3,
						      [OP_THROTTLES] = 4,
						      [OP_TIME_ENABLED] = 8,
						      [OP_TIME_RUNNING] = 2 } },
		     samples);
	const char *err = made_report("-l")->err;

	assert_contains(err, "ended early");
	assert_contains(err, "10 samples (10.00%) were lost");
	assert_contains(err, "3 samples were dropped");
	assert_contains(err, "throttled sampling 4 times");
	assert_contains(err, "ran 25.0% of the time");
}
