#include "libop/collect/op_reader.h"

#include <errno.h>
#include <sys/wait.h>

#include "libop/collect/op_confine.h"
#include "libutil/op_file.h"

enum {
	LONGEST_ANSWER = 64 << 20
};

/* The last byte that the child writes, after its answer or its complaint. */
enum {
	SUCCESS = 'S',
	FAILURE = 'F'
};

/* Its parent may hold /proc/kcore and events. */
static bool keep_only(int input, int output)
{
	output = fcntl(output, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (dup2(input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0)
		return false;
	closefrom(STDERR_FILENO + 1);
	return true;
}

static void write_answer(op_reader *reader, const void *context)
{
	const struct op_user caller = { .uid = OP_NO_USER };
	op_auto(vector) struct op_buffer answer = {};
	op_auto(error) struct op_error *err =
		op_confine(NULL, caller, NULL) ?:
			reader(STDIN_FILENO, context, &answer);

	if (err ? op_write_all(STDOUT_FILENO, err->message,
			       strlen(err->message)) :
		  op_write_all(STDOUT_FILENO, answer.items, answer.count))
		op_write_all(STDOUT_FILENO, &(char){ err ? FAILURE : SUCCESS },
			     1);
}

static struct op_error *take_verdict(const char *name, struct op_buffer *answer)
{
	int verdict = answer->count ? answer->items[--answer->count] : 0;

	if (verdict == SUCCESS)
		return NULL;
	if (verdict == FAILURE)
		return op_error_new(OP_ERROR_DATA, "%.*s", (int)answer->count,
				    answer->items);
	return op_error_new(OP_ERROR_DATA, "the process that read %s crashed",
			    name);
}

struct op_error *op_read_confined(int fd, const char *name, op_reader *reader,
				  const void *context, struct op_buffer *answer)
{
	int ends[2];

	if (!op_has_privilege())
		return reader(fcntl(fd, F_DUPFD_CLOEXEC, 0), context, answer);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return op_error_os(errno, "cannot make a pipe");
	pid_t child = fork();

	if (!child) {
		if (keep_only(fd, ends[1]))
			write_answer(reader, context);
		_exit(0);
	}
	struct op_error *err =
		child < 0 ? op_error_os(errno, "cannot fork") : NULL;

	close(ends[1]);
	err = err ?: op_read_all(ends[0], name, LONGEST_ANSWER, answer);
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	return err ?: take_verdict(name, answer);
}
