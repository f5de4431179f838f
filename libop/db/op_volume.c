#include "libop/db/op_volume.h"

#include "libop/db/op_envelope.h"
#include "libutil/op_file.h"

static struct op_error *damaged_index(void)
{
	return op_error_new(OP_ERROR_DATA, "its index is damaged");
}

/* The last eight bytes say where the index starts. */
static struct op_error *load_index(int fd, struct op_buffer *ret,
				   uint64_t *offset)
{
	unsigned char trailer[8] = {};
	struct op_reader in = op_reader_of(trailer, sizeof(trailer));
	struct stat status;

	if (fstat(fd, &status) < 0)
		return op_error_os(errno, "cannot read it");
	if (status.st_size <= (off_t)sizeof(trailer))
		return op_error_new(OP_ERROR_DATA, "it is cut short");
	uint64_t end = status.st_size - sizeof(trailer);

	if (!op_read_at(fd, trailer, sizeof(trailer), end))
		return op_error_os(errno, "cannot read it");
	*offset = op_read_uint(&in, sizeof(trailer));
	if (*offset >= end || end - *offset > OP_SEGMENT_LIMIT)
		return damaged_index();
	OP_TRY(op_vector_reserve(ret, end - *offset));
	ret->count = end - *offset;
	if (!op_read_at(fd, ret->items, ret->count, *offset))
		return op_error_os(errno, "cannot read it");
	return NULL;
}

static bool may_follow(const struct op_part *last, const struct op_part *part)
{
	bool has_blocks =
		part->kind == OP_STREAM_COUNTS || part->kind == OP_STREAM_SUMS;

	if (part->kind >= OP_STREAM_KINDS || part->rows > OP_PART_ROWS ||
	    !part->rows || (part->block && !has_blocks))
		return false;
	return part->kind > last->kind ||
	       (part->kind == last->kind && part->block >= last->block);
}

static struct op_error *read_parts(struct op_reader *in, uint64_t end,
				   struct op_volume_index *index)
{
	struct op_part last = {};
	uint64_t stacks = 0;

	for (uint64_t left = op_read_uleb(in); left; left--) {
		struct op_part part = { .offset = last.offset + last.size };

		part.kind = op_read_uint(in, 1);
		part.block = (int64_t)((uint64_t)last.block +
				       op_unzigzag(op_read_uleb(in)));
		part.rows = op_read_uleb(in);
		part.size = op_read_uleb(in);
		part.checksum = op_read_uint(in, OP_CHECKSUM_BYTES);
		if (in->failed || !may_follow(&last, &part) ||
		    part.offset + part.size > end)
			return damaged_index();
		stacks += part.kind == OP_STREAM_STACKS ? part.rows : 0;
		OP_TRY(op_vector_push(&index->parts, part));
		last = part;
	}
	index->stacks = stacks;
	return stacks > OP_VOLUME_STACKS ? damaged_index() : NULL;
}

static struct op_error *read_index(struct op_volume *volume)
{
	op_auto(vector) struct op_buffer bytes = {};
	struct op_volume_index *index = &volume->index;
	struct op_reader in = {};
	uint64_t offset = 0;

	OP_TRY(load_index(volume->fd, &bytes, &offset));
	OP_TRY(op_envelope_open(&bytes, OP_VOLUME_MAGIC, &in));
	index->period.begin = (int64_t)op_read_uint(&in, 8);
	index->period.end = (int64_t)op_read_uint(&in, 8);
	index->samples = op_read_uleb(&in);
	OP_TRY(read_parts(&in, offset, index));
	return op_buffer_append(&volume->head, in.at, op_reader_left(&in));
}

static struct op_error *read_head(struct op_volume *volume,
				  struct op_profile *head)
{
	OP_TRY(read_index(volume));
	OP_TRY(op_segment_decode(&volume->head, 0, &volume->label, head));
	if (head->stacks.count || !head->resolution)
		return damaged_index();
	volume->resolution = head->resolution;
	volume->frames = head->frames.count;
	volume->events = head->events.count;
	volume->tasks = head->tasks.count;
	return NULL;
}

struct op_error *op_volume_open(struct op_volume *volume, int fd,
				struct op_profile *head)
{
	volume->fd = fd;
	struct op_error *err = read_head(volume, head);

	volume->damaged = op_is_damage(err);
	return err;
}

void op_drop_volume(struct op_volume *volume)
{
	op_vector_clear(&volume->index.parts);
	op_vector_clear(&volume->head);
}

size_t op_volume_next_stream(const struct op_volume *volume, size_t part)
{
	const struct op_part *parts = volume->index.parts.items;
	size_t next = part;

	while (next < volume->index.parts.count &&
	       parts[next].kind == parts[part].kind &&
	       parts[next].block == parts[part].block)
		next++;
	return next;
}
