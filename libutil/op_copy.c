#include "libutil/op_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

enum {
	LONGEST_TRANSFER = 1 << 30
};

static bool enter(int *dir, const char *name)
{
	if (mkdirat(*dir, name, 0700) && errno != EEXIST)
		return false;
	int next = openat(*dir, name,
			  O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (next < 0)
		return false;
	close(*dir);
	*dir = next;
	return true;
}

struct op_error *op_tree_make_parent(int top, const char *path, int *ret)
{
	op_auto(free) char *parts = strdup(path);
	op_auto(fd) int dir = fcntl(top, F_DUPFD_CLOEXEC, 0);
	size_t depth = 0;

	if (!parts)
		return op_error_nomem();
	for (char *rest = parts; strchr(rest, '/');) {
		const char *name = strsep(&rest, "/");
		bool up = !strcmp(name, "..");

		if (!*name || !strcmp(name, ".") || (up && !depth))
			continue;
		if (!enter(&dir, name))
			return op_error_os(
				errno, "cannot make the directory of %s", path);
		depth = up ? depth - 1 : depth + 1;
	}
	*ret = op_take_fd(&dir);
	return NULL;
}

static int create(int dir, const char *name)
{
	return openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static struct op_error *finish(int *fd, const char *name,
			       const struct timespec *modified)
{
	if ((modified &&
	     futimens(*fd, (struct timespec[]){ *modified, *modified })) ||
	    close(op_take_fd(fd)))
		return op_error_os(errno, "cannot write %s", name);
	return NULL;
}

struct op_error *op_create_file(int dir, const char *name, const void *data,
				size_t size, const struct timespec *modified)
{
	op_auto(fd) int fd = create(dir, name);

	if (fd < 0)
		return op_error_os(errno, "cannot create %s", name);
	for (size_t done = 0; done < size;) {
		ssize_t written =
			write(fd, (const char *)data + done, size - done);

		if (written < 0)
			return op_error_os(errno, "cannot write %s", name);
		done += written;
	}
	return finish(&fd, name, modified);
}

struct op_error *op_copy_file(int from, int dir, const char *name)
{
	op_auto(fd) int fd = create(dir, name);
	struct stat status;

	if (fd < 0 || fstat(from, &status))
		return op_error_os(errno, "cannot create %s", name);
	for (off_t at = 0; at < status.st_size;) {
		ssize_t sent =
			sendfile(fd, from, &at,
				 OP_MIN(status.st_size - at, LONGEST_TRANSFER));

		if (sent < 0)
			return op_error_os(errno, "cannot write %s", name);
		if (!sent) /* it was truncated meanwhile */
			break;
	}
	return finish(&fd, name, &status.st_mtim);
}
