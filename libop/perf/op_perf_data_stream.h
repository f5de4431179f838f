/*
 * op_perf_data_stream.h: the records of one file of perf's, as they lie in it,
 * with compression undone. They are read into chunks and stay there while they
 * wait for their turn, so a copy of a stack is never copied again.
 */
#ifndef OP_PERF_DATA_STREAM_H
#define OP_PERF_DATA_STREAM_H
#include <zstd.h>

#include "libop/perf/op_record.h"

/** Records that perf itself writes. The kernel's have lower numbers. */
enum op_perf_record_type {
	OP_PERF_ATTR = 64,
	OP_PERF_EVENT_TYPE = 65,
	OP_PERF_TRACING_DATA = 66,
	OP_PERF_BUILD_ID = 67,
	OP_PERF_FINISHED_ROUND = 68,
	OP_PERF_AUXTRACE_INFO = 70,
	OP_PERF_AUXTRACE = 71,
	OP_PERF_EVENT_UPDATE = 78,
	OP_PERF_TIME_CONV = 79,
	OP_PERF_FEATURE = 80,
	OP_PERF_COMPRESSED = 81,
	OP_PERF_COMPRESSED2 = 83,
	OP_PERF_LAST_TYPE = 86,
};

struct op_perf_chunk {
	unsigned char *bytes;
	uint32_t holders;
};

/** A zeroed one is empty. */
struct op_perf_chunks {
	OP_VECTOR(struct op_perf_chunk) all;
	OP_VECTOR(uint32_t) idle; /* with room for all */
};

enum {
	OP_PERF_CHUNK_SIZE = 256 << 10
};

/** Where a kernel's record lies: its chunk, then its offset in words. */
typedef uint32_t op_perf_place;

/** A record is valid until its stream's next one, or while it is held. */
static inline void op_perf_chunks_hold(struct op_perf_chunks *chunks,
				       op_perf_place place)
{
	chunks->all.items[place >> 16].holders++;
}

static inline void op_perf_chunks_release(struct op_perf_chunks *chunks,
					  op_perf_place place)
{
	if (!--chunks->all.items[place >> 16].holders)
		chunks->idle.items[chunks->idle.count++] = place >> 16;
}

/** The record whose header is at @bytes. Its body has yet to be checked. */
static inline struct op_saved_record
op_perf_record_at(const unsigned char *bytes, bool big_endian)
{
	const size_t header_size = sizeof(struct perf_event_header);
	struct op_fields in = op_fields_of(bytes, header_size, big_endian);
	struct op_saved_record record = { .type = op_field32(&in) };

	record.misc = op_field(&in, 2);
	size_t size = op_field(&in, 2);

	record.body = op_fields_of(bytes + header_size,
				   OP_MAX(size, header_size) - header_size,
				   big_endian);
	record.body.bytes.failed = size < header_size;
	return record;
}

static inline const unsigned char *
op_perf_chunks_at(const struct op_perf_chunks *chunks, op_perf_place place)
{
	return chunks->all.items[place >> 16].bytes +
	       (place & 0xffff) * sizeof(uint64_t);
}

void op_perf_chunks_clear(struct op_perf_chunks *chunks);

/** The bytes of one chunk that have yet to be taken. */
struct op_perf_window {
	unsigned char *bytes; /* NULL until it has a chunk */
	uint32_t chunk;
	size_t at, end;
};

/** Set the first seven, and zero the rest. */
struct op_perf_stream {
	struct op_perf_chunks *chunks;
	int fd; /* its own */
	bool big_endian, is_seekable;
	uint64_t position; /* of the next byte to read */
	uint64_t limit; /* where its records or its file end, or UINT64_MAX */
	/* Its recorder may have died, so zeros that were never written end it.
	 */
	bool is_unfinished;

	struct op_perf_window plain, inflated;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer compressed;
	bool zstd_has_more;
	bool has_ended, is_truncated;
	uint64_t latest; /* the reader's note of the time that it has reached */
};

/** The offset in the file of the byte after the last plain record. */
static inline uint64_t
op_perf_stream_offset(const struct op_perf_stream *stream)
{
	return stream->position - (stream->plain.end - stream->plain.at);
}

/**
 * Get the next record and its @place, or else set has_ended. Fails with
 * OP_ERROR_DATA if what follows cannot be a record.
 */
struct op_error *op_perf_stream_next(struct op_perf_stream *stream,
				     struct op_saved_record *ret,
				     op_perf_place *place);
/** Step over @size bytes that follow the last record without being in it. */
struct op_error *op_perf_stream_skip(struct op_perf_stream *stream,
				     uint64_t size);
void op_perf_stream_clear(struct op_perf_stream *stream);
#endif
