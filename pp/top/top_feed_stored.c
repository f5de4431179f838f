/* The feed of stored sessions, which are queried again when they change. */
#include "libutil/op_time.h"
#include "pp/top/top_feed.h"

static const int64_t default_window = 10 * OP_SECOND;
/* A recorder that has not flushed for this long has had nothing to flush. */
static const int64_t longest_flush = 6 * OP_SECOND;

struct stored {
	struct top_feed feed;
	struct pp_source *source;
	struct op_period asked; /* by the specification; never zeroed */
	struct op_session_summary summary; /* of the latest look */
	int64_t shown_end; /* of the window that was read, or 0 */
};

static struct op_moment moment_of(int64_t time)
{
	if (time == INT64_MIN || time == INT64_MAX)
		return (struct op_moment){ .kind = OP_MOMENT_OPEN };
	return (struct op_moment){ OP_MOMENT_EPOCH, .time = time };
}

static struct op_error *run_query(struct stored *stored,
				  struct op_period period,
				  struct op_selection *ret)
{
	struct op_query *query = &stored->source->query;

	query->spec.has_time =
		period.begin != INT64_MIN || period.end != INT64_MAX;
	query->spec.time =
		(struct op_time_range){ moment_of(period.begin),
					moment_of(period.end), false };
	return op_query_run(query, ret);
}

static int64_t window_end(const struct stored *stored)
{
	int64_t end = stored->summary.held.end;

	if (stored->summary.being_written)
		end = OP_MAX(end, op_now(CLOCK_REALTIME) - longest_flush);
	return OP_MIN(end, stored->asked.end);
}

/*
 * No segment reaches that far, so this reads only the manifests. It must be the
 * future: only a period that follows the newest segment tells of a writer.
 */
static struct op_error *look(struct stored *stored)
{
	const struct op_period never = { INT64_MAX - 1, INT64_MAX };
	op_auto(selection) struct op_selection nothing = {};
	struct top_feed *feed = &stored->feed;

	OP_TRY(run_query(stored, never, &nothing));
	feed->has_news |=
		nothing.summary.held_samples != stored->summary.held_samples ||
		nothing.summary.held.end != stored->summary.held.end;
	stored->summary = nothing.summary;
	feed->has_news |=
		stored->shown_end && stored->shown_end != window_end(stored);
	feed->is_growing = nothing.summary.being_written &&
			   stored->asked.end > nothing.summary.held.end;
	snprintf(feed->state, sizeof(feed->state), "%s",
		 feed->is_growing ? "following" : "stored");
	return NULL;
}

/* A session is missing for a moment while it is reset or saved. */
static struct op_error *check(struct top_feed *feed)
{
	op_notify_error(&((struct stored *)feed)->source->query.notifier,
			look((struct stored *)feed));
	return NULL;
}

static struct op_error *read_stored(struct top_feed *feed,
				    const struct top_request *request,
				    struct top_snapshot *ret)
{
	struct stored *stored = (struct stored *)feed;
	const struct op_coverage *coverage = &ret->selection.coverage;
	struct op_period period = stored->asked;

	feed->has_news = false;
	stored->shown_end = request->everything ? 0 : window_end(stored);
	if (stored->shown_end > 0)
		period.begin = OP_MAX(period.begin,
				      op_time_floor(stored->shown_end -
							    request->window +
							    OP_SECOND / 2,
						    OP_SECOND));
	stored->source->query.keep = request->keep;
	OP_TRY(run_query(stored, period, &ret->selection));
	ret->length = op_recorded_time(coverage, coverage->covered);
	return top_snapshot_name(ret, stored->source);
}

/* Counts go by the second, and the present one has begun. */
static void reset(struct top_feed *feed)
{
	struct stored *stored = (struct stored *)feed;
	int64_t next = (op_now(CLOCK_REALTIME) / OP_SECOND + 1) * OP_SECOND;

	stored->asked.begin = OP_MIN(next, stored->asked.end - 1);
	feed->has_news = true;
}

static void close_stored(struct top_feed *feed)
{
	free(feed);
}

/* Once, so that a range like time:-10m does not slide. */
static struct op_error *fix_period(struct stored *stored,
				   const struct op_time_range *range)
{
	const struct op_time_frame frame = { op_now(CLOCK_REALTIME),
					     stored->summary.held.begin,
					     stored->summary.held.end,
					     stored->source->query.history };

	return op_time_range_resolve(range, &frame, &stored->asked.begin,
				     &stored->asked.end);
}

struct op_error *top_feed_browse(struct pp_source *source,
				 struct top_feed **ret)
{
	const struct op_time_range range = source->query.spec.time;
	bool has_period = source->query.spec.has_time;
	struct stored *stored = calloc(1, sizeof(*stored));

	if (!stored)
		return op_error_nomem();
	op_auto(feed) struct top_feed *feed = &stored->feed;

	*feed = (struct top_feed){ check,    read_stored,
				   reset,    close_stored,
				   .fd = -1, .window = default_window };
	stored->source = source;
	stored->asked = (struct op_period){ INT64_MIN, INT64_MAX };
	source->query.merge = OP_MERGE_ALL;
	OP_TRY(look(stored));
	if (has_period) {
		OP_TRY(fix_period(stored, &range));
		OP_TRY(look(stored));
	}
	feed->prefers_everything = has_period || !feed->is_growing;
	*ret = op_take(&feed);
	return NULL;
}
