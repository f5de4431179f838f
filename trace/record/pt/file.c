#include "trace/record/pt/file.h"

#include <errno.h>

#include "libop/perf/op_perf_data_stream.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"

static OP_FAILS struct op_error *failure(const struct pt_file *file)
{
	return op_error_os(errno, "cannot write %s", file->path);
}

struct op_error *pt_file_create(struct pt_file *file, const char *path)
{
	op_auto(free) char *partial = op_format("%s.partial-XXXXXX", path);

	if (!partial)
		return op_error_nomem();
	*file = (struct pt_file){ path, .fd = mkostemp(partial, O_CLOEXEC) };
	if (file->fd < 0)
		return failure(file);
	file->partial = op_take(&partial);
	return NULL;
}

struct op_error *pt_file_publish(struct pt_file *file)
{
	if (ftruncate(file->fd, (off_t)file->size) ||
	    close(op_take_fd(&file->fd)) || rename(file->partial, file->path))
		return failure(file);
	free(op_take(&file->partial));
	return NULL;
}

void pt_file_close(struct pt_file *file)
{
	if (file->partial) {
		op_drop_fd(&file->fd);
		unlink(file->partial);
	}
	free(file->partial);
	op_vector_clear(&file->out.buffer);
	op_vector_clear(&file->pieces);
}

static bool write_at(const struct pt_file *file, uint64_t offset,
		     const void *data, size_t size)
{
	return !size || (lseek(file->fd, (off_t)offset, SEEK_SET) >= 0 &&
			 op_write_all(file->fd, data, size));
}

/* Write what is waiting, and then @parts. */
static struct op_error *append(struct pt_file *file, const struct iovec *parts,
			       size_t count)
{
	uint64_t end = pt_file_position(file);
	size_t waiting = file->out.buffer.count;

	file->out.buffer.count = 0;
	if (file->out.failed)
		return op_error_nomem();
	if (!write_at(file, file->size, file->out.buffer.items, waiting))
		return failure(file);
	for (size_t i = 0; i < count; end += parts[i++].iov_len)
		if (!write_at(file, end, parts[i].iov_base, parts[i].iov_len))
			return failure(file);
	file->size = end;
	return NULL;
}

struct op_error *pt_file_flush(struct pt_file *file)
{
	return append(file, NULL, 0);
}

struct op_error *pt_file_patch(struct pt_file *file, uint64_t offset,
			       const void *data, size_t size)
{
	OP_TRY(pt_file_flush(file));
	return write_at(file, offset, data, size) ? NULL : failure(file);
}

static struct iovec padding_for(uint64_t size)
{
	static char zeros[8];

	return (struct iovec){ zeros, -size % 8 };
}

struct op_error *pt_file_add_section(struct pt_file *file,
				     const struct op_buffer *content,
				     struct op_file_section *ret)
{
	const struct iovec parts[] = { { content->items, content->count },
				       padding_for(content->count) };

	*ret = (struct op_file_section){ pt_file_position(file),
					 content->count };
	return append(file, parts, OP_COUNT_OF(parts));
}

/* A trace has only the low 56 bits of the TSC. */
static uint64_t whole_tsc(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

struct op_error *pt_file_add_piece(struct pt_file *file,
				   const struct op_aux_piece *piece,
				   uint32_t index, uint32_t cpu)
{
	const struct iovec parts[] = { piece->parts[0], piece->parts[1],
				       padding_for(piece->size) };

	OP_TRY(pt_file_flush(file));
	OP_TRY(op_vector_reserve(&file->pieces, 1));
	size_t start = pt_begin_record(&file->out, OP_PERF_AUXTRACE, 0);

	PT_PUT64(&file->out, piece->size + parts[2].iov_len, piece->offset,
		 whole_tsc());
	PT_PUT32(&file->out, index, OP_NONE, cpu, 0);
	pt_end_record(&file->out, start);
	struct op_file_section record = { file->size, file->out.buffer.count };

	OP_TRY(append(file, parts, OP_COUNT_OF(parts)));
	return op_vector_push(&file->pieces, record);
}

bool pt_file_drop_piece(struct pt_file *file)
{
	if (!file->pieces.count)
		return false;
	file->size = file->pieces.items[--file->pieces.count].offset;
	return !ftruncate(file->fd, (off_t)file->size);
}

void pt_put_padding(struct op_writer *out, uint64_t size)
{
	struct iovec padding = padding_for(size);

	op_write_bytes(out, padding.iov_base, padding.iov_len);
}

void pt_put_text(struct op_writer *out, const char *text)
{
	op_write_bytes(out, text, strlen(text) + 1);
	pt_put_padding(out, strlen(text) + 1);
}

size_t pt_begin_record(struct op_writer *out, uint32_t type, uint16_t misc)
{
	size_t start = out->buffer.count;

	PT_PUT(out, struct perf_event_header, { type, misc, 0 });
	return start;
}

void pt_end_record(struct op_writer *out, size_t start)
{
	uint16_t size = out->buffer.count - start;

	if (!out->failed)
		memcpy(out->buffer.items + start +
			       offsetof(struct perf_event_header, size),
		       &size, sizeof(size));
}
