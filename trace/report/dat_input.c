#include "trace/report/dat_input.h"

#include "libutil/op_file.h"

enum {
	LONGEST_NAME = 256,
	LARGEST_TEXT = 256 << 20,
	LARGEST_HEADER = 1 << 30,
	OVERHEAD = 128, /* of an allocation, and of the lists that hold it */
};

bool dat_may_take(struct dat_file *file, uint64_t size)
{
	file->header_bytes += size + OVERHEAD;
	return file->header_bytes <= LARGEST_HEADER;
}

static bool has(struct dat_input *in, uint64_t size)
{
	if (in->at > in->end || size > in->end - in->at)
		in->failed = true;
	return !in->failed;
}

bool dat_read(struct dat_input *in, void *data, size_t size)
{
	if (!has(in, size))
		return false;
	if (in->memory)
		memcpy(data, in->memory + in->at, size);
	else
		in->failed = !op_read_at(in->file->fd, data, size, in->at);
	in->at += size;
	return !in->failed;
}

uint64_t dat_read_number(struct dat_input *in, size_t size)
{
	unsigned char bytes[8] = {};

	return dat_read(in, bytes, size) ?
		       trace_load(bytes, size, in->file->big_endian) :
		       0;
}

char *dat_read_text(struct dat_input *in, uint64_t size)
{
	bool sane = has(in, size) && size <= LARGEST_TEXT &&
		    dat_may_take(in->file, size);
	op_auto(free) char *text = sane ? malloc(size + 1) : NULL;

	if (!text || !dat_read(in, text, size) ||
	    op_failed(op_vector_push(&in->file->texts, text))) {
		in->failed = true;
		return NULL;
	}
	text[size] = '\0';
	return op_take(&text);
}

const char *dat_read_name(struct dat_input *in)
{
	struct dat_input ahead = *in;
	char name[LONGEST_NAME];
	size_t size = has(in, 1) ? OP_MIN(sizeof(name), in->end - in->at) : 0;

	if (!size || !dat_read(&ahead, name, size) || !memchr(name, 0, size)) {
		in->failed = true;
		return "";
	}
	return dat_read_text(in, strlen(name) + 1) ?: "";
}

struct dat_input dat_read_part(struct dat_input *in, uint64_t size)
{
	bool whole = has(in, size);
	struct dat_input part = *in;

	if (whole)
		part.end = in->at += size;
	return part;
}

struct op_error *dat_bad(const struct dat_input *in, const char *what)
{
	return op_error_hint(
		op_error_new(
			OP_ERROR_DATA,
			"it is cut short or damaged in its %s, before any event",
			what),
		"it has %llu bytes; copy or record it again",
		(unsigned long long)in->file->size);
}
