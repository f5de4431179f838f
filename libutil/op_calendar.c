#include "libutil/op_calendar.h"

#include <stdbool.h>
#include <string.h>

static struct tm local_parts(int64_t instant)
{
	time_t seconds = instant / OP_SECOND;
	struct tm parts = {};

	localtime_r(&seconds, &parts);
	return parts;
}

int64_t op_zone_offset(int64_t instant)
{
	return local_parts(instant).tm_gmtoff * OP_SECOND;
}

int op_wall_instants(int64_t wall, int64_t ret[2])
{
	int64_t early = wall - op_zone_offset(wall - OP_DAY);
	int64_t late = wall - op_zone_offset(wall + OP_DAY);
	bool shows_early = early + op_zone_offset(early) == wall;
	bool shows_late = late != early && late + op_zone_offset(late) == wall;

	ret[0] = shows_late && !shows_early ? late : early;
	ret[1] = shows_late ? late : early;
	return shows_early + shows_late;
}

static bool fits_calendar(int64_t step)
{
	return step % OP_HOUR ? !(OP_HOUR % step) :
				!(OP_DAY % step) || !(step % OP_DAY);
}

static int64_t slice_offset(struct op_slicing slicing, int64_t instant)
{
	/* Odd steps go by UTC, as a change of the clock would cut one short. */
	if (!fits_calendar(slicing.step))
		return 0;
	/* The epoch was a Thursday. */
	int64_t to_monday = slicing.step % (7 * OP_DAY) ? 0 : 3 * OP_DAY;

	return op_time_floor(op_zone_offset(instant) + to_monday,
			     slicing.grain);
}

int64_t op_slice_begin(struct op_slicing slicing, int64_t instant)
{
	int64_t offset = slice_offset(slicing, instant);
	int64_t wall = op_time_floor(instant + offset, slicing.step);

	if (slicing.step <= OP_HOUR)
		return wall - offset;
	/* The clock may have been changed since the slice began. */
	int64_t begin = wall - slice_offset(slicing, wall - offset);

	return begin <= instant ? begin : wall - offset;
}

int64_t op_slice_end(struct op_slicing slicing, int64_t begin)
{
	int64_t probe = begin + slicing.step;

	if (slicing.step > OP_HOUR)
		probe -= OP_HOUR;
	while (op_slice_begin(slicing, probe) <= begin)
		probe += OP_MIN(slicing.step, OP_HOUR);
	return op_slice_begin(slicing, probe);
}

static void append(struct op_short_text *out, const char *format,
		   const struct tm *parts)
{
	size_t used = strlen(out->text);

#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	strftime(out->text + used, sizeof(out->text) - used, format, parts);
}

struct op_short_text op_instant_text(int64_t instant)
{
	struct tm parts = local_parts(instant);
	struct op_short_text out = {};
	int64_t both[2];
	bool twice =
		op_wall_instants(instant + op_zone_offset(instant), both) > 1;

	append(&out, twice ? "%F %T %z" : "%F %T", &parts);
	return out;
}

struct op_short_text op_range_text(int64_t begin, int64_t end)
{
	struct tm from = local_parts(begin);
	struct tm to = local_parts(end + OP_SECOND - 1);
	bool same_zone = from.tm_gmtoff == to.tm_gmtoff;
	bool same_day = same_zone && from.tm_year == to.tm_year &&
			from.tm_yday == to.tm_yday;
	struct op_short_text out = {};

	append(&out, same_zone ? "%F %T.." : "%F %T %z..", &from);
	append(&out, same_day ? "%T" : "%F %T", &to);
	append(&out, to.tm_gmtoff ? " %z" : " UTC", &to);
	return out;
}
