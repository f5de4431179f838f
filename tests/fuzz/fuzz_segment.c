/* Segments, and every report and merge that is made of them. */
#include "libop/db/op_envelope.h"
#include "tests/fuzz/session.h"

static void seal(struct op_reader in, uint64_t flush, uint64_t samples,
		 struct op_writer *out)
{
	static const uint8_t session[OP_SESSION_ID_BYTES] = { 1 };

	out->buffer.count = 0;
	op_envelope_begin(out, OP_SEGMENT_MAGIC);
	op_write_bytes(out, session, sizeof(session));
	op_write_uleb(out, flush);
	op_write_uleb(out, flush);
	op_write_uleb(out, samples);
	for (bool is_column = false; op_reader_left(&in);
	     is_column = !is_column) {
		struct op_reader piece = fuzz_cut(&in, FUZZ_COLUMN);

		for (int sizes = is_column ? 2 : 0; sizes; sizes--)
			op_write_uleb(out, op_reader_left(&piece));
		op_write_bytes(out, piece.at, op_reader_left(&piece));
	}
	fuzz_must(op_envelope_end(out));
}

static bool decodes(const struct op_writer *file, struct op_profile *ret)
{
	op_auto(vector) struct op_buffer exact = fuzz_buffer(
		op_reader_of(file->buffer.items, file->buffer.count));
	struct op_segment_label label;

	return fuzz_accepts(op_segment_decode(&exact, 0, &label, ret));
}

/* The sum in the label acts as one more checksum. */
static uint64_t count_samples(struct op_reader in)
{
	op_auto(vector) struct op_writer file = {};
	op_auto(profile) struct op_profile profile = {};
	uint64_t samples = 0;

	seal(in, 1, 0, &file);
	decodes(&file, &profile);
	op_for_each (count, &profile.counts)
		samples += count->samples;
	return samples;
}

void fuzz_seal_segment(struct op_reader in, uint64_t flush,
		       struct op_writer *out)
{
	seal(in, flush, count_samples(in), out);
}

FUZZ_TARGET(segment)
{
	unsigned int choice = op_read_uint(&in, 1);
	op_auto(vector) struct op_writer file = {};
	op_auto(profile) struct op_profile profile = {};

	fuzz_seal_segment(in, 1, &file);
	if (!decodes(&file, &profile))
		return false;
	fuzz_new_session();
	fuzz_add_file(
		(struct op_manifest_entry){ .first_flush = 1, .last_flush = 1 },
		file.buffer);
	return fuzz_use_session(choice);
}
