#include "libop/pt/op_pt_buffers.h"

#include <errno.h>

#include "libutil/op_file.h"

enum {
	ALIGNMENT = 8, /* to which perf pads each piece */
	SHORTEST_STRETCH = 8 << 10,
	LONGEST_STRETCH = 128 << 20, /* twice the longest period of PSBs */
	LOOK_AHEAD = 512, /* more than a PSB and the state that follows it */
	WINDOW = 16 << 10,
	COMPARED = 64 << 10,
};

size_t op_pt_find_psb(const struct op_buffer *bytes, size_t from)
{
	static const char psb[] = "\2\202\2\202\2\202\2\202"
				  "\2\202\2\202\2\202\2\202";
	const unsigned char *end = bytes->items + bytes->count;
	const unsigned char *at =
		from < bytes->count ?
			memmem(bytes->items + from, bytes->count - from, psb,
			       OP_PT_PSB_SIZE) :
			NULL;

	/* The packet before may end with the same two bytes. */
	while (at && end - at >= OP_PT_PSB_SIZE + 2 &&
	       !memcmp(at + OP_PT_PSB_SIZE, psb, 2))
		at += 2;
	return at ? (size_t)(at - bytes->items) : bytes->count;
}

static struct op_error *find_buffer(struct op_pt_buffers *buffers, uint32_t cpu,
				    uint32_t tid, struct op_pt_buffer **ret)
{
	const struct op_pt_buffer none = {
		.key = { cpu, cpu == OP_NONE ? tid : 0 }, .tid = OP_NONE
	};
	uint32_t at;

	OP_TRY(op_table_intern(&buffers->all, &none, &at));
	*ret = &buffers->all.items[at];
	return NULL;
}

struct op_error *op_pt_buffers_add(struct op_pt_buffers *buffers,
				   const struct op_perf_aux *aux)
{
	const struct op_pt_piece piece = { aux->file_offset, aux->size,
					   aux->trace_offset, aux->reference,
					   OP_PT_GAP_NONE };
	struct op_pt_buffer *buffer;

	OP_TRY(find_buffer(buffers, aux->cpu, aux->tid, &buffer));
	buffer->tid = aux->tid;
	return aux->size ? op_vector_push(&buffer->pieces, piece) : NULL;
}

/* Its record may name a CPU although the buffer is a thread's. */
struct op_error *op_pt_buffers_note(struct op_pt_buffers *buffers,
				    const struct op_perf_item *item)
{
	struct op_fields in = item->saved.body;
	uint64_t end = op_field64(&in);
	struct op_pt_buffer *buffer;

	end += op_field64(&in);
	if (!(op_field64(&in) & PERF_AUX_FLAG_TRUNCATED))
		return NULL;
	OP_TRY(find_buffer(buffers, OP_NONE, item->record.tid, &buffer));
	OP_TRY(op_vector_push(&buffer->losses, end));
	OP_TRY(find_buffer(buffers, item->record.cpu, item->record.tid,
			   &buffer));
	return op_vector_push(&buffer->losses, end);
}

static void advance(struct op_pt_piece *piece, uint64_t size)
{
	piece->file_offset += size;
	piece->trace_offset += size;
	piece->size -= size;
}

static void join(struct op_pt_piece *before, struct op_pt_piece *piece)
{
	uint64_t size = piece->trace_offset - before->trace_offset;

	if (size <= before->size && before->size - size < ALIGNMENT)
		before->size = size;
	else
		piece->gap = OP_PT_GAP_LOST;
}

static int by_value(const void *a, const void *b)
{
	return OP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct op_error *split_at_losses(struct op_pt_buffer *buffer)
{
	op_auto(vector) typeof(buffer->pieces) whole = buffer->pieces;
	const uint64_t *loss = buffer->losses.items;
	size_t left = buffer->losses.count;

	buffer->pieces = (typeof(whole)){};
	op_vector_sort(&buffer->losses, by_value);
	op_for_each (piece, &whole) {
		for (; left && *loss <= piece->trace_offset + piece->size;
		     left--, loss++) {
			struct op_pt_piece head = *piece;

			head.size = *loss - OP_MIN(*loss, piece->trace_offset);
			if (head.size)
				OP_TRY(op_vector_push(&buffer->pieces, head));
			advance(piece, head.size);
			piece->gap = OP_PT_GAP_LOST;
		}
		OP_TRY(op_vector_push(&buffer->pieces, *piece));
	}
	return NULL;
}

/* Move @piece on to its first PSB. False if it has none. */
static bool seek_psb(int fd, struct op_pt_piece *piece)
{
	unsigned char window[WINDOW];

	while (piece->size >= OP_PT_PSB_SIZE) {
		const struct op_buffer bytes = {
			window, OP_MIN(piece->size, sizeof(window)), 0
		};

		if (!op_read_at(fd, window, bytes.count, piece->file_offset))
			return false;
		size_t at = op_pt_find_psb(&bytes, 0);

		if (at < bytes.count) {
			advance(piece, at);
			return true;
		}
		advance(piece, bytes.count - OP_PT_PSB_SIZE + 1);
	}
	return false;
}

/* Whether the shorter is the start of the other, but for perf's padding. */
static bool start_alike(int fd, struct op_pt_piece a, struct op_pt_piece b)
{
	uint64_t left = OP_MIN(OP_MIN(a.size, b.size), (uint64_t)COMPARED);
	unsigned char x[LOOK_AHEAD], y[LOOK_AHEAD];

	for (left -= ALIGNMENT - 1; left;) {
		size_t size = OP_MIN(left, sizeof(x));

		if (!op_read_at(fd, x, size, a.file_offset) ||
		    !op_read_at(fd, y, size, b.file_offset) ||
		    memcmp(x, y, size) != 0)
			return false;
		advance(&a, size);
		advance(&b, size);
		left -= size;
	}
	return true;
}

/* A ring that is written over tells no offsets, so the content decides. */
static void join_snapshots(int fd, struct op_pt_piece *before,
			   struct op_pt_piece *piece)
{
	struct op_pt_piece old = *before, new = *piece;

	piece->gap = OP_PT_GAP_SNAPSHOT;
	if (!seek_psb(fd, &new))
		return;
	for (; seek_psb(fd, &old); advance(&old, OP_PT_PSB_SIZE)) {
		if (!start_alike(fd, old, new))
			continue;
		before->size -= old.size;
		*piece = new.size >= old.size ? new : old;
		piece->gap = OP_PT_GAP_NONE;
		return;
	}
}

static void clear_buffer(struct op_pt_buffer *buffer)
{
	op_vector_clear(&buffer->pieces);
	op_vector_clear(&buffer->losses);
}

static int by_cpu(const void *a, const void *b)
{
	const struct op_pt_buffer *x = a, *y = b;

	return OP_COMPARE(x->key.cpu, y->key.cpu) ?:
		       OP_COMPARE(x->key.tid, y->key.tid);
}

struct op_error *op_pt_buffers_finish(struct op_pt_buffers *buffers, int fd,
				      bool are_snapshots)
{
	buffers->fd = fd;
	for (size_t i = buffers->all.count; i--;) {
		struct op_pt_buffer *buffer = &buffers->all.items[i];
		struct op_pt_piece *pieces = buffer->pieces.items;

		for (size_t k = 1; k < buffer->pieces.count; k++)
			if (are_snapshots)
				join_snapshots(fd, &pieces[k - 1], &pieces[k]);
			else
				join(&pieces[k - 1], &pieces[k]);
		if (!buffer->pieces.count) {
			clear_buffer(buffer);
			op_table_remove(&buffers->all, buffer);
		} else if (!are_snapshots) {
			OP_TRY(split_at_losses(buffer));
		}
	}
	op_vector_sort(&buffers->all, by_cpu);
	op_table_reindex(&buffers->all);
	return NULL;
}

void op_pt_buffers_clear(struct op_pt_buffers *buffers)
{
	op_for_each (buffer, &buffers->all)
		clear_buffer(buffer);
	op_table_clear(&buffers->all);
}

/*
 * Move on by @size bytes, appending them to @bytes if given. Sets @has_ended
 * if a gap or the end comes first; the cursor is then at that.
 */
static struct op_error *move_on(const struct op_pt_buffer *buffer, int fd,
				struct op_pt_cursor *cursor, size_t size,
				struct op_buffer *bytes, bool *has_ended)
{
	if (bytes)
		OP_TRY(op_vector_reserve(bytes, size));
	while (size && !*has_ended) {
		const struct op_pt_piece *piece =
			&buffer->pieces.items[cursor->piece];
		size_t part = OP_MIN(piece->size - cursor->offset, size);

		if (bytes && !op_read_at(fd, bytes->items + bytes->count, part,
					 piece->file_offset + cursor->offset))
			return op_error_os(errno, "cannot read the trace");
		if (bytes)
			bytes->count += part;
		size -= part;
		cursor->offset += part;
		if (cursor->offset < piece->size)
			break;
		*cursor = (struct op_pt_cursor){ cursor->piece + 1, 0 };
		*has_ended =
			cursor->piece == buffer->pieces.count || piece[1].gap;
	}
	return NULL;
}

struct op_error *op_pt_buffer_read(const struct op_pt_buffer *buffer, int fd,
				   struct op_pt_cursor *cursor,
				   struct op_pt_stretch *ret)
{
	const struct op_pt_piece *piece = &buffer->pieces.items[cursor->piece];
	struct op_buffer *bytes = &ret->bytes;
	struct op_pt_cursor ahead = *cursor;
	size_t from = SHORTEST_STRETCH;
	bool has_ended = false;

	ret->gap = cursor->offset ? OP_PT_GAP_NONE : piece->gap;
	ret->is_first = !cursor->piece && !cursor->offset;
	ret->reference = piece->reference;
	bytes->count = 0;
	do {
		OP_TRY(move_on(buffer, fd, &ahead, WINDOW, bytes, &has_ended));
		ret->size = op_pt_find_psb(bytes, from);
		from = OP_MAX(from + LOOK_AHEAD, ret->size) - LOOK_AHEAD;
	} while (!has_ended && bytes->count - ret->size < LOOK_AHEAD &&
		 bytes->count < LONGEST_STRETCH);
	if (ret->size == bytes->count) {
		*cursor = ahead;
		return NULL;
	}
	has_ended = false;
	return move_on(buffer, fd, cursor, ret->size, NULL, &has_ended);
}
