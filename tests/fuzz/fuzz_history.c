/* What a history has besides segments: volumes and the manifest. */
#include <xxhash.h>

#include "libop/db/op_envelope.h"
#include "libop/db/op_stream.h"
#include "libutil/op_file.h"
#include "tests/fuzz/session.h"

static void write_rest(struct op_writer *out, struct op_reader in)
{
	op_write_bytes(out, in.at, op_reader_left(&in));
}

static struct op_reader content(const struct op_writer *writer)
{
	return op_reader_of(writer->buffer.items, writer->buffer.count);
}

static void write_columns(struct op_reader in, struct op_writer *out)
{
	struct op_reader columns[OP_STREAM_COLUMNS];

	for (int i = 0; i < OP_STREAM_COLUMNS; i++) {
		columns[i] = fuzz_cut(&in, FUZZ_COLUMN);
		op_write_uleb(out, op_reader_left(&columns[i]));
	}
	for (int i = 0; i < OP_STREAM_COLUMNS; i++) {
		if (op_reader_left(&columns[i]))
			op_write_uleb(out, op_reader_left(&columns[i]));
		write_rest(out, columns[i]);
	}
}

/* A loose part is its kind, the step to its block, its rows and its columns. */
static void write_part(struct op_reader in, struct op_writer *file,
		       struct op_writer *list)
{
	op_auto(vector) struct op_writer part = {};
	unsigned int kind = op_read_uint(&in, 1);

	op_write_uint(list, kind & ~FUZZ_PACKED_PART, 1);
	op_write_uleb(list, op_read_uleb(&in));
	op_write_uleb(list, op_read_uleb(&in));
	if (kind & FUZZ_PACKED_PART)
		write_rest(&part, in);
	else
		write_columns(in, &part);
	op_write_uleb(list, part.buffer.count);
	op_write_uint(list, XXH3_64bits(part.buffer.items, part.buffer.count),
		      OP_CHECKSUM_BYTES);
	write_rest(file, content(&part));
}

static void seal_volume(struct op_reader in, uint64_t flush,
			struct op_writer *file)
{
	op_auto(vector) struct op_writer index = {}, list = {}, head = {};
	uint64_t parts = 0;

	op_envelope_begin(&index, OP_VOLUME_MAGIC);
	write_rest(&index, fuzz_cut(&in, FUZZ_PART));
	fuzz_seal_segment(fuzz_cut(&in, FUZZ_PART), flush, &head);
	for (; op_reader_left(&in); parts++)
		write_part(fuzz_cut(&in, FUZZ_PART), file, &list);
	uint64_t offset = file->buffer.count;

	op_write_uleb(&index, parts);
	write_rest(&index, content(&list));
	write_rest(&index, content(&head));
	fuzz_must(op_envelope_end(&index));
	write_rest(file, content(&index));
	op_write_uint(file, offset, sizeof(offset));
}

static bool opens(struct op_reader file)
{
	op_auto(fd) int fd = fuzz_file(file);
	op_auto(volume) struct op_volume volume = {};
	op_auto(profile) struct op_profile head = {};

	return fuzz_accepts(op_volume_open(&volume, fd, &head));
}

/* It goes in twice, so that there is something to merge it with. */
static bool feed_volume(struct op_reader in)
{
	unsigned int choice = op_read_uint(&in, 1);
	enum op_level level = OP_LEVEL_SECONDS + op_read_uint(&in, 1) % 3;

	fuzz_new_session();
	for (uint64_t flush = 1; flush <= 2; flush++) {
		op_auto(vector) struct op_writer file = {};

		seal_volume(in, flush, &file);
		if (flush == 1 && !opens(content(&file)))
			return false;
		fuzz_add_file((struct op_manifest_entry){ .first_flush = flush,
							  .last_flush = flush,
							  .level = level },
			      file.buffer);
	}
	return fuzz_use_session(choice);
}

/* Recording is slow, so the files of one session are linked in each time. */
static void restore_session(struct op_manifest *manifest)
{
	static bool is_recorded;
	struct op_error *loss = NULL;

	fuzz_new_session();
	if (!is_recorded) {
		fuzz_record();
		fuzz_remove("sound");
		fuzz_assert(!rename(FUZZ_SESSION, "sound"));
		fuzz_new_session();
		is_recorded = true;
	}
	op_auto(fd) int from = open("sound", O_PATH | O_CLOEXEC);
	op_auto(fd) int to = open(FUZZ_SESSION, O_PATH | O_CLOEXEC);

	fuzz_must(op_manifest_load(from, manifest, &loss));
	op_for_each (entry, &manifest->entries) {
		struct op_segment_name name = op_segment_name(entry);

		fuzz_assert(!linkat(from, name.text, to, name.text, 0));
	}
}

/* A loose manifest is what follows the session's id. */
static bool feed_manifest(struct op_reader in)
{
	unsigned int choice = op_read_uint(&in, 1);
	op_auto(manifest) struct op_manifest sound = {};
	op_auto(vector) struct op_writer file = {};

	restore_session(&sound);
	op_envelope_begin(&file, "OPSCOPEm");
	op_write_bytes(&file, sound.session, sizeof(sound.session));
	write_rest(&file, in);
	fuzz_must(op_envelope_end(&file));
	fuzz_write(FUZZ_SESSION "/" OP_MANIFEST_NAME, content(&file));
	return fuzz_use_session(choice);
}

FUZZ_TARGET(history)
{
	return fuzz_pick(in, feed_volume, feed_manifest);
}
