#include "libutil/op_file.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "libutil/op_text.h"

enum {
	READ_STEP = 16384
};

int op_reopen_regular(int handle)
{
	struct stat status;
	char link[40];

	if (fstat(handle, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", handle);
	/* O_NONBLOCK: a lease on the file must not stall us either. */
	return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int op_open_regular(int dir, const char *path)
{
	op_auto(fd) int handle = openat(dir, path, O_PATH | O_CLOEXEC);

	return handle < 0 ? -1 : op_reopen_regular(handle);
}

FILE *op_stream_of(int fd, const char *mode)
{
	FILE *stream = fd < 0 ? NULL : fdopen(fd, mode);

	if (!stream)
		op_drop_fd(&fd);
	return stream;
}

bool op_read_at(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(
			fd, (char *)data + done, size - done, offset + done));

		if (!got)
			errno = ENODATA;
		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

struct op_error *op_read_all(int fd, const char *name, size_t limit,
			     struct op_buffer *ret)
{
	struct stat status;
	/* Files under /proc state no size, so this is only a first guess. */
	uint64_t expected = fstat(fd, &status) < 0 ? 0 : status.st_size;

	ret->count = 0;
	while (expected <= limit && ret->count <= limit) {
		OP_TRY(op_vector_reserve(ret, ret->count < expected ?
						      expected + READ_STEP :
						      READ_STEP));
		ssize_t got =
			TEMP_FAILURE_RETRY(read(fd, ret->items + ret->count,
						ret->capacity - ret->count));
		if (got < 0)
			return op_error_os(errno, "cannot read %s", name);
		if (!got) {
			ret->items[ret->count] = '\0';
			return NULL;
		}
		ret->count += got;
	}
	return op_error_new(OP_ERROR_DATA,
			    "%s is larger than the limit of %zu bytes", name,
			    limit);
}

struct op_error *op_open_regular_error(const char *path)
{
	if (errno == EINVAL)
		return op_error_new(OP_ERROR_DATA, "%s is not a regular file",
				    path);
	return op_error_os(errno, "cannot open %s", path);
}

struct op_error *op_require_directory(const char *option, const char *path)
{
	op_auto(fd) int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? op_error_os(errno, "%s %s", option, path) : NULL;
}

struct op_error *op_read_file(int dir, const char *path, size_t limit,
			      struct op_buffer *ret)
{
	op_auto(fd) int fd = op_open_regular(dir, path);

	if (fd < 0)
		return op_open_regular_error(path);
	return op_read_all(fd, path, limit, ret);
}

bool op_read_line(const char *path, char *line, size_t size)
{
	op_auto(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, line, size - 1);

	if (got < 0)
		return false;
	line[got] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return true;
}

bool op_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(
			write(fd, (const char *)data + done, size - done));

		if (put < 0)
			return false;
		done += put;
	}
	return true;
}

static bool write_new_file(int dir, const char *name, mode_t mode,
			   const void *data, size_t size)
{
	op_auto(fd) int fd = openat(
		dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	return fd >= 0 && !fchmod(fd, mode) && op_write_all(fd, data, size) &&
	       !fsync(fd) && !close(op_take_fd(&fd));
}

struct op_error *op_publish_file(int dir, const char *name, mode_t mode,
				 const void *data, size_t size)
{
	char draft[NAME_MAX + sizeof(".tmp")];

	snprintf(draft, sizeof(draft), "%s.tmp", name);
	unlinkat(dir, draft, 0); /* left by a crash */
	if (write_new_file(dir, draft, mode, data, size) &&
	    !renameat(dir, draft, dir, name))
		return NULL;
	int cause = errno;

	unlinkat(dir, draft, 0);
	return op_error_os(cause, "cannot write %s", name);
}

struct op_error *op_make_directories(const char *path, mode_t mode)
{
	op_auto(free) char *prefix = strdup(path);

	if (!prefix)
		return op_error_nomem();
	for (char *end = prefix; *end;) {
		end = strchrnul(end + 1, '/');
		char separator = *end;

		*end = '\0';
		if (mkdir(prefix, mode) < 0 && errno != EEXIST)
			return op_error_os(errno, "cannot create %s", prefix);
		*end = separator;
	}
	return NULL;
}

FILE *op_scratch_file(void)
{
	const char *directory = secure_getenv("TMPDIR");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/opscope-XXXXXX",
		 directory && *directory ? directory : "/tmp");
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return op_stream_of(fd, "w+");
}

char *op_find_program(const char *name)
{
	op_auto(free) char *folders = strdup(getenv("PATH") ?: "/bin:/usr/bin");
	struct stat status;

	for (char *rest = folders; rest && !strchr(name, '/');) {
		const char *folder = strsep(&rest, ":");
		op_auto(free) char *path =
			op_format("%s/%s", *folder ? folder : ".", name);

		if (path && !access(path, X_OK) && !stat(path, &status) &&
		    S_ISREG(status.st_mode))
			return op_take(&path);
	}
	return realpath(name, NULL) ?: strdup(name);
}
