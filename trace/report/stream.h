/* stream.h: all the events of a trace.dat, merged into time order. */
#ifndef TRACE_REPORT_STREAM_H
#define TRACE_REPORT_STREAM_H
#include "trace/report/names.h"
#include "trace/report/ring.h"
#include "trace/report/source.h"
#include "trace/report/types.h"

/** A ring, and what has been seen of it. */
struct trace_lane {
	struct trace_ring ring;
	int64_t last_time; /* -1 before its first event */
	uint64_t taken, lost, uncounted_losses;
};

/** Where an event gives the name of a task. */
struct trace_naming {
	bool known;
	const struct trace_field *tids[2], *comms[2];
};

struct trace_stream {
	struct dat_file file;
	struct trace_types types;
	struct trace_tasks tasks;
	struct trace_symbols symbols;
	struct trace_strings strings;
	int64_t start; /* of the first event */
	/* By CPU: the end of the last loss that has begun, or 0. */
	int64_t *blind_until;
	uint64_t unknown_events; /* passed over for want of a format */

	struct trace_lane *lanes, *current; /* one for each of file.rings */
	struct trace_lane **heap;
	size_t heap_size;
	struct trace_naming *namings; /* by type */
	struct trace_event event;
	struct trace_loss loss;
	unsigned char
		*record; /* a copy, with room for any field to overshoot */
};

struct op_error *trace_stream_open(const char *path, struct trace_stream **ret);
void trace_stream_close(struct trace_stream *stream);
OP_DEFINE_DROP(trace_stream, struct trace_stream *, trace_stream_close)

struct op_error *trace_stream_rewind(struct trace_stream *stream);
/**
 * The next event, and the loss that it ends. Either may be NULL, and both are
 * at the end. They are valid until the next call.
 */
struct op_error *trace_stream_next(struct trace_stream *stream,
				   const struct trace_event **event,
				   const struct trace_loss **loss);
/** Its instance's next event, if that is on the same CPU. It has no comm. */
bool trace_stream_peek(struct trace_stream *stream, struct trace_event *ret);

/** After the last event: tell of losses per CPU, damage and truncation. */
void trace_stream_account(const struct trace_stream *stream, const char *path,
			  const struct op_notifier *notifier);
#endif
