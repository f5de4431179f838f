/* CTF as LTTng writes a kernel trace: a directory with a stream for each CPU.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libutil/op_table.h"
#include "libutil/op_text.h"
#include "trace/report/ctf.h"
#include "trace/report/formats.h"

/* Viewers seek by packet, and the library maps a whole one. */
enum {
	PACKET_EVENTS = 16384
};

struct channel {
	uint32_t cpu;
	bt_stream *stream;
	bt_packet *packet; /* the open one */
	uint32_t events; /* in that */
	int64_t time; /* readers refuse a stream in which it goes back */
};

struct ctf {
	struct ctf_sink sink;
	bt_trace_class *trace_class;
	bt_stream_class *stream_class;
	bt_trace *trace;
	OP_TABLE(struct ctf_type) types;
	struct channel *channels;
	uint32_t cpu_count;
	bool is_complete;
};

static void release_library(struct ctf *ctf)
{
	for (uint32_t cpu = 0; cpu < ctf->cpu_count; cpu++) {
		bt.packet_put_ref(ctf->channels[cpu].packet);
		bt.stream_put_ref(ctf->channels[cpu].stream);
	}
	bt.trace_put_ref(ctf->trace);
	bt.stream_class_put_ref(ctf->stream_class);
	bt.trace_class_put_ref(ctf->trace_class);
	ctf_sink_close(&ctf->sink);
}

/* After a failed write, libbabeltrace2 2.0 crashes in freeing its streams. */
static void op_drop_ctf(struct ctf *ctf)
{
	if (ctf->is_complete)
		release_library(ctf);
	free(ctf->channels);
	op_table_clear(&ctf->types);
}

static struct op_error *add_clock(struct ctf *ctf, const char *name)
{
	bt_clock_class *clock = bt.clock_class_create(ctf->sink.component);

	CTF_TRY(!clock);
	bt.clock_class_set_origin_is_unix_epoch(clock, !strcmp(name, "tai"));
	bool failed = bt.clock_class_set_name(clock, "monotonic") ||
		      bt.stream_class_set_default_clock_class(ctf->stream_class,
							      clock);

	bt.clock_class_put_ref(clock);
	return failed ? ctf_failure() : NULL;
}

/* Viewers choose the names that they look for by the tracer and its version. */
static struct op_error *add_environment(bt_trace *trace)
{
	static const char *const texts[][2] = {
		{ "domain", "kernel" },
		{ "sysname", "Linux" },
		{ "tracer_name", "lttng-modules" },
		{ "converted_by", "optrace" },
	};

	for (size_t i = 0; i < OP_COUNT_OF(texts); i++)
		CTF_TRY(bt.trace_set_environment_entry_string(
			trace, texts[i][0], texts[i][1]));
	CTF_TRY(bt.trace_set_environment_entry_integer(trace, "tracer_major",
						       2) ||
		bt.trace_set_environment_entry_integer(trace, "tracer_minor",
						       12) ||
		bt.trace_set_environment_entry_integer(trace,
						       "tracer_patchlevel", 0));
	return NULL;
}

static struct op_error *add_trace(struct ctf *ctf,
				  const struct trace_source *source)
{
	ctf->trace_class = bt.trace_class_create(ctf->sink.component);
	CTF_TRY(!ctf->trace_class);
	ctf->stream_class = bt.stream_class_create(ctf->trace_class);
	CTF_TRY(!ctf->stream_class);
	OP_TRY(add_clock(ctf, source->clock));
	bt.stream_class_set_supports_packets(ctf->stream_class, true, true,
					     true);
	bt.stream_class_set_supports_discarded_events(ctf->stream_class, true,
						      true);
	OP_TRY(ctf_add_contexts(ctf->trace_class, ctf->stream_class));
	ctf->trace = bt.trace_create(ctf->trace_class);
	CTF_TRY(!ctf->trace);
	return add_environment(ctf->trace);
}

static struct op_error *open_packet(struct ctf *ctf, struct channel *channel)
{
	channel->packet = bt.packet_create(channel->stream);
	channel->events = 0;
	CTF_TRY(!channel->packet);
	bt.field_integer_unsigned_set_value(
		bt.field_structure_borrow_member_field_by_index(
			bt.packet_borrow_context_field(channel->packet), 0),
		channel->cpu);
	return ctf_sink_put(
		&ctf->sink,
		bt.message_packet_beginning_create_with_default_clock_snapshot(
			ctf->sink.iterator, channel->packet, channel->time));
}

static struct op_error *close_packet(struct ctf *ctf, struct channel *channel)
{
	const bt_message *message =
		bt.message_packet_end_create_with_default_clock_snapshot(
			ctf->sink.iterator, channel->packet, channel->time);

	bt.packet_put_ref(op_take(&channel->packet));
	return ctf_sink_put(&ctf->sink, message);
}

/* Leave @cpu's stream with an open packet, at @time. */
static struct op_error *reach(struct ctf *ctf, uint32_t cpu, int64_t time)
{
	struct channel *channel = &ctf->channels[cpu];
	char name[32];

	channel->time = OP_MAX(channel->time, time);
	if (!channel->stream) {
		snprintf(name, sizeof(name), "channel0_%u", cpu);
		channel->cpu = cpu;
		channel->stream =
			bt.stream_create(ctf->stream_class, ctf->trace);
		CTF_TRY(!channel->stream ||
			bt.stream_set_name(channel->stream, name));
		OP_TRY(ctf_sink_put(
			&ctf->sink,
			bt.message_stream_beginning_create(ctf->sink.iterator,
							   channel->stream)));
	}
	return channel->packet ? NULL : open_packet(ctf, channel);
}

static struct op_error *put_event(void *context,
				  const struct trace_event *event)
{
	struct ctf *ctf = context;
	struct channel *channel = &ctf->channels[event->cpu];
	uint32_t position = 0;

	OP_TRY(op_table_intern(&ctf->types,
			       &(struct ctf_type){ .key = event->type->index },
			       &position));
	struct ctf_type *type = &ctf->types.items[position];

	if (!type->class)
		OP_TRY(ctf_add_type(ctf->trace_class, ctf->stream_class,
				    event->type, type));
	if (channel->packet && channel->events == PACKET_EVENTS)
		OP_TRY(close_packet(ctf, channel));
	OP_TRY(reach(ctf, event->cpu, event->time));
	channel->events++;
	bt_message *message =
		bt.message_event_create_with_packet_and_default_clock_snapshot(
			ctf->sink.iterator, type->class, channel->packet,
			channel->time);

	CTF_TRY(!message);
	struct op_error *err = ctf_fill_event(
		bt.message_event_borrow_event(message), type, event);

	if (err)
		bt.message_put_ref(message);
	return err ?: ctf_sink_put(&ctf->sink, message);
}

/* CTF dates a loss from one packet's end to the next one's, so that is empty.
 */
static struct op_error *put_loss(void *context, const struct trace_loss *loss)
{
	struct ctf *ctf = context;
	struct channel *channel = &ctf->channels[loss->cpu];

	OP_TRY(reach(ctf, loss->cpu, loss->begin));
	OP_TRY(close_packet(ctf, channel));
	int64_t end = OP_MAX(loss->end, channel->time);
	bt_message *message =
		bt.message_discarded_events_create_with_default_clock_snapshots(
			ctf->sink.iterator, channel->stream, channel->time,
			end);

	if (message && loss->count)
		bt.message_discarded_events_set_count(message, loss->count);
	OP_TRY(ctf_sink_put(&ctf->sink, message));
	OP_TRY(reach(ctf, loss->cpu, end));
	return close_packet(ctf, channel);
}

static struct op_error *end_streams(struct ctf *ctf, int64_t start)
{
	/* Without any stream, the library would write no trace at all. */
	if (!ctf->types.count)
		OP_TRY(reach(ctf, 0, start));
	for (uint32_t cpu = 0; cpu < ctf->cpu_count; cpu++) {
		struct channel *channel = &ctf->channels[cpu];

		if (channel->packet)
			OP_TRY(close_packet(ctf, channel));
		if (channel->stream)
			OP_TRY(ctf_sink_put(
				&ctf->sink,
				bt.message_stream_end_create(ctf->sink.iterator,
							     channel->stream)));
	}
	return ctf_sink_finish(&ctf->sink);
}

/* The library writes it last, over this, and cannot report a failure then. */
static struct op_error *make_room_for_metadata(const struct ctf *ctf,
					       const char *directory)
{
	enum {
		ROOM_FOR_A_TYPE = 8192
	};
	op_auto(free) char *path = op_format("%s/metadata", directory);

	if (!path)
		return op_error_nomem();
	op_auto(fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	int failure = fd < 0 ? errno :
			       posix_fallocate(fd, 0,
					       (off_t)(ctf->types.count + 1) *
						       ROOM_FOR_A_TYPE);

	return failure ? op_error_os(failure, "cannot write %s", path) : NULL;
}

static struct op_error *write_directory(const struct trace_report *report)
{
	uint32_t cpu_count = report->source->cpu_count ?: 1;
	op_auto(ctf) struct ctf ctf = {
		.channels = calloc(cpu_count, sizeof(struct channel)),
		.cpu_count = cpu_count,
	};

	if (!ctf.channels)
		return op_error_nomem();
	OP_TRY(ctf_sink_open(&ctf.sink, report->out_path));
	OP_TRY(add_trace(&ctf, report->source));
	OP_TRY(trace_walk(report->source,
			  &(struct trace_visitor){ .context = &ctf,
						   .event = put_event,
						   .loss = put_loss }));
	OP_TRY(end_streams(&ctf, report->source->start));
	OP_TRY(make_room_for_metadata(&ctf, report->out_path));
	ctf.is_complete = true;
	return NULL;
}

/* The library insists on making it, and does not say why it could not. */
static struct op_error *check_directory(const char *path)
{
	if (mkdir(path, 0700) && errno != EEXIST)
		return op_error_os(errno, "cannot make %s", path);
	if (rmdir(path))
		return op_error_hint(
			op_error_os(errno, "cannot use %s", path),
			"give -o a directory that is not there yet");
	return NULL;
}

struct op_error *trace_write_ctf(const struct trace_report *report)
{
	OP_TRY(ctf_load());
	OP_TRY(check_directory(report->out_path));
	mode_t mask = umask(0077);
	struct op_error *err = write_directory(report);

	umask(mask);
	if (!err)
		return NULL;
	return op_error_hint(
		op_error_wrap(err, "%s is incomplete", report->out_path),
		"the disk may be full: remove it, and make room or choose less with --time");
}
