/*
 * Putting records in time order. perf empties each CPU's ring in turn and then
 * marks a round. Whatever is older than the newest record of one round has been
 * written by the end of the next.
 */
#include <sys/stat.h>

#include "libop/perf/op_perf_data_private.h"
#include "libutil/op_sort.h"

enum {
	LAST_KERNEL_TYPE = 22,
	/* Old files have no rounds. Beyond this, the older half goes ahead. */
	MAX_WAITING_CHUNKS = (192 << 20) / OP_PERF_CHUNK_SIZE,
	MAX_WAITING_RECORDS = 1 << 21,
	/* Of one thread's file, which is in order by itself. */
	RECORDS_AT_ONCE = 256,
};

struct reading {
	struct op_perf_data *data;
	const struct op_perf_visitor *visitor;
	OP_VECTOR(struct op_sort_entry) waiting; /* times, and places */
	uint64_t newest, round_newest, visited_until;
};

static void op_drop_reading(struct reading *reading)
{
	op_vector_clear(&reading->waiting);
}

/* All events put their id in the same place. perf's own records have 0. */
static inline uint32_t event_of(struct op_perf_data *data,
				const struct op_saved_record *record)
{
	if (data->header.events.count == 1)
		return 0;
	uint64_t id =
		op_saved_record_id(record, &data->header.events.items->attr);
	uint32_t event = id ? op_perf_data_event(data, id) : 0;

	return event == OP_NONE && record->type != PERF_RECORD_SAMPLE ? 0 :
									event;
}

/* A record that names no task itself ends with that of its time, and the CPU.
 */
static void read_ending(struct op_perf_item *item)
{
	const uint64_t between =
		PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
	uint64_t fields = item->attr->sample_type &
			  (PERF_SAMPLE_TID | between | PERF_SAMPLE_CPU |
			   PERF_SAMPLE_IDENTIFIER);
	size_t size = sizeof(uint64_t) * __builtin_popcountll(fields);
	struct op_fields in = item->saved.body;

	if (!item->attr->sample_id_all || op_reader_left(&in.bytes) < size)
		return;
	in.bytes.at = in.bytes.end - size;
	if (fields & PERF_SAMPLE_TID) {
		item->record.pid = op_field32(&in);
		item->record.tid = op_field32(&in);
	}
	op_fields_take(&in, __builtin_popcountll(fields & between),
		       sizeof(uint64_t));
	if (fields & PERF_SAMPLE_CPU)
		item->record.cpu = op_field32(&in);
}

static struct op_error *visit(struct reading *reading, op_perf_place place)
{
	struct op_perf_data *data = reading->data;
	struct op_perf_item item;

	item.saved = op_perf_record_at(op_perf_chunks_at(&data->chunks, place),
				       data->header.big_endian);
	uint32_t event = event_of(data, &item.saved);

	item.record.type = OP_RECORD_DAMAGED_SAMPLE;
	item.record.event = event == OP_NONE ? 0 : event;
	item.record.cpu = item.record.pid = item.record.tid = OP_NONE;
	item.record.time = 0;
	item.extras.counts = item.extras.branches = (struct op_fields){};
	item.attr = &data->header.events.items[item.record.event].attr;
	if (event != OP_NONE)
		op_record_decode_saved(&item.saved, item.attr, &item.record,
				       &item.extras);
	if (item.record.type == OP_RECORD_OTHER)
		read_ending(&item);
	OP_TRY(reading->visitor->record(reading->visitor->context, &item));
	op_perf_chunks_release(&data->chunks, place);
	return NULL;
}

/* They must be in order. */
static struct op_error *visit_first(struct reading *reading, size_t count)
{
	struct op_sort_entry *entries = reading->waiting.items;

	if (!count || !entries)
		return NULL;
	for (size_t i = 0; i < count; i++)
		OP_TRY(visit(reading, entries[i].item));
	reading->visited_until =
		OP_MAX(reading->visited_until, entries[count - 1].key);
	reading->waiting.count -= count;
	memmove(entries, entries + count,
		reading->waiting.count * sizeof(*entries));
	return NULL;
}

static struct op_error *visit_until(struct reading *reading, uint64_t time)
{
	OP_TRY(op_sort(reading->waiting.items, reading->waiting.count));
	return visit_first(reading,
			   op_sorted_after(reading->waiting.items,
					   reading->waiting.count, time));
}

static bool is_overfull(const struct reading *reading)
{
	const struct op_perf_data *data = reading->data;
	size_t chunks = data->chunks.all.count - data->chunks.idle.count;

	/* Each stream holds up to two by itself. */
	return chunks > MAX_WAITING_CHUNKS + 2 * data->streams.count ||
	       reading->waiting.count > MAX_WAITING_RECORDS;
}

static struct op_error *enqueue(struct reading *reading,
				struct op_perf_stream *stream,
				const struct op_saved_record *record,
				op_perf_place place)
{
	struct op_perf_data *data = reading->data;

	if (!data->header.events.count)
		return op_error_new(OP_ERROR_DATA,
				    "has records before it has named an event");
	uint32_t event = event_of(data, record);
	const struct perf_event_attr *attr =
		&data->header.events.items[event == OP_NONE ? 0 : event].attr;
	/* Unless all records have a time, the file's order is the best. */
	struct op_sort_entry entry = {
		attr->sample_id_all ? op_saved_record_time(record, attr) : 0,
		place
	};

	if (entry.key > INT64_MAX)
		entry.key = 0;
	data->tally.late_records +=
		entry.key && entry.key < reading->visited_until;
	stream->latest = OP_MAX(stream->latest, entry.key);
	reading->newest = OP_MAX(reading->newest, entry.key);
	OP_TRY(op_vector_push(&reading->waiting, entry));
	op_perf_chunks_hold(&data->chunks, place);
	while (is_overfull(reading)) {
		OP_TRY(op_sort(reading->waiting.items, reading->waiting.count));
		OP_TRY(visit_first(reading, (reading->waiting.count + 1) / 2));
	}
	return NULL;
}

/* 0 if more follows the records: then a size is damaged, and the file whole. */
static uint64_t rest_of_file(const struct op_perf_stream *stream, uint64_t from)
{
	struct stat status;

	if (!stream->is_seekable || fstat(stream->fd, &status) < 0 ||
	    (uint64_t)status.st_size > stream->limit)
		return 0;
	return status.st_size - OP_MIN(from, (uint64_t)status.st_size);
}

static struct op_error *pass_trace(struct reading *reading,
				   struct op_perf_stream *stream,
				   struct op_fields in)
{
	const struct op_perf_visitor *visitor = reading->visitor;
	struct op_perf_aux aux = { .file_offset = op_perf_stream_offset(stream),
				   .size = op_field64(&in) };

	aux.trace_offset = op_field64(&in);
	aux.reference = op_field64(&in);
	aux.index = op_field32(&in);
	aux.tid = op_field32(&in);
	aux.cpu = op_field32(&in);
	OP_TRY(op_perf_stream_skip(stream, aux.size));
	reading->data->tally.aux_buffers++;
	if (stream->is_truncated)
		aux.size = rest_of_file(stream, aux.file_offset);
	return visitor->aux && (aux.size || !stream->is_truncated) ?
		       visitor->aux(visitor->context, &aux) :
		       NULL;
}

static struct op_error *end_round(struct reading *reading)
{
	uint64_t settled = reading->round_newest;

	reading->round_newest = reading->newest;
	return reading->data->streams.count > 1 ? NULL :
						  visit_until(reading, settled);
}

static struct op_error *take_record(struct reading *reading,
				    struct op_perf_stream *stream)
{
	struct op_perf_tally *tally = &reading->data->tally;
	uint64_t before = stream->position;
	struct op_saved_record record;
	op_perf_place place;

	OP_TRY(op_perf_stream_next(stream, &record, &place));
	tally->bytes += stream->position - before;
	if (stream->has_ended)
		return NULL;
	if (record.type && record.type <= LAST_KERNEL_TYPE)
		return enqueue(reading, stream, &record, place);
	if (record.type == OP_PERF_FINISHED_ROUND)
		return end_round(reading);
	if (record.type == OP_PERF_AUXTRACE)
		return pass_trace(reading, stream, record.body);
	if (record.type == OP_PERF_TRACING_DATA)
		return op_perf_stream_skip(stream, op_field32(&record.body));
	if (record.type >= OP_PERF_ATTR && record.type <= OP_PERF_LAST_TYPE)
		return op_perf_take_description(reading->data, &record);
	if (!tally->unknown_records++)
		tally->first_unknown_type = record.type;
	return NULL;
}

static struct op_perf_stream *furthest_behind(struct op_perf_data *data)
{
	struct op_perf_stream *found = NULL;

	op_for_each (stream, &data->streams)
		if (!stream->has_ended &&
		    (!found || stream->latest < found->latest))
			found = stream;
	return found;
}

static struct op_error *read_streams(struct reading *reading)
{
	struct op_perf_data *data = reading->data;
	struct op_perf_stream *stream;

	for (size_t turn = 1; (stream = furthest_behind(data)); turn++) {
		/* Seldom, so that most of what is sorted can go. */
		if (data->streams.count > 1 &&
		    turn % (4 * data->streams.count) == 0)
			OP_TRY(visit_until(reading, stream->latest));
		for (int i = 0; i < RECORDS_AT_ONCE && !stream->has_ended; i++)
			OP_TRY(take_record(reading, stream));
		data->tally.is_truncated |= stream->is_truncated;
	}
	return visit_until(reading, UINT64_MAX);
}

struct op_error *op_perf_data_read(struct op_perf_data *data,
				   const struct op_perf_visitor *visitor)
{
	op_auto(reading) struct reading reading = { .data = data,
						    .visitor = visitor };
	struct op_error *err = read_streams(&reading);

	return err ? op_error_wrap(err, "%s", data->name) : NULL;
}
