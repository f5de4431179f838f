/* For LD_PRELOAD: a forked child dies on reading the file $CRASH_ON. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat deadly;
static pid_t parent;
static typeof(pread64) *real_pread;

__attribute__((constructor)) static void prepare(void)
{
	const char *path = getenv("CRASH_ON");

	real_pread = dlsym(RTLD_NEXT, "pread64");
	parent = getpid();
	if (!path || stat(path, &deadly) < 0)
		abort();
}

ssize_t pread64(int fd, void *data, size_t size, off64_t offset)
{
	struct stat status;

	if (getpid() != parent && !fstat(fd, &status) &&
	    status.st_ino == deadly.st_ino && status.st_dev == deadly.st_dev)
		__builtin_trap();
	return real_pread(fd, data, size, offset);
}

ssize_t pread(int fd, void *data, size_t size, off_t offset)
{
	return pread64(fd, data, size, offset);
}
