/* perf.data and the kernel's records, as far as opimport takes them. */
#include <zstd.h>

#include "libop/perf/op_perf_data.h"
#include "tests/fuzz/import.h"

enum {
	RECORD_COMPRESSED = 81,
	PIECE = 100, /* so that records straddle the pieces */
};

static struct op_error *ignore(void *context, struct op_perf_item *item)
{
	(void)context, (void)item;
	return NULL;
}

/* Much faster than an import, for what has no need of the collector. */
static bool feed_reader(struct op_reader in)
{
	const struct op_perf_visitor visitor = { .record = ignore };
	op_auto(perf_data) struct op_perf_data *data = NULL;

	fuzz_write("perf.data", in);
	return fuzz_accepts(op_perf_data_open("perf.data", &data)) &&
	       fuzz_accepts(op_perf_data_read(data, &visitor));
}

/* The start of a pipe, and then records that are compressed here. */
static bool feed_compressed(struct op_reader in)
{
	struct op_reader start = fuzz_take(&in);
	size_t room = ZSTD_compressBound(op_reader_left(&in));
	op_auto(free) char *packed = malloc(room);
	op_auto(vector) struct op_writer out = {};

	fuzz_assert(packed);
	size_t size =
		ZSTD_compress(packed, room, in.at, op_reader_left(&in), 1);

	op_write_bytes(&out, start.at, op_reader_left(&start));
	for (size_t at = 0; at < size; at += PIECE) {
		size_t piece = OP_MIN(size - at, (size_t)PIECE);

		op_write_uint(&out, RECORD_COMPRESSED, 6);
		op_write_uint(&out, sizeof(struct perf_event_header) + piece,
			      2);
		op_write_bytes(&out, packed + at, piece);
	}
	return feed_reader(op_reader_of(out.buffer.items, out.buffer.count));
}

static void use_words(const uint64_t *words, size_t count)
{
	if (count)
		fwrite(words, sizeof(*words), count, fuzz_sink());
}

/* An event's attributes, and one record as it lies in a ring. */
static bool feed_record(struct op_reader in)
{
	struct perf_event_attr attr = {};
	const void *given = op_read_bytes(&in, PERF_ATTR_SIZE_VER5);
	size_t size = OP_MIN(op_reader_left(&in), (size_t)UINT16_MAX) & ~7;
	struct op_record record = {};

	if (!given || !size)
		return false;
	op_auto(vector) struct op_buffer bytes =
		fuzz_buffer(op_reader_of(in.at, size));
	struct perf_event_header *header = (void *)bytes.items;

	memcpy(&attr, given, PERF_ATTR_SIZE_VER5);
	header->size = size;
	op_record_event_id(header);
	op_record_decode(header, &attr, &record);
	if (record.type == OP_RECORD_MMAP)
		fuzz_use(record.mmap.path);
	if (record.type == OP_RECORD_SAMPLE) {
		use_words(record.sample.chain, record.sample.chain_length);
		use_words(record.sample.user_chain,
			  record.sample.user_chain_length);
	}
	return record.type != OP_RECORD_OTHER &&
	       record.type != OP_RECORD_DAMAGED_SAMPLE;
}

FUZZ_TARGET(perf)
{
	return fuzz_pick(in, fuzz_import, feed_reader, feed_compressed,
			 feed_record);
}
