/* top_feed.h: where samples come from: a recording of our own, or a session. */
#ifndef TOP_FEED_H
#define TOP_FEED_H
#include "libop/collect/op_recording.h"
#include "pp/pp_common.h"

/** What the screen needs. */
struct top_request {
	int64_t window; /* nanoseconds */
	bool everything; /* rather than the window */
	uint32_t keep; /* of enum op_dimension */
	bool reasons; /* why samples are unnamed */
};

/** Samples with their names. A zeroed one is empty. */
struct top_snapshot {
	struct op_selection selection;
	struct op_unnamed unnamed; /* at least if reasons were asked for */
	int64_t length; /* of the time that it covers, in nanoseconds */
};

void top_snapshot_clear(struct top_snapshot *snapshot);
/** Name what @source can, and list the rest. */
struct op_error *top_snapshot_name(struct top_snapshot *snapshot,
				   const struct pp_source *source);

struct top_feed {
	/** Call when fd is readable, and each second. Sets has_news. */
	struct op_error *(*check)(struct top_feed *feed);
	/** Fill the empty @ret, which the caller clears also after a failure.
	 */
	struct op_error *(*read)(struct top_feed *feed,
				 const struct top_request *request,
				 struct top_snapshot *ret);
	/** Leave out all samples so far. */
	void (*reset)(struct top_feed *feed);
	void (*close)(struct top_feed *feed);

	int fd; /* or -1 */
	bool has_news; /* since the last read */
	bool is_growing;
	bool prefers_everything; /* as its last seconds tell no more than the
				    rest */
	int64_t window; /* that suits it */
	char state[32]; /* in a few words */
};

static inline void op_drop_feed(struct top_feed **feed)
{
	if (*feed)
		(*feed)->close(*feed);
}

/*
 * The notifier of the query in @source hears what goes wrong later. @source
 * outlives the feed.
 */

/** Record as @options say. Returns once that has begun. */
struct op_error *top_feed_record(struct op_recording_options *options,
				 struct pp_source *source,
				 struct top_feed **ret);
/** Read the sessions of @source, and follow them as they grow. */
struct op_error *top_feed_browse(struct pp_source *source,
				 struct top_feed **ret);
#endif
