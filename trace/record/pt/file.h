/* file.h: a perf.data file that is being written, from front to back. */
#ifndef TRACE_RECORD_PT_FILE_H
#define TRACE_RECORD_PT_FILE_H
#include "libop/perf/op_aux_code.h"
#include "libop/perf/op_aux_ring.h"
#include "libutil/op_bytes.h"

/** A zeroed one is closed. */
struct pt_file {
	const char *path;
	char *partial; /* its name until it is published */
	int fd;
	uint64_t size; /* of what has been written whole */
	struct op_writer out; /* what is to follow that */
	OP_VECTOR(struct op_file_section) pieces; /* the records of traces */
};

/** Only its owner can read it. */
struct op_error *pt_file_create(struct pt_file *file, const char *path);
/** Give it its name, in place of any file that has it. */
struct op_error *pt_file_publish(struct pt_file *file);
/** Removes it, unless it was published. */
void pt_file_close(struct pt_file *file);

static inline uint64_t pt_file_position(const struct pt_file *file)
{
	return file->size + file->out.buffer.count;
}

/* All of these flush. What a failure leaves half written does not count. */
struct op_error *pt_file_flush(struct pt_file *file);
struct op_error *pt_file_patch(struct pt_file *file, uint64_t offset,
			       const void *data, size_t size);
struct op_error *pt_file_add_section(struct pt_file *file,
				     const struct op_buffer *content,
				     struct op_file_section *ret);
/** @index counts the traced CPUs from 0. */
struct op_error *pt_file_add_piece(struct pt_file *file,
				   const struct op_aux_piece *piece,
				   uint32_t index, uint32_t cpu);
/** Make room by cutting it off before its last piece. False if it has none. */
bool pt_file_drop_piece(struct pt_file *file);

#define PT_PUT(out, type, ...)                       \
	op_write_bytes(out, (type[]){ __VA_ARGS__ }, \
		       sizeof((type[]){ __VA_ARGS__ }))
#define PT_PUT32(out, ...) PT_PUT(out, uint32_t, __VA_ARGS__)
#define PT_PUT64(out, ...) PT_PUT(out, uint64_t, __VA_ARGS__)

/** The zeros that make @size a multiple of 8. */
void pt_put_padding(struct op_writer *out, uint64_t size);
/** With its NUL, and padded. */
void pt_put_text(struct op_writer *out, const char *text);
/** Returns the start, for pt_end_record(). */
size_t pt_begin_record(struct op_writer *out, uint32_t type, uint16_t misc);
void pt_end_record(struct op_writer *out, size_t start);
#endif
