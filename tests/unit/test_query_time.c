#include "libop/db/op_session.h"
#include "tests/unit/made_profile.h"

#define NIGHT 1767323520 /* 2026-01-02 03:12:00 UTC */
#define HOUR_BEFORE (NIGHT - 720 - 3600)

/* @count samples of a second each, in @name, @second seconds into the night. */
#define BUSY(count, name, second)                                             \
	{                                                                     \
		count, .weight = (count)*OP_SECOND, .image = "/mill",         \
		       .function = (name), .start = (uint64_t)(name)[0] << 8, \
		       .comm = (name), .event = "cpu-clock",                  \
		       .time = NIGHT + (second)                               \
	}

#define made_stretch(run, ...) \
	made_segment(run, (struct made_samples[]){ __VA_ARGS__, {} })

/* A run that is killed after 20 s, and another from 50 s to 70 s. */
static void make_night(void)
{
	struct made_run first = { 1, .unfinished = true, .begin = NIGHT,
				  .end = NIGHT + 20 };
	struct made_run second = { 2, .begin = NIGHT + 50, .end = NIGHT + 70 };

	setenv("TZ", "UTC", 1);
	made_stretch(first, BUSY(10, "before", 4), BUSY(20, "spike", 5),
		     BUSY(20, "spike", 6), BUSY(10, "after", 7));
	made_stretch(second, BUSY(20, "later", 61));
}

static void make_old_hour(void)
{
	struct made_run run = { 3, .begin = HOUR_BEFORE,
				.end = HOUR_BEFORE + 3600, .resolution = 3600,
				.merged_away =
					OP_DIMENSION_CPU | OP_DIMENSION_TID };

	made_stretch(run,
		     { 20, .weight = 20 * OP_SECOND, .image = "/mill",
		       .function = "old", .event = "cpu-clock", .cpu = OP_NONE,
		       .tid = OP_NONE, .time = HOUR_BEFORE });
}

TEST(a_range_has_its_seconds_and_no_others)
{
	make_night();
	assert_report("-ln time:03:12:05..03:12:07",
		      "40       100.000  spike\n");
	assert_report("-ln time:+5s..+7s", "40       100.000  spike\n");
	assert_report("-ln time:03:13", "20       100.000  later\n");
	assert_report("-ln time:..1767323525", "10       100.000  before\n");
	assert_contains(made_report("time:03:12:05..+2s")->out,
			"Time: 2026-01-02 03:12:05..03:12:07 UTC (2s)\nCPU: ");
	ck_assert_ptr_null(strstr(made_report("")->out, "Time:"));
}

TEST(a_gap_shows_in_every_format)
{
	const char *gap =
		"Gap: 2026-01-02 03:12:20..03:12:50 UTC (30s) not recorded: the recorder ended early";

	make_night();
	assert_contains(made_report("time:03:12")->out,
			"(1m, of which 30s recorded)");
	assert_contains(made_report("time:03:12")->out, gap);
	assert_contains(made_report("time:03:12 --stats")->out, gap);
	assert_contains(made_report("time:03:12 --xml")->out, gap);
	ck_assert_str_eq(made_report("time:03:12 --xml")->err, "");
	assert_contains(made_report("time:03:12 -n")->err, gap);
	assert_contains(made_report("time:03:12 --format=csv")->err, gap);
	assert_contains(made_report("time:03:12 --format=folded")->err, gap);
	assert_contains(made_report("")->err, gap);
	assert_contains(
		made_report("--format=json")->out,
		"{\"begin\": \"2026-01-02T03:12:20Z\", \"end\": \"2026-01-02T03:12:50Z\", "
		"\"duration\": 30000000000, \"cause\": \"killed\"}");
}

TEST(a_full_disk_is_told_from_a_crash)
{
	struct made_run before = { 1, .unfinished = true, .begin = NIGHT,
				   .end = NIGHT + 5 };
	struct made_run after = { 1, .begin = NIGHT + 15, .end = NIGHT + 20,
				  .counters[OP_DROPPED_WRITE] = 7 };

	setenv("TZ", "UTC", 1);
	made_stretch(before, BUSY(1, "before", 1));
	made_stretch(after, BUSY(1, "after", 16));
	assert_contains(
		made_report("time:03:12")->out,
		"03:12:05..03:12:15 UTC (10s) not recorded: the disk was full");
}

TEST(an_empty_range_says_why_and_what_is_covered)
{
	make_night();
	assert_refused("time:03:00",
		       "the session covers 2026-01-02 03:12:00..03:13:10 UTC");
	assert_refused("time:03:12:30", "lies in a gap");
	assert_refused("time:03:12:10", "nothing ran");
	assert_refused("time:2025-12-31", "before the oldest");
	assert_refused("time:-10m", "after the latest");
	assert_refused("time:2037-01-01", "still to come");
	assert_refused("time:", "needs a value");
}

TEST(the_history_shows_that_the_service_has_stopped)
{
	assert_refused("--history", "systemctl enable --now oprofiled");
	make_night();
	assert_contains(made_report("--history")->out,
			"Gap: 2026-01-02 03:13:10..20");
	assert_refused("--history time:03:12", "lies in a gap");
}

TEST(a_time_line_shows_load_quiet_and_gaps)
{
	make_night();
	assert_report(
		"-n --by=time:10s",
		"60       75.0000  6.00   2026-01-02 03:12:00  ##############################\n"
		"0              0  0.00   2026-01-02 03:12:10\n"
		"0              0  -      2026-01-02 03:12:20  (gap: 30s not recorded)\n"
		"0              0  0.00   2026-01-02 03:12:50\n"
		"20       25.0000  2.00   2026-01-02 03:13:00  ##########\n");
	assert_contains(made_report("--by=time --format=json")->out,
			"\"step\": 2000000000,");
	assert_report("--format=folded --by=time:1m comm:later",
		      "2026-01-02 03:13:00;later;later 20\n");
}

TEST(rolled_up_samples_widen_ranges_and_steps)
{
	make_old_hour();
	make_night();
	assert_contains(
		made_report("time:02:10..02:20")->out,
		"Time: 2026-01-02 02:00:00..03:00:00 UTC (1h)\n"
		"Note: the range was widened, as its samples are kept in steps of 1h\n");
	assert_contains(made_report("--by=time:1m")->out,
			"cut into 1h, not 1m");
	assert_contains(made_report("--by=time:1m")->out,
			"\n80       80.0000  2.00   2026-01-02 03:00:00");
	ck_assert_ptr_null(strstr(made_report("time:03:12")->out, "Note"));
}

TEST(a_coarse_session_after_a_fine_one_still_sets_the_step)
{
	make_night();
	unit_shell("mv data/samples/current data/samples/fine");
	make_old_hour();
	assert_contains(made_report("--by=time:1s session:fine,current")->out,
			"\n80       80.0000  2.00   2026-01-02 03:00:00");
}

TEST(a_dimension_that_was_rolled_away_is_never_silent)
{
	make_old_hour();
	make_night();
	assert_refused("time:02:30 cpu:0", "rolled up without cpu");
	assert_contains(
		made_report("tid:1")->err,
		"20 samples of 2026-01-02 02:00:00..03:00:00 UTC are rolled up without tid, so they cannot be chosen");
	assert_contains(made_report("--by=cpu")->out, "[rolled up]");
	assert_contains(made_report("--separate=cpu")->err,
			"rolled up without cpu");
	ck_assert_ptr_null(strstr(made_report("comm:spike")->err, "rolled"));
}

TEST(times_at_the_ends_of_their_range_make_a_time_line)
{
	const int64_t edge = INT64_MAX / OP_SECOND;
	struct made_run run = { 1, .begin = -edge, .end = edge };

	setenv("TZ", "UTC", 1);
	made_stretch(run, BUSY(1, "first", -edge - NIGHT),
		     BUSY(2, "last", edge - NIGHT));
	const struct made_output *output = made_report("--by=time");

	ck_assert_int_eq(output->status, 0);
	assert_contains(output->out, "1966-");
	assert_contains(output->out, "2223-");
}

TEST(too_many_slices_are_refused)
{
	struct made_run run = { 1, .begin = NIGHT, .end = NIGHT + 86000 };

	setenv("TZ", "UTC", 1);
	for (int day = 0; day < 12;
	     day++, run.begin = run.end, run.end += 86000)
		made_stretch(run, BUSY(1, "f", run.begin - NIGHT));
	assert_refused("--by=time:1s", "more than 1000000 slices");
}
