/* Version 7: sections, maybe compressed, found through a chain of options. */
#include "trace/report/dat_input.h"

enum {
	COMPRESSED = 1,
	LARGEST_SECTION = 256 << 20,
	MOST_SECTIONS = 4096
};

struct section {
	unsigned id;
	bool compressed;
	uint64_t size;
	struct dat_input content;
};

struct progress {
	uint32_t parts; /* a bit for each id of a description that was read */
	bool has_text, has_buffer;
	uint64_t next_options;
	uint64_t option_bytes; /* exceeds the file if they go in circles */
};

static struct section section_at(struct dat_file *file, uint64_t offset)
{
	struct section section = { .content = dat_input_at(file, offset) };

	section.id = dat_read_number(&section.content, 2);
	section.compressed = dat_read_number(&section.content, 2) & COMPRESSED;
	dat_read_number(&section.content, 4);
	section.size = dat_read_number(&section.content, 8);
	return section;
}

/* The caller frees *@memory when it has read the result. */
static struct dat_input open_section(struct dat_file *file, uint64_t offset,
				     unsigned id, unsigned char **memory)
{
	struct section section = section_at(file, offset);
	struct dat_input in = dat_read_part(&section.content, section.size);

	in.failed |= section.id != id;
	if (!section.compressed)
		return in;
	size_t packed_size = dat_read_number(&in, 4);
	size_t size = dat_read_number(&in, 4);
	bool sane = size <= LARGEST_SECTION && packed_size <= section.size &&
		    dat_may_take(file, size);
	op_auto(free) unsigned char *packed =
		sane ? malloc(packed_size + 1) : NULL;

	*memory = packed ? malloc(size + 1) : NULL;
	in.failed =
		!*memory || !dat_read(&in, packed, packed_size) ||
		!dat_unpack(file, (struct trace_bytes){ packed, packed_size },
			    *memory, size);
	return (struct dat_input){ file, *memory, 0, size, in.failed };
}

static struct op_error *read_part(struct dat_file *file, uint64_t offset,
				  unsigned id, struct progress *progress)
{
	op_auto(free) unsigned char *memory = NULL;

	if (progress->parts & 1U << id)
		return NULL;
	progress->parts |= 1U << id;
	struct dat_input in = open_section(file, offset, id, &memory);

	return dat_read_description(&in, id);
}

static struct op_error *read_buffer(struct dat_input *in)
{
	struct dat_file *file = in->file;
	struct section section = section_at(file, dat_read_number(in, 8));
	struct dat_ring ring = { .instance = dat_read_name(in),
				 .compressed = section.compressed };
	const char *clock = dat_read_name(in);

	ring.page_size = dat_read_number(in, 4);
	uint32_t count = dat_read_number(in, 4);

	if (*clock && !file->rings.count)
		file->clock = clock;
	while (count-- && !in->failed) {
		ring.cpu = dat_read_number(in, 4);
		ring.offset = dat_read_number(in, 8);
		ring.size = dat_read_number(in, 8);
		OP_TRY(dat_add_ring(file, ring));
	}
	return in->failed ? dat_bad(in, "table of CPUs") : NULL;
}

/* Sets next_options to 0 at the end of the chain, or where it is cut. */
static struct op_error *read_options(struct dat_file *file,
				     struct progress *progress)
{
	op_auto(free) unsigned char *memory = NULL;
	struct dat_input in = open_section(file, progress->next_options,
					   DAT_OPTIONS, &memory);

	for (;;) {
		unsigned id = dat_read_number(&in, 2);
		struct dat_input option =
			dat_read_part(&in, dat_read_number(&in, 4));

		if (in.failed || id == DAT_OPTIONS) {
			progress->next_options = dat_read_number(&option, 8);
			file->truncated |= option.failed;
			return NULL;
		}
		if (id == DAT_BUFFER)
			OP_TRY(read_buffer(&option));
		else if (id >= DAT_HEADERS && id <= DAT_CMDLINES)
			OP_TRY(read_part(file, dat_read_number(&option, 8), id,
					 progress));
		else
			OP_TRY(dat_read_option(&option, id));
		progress->has_buffer |= id == DAT_BUFFER;
		progress->has_text |= id == DAT_LATENCY_TEXT;
	}
}

static bool has_ring_in(const struct dat_input *in)
{
	op_for_each (ring, &in->file->rings)
		if (ring->offset >= in->at && ring->offset < in->end)
			return true;
	return false;
}

/* Without the options that point to them, take the sections as they lie. */
static struct op_error *salvage(struct dat_file *file, uint64_t offset,
				struct progress *progress)
{
	for (int i = 0; i < MOST_SECTIONS; i++) {
		struct section section = section_at(file, offset);
		struct dat_input *content = &section.content;

		if (content->failed)
			break;
		/* A writer that was killed has not filled the size in. */
		if (section.size && section.size < content->end - content->at)
			content->end = content->at + section.size;
		if (section.id >= DAT_HEADERS && section.id <= DAT_CMDLINES)
			OP_TRY(read_part(file, offset, section.id, progress));
		else if (section.id == DAT_BUFFER && !has_ring_in(content))
			OP_TRY(dat_salvage_rings(*content, section.compressed));
		offset = content->end;
	}
	return NULL;
}

static struct op_error *read_compression(struct dat_input *in)
{
	const char *name = dat_read_name(in);

	dat_read_name(in);
	if (!strcmp(name, "zstd"))
		in->file->compression = DAT_ZSTD;
	else if (!strcmp(name, "zlib"))
		in->file->compression = DAT_ZLIB;
	else if (!in->failed && strcmp(name, "none") != 0)
		return op_error_hint(
			op_error_new(
				OP_ERROR_DATA,
				"it is compressed with \"%s\", not zstd or zlib",
				name),
			"try trace-cmd convert --compression zstd");
	return NULL;
}

struct op_error *dat_read_version7(struct dat_input *in)
{
	struct dat_file *file = in->file;

	OP_TRY(read_compression(in));
	struct progress progress = { .next_options = dat_read_number(in, 8) };

	for (int i = 0; progress.next_options; i++) {
		if (i == MOST_SECTIONS || progress.option_bytes > file->size)
			return dat_bad(in, "options");
		progress.option_bytes +=
			section_at(file, progress.next_options).size;
		OP_TRY(read_options(file, &progress));
	}
	if (progress.has_text && !file->rings.count)
		return dat_holds_text();
	if (file->truncated || !progress.has_buffer)
		OP_TRY(salvage(file, in->at, &progress));
	return file->header_page ? NULL : dat_bad(in, "options");
}
