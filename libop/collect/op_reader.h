/* op_reader.h: parsing one file for a privileged process without a collector.
 */
#ifndef OP_READER_H
#define OP_READER_H
#include "libutil/op_vector.h"

/** Appends what it finds in the file @fd, which it takes, to @answer. */
typedef struct op_error *op_reader(int fd, const void *context,
				   struct op_buffer *answer);

/**
 * Call @reader on a copy of @fd: with privilege, in a child that is confined as
 * a collector is, so @answer is untrusted. @name is for messages. The caller
 * must be the only thread, and frees @answer also after a failure.
 */
struct op_error *op_read_confined(int fd, const char *name, op_reader *reader,
				  const void *context,
				  struct op_buffer *answer);
#endif
