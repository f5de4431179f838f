#include "libop/perf/op_perf_data_stream.h"

#include <errno.h>
#include <inttypes.h>

enum {
	HEADER_SIZE = sizeof(struct perf_event_header),
	LARGEST_RECORD = UINT16_MAX + 1,
};

void op_perf_chunks_clear(struct op_perf_chunks *chunks)
{
	op_for_each (chunk, &chunks->all)
		free(chunk->bytes);
	op_vector_clear(&chunks->all);
	op_vector_clear(&chunks->idle);
}

static struct op_error *take_chunk(struct op_perf_chunks *chunks, uint32_t *ret)
{
	if (!chunks->idle.count) {
		OP_TRY(op_vector_reserve(&chunks->all, 1));
		OP_TRY(op_vector_reserve(&chunks->idle, chunks->all.count + 1));
		struct op_perf_chunk added = { malloc(OP_PERF_CHUNK_SIZE), 0 };

		if (!added.bytes)
			return op_error_nomem();
		chunks->idle.items[chunks->idle.count++] = chunks->all.count;
		chunks->all.items[chunks->all.count++] = added;
	}
	*ret = chunks->idle.items[--chunks->idle.count];
	chunks->all.items[*ret].holders = 1;
	return NULL;
}

/* Afterwards a whole record fits in after the start of what is left. */
static struct op_error *make_room(struct op_perf_chunks *chunks,
				  struct op_perf_window *window)
{
	if (window->bytes && window->at + LARGEST_RECORD <= OP_PERF_CHUNK_SIZE)
		return NULL;
	struct op_perf_window fresh = { .end = window->end - window->at };

	OP_TRY(take_chunk(chunks, &fresh.chunk));
	fresh.bytes = chunks->all.items[fresh.chunk].bytes;
	if (window->bytes) {
		memcpy(fresh.bytes, window->bytes + window->at, fresh.end);
		op_perf_chunks_release(chunks, window->chunk << 16);
	}
	*window = fresh;
	return NULL;
}

static struct op_error *read_more(struct op_perf_stream *stream)
{
	struct op_perf_window *plain = &stream->plain;

	OP_TRY(make_room(stream->chunks, plain));
	size_t size = OP_MIN((uint64_t)(OP_PERF_CHUNK_SIZE - plain->end),
			     stream->limit - stream->position);
	void *to = plain->bytes + plain->end;
	ssize_t got = TEMP_FAILURE_RETRY(
		stream->is_seekable ?
			pread(stream->fd, to, size, stream->position) :
			read(stream->fd, to, size));

	if (got < 0)
		return op_error_os(errno, "cannot be read");
	plain->end += got;
	stream->position += got;
	stream->has_ended = !got;
	stream->is_truncated |=
		!got && (plain->at < plain->end ||
			 stream->inflated.at < stream->inflated.end ||
			 (stream->is_seekable && size));
	return NULL;
}

static OP_FAILS struct op_error *damage(const struct op_perf_stream *stream,
					const char *what)
{
	uint64_t offset = op_perf_stream_offset(stream);

	return op_error_hint(
		op_error_new(OP_ERROR_DATA,
			     "is damaged near byte %" PRIu64 ": %s", offset,
			     what),
		"a copy that is cut off before there, as by head -c, can be imported");
}

/* All compressed records are one stream, which is cut anywhere. */
static struct op_error *inflate_more(struct op_perf_stream *stream)
{
	struct op_perf_window *window = &stream->inflated;

	OP_TRY(make_room(stream->chunks, window));
	ZSTD_outBuffer out = { window->bytes, OP_PERF_CHUNK_SIZE, window->end };
	size_t result =
		ZSTD_decompressStream(stream->zstd, &out, &stream->compressed);

	if (ZSTD_isError(result))
		return damage(stream, "compressed records cannot be unpacked");
	window->end = out.pos;
	stream->zstd_has_more =
		out.pos == out.size ||
		stream->compressed.pos < stream->compressed.size;
	return NULL;
}

static struct op_error *begin_inflating(struct op_perf_stream *stream,
					const struct op_saved_record *record)
{
	struct op_fields in = record->body;
	uint64_t size = record->type == OP_PERF_COMPRESSED2 ?
				op_field64(&in) :
				op_reader_left(&in.bytes);
	const void *bytes = op_read_bytes(&in.bytes, size);

	if (in.bytes.failed)
		return damage(stream, "a compressed record is too short");
	if (!stream->zstd && !(stream->zstd = ZSTD_createDStream()))
		return op_error_nomem();
	stream->compressed = (ZSTD_inBuffer){ bytes, size, 0 };
	stream->zstd_has_more = size > 0;
	return NULL;
}

enum outcome {
	TAKEN,
	NEEDS_MORE,
	NO_RECORD
};

static inline enum outcome take(struct op_perf_window *window, bool big_endian,
				struct op_saved_record *ret,
				op_perf_place *place)
{
	size_t left = window->end - window->at;

	if (left < HEADER_SIZE)
		return NEEDS_MORE;
	*ret = op_perf_record_at(window->bytes + window->at, big_endian);
	size_t size = HEADER_SIZE + op_reader_left(&ret->body.bytes);
	size_t skew = window->at % sizeof(uint64_t);

	if (ret->body.bytes.failed)
		return NO_RECORD;
	if (left < size)
		return NEEDS_MORE;
	/* Some of perf's records have odd sizes, and are done with by now. */
	if (skew && ret->type < OP_PERF_ATTR) {
		unsigned char *aligned = window->bytes + window->at - skew;

		memmove(aligned, aligned + skew, size);
		*ret = op_perf_record_at(aligned, big_endian);
	}
	*place = window->chunk << 16 | window->at / sizeof(uint64_t);
	window->at += size;
	return TAKEN;
}

static struct op_error *end_at_nonsense(struct op_perf_stream *stream,
					const struct op_saved_record *record)
{
	if (!stream->is_unfinished || record->type)
		return damage(stream,
			      "a record is shorter than its own header");
	stream->has_ended = stream->is_truncated = true;
	return NULL;
}

struct op_error *op_perf_stream_next(struct op_perf_stream *stream,
				     struct op_saved_record *ret,
				     op_perf_place *place)
{
	while (!stream->has_ended) {
		enum outcome outcome =
			take(&stream->inflated, stream->big_endian, ret, place);

		if (outcome == NEEDS_MORE && stream->zstd_has_more) {
			OP_TRY(inflate_more(stream));
			continue;
		}
		bool is_plain = outcome == NEEDS_MORE;

		if (is_plain)
			outcome = take(&stream->plain, stream->big_endian, ret,
				       place);
		if (outcome == NO_RECORD)
			return end_at_nonsense(stream, ret);
		if (outcome == NEEDS_MORE)
			OP_TRY(read_more(stream));
		else if (is_plain && (ret->type == OP_PERF_COMPRESSED ||
				      ret->type == OP_PERF_COMPRESSED2))
			OP_TRY(begin_inflating(stream, ret));
		else
			break;
	}
	return NULL;
}

struct op_error *op_perf_stream_skip(struct op_perf_stream *stream,
				     uint64_t size)
{
	struct op_perf_window *plain = &stream->plain;

	/* They would overwrite the compressed bytes that are being unpacked. */
	if (stream->zstd_has_more)
		return damage(stream, "a trace lies among compressed records");
	while (size && !stream->has_ended) {
		size_t here = OP_MIN(size, (uint64_t)(plain->end - plain->at));

		plain->at += here;
		size -= here;
		if (stream->is_seekable) {
			uint64_t leap =
				OP_MIN(size, stream->limit - stream->position);

			stream->position += leap;
			size -= leap;
		}
		if (size)
			OP_TRY(read_more(stream));
	}
	stream->is_truncated |= size > 0;
	return NULL;
}

void op_perf_stream_clear(struct op_perf_stream *stream)
{
	ZSTD_freeDStream(op_take(&stream->zstd));
	op_drop_fd(&stream->fd);
}
