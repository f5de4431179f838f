#include "trace/report/output.h"

#include <errno.h>

#include "libutil/op_file.h"
#include "libutil/op_scope.h"

static bool discard_old(struct trace_output *output)
{
	output->holds_old = output->holds_old && ftruncate(output->fd, 0);
	return !output->holds_old;
}

static ssize_t write_output(void *cookie, const char *data, size_t size)
{
	struct trace_output *output = cookie;
	bool done = discard_old(output) && op_write_all(output->fd, data, size);

	return done ? (ssize_t)size : 0;
}

static int close_output(void *cookie)
{
	return close(((struct trace_output *)cookie)->fd);
}

struct op_error *trace_output_open(const char *path, int input,
				   struct trace_output *ret)
{
	const cookie_io_functions_t functions = { .write = write_output,
						  .close = close_output };
	op_auto(fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct stat from, to;

	if (fd < 0 || fstat(fd, &to) || fstat(input, &from))
		return op_error_os(errno, "cannot write %s", path);
	if (from.st_dev == to.st_dev && from.st_ino == to.st_ino)
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "%s is the trace itself",
						  path),
				     "give -o another name");
	ret->file = fopencookie(ret, "w", functions);
	if (!ret->file)
		return op_error_nomem();
	ret->fd = op_take_fd(&fd);
	ret->holds_old = S_ISREG(to.st_mode);
	return NULL;
}

struct op_error *trace_output_finish(struct trace_output *output,
				     const char *path)
{
	bool failed = ferror(output->file) || !discard_old(output);

	if (fclose(op_take(&output->file)) || failed)
		return op_error_os(errno, "cannot write %s", path);
	return NULL;
}
