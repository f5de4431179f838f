#include "libutil/op_time_range.h"

#include <string.h>

#include "libutil/op_calendar.h"

static void share_zone(const struct op_moment *from, struct op_moment *to)
{
	if (to->has_zone)
		return;
	to->has_zone = from->has_zone;
	to->zone = from->zone;
}

struct op_error *op_parse_time_range(const char *text,
				     struct op_time_range *ret)
{
	const char *dots = strstr(text, "..");
	op_auto(free) char *first =
		strndup(text, dots ? (size_t)(dots - text) : strlen(text));
	struct op_time_range range = { .single = !dots };

	if (!first)
		return op_error_nomem();
	OP_TRY(op_parse_moment(first, &range.from));
	OP_TRY(op_parse_moment(dots ? dots + 2 : "", &range.to));
	share_zone(&range.from, &range.to);
	share_zone(&range.to, &range.from);
	*ret = range;
	return NULL;
}

/* A moment found in time. */
struct point {
	int64_t instant;
	int64_t wall; /* if it was typed as one */
	bool skipped; /* no clock showed that */
};

/* The first and the last point at which @wall is shown in @moment's zone. */
static void find_wall(const struct op_moment *moment, int64_t wall,
		      struct point ret[2])
{
	int64_t instants[2] = { wall - moment->zone, wall - moment->zone };
	bool skipped = !moment->has_zone && !op_wall_instants(wall, instants);

	for (int i = 0; i < 2; i++)
		ret[i] = (struct point){ instants[i], wall, skipped };
}

static int64_t midnight_of(const struct op_moment *moment, int64_t instant)
{
	int64_t zone =
		moment->has_zone ? moment->zone : op_zone_offset(instant);

	return op_time_floor(instant + zone, OP_DAY);
}

/* The last time up to @limit that the clock shows @moment, or the next one. */
static struct point find_clock(const struct op_moment *moment, int64_t limit,
			       bool next)
{
	int64_t wall = midnight_of(moment, limit) + moment->time - 2 * OP_DAY;
	struct point last = {}, points[2];

	for (;; wall += OP_DAY) {
		find_wall(moment, wall, points);
		for (int i = 0; i < 2; i++) {
			if (points[i].instant > limit)
				return next ? points[i] : last;
			last = points[i];
		}
	}
}

/* Any moment but a clock time. Of two, the first that is @after that. */
static struct point locate(const struct op_moment *moment,
			   const struct op_time_frame *frame, int64_t after)
{
	struct point points[2];
	int64_t base = 0;

	switch (moment->kind) {
	case OP_MOMENT_DAY:
		base = midnight_of(moment, frame->now);
		/* fall through */
	case OP_MOMENT_DATE:
		find_wall(moment, base + moment->time, points);
		return points[points[0].instant <= after];
	case OP_MOMENT_FROM_NOW:
		base = op_time_floor(frame->now, OP_SECOND);
		break;
	case OP_MOMENT_FROM_START:
	case OP_MOMENT_LATER:
		base = frame->start;
		break;
	case OP_MOMENT_FROM_END:
		base = frame->end;
		break;
	default:
		break;
	}
	return (struct point){ .instant = base + moment->time };
}

/* Clock times mean the latest up to this. */
static int64_t latest_of(const struct op_time_frame *frame)
{
	return frame->ongoing || !frame->end ?
		       frame->now :
		       OP_MIN(frame->now, frame->end - 1);
}

static struct point find_begin(const struct op_time_range *range,
			       const struct op_time_frame *frame)
{
	enum op_moment_kind end = range->to.kind;
	int64_t limit = latest_of(frame);

	if (range->from.kind == OP_MOMENT_OPEN)
		return (struct point){ .instant = INT64_MIN };
	if (range->from.kind != OP_MOMENT_CLOCK)
		return locate(&range->from, frame, INT64_MIN);
	if (end != OP_MOMENT_OPEN && end != OP_MOMENT_CLOCK &&
	    end != OP_MOMENT_LATER)
		limit = OP_MIN(limit,
			       locate(&range->to, frame, INT64_MIN).instant -
				       1);
	return find_clock(&range->from, limit, false);
}

/* A time alone lasts as long as its last field: "03:12" is that minute. */
static struct point end_of_single(const struct op_moment *moment,
				  const struct op_time_frame *frame,
				  struct point begin)
{
	struct point points[2] = { { .instant = INT64_MAX } };

	/* Not open: a clock that was wrong leaves samples in the future. */
	if (moment->kind == OP_MOMENT_FROM_NOW)
		points[0].instant =
			op_time_floor(frame->now, OP_SECOND) + OP_SECOND;
	else if (moment->precision == OP_DAY)
		find_wall(moment, begin.wall + OP_DAY, points);
	else if (moment->precision)
		points[0].instant = begin.instant + moment->precision;
	return points[0];
}

static struct point find_end(const struct op_time_range *range,
			     const struct op_time_frame *frame,
			     struct point begin)
{
	const struct op_moment *to = &range->to;
	bool open = range->from.kind == OP_MOMENT_OPEN;

	if (range->single)
		return end_of_single(&range->from, frame, begin);
	if (to->kind == OP_MOMENT_OPEN)
		return (struct point){ .instant = INT64_MAX };
	if (to->kind == OP_MOMENT_LATER && !open &&
	    range->from.kind != OP_MOMENT_LATER)
		return (struct point){ .instant = begin.instant + to->time };
	if (to->kind != OP_MOMENT_CLOCK)
		return locate(to, frame, begin.instant);
	if (!open)
		return find_clock(to, begin.instant - 1, true);
	struct point last = find_clock(to, latest_of(frame), false);

	return last.instant > frame->start ? last :
					     find_clock(to, last.instant, true);
}

/* A day whose midnight is skipped still begins. */
static struct op_error *require_shown(const struct op_moment *moment,
				      struct point point)
{
	if (!point.skipped || !moment->precision || moment->precision == OP_DAY)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "the clocks were put forward over that time"),
		"it would be %s; or give a zone, as in 02:30Z",
		op_instant_text(point.instant).text);
}

struct op_error *op_time_range_resolve(const struct op_time_range *range,
				       const struct op_time_frame *frame,
				       int64_t *begin, int64_t *end)
{
	struct point from = find_begin(range, frame);

	/* Two offsets of a century each would overflow. */
	if (range->to.kind == OP_MOMENT_LATER &&
	    from.instant > INT64_MAX - 2 * OP_DAY - range->to.time)
		return op_error_new(OP_ERROR_USAGE, "it lies too far ahead");
	struct point to = find_end(range, frame, from);

	OP_TRY(require_shown(&range->from, from));
	OP_TRY(require_shown(&range->to, to));
	if (to.instant <= from.instant)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "its end, %s, is not after its start, %s",
				     op_instant_text(to.instant).text,
				     op_instant_text(from.instant).text),
			"put the earlier time first; the end itself is left out");
	*begin = from.instant;
	*end = to.instant;
	return NULL;
}
