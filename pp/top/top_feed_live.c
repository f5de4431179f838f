/* The feed of a recording of our own. */
#include <poll.h>

#include "libop/db/op_segment.h"
#include "libop/query/op_health.h"
#include "libutil/op_time.h"
#include "pp/top/top_feed.h"
#include "pp/top/top_recorder.h"
#include "pp/top/top_window.h"
#include "pp/top/top_wire.h"

enum {
	BUDGET = 8 << 20
};

static const int64_t interval = OP_SECOND;
static const int64_t default_window = 5 * OP_SECOND;

struct live {
	struct top_feed feed;
	struct pp_source *source;
	struct top_recorder recorder;
	struct top_inbox inbox;
	struct top_window window;
	int64_t length; /* of the window that was last asked for */
	int64_t last_flush; /* when it came */
	int64_t reset_at; /* flushes with earlier samples are left out */
	bool has_started;
};

/* When nothing is sampled nothing is flushed, but the window must move on. */
static int64_t present(const struct live *live)
{
	int64_t now = op_now(CLOCK_MONOTONIC);
	bool is_idle = now - live->last_flush > interval + interval / 2;

	return live->feed.is_growing && is_idle ? now : live->last_flush;
}

static void expire(struct live *live)
{
	size_t before = live->window.slices.count;

	top_window_expire(&live->window,
			  present(live) - live->length + interval / 2);
	live->feed.has_news |= live->window.slices.count != before;
}

static struct op_error *take_flush(struct live *live)
{
	op_auto(profile) struct op_profile flush = {};
	struct op_segment_label label;

	OP_TRY(op_segment_decode(&live->inbox.segment,
				 OP_DIMENSION_TIME | OP_DIMENSION_CPU, &label,
				 &flush));
	live->last_flush = op_now(CLOCK_MONOTONIC);
	/* After an idle time too, it holds only the last interval's samples. */
	if (flush.runs.count &&
	    OP_MAX(flush.runs.items->monotonic_begin,
		   live->last_flush - interval - interval / 4) < live->reset_at)
		return NULL;
	live->feed.has_news = true;
	OP_TRY(top_window_add(&live->window, &flush));
	expire(live);
	return NULL;
}

static void end(struct live *live, const char *state)
{
	if (!live->feed.is_growing)
		return;
	live->feed.is_growing = false;
	live->feed.prefers_everything = true;
	live->feed.has_news = true;
	snprintf(live->feed.state, sizeof(live->feed.state), "%.*s",
		 (int)sizeof(live->feed.state) - 1, state);
}

static struct op_error *take_message(struct live *live,
				     enum top_message_kind kind)
{
	const struct op_notifier *notifier = &live->source->query.notifier;
	const char *text = live->inbox.text;

	switch (kind) {
	case TOP_STARTED:
		live->has_started = true;
		return NULL;
	case TOP_SEGMENT:
		return take_flush(live);
	case TOP_NOTE:
		op_notify(notifier, "%s", text);
		return NULL;
	case TOP_ENDED:
		end(live, text);
		return NULL;
	case TOP_FAILED:
		if (!live->last_flush)
			return op_error_new(OP_ERROR_OS, "%s", text);
		op_notify(notifier, "%s", text);
		end(live, "failed");
		return NULL;
	case TOP_CLOSED:
		live->feed.fd = -1;
		top_recorder_stop(&live->recorder);
		end(live, "ended");
		return NULL;
	default:
		return NULL;
	}
}

static struct op_error *check(struct top_feed *feed)
{
	struct live *live = (struct live *)feed;
	enum top_message_kind kind = TOP_NOTE;

	while (feed->fd >= 0 && kind != TOP_NO_MESSAGE) {
		OP_TRY(top_receive(feed->fd, &live->inbox, &kind));
		OP_TRY(take_message(live, kind));
	}
	expire(live);
	return NULL;
}

/* The collector has just looked everywhere else. */
static bool knows_more_places(const struct op_search *search)
{
	return search->debuginfod || search->root || search->image_paths.count;
}

static struct op_error *read_live(struct top_feed *feed,
				  const struct top_request *request,
				  struct top_snapshot *ret)
{
	struct live *live = (struct live *)feed;
	struct top_slice sum = {};

	live->length = request->window;
	expire(live);
	feed->has_news = false;
	struct op_error *err = top_window_read(
		&live->window, request->everything, request->keep, &sum);

	ret->selection.profile = sum.profile;
	ret->length = sum.end ? OP_MAX(present(live), sum.end) - sum.begin : 0;
	if (!request->everything &&
	    ret->length > request->window + interval / 2)
		ret->length = request->window;
	OP_TRY(err);
	OP_TRY(op_profile_redeem(&ret->selection.profile));
	op_health_scale(&ret->selection.profile);
	if (feed->is_growing && sum.profile.runs.count)
		OP_TRY(op_vector_push(&ret->selection.live_runs,
				      sum.profile.runs.count - 1));
	if (request->reasons || knows_more_places(&live->source->search))
		return top_snapshot_name(ret, live->source);
	return NULL;
}

static void reset(struct top_feed *feed)
{
	struct live *live = (struct live *)feed;

	top_window_clear(&live->window);
	live->reset_at = op_now(CLOCK_MONOTONIC);
	feed->has_news = true;
}

static void close_live(struct top_feed *feed)
{
	struct live *live = (struct live *)feed;

	top_recorder_stop(&live->recorder);
	top_window_clear(&live->window);
	op_vector_clear(&live->inbox.segment);
	free(live);
}

static struct op_error *await_start(struct live *live)
{
	while (!live->has_started) {
		struct pollfd watched = { live->feed.fd, POLLIN, 0 };

		if (watched.fd < 0)
			return op_error_new(OP_ERROR_OS, "the recorder died");
		poll(&watched, 1, -1);
		OP_TRY(check(&live->feed));
	}
	return NULL;
}

struct op_error *top_feed_record(struct op_recording_options *options,
				 struct pp_source *source,
				 struct top_feed **ret)
{
	struct live *live = calloc(1, sizeof(*live));

	if (!live)
		return op_error_nomem();
	op_auto(feed) struct top_feed *feed = &live->feed;

	*feed = (struct top_feed){
		check,		read_live,	    reset,
		close_live,	.is_growing = true, .window = default_window,
		.state = "live"
	};
	live->source = source;
	live->window.budget = BUDGET;
	live->length = default_window;
	OP_TRY(top_recorder_start(options, interval, &live->recorder));
	feed->fd = live->recorder.socket;
	OP_TRY(await_start(live));
	*ret = op_take(&feed);
	return NULL;
}
