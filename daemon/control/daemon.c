/* Asking a daemon, and seeing it out. */
#include "daemon/control/daemon.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "libutil/op_file.h"
#include "libutil/op_time.h"

enum {
	GRACE_SECONDS = 15, /* for a daemon to write its samples and exit */
	KILL_SECONDS = 5,
};

bool pause_before(int64_t deadline)
{
	if (op_now(CLOCK_MONOTONIC) >= deadline)
		return false;
	usleep(2000);
	return true;
}

static int64_t after(int seconds)
{
	return op_now(CLOCK_MONOTONIC) + seconds * OP_SECOND;
}

/* The descriptor stays with this process even if its pid is used again. */
static int open_process(uint64_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%llu", (unsigned long long)pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool is_live_daemon(int process)
{
	static const char name[] = " (oprofiled) ";
	op_auto(vector) struct op_buffer stat = { 0 };

	if (process < 0 ||
	    op_failed(op_read_file(process, "stat", 4096, &stat)))
		return false;
	const char *found = strstr((char *)stat.items, name);

	return found && !strchr("ZX", found[strlen(name)]);
}

/* Only a reason to wait: anyone could have written the pid there. */
static bool lock_names_daemon(const char *session_dir)
{
	op_auto(free) char *path = op_format("%s/lock", session_dir);
	op_auto(vector) struct op_buffer lock = { 0 };

	if (!path || op_failed(op_read_file(AT_FDCWD, path, 64, &lock)))
		return false;
	op_auto(fd) int process =
		open_process(strtoull((char *)lock.items, NULL, 10));

	return is_live_daemon(process);
}

struct op_error *daemon_ask(const char *session_dir,
			    enum op_control_action action, const char *name,
			    struct op_daemon_state *ret)
{
	struct op_control_request request = { .action = action };
	int64_t deadline = after(GRACE_SECONDS);

	if (strlen(name) >= sizeof(request.name))
		return op_error_new(OP_ERROR_USAGE,
				    "a session's name has at most %d bytes",
				    NAME_MAX);
	memcpy(request.name, name, strlen(name));
	do
		OP_TRY(op_control_ask(session_dir, &request, ret));
	while (!ret->pid && lock_names_daemon(session_dir) &&
	       pause_before(deadline));
	return NULL;
}

static bool ends_within(int process, int seconds)
{
	int64_t deadline = after(seconds);

	while (is_live_daemon(process))
		if (!pause_before(deadline))
			return false;
	return true;
}

static struct op_error *see_out(int process, pid_t pid, bool agreed,
				const struct op_notifier *notifier)
{
	if (!agreed && is_live_daemon(process))
		kill(pid, SIGTERM);
	if (ends_within(process, GRACE_SECONDS))
		return NULL;
	op_notify(
		notifier,
		"The daemon did not end within %d seconds and is killed; the samples since its last flush are lost.",
		GRACE_SECONDS);
	/* A detached daemon leads a session with only its collector in it. */
	if (kill(pid > 1 && getsid(pid) == pid ? -pid : pid, SIGKILL) &&
	    errno != ESRCH)
		return op_error_os(errno, "cannot kill the daemon, pid %d",
				   pid);
	if (!ends_within(process, KILL_SECONDS))
		return op_error_new(
			OP_ERROR_BUSY,
			"the daemon, pid %d, is stuck in the kernel", pid);
	return NULL;
}

struct op_error *daemon_end(const char *session_dir,
			    const struct op_notifier *notifier,
			    struct op_daemon_state *ret)
{
	pid_t pid;
	int64_t deadline = after(GRACE_SECONDS);

	do
		OP_TRY(op_control_listener(session_dir, &pid));
	while (!pid && lock_names_daemon(session_dir) &&
	       pause_before(deadline));
	op_auto(fd) int process = open_process(pid);
	op_auto(error) struct op_error *err =
		daemon_ask(session_dir, OP_CONTROL_SHUTDOWN, "", ret);

	if (err && err->os_code == EPERM && !ret->pid)
		return op_take(&err);
	OP_TRY(see_out(process, pid, ret->pid && !err, notifier));
	/* It has gone, so its silence no longer matters. */
	if (process >= 0 && err && err->os_code == ETIMEDOUT) {
		ret->pid = pid;
		return NULL;
	}
	return op_take(&err);
}
