#include "trace/record/profiler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "libop/collect/op_recording.h"
#include "libutil/op_cli.h"
#include "libutil/op_time.h"

enum {
	FREQUENCY = 3989,
	READY_FD = STDERR_FILENO + 1
};

static void announce(void *context)
{
	(void)context;
	if (write(READY_FD, "", 1) < 0)
		raise(SIGTERM);
}

static struct op_error *sample(const struct trace_target *target, pid_t command)
{
	op_auto(free) char *dir =
		op_format("%s" TRACE_PROFILE_SUFFIX, target->output);
	op_auto(recording_options) struct op_recording_options options = {
		.settings = { .max_depth = OP_MAX_DEPTH,
			      .resolution = OP_MILLISECOND,
			      .separation =
				      OP_SEPARATE_LIB | OP_SEPARATE_KERNEL },
		.session_dir = dir,
		.log_name = "optrace.log",
		.notifier = op_cli_stderr,
		.started = announce,
	};
	struct op_recording_outcome outcome;

	options.settings.target =
		target->only_command ?
			op_format("%s", target->command[0]) :
		target->pids.count ?
			op_format("pid %u", target->pids.items[0]) :
			op_format("the whole system");
	if (!dir || !options.settings.target)
		return op_error_nomem();
	if (mkdir(dir, 0700) && errno != EEXIST)
		return op_error_os(errno, "cannot create %s", dir);
	if (target->only_command)
		OP_TRY(op_vector_push(&options.pids, command));
	op_for_each (pid, &target->pids)
		OP_TRY(op_vector_push(&options.pids, *pid));
	op_for_each (cpu, &target->cpus)
		OP_TRY(op_vector_push(&options.cpus, *cpu));
	OP_TRY(op_events_choose(&options.settings.events, NULL, NULL,
				FREQUENCY));
	return op_record(&options, &outcome);
}

/* Only its parent ends it: a command may well outlive a Ctrl-C. */
static _Noreturn void run(const struct trace_target *target, pid_t command,
			  pid_t parent, int ready)
{
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent || dup2(ready, READY_FD) < 0)
		_exit(EXIT_FAILURE);
	closefrom(READY_FD + 1);
	_exit(op_cli_finish(sample(target, command)));
}

struct op_error *trace_profiler_start(const struct trace_target *target,
				      pid_t command, pid_t *ret)
{
	pid_t parent = getpid();
	int ends[2];
	char word;

	if (pipe2(ends, O_CLOEXEC))
		return op_error_os(errno, "cannot start the profiler");
	op_auto(fd) int ours = ends[0];
	op_auto(fd) int theirs = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return op_error_os(errno, "cannot start the profiler");
	if (!pid)
		run(target, command, parent, theirs);
	op_drop_fd(&theirs);
	if (TEMP_FAILURE_RETRY(read(ours, &word, 1)) != 1) {
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
		return op_error_hint(
			op_error_new(OP_ERROR_OS, "the profiler did not start"),
			"leave out --profile to trace without it");
	}
	*ret = pid;
	return NULL;
}

struct op_error *trace_profiler_finish(pid_t *profiler)
{
	int status = 0;

	if (!*profiler)
		return NULL;
	kill(*profiler, SIGTERM);
	TEMP_FAILURE_RETRY(waitpid(*profiler, &status, 0));
	*profiler = 0;
	return status ? op_error_new(OP_ERROR_OS, "the profile is incomplete") :
			NULL;
}
