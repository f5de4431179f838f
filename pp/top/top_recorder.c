/*
 * The display forks a keeper, which forks the broker. The keeper leads a
 * session of its own, out of the terminal's reach, and tidies up after all of
 * them.
 */
#include "pp/top/top_recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libop/db/op_segment.h"
#include "pp/top/top_wire.h"

enum {
	/* A display that is stopped for longer has its samples dropped. */
	SEND_SECONDS = 5,
	/* How long a command has between SIGTERM and SIGKILL. */
	GRACE_SECONDS = 2,
	TREE_DEPTH = 4,
};

static struct op_error *send_flush(void *socket, const struct op_profile *flush)
{
	op_auto(vector) struct op_buffer segment = {};
	struct op_segment_label label = { .first_flush = 1, .last_flush = 1 };

	OP_TRY(op_segment_encode(flush, &label, &segment));
	return top_send_segment(*(int *)socket, &segment);
}

static void send_note(void *socket, const char *message)
{
	top_send_text(*(int *)socket, TOP_NOTE, "%s", message);
}

static void send_failure(void *socket, const char *message)
{
	top_send_text(*(int *)socket, TOP_FAILED, "%s", message);
}

static void send_start(void *socket)
{
	top_send_text(*(int *)socket, TOP_STARTED, "%s", "");
}

static _Noreturn void fail(int socket, struct op_error *err)
{
	top_send_text(socket, TOP_FAILED, "%s%s%s", err->message,
		      err->hint ? "; " : "", err->hint ?: "");
	_exit(EXIT_SUCCESS);
}

static _Noreturn void be_broker(struct op_recording_options *options,
				int64_t interval, int socket)
{
	const struct op_sink sink = { send_flush, &socket, interval };
	struct op_recording_outcome outcome;

	options->settings.sink = &sink;
	options->log_name = "optop.log";
	options->append = true;
	options->notifier = (struct op_notifier){ send_note, &socket };
	options->started = send_start;
	options->context = &socket;
	struct op_error *err = op_record(options, &outcome);

	if (err)
		fail(socket, err);
	if (options->command)
		top_send_text(socket, TOP_ENDED, "ended with status %d",
			      outcome.command_status);
	else
		top_send_text(socket, TOP_ENDED, "ended");
	_exit(EXIT_SUCCESS);
}

/* A command must neither take the display's keys nor write over it. */
static void leave_terminal(void)
{
	op_auto(fd) int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(null, fd);
}

static int remove_entry(const char *path, const struct stat *status, int type,
			struct FTW *position)
{
	(void)status, (void)type, (void)position;
	remove(path);
	return 0;
}

/* Returns the signal for what is left of our process group, or 0 for none. */
static int await_end(pid_t broker, const sigset_t *signals, int socket)
{
	const struct timespec grace = { .tv_sec = GRACE_SECONDS };
	int status = 0;

	for (int number = 0; number != SIGTERM;) {
		number = sigwaitinfo(signals, NULL);
		if (waitpid(broker, &status, WNOHANG) != broker)
			continue;
		if (!status)
			return 0;
		send_failure(&socket, "the recorder died");
		return SIGTERM;
	}
	kill(broker, SIGTERM);
	while (waitpid(broker, &status, WNOHANG) != broker)
		if (sigtimedwait(signals, NULL, &grace) < 0 && errno == EAGAIN)
			return SIGKILL;
	return SIGTERM;
}

static _Noreturn void be_keeper(struct op_recording_options *options,
				int64_t interval, int socket, pid_t display)
{
	char *dir = op_format("%s/optop-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	sigset_t signals, before;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, &before);
	signal(SIGCHLD, SIG_DFL);
	leave_terminal();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != display)
		_exit(EXIT_SUCCESS);
	/* It holds only the recording's lock and log. */
	if (!dir || !mkdtemp(dir))
		fail(socket,
		     op_error_hint(
			     op_error_os(errno,
					 "cannot make a temporary directory"),
			     "set TMPDIR to a writable one"));
	options->session_dir = dir;
	pid_t broker = fork();

	if (!broker) {
		sigprocmask(SIG_SETMASK, &before, NULL);
		be_broker(options, interval, socket);
	}
	if (broker < 0)
		send_failure(&socket, "cannot fork the recorder");
	int last_word = broker < 0 ? 0 : await_end(broker, &signals, socket);

	nftw(dir, remove_entry, TREE_DEPTH, FTW_DEPTH | FTW_PHYS);
	kill(-getpid(), last_word);
	_exit(EXIT_SUCCESS);
}

struct op_error *top_recorder_start(struct op_recording_options *options,
				    int64_t interval, struct top_recorder *ret)
{
	const struct timeval patience = { .tv_sec = SEND_SECONDS };
	pid_t display = getpid();
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return op_error_os(errno, "cannot start the recorder");
	op_auto(fd) int ours = ends[0];
	op_auto(fd) int theirs = ends[1];

	setsockopt(theirs, SOL_SOCKET, SO_SNDTIMEO, &patience,
		   sizeof(patience));
	pid_t keeper = fork();

	if (keeper < 0)
		return op_error_os(errno, "cannot start the recorder");
	if (!keeper) {
		close(ours);
		be_keeper(options, interval, theirs, display);
	}
	*ret = (struct top_recorder){ keeper, op_take_fd(&ours) };
	return NULL;
}

void top_recorder_stop(struct top_recorder *recorder)
{
	if (!recorder->keeper)
		return;
	op_drop_fd(&recorder->socket);
	kill(recorder->keeper, SIGTERM);
	TEMP_FAILURE_RETRY(waitpid(recorder->keeper, NULL, 0));
	recorder->keeper = 0;
}
