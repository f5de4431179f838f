/*
 * Records a small history in the current directory, and writes the loose form
 * of each of its files to loose/.
 */
#include "libop/db/op_entry.h"
#include "libop/db/op_envelope.h"
#include "libop/db/op_schema.h"
#include "libop/db/op_stream.h"
#include "libutil/op_file.h"
#include "tests/fuzz/session.h"

static void unpack(struct op_reader *in, size_t size, FILE *out)
{
	size_t stored_size = op_read_uleb(in);
	const void *stored = op_read_bytes(in, stored_size);
	op_auto(free) void *bytes = malloc(size + 1);

	fuzz_assert(stored && bytes);
	if (stored_size != size)
		fuzz_assert(ZSTD_decompress(bytes, size, stored, stored_size) ==
			    size);
	fwrite(stored_size == size ? stored : bytes, 1, size, out);
}

static uint64_t put_number(uint64_t number, FILE *out)
{
	unsigned char bytes[OP_MAX_LEB_BYTES];

	fwrite(bytes, 1, op_put_uleb(bytes, number) - bytes, out);
	return number;
}

static void loosen_column(struct op_reader *in, FILE *out)
{
	fputs(FUZZ_COLUMN, out);
	unpack(in, op_read_uleb(in), out);
	fputs(FUZZ_COLUMN, out);
}

static void loosen_segment(const struct op_buffer *file, FILE *out)
{
	struct op_reader in = {};

	fuzz_must(op_envelope_open(file, OP_SEGMENT_MAGIC, &in));
	op_read_bytes(&in, OP_SESSION_ID_BYTES);
	for (int label = 0; label < 3; label++)
		op_read_uleb(&in);
	/* The resolution, what is merged away and the number of texts. */
	for (int i = 0; i < 3; i++)
		put_number(op_read_uleb(&in), out);
	loosen_column(&in, out);
	for (int table = 0; table < OP_TABLES; table++)
		if (put_number(op_read_uleb(&in), out))
			op_for_each_field (field, table)
				loosen_column(&in, out);
}

static void loosen_columns(struct op_reader in, FILE *out)
{
	size_t sizes[OP_STREAM_COLUMNS];

	for (int i = 0; i < OP_STREAM_COLUMNS; i++)
		sizes[i] = op_read_uleb(&in);
	for (int i = 0; i < OP_STREAM_COLUMNS; i++) {
		if (sizes[i])
			unpack(&in, sizes[i], out);
		fputs(FUZZ_COLUMN, out);
	}
}

static void loosen_volume(const struct op_buffer *file, FILE *out)
{
	op_auto(fd) int fd = fuzz_file(op_reader_of(file->items, file->count));
	op_auto(volume) struct op_volume volume = {};
	op_auto(profile) struct op_profile head = {};
	int64_t block = 0;

	fuzz_must(op_volume_open(&volume, fd, &head));
	fwrite(&volume.index.period, sizeof(volume.index.period), 1, out);
	put_number(volume.index.samples, out);
	fputs(FUZZ_PART, out);
	loosen_segment(&volume.head, out);
	op_for_each (part, &volume.index.parts) {
		fprintf(out, FUZZ_PART "%c", part->kind);
		put_number(op_zigzag(part->block - block), out);
		put_number(part->rows, out);
		loosen_columns(
			op_reader_of(file->items + part->offset, part->size),
			out);
		block = part->block;
	}
}

static void loosen_manifest(const struct op_buffer *file, FILE *out)
{
	struct op_reader in = {};

	fuzz_must(op_envelope_open(file, "OPSCOPEm", &in));
	op_read_bytes(&in, OP_SESSION_ID_BYTES);
	fwrite(in.at, 1, op_reader_left(&in), out);
}

static void convert(int dir, const char *name,
		    void (*loosen)(const struct op_buffer *file, FILE *out))
{
	op_auto(vector) struct op_buffer file = {};
	op_auto(free) char *path = op_format("loose/%s", name);
	op_auto(file) FILE *out = fopen(path, "we");

	fuzz_assert(out);
	fuzz_must(op_read_file(dir, name, OP_SEGMENT_LIMIT, &file));
	loosen(&file, out);
}

int main(void)
{
	op_auto(manifest) struct op_manifest manifest = {};
	struct op_error *loss = NULL;

	fuzz_must(op_make_directories("loose", 0700));
	fuzz_record();
	op_auto(fd) int dir = open(FUZZ_SESSION, O_PATH | O_CLOEXEC);

	fuzz_must(op_manifest_load(dir, &manifest, &loss));
	convert(dir, OP_MANIFEST_NAME, loosen_manifest);
	op_for_each (entry, &manifest.entries)
		convert(dir, op_segment_name(entry).text,
			entry->level ? loosen_volume : loosen_segment);
	return 0;
}
