/*
 * op_envelope.h: what surrounds the content of both segments and manifests: a
 * magic number and the format's version before it, and a checksum after it.
 */
#ifndef OP_ENVELOPE_H
#define OP_ENVELOPE_H
#include <errno.h>

#include "libutil/op_bytes.h"

enum {
	OP_FORMAT_VERSION = 2,
	OP_MAGIC_BYTES = 8,
	OP_CHECKSUM_BYTES = 8,
};

void op_envelope_begin(struct op_writer *out, const char *magic);
/** Add the checksum. Fails if any write to @out ran out of memory. */
struct op_error *op_envelope_end(struct op_writer *out);

/**
 * Check @file and point @ret at its content. Fails with OP_ERROR_DATA if it is
 * damaged, and with OP_ERROR_USAGE if it is whole but of another version.
 */
struct op_error *op_envelope_open(const struct op_buffer *file,
				  const char *magic, struct op_reader *ret);

/** Whether @err says that a file is bad, rather than that we cannot go on. */
static inline bool op_is_damage(const struct op_error *err)
{
	return err && (err->kind == OP_ERROR_DATA || err->os_code == EIO ||
		       err->os_code == EBADMSG || err->os_code == EUCLEAN ||
		       err->os_code == ENOENT || err->os_code == ELOOP);
}
#endif
