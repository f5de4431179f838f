#include "libop/collect/op_history_mark.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define MARK "history"

struct op_error *op_history_mark(int dir, const char *path)
{
	op_auto(fd) int fd = openat(
		dir, MARK, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);

	if (fd >= 0 || errno == EEXIST)
		return NULL;
	return op_error_os(errno, "cannot create %s/" MARK, path);
}

struct op_error *op_check_not_history(const char *path)
{
	op_auto(fd) int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	/* A user's own file of that name is hardly empty and read-only. */
	if (dir < 0 || fstatat(dir, MARK, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(status.st_mode) || status.st_size ||
	    status.st_mode & S_IWUSR)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "%s holds the service's history",
			     path),
		"choose another --session-dir; systemctl starts and stops the service");
}
