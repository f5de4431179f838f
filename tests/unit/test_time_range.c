/* Expected instants are those of date -d. */
#include "libutil/op_calendar.h"
#include "libutil/op_time_range.h"
#include "tests/unit/unit.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define JAN_2 INT64_C(1798848000) /* 2027-01-02 00:00 UTC, a Saturday */
#define MAR_28 INT64_C(1806192000) /* Berlin skips an hour at 01:00 UTC */
#define OCT_31 INT64_C(1824940800) /* and repeats one from 01:00 UTC */
#define HMS(h, m, s) ((h)*3600 + (m)*60 + (s))
#define DAY 86400

static struct op_time_frame frame;

static void set_clock(const char *zone, int64_t now)
{
	setenv("TZ", zone, 1);
	tzset();
	frame = (struct op_time_frame){ now * OP_SECOND + 5, 0, 0, true };
}

static struct op_error *resolve(const char *text, int64_t *begin, int64_t *end)
{
	struct op_time_range range;

	OP_TRY(op_parse_time_range(text, &range));
	return op_time_range_resolve(&range, &frame, begin, end);
}

static void check_exactly(const char *text, int64_t begin, int64_t end)
{
	int64_t from = 0, to = 0;

	assert_ok(resolve(text, &from, &to));
	ck_assert_msg(from == begin && to == end, "%s: %jd..%jd, not %jd..%jd",
		      text, (intmax_t)from, (intmax_t)to, (intmax_t)begin,
		      (intmax_t)end);
}

static void check(const char *text, int64_t begin, int64_t length)
{
	check_exactly(text, begin * OP_SECOND, (begin + length) * OP_SECOND);
}

static void check_refused(const char *text, const char *why)
{
	int64_t begin, end;

	assert_fails(resolve(text, &begin, &end), OP_ERROR_USAGE, why);
}

TEST(durations_and_sizes_are_exact)
{
	int64_t time = 0;
	uint64_t size = 0;

	assert_ok(op_parse_duration(" 1H 30 min ", &time));
	ck_assert_int_eq(time, 5400 * OP_SECOND);
	assert_ok(op_parse_duration("3000d.000000001s", &time));
	ck_assert_int_eq(time, 3000 * OP_DAY + 1);
	assert_ok(op_parse_size("1.5 GiB", &size));
	ck_assert_uint_eq(size, 1610612736);
	assert_fails(op_parse_duration("1h30", &time), OP_ERROR_USAGE, "2h");
	assert_fails(op_parse_duration("", &time), OP_ERROR_USAGE, "2h");
	assert_fails(op_parse_size("-1", &size), OP_ERROR_USAGE, "64K");
	assert_fails(op_parse_size("16777216T", &size), OP_ERROR_USAGE, "64K");
	ck_assert_str_eq(op_duration_text(90061 * OP_SECOND).text, "1d1h1m1s");
	ck_assert_str_eq(op_duration_text(2500000).text, "2.5ms");
	ck_assert_str_eq(op_duration_text(0).text, "0s");
}

TEST(relative_times_count_back_from_now)
{
	set_clock("UTC", JAN_2);
	check("-10m", JAN_2 - 600, 601);
	check_exactly("-10m..", (JAN_2 - 600) * OP_SECOND, INT64_MAX);
	check("-2H..-1h", JAN_2 - 7200, 3600);
	check("-1h30m..NOW", JAN_2 - 5400, 5400);
	check("now-1d..+5m", JAN_2 - DAY, 300);
	check_exactly("..-1.5s", INT64_MIN, JAN_2 * OP_SECOND - 1500000000);
}

TEST(a_clock_time_is_the_latest_that_has_begun)
{
	set_clock(BERLIN, JAN_2 + HMS(7, 0, 0));
	check("03:12", JAN_2 + HMS(2, 12, 0), 60);
	check("8:00", JAN_2 + HMS(7, 0, 0), 60);
	check("8:00:01", JAN_2 - DAY + HMS(7, 0, 1), 1);
	check("14:03:05..14:03:15", JAN_2 - DAY + HMS(13, 3, 5), 10);
	check("23:50 .. 00:10", JAN_2 - DAY + HMS(22, 50, 0), 1200);
	check("22:00..24:00", JAN_2 - DAY + HMS(21, 0, 0), 7200);
	check("12:30 AM..3pm", JAN_2 - 1800, HMS(14, 30, 0));
	check("03:12..03:15z", JAN_2 + HMS(3, 12, 0), 180);
	check("07:30..-1h", JAN_2 - DAY + HMS(6, 30, 0), HMS(23, 30, 0));
	check("Yesterday 03:12", JAN_2 - DAY + HMS(2, 12, 0), 60);
	check("today", JAN_2 - 3600, DAY);
}

TEST(times_of_an_old_session_lie_within_it)
{
	set_clock("UTC", JAN_2 + 40 * DAY);
	frame.start = (JAN_2 + HMS(3, 0, 0)) * OP_SECOND;
	frame.end = (JAN_2 + HMS(3, 20, 0)) * OP_SECOND;
	check("03:12", JAN_2 + 39 * DAY + HMS(3, 12, 0), 60);
	frame.ongoing = false;
	check("03:12", JAN_2 + HMS(3, 12, 0), 60);
	check("02:00..04:00", JAN_2 + HMS(2, 0, 0), 7200);
	check_exactly("..04:00", INT64_MIN, (JAN_2 + 4 * 3600) * OP_SECOND);
	check("+5s..+8s", JAN_2 + HMS(3, 0, 5), 3);
	check("start+1m..+8s", JAN_2 + HMS(3, 1, 0), 8);
	check("end-10s..end", JAN_2 + HMS(3, 19, 50), 10);
}

TEST(dates_and_epoch_seconds_last_as_long_as_their_last_field)
{
	set_clock(BERLIN, JAN_2);
	check("2027-01-02", JAN_2 - 3600, DAY);
	check("2027-01-02z", JAN_2, DAY);
	check("2027-01-02t03", JAN_2 + 7200, 3600);
	check("2027-01-02T03:12Z", JAN_2 + HMS(3, 12, 0), 60);
	check("2027-01-02 03:12:05 +05:30", JAN_2 - HMS(2, 17, 55), 1);
	check("2027-01-02T03:12-0800..03:15", JAN_2 + HMS(11, 12, 0), 180);
	check("1798848000", JAN_2, 1);
	check("@1798848000..1798848002", JAN_2, 2);
	check_exactly("1798848000.25..2027-01-02T00:00:01,5Z",
		      JAN_2 * OP_SECOND + 250000000,
		      JAN_2 * OP_SECOND + 1500000000);
}

TEST(daylight_saving_changes_are_followed)
{
	set_clock(BERLIN, MAR_28 + HMS(12, 0, 0));
	check("2027-03-28", MAR_28 - 3600, HMS(23, 0, 0));
	check("01:30..03:30", MAR_28 + 1800, 3600);
	check("01:59", MAR_28 + HMS(0, 59, 0), 60);
	check_refused("02:30", "put forward");
	set_clock(BERLIN, OCT_31 + HMS(12, 0, 0));
	check("2027-10-31", OCT_31 - 7200, HMS(25, 0, 0));
	check("02:30", OCT_31 + HMS(1, 30, 0), 60);
	check("02:30+02", OCT_31 + HMS(0, 30, 0), 60);
	check("2027-10-31T02:50..02:10", OCT_31 + HMS(0, 50, 0), 1200);
	set_clock(BERLIN, OCT_31 + HMS(1, 10, 0));
	check("02:30", OCT_31 + HMS(0, 30, 0), 60);
}

TEST(what_is_no_time_is_refused_with_a_cure)
{
	static const char *const bad[] = {
		"25:00", "03:60",	"3:5",	"2027-02-30", "13pm",
		"-10x",	 "1969-12-31",	"soon", "03:12+25",   "03:12..x",
		"24:01", "2027-01-02T", "-",
	};

	set_clock("UTC", JAN_2);
	for (size_t i = 0; i < OP_COUNT_OF(bad); i++)
		check_refused(bad[i], "is not a time");
	check_refused("10m", "write -10m");
	check_refused("1798848000000", "milliseconds");
	check_refused("-1h..-2h", "earlier time first");
	check_refused("03:12..03:12", "earlier time first");
}

TEST(slices_follow_the_local_calendar)
{
	const struct op_slicing days = { OP_DAY, OP_SECOND };
	int64_t midnight = (OCT_31 - 7200) * OP_SECOND;

	set_clock(BERLIN, 0);
	ck_assert_int_eq(op_slice_begin(days, midnight + 24 * OP_HOUR),
			 midnight);
	ck_assert_int_eq(op_slice_end(days, midnight), midnight + 25 * OP_HOUR);
	ck_assert_int_eq(
		op_slice_begin((struct op_slicing){ 7 * OP_DAY, OP_HOUR },
			       JAN_2 * OP_SECOND),
		(JAN_2 - 5 * DAY - 3600) * OP_SECOND);
	/* Hours are stored by UTC, so India's day begins at half past. */
	set_clock("IST-5:30", 0);
	ck_assert_int_eq(op_slice_begin((struct op_slicing){ OP_DAY, OP_HOUR },
					JAN_2 * OP_SECOND),
			 (JAN_2 - 5 * 3600) * OP_SECOND);
}

TEST(slices_tile_time_and_printed_times_read_back)
{
	static const int64_t steps[] = { 1,    7,     420,   3600,  5400,
					 7200, 10800, 18000, 21600, DAY };
	uint64_t seed = 6;

	set_clock(BERLIN, JAN_2);
	for (int i = 0; i < 4000; i++) {
		int64_t near = (int64_t)(unit_random(&seed) % 20000) - 8000;
		int64_t second = (i & 1 ? MAR_28 : OCT_31) + near;
		int64_t time = second * OP_SECOND;
		int64_t length = 1 + (int64_t)(unit_random(&seed) % 100000);
		struct op_slicing slicing = {
			steps[i / 2 % OP_COUNT_OF(steps)] * OP_SECOND, OP_SECOND
		};
		int64_t begin = op_slice_begin(slicing, time);

		ck_assert_msg(begin <= time &&
				      time < op_slice_end(slicing, begin) &&
				      op_slice_begin(slicing, begin) == begin,
			      "%jd in steps of %jd", (intmax_t)time,
			      (intmax_t)slicing.step);
		check(op_instant_text(time).text, second, 1);
		check(op_range_text(time, time + length * OP_SECOND).text,
		      second, length);
	}
}
