#include "libop/query/op_coverage.h"

#include "libutil/op_sort.h"

void op_coverage_clear(struct op_coverage *coverage)
{
	op_vector_clear(&coverage->holes);
	*coverage = (struct op_coverage){};
}

struct op_error *op_holes_add(struct op_holes *holes, struct op_hole hole,
			      struct op_period bounds)
{
	hole.period = op_period_overlap(hole.period, bounds);
	if (hole.period.end <= hole.period.begin)
		return NULL;
	return op_vector_push(holes, hole);
}

struct op_error *op_holes_intersect(struct op_holes *holes,
				    const struct op_holes *others)
{
	op_auto(vector) struct op_holes own = *holes;

	*holes = (struct op_holes){};
	for (size_t i = 0, j = 0; i < own.count && j < others->count;) {
		struct op_hole a = own.items[i], b = others->items[j];

		a.cause = OP_MAX(a.cause, b.cause);
		OP_TRY(op_holes_add(holes, a, b.period));
		if (a.period.end < b.period.end)
			i++;
		else
			j++;
	}
	return NULL;
}

static size_t holes_before(const struct op_holes *holes, int64_t time)
{
	return op_count_leading(i, holes->count,
				holes->items[i].period.end <= time);
}

const struct op_hole *op_hole_after(const struct op_coverage *coverage,
				    int64_t time)
{
	size_t next = holes_before(&coverage->holes, time);

	return next < coverage->holes.count ? &coverage->holes.items[next] :
					      NULL;
}

int64_t op_recorded_time(const struct op_coverage *coverage,
			 struct op_period period)
{
	const struct op_holes *holes = &coverage->holes;

	period = op_period_overlap(period, coverage->covered);
	int64_t time = op_period_length(period);

	for (size_t i = holes_before(holes, period.begin);
	     i < holes->count && holes->items[i].period.begin < period.end; i++)
		time -= op_period_length(
			op_period_overlap(holes->items[i].period, period));
	return time;
}

bool op_coverage_is_widened(const struct op_coverage *coverage)
{
	return coverage->covered.begin < coverage->asked.begin ||
	       coverage->covered.end > coverage->asked.end;
}

static int64_t round_step(int64_t length, uint32_t slices)
{
	static const int32_t seconds[] = { 1,	  2,	 5,    10,   15,
					   30,	  60,	 120,  300,  600,
					   900,	  1800,	 3600, 7200, 10800,
					   21600, 43200, 86400 };

	for (size_t i = 0; i < OP_COUNT_OF(seconds); i++)
		if (length / slices <= seconds[i] * OP_SECOND)
			return seconds[i] * OP_SECOND;
	return 7 * OP_DAY;
}

struct op_slicing op_coverage_slicing(const struct op_coverage *coverage,
				      uint32_t slices, int64_t resolution)
{
	int64_t length = op_period_length(
		op_period_overlap(coverage->asked, coverage->held));
	int64_t step = coverage->asked_step ?: round_step(length, slices);

	resolution = resolution > 0 ? OP_MIN(resolution, OP_DAY) : OP_SECOND;
	return (struct op_slicing){
		op_time_floor(step + resolution - 1, resolution), resolution
	};
}
