/* op_file.h: reading untrusted files, and publishing ours atomically. */
#ifndef OP_FILE_H
#define OP_FILE_H
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "libutil/op_vector.h"

/**
 * Open @path, relative to @dir, for reading. Anything but a regular file fails
 * with EINVAL before it is opened, so a FIFO cannot block and a device's driver
 * never runs. Returns -1 and sets errno on failure.
 */
int op_open_regular(int dir, const char *path);
/** The same for a file that is held by the O_PATH descriptor @handle. */
int op_reopen_regular(int handle);

/** Make a stream of @fd, which it takes even on failure. -1 gives NULL. */
FILE *op_stream_of(int fd, const char *mode);

/** Read exactly @size bytes. False, with errno ENODATA at the end of file. */
bool op_read_at(int fd, void *data, size_t size, uint64_t offset);
/** Write exactly @size bytes. False, with errno set, if that fails. */
bool op_write_all(int fd, const void *data, size_t size);

/**
 * Replace the content of @ret with the rest of @fd, followed by a NUL that is
 * not counted. More than @limit bytes fail with OP_ERROR_DATA. @name is for
 * messages. The caller frees @ret, also after a failure.
 */
struct op_error *op_read_all(int fd, const char *name, size_t limit,
			     struct op_buffer *ret);
/** Why op_open_regular() has just failed for @path. */
OP_FAILS struct op_error *op_open_regular_error(const char *path);
/** Fails, naming @option, unless @path is a directory. */
struct op_error *op_require_directory(const char *option, const char *path);
/** op_open_regular(), then op_read_all(). */
struct op_error *op_read_file(int dir, const char *path, size_t limit,
			      struct op_buffer *ret);
/** The first line of a small file such as a sysctl; false if unreadable. */
bool op_read_line(const char *path, char *line, size_t size);

/**
 * Make @name in @dir hold @data, with exactly @mode. After a crash it holds
 * either all of that or what it held before. Symbolic links are replaced, not
 * followed. The new name is durable once the caller has synced @dir.
 */
struct op_error *op_publish_file(int dir, const char *name, mode_t mode,
				 const void *data, size_t size);

/** A new file without a name in $TMPDIR or /tmp; or NULL, with errno set. */
FILE *op_scratch_file(void);

/** The file that execvp() would run, or else @name. The caller frees it. */
char *op_find_program(const char *name);

/** Like mkdir -p. */
struct op_error *op_make_directories(const char *path, mode_t mode);
#endif
