#include "libop/collect/op_watch.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "libop/process/op_procfs.h"
#include "libutil/op_time.h"

enum {
	SIGNALS = OP_SUPERVISOR_FDS,
	FIRST_PROCESS
};

static const int64_t rest_after_failure = 100 * OP_MILLISECOND;

static struct op_error *add_fd(struct op_watch *watch, int fd)
{
	op_auto(fd) int guarded = fd;

	OP_TRY(op_vector_push(&watch->fds, (struct pollfd){ fd, POLLIN, 0 }));
	op_take_fd(&guarded);
	return NULL;
}

/*
 * SIGINT counts even if it is ignored, as it is after "operf ... &" in a
 * script. SIGPIPE and SIGXFSZ are blocked so that writes fail instead.
 */
static struct op_error *take_over_signals(struct op_watch *watch)
{
	static const int taken[] = { SIGINT,  SIGTERM, SIGQUIT,
				     SIGUSR1, SIGUSR2, SIGCHLD };
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < OP_COUNT_OF(taken); i++)
		sigaddset(&signals, taken[i]);
	if (watch->options->service ||
	    (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN))
		sigaddset(&signals, SIGHUP);
	int fd = signalfd(-1, &signals, SFD_CLOEXEC);

	if (fd < 0)
		return op_error_os(errno, "cannot wait for signals");
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	return add_fd(watch, fd);
}

static struct op_error *add_process(struct op_watch *watch, uint32_t pid)
{
	int fd = syscall(SYS_pidfd_open, pid, 0);

	if (fd < 0 && (errno == ESRCH || errno == EINVAL || errno == ENOENT))
		return op_procfs_no_process(pid);
	/* Before Linux 5.3 its end goes unnoticed, and a signal must do. */
	watch->live_processes++;
	return add_fd(watch, fd);
}

struct op_error *op_watch_open(struct op_watch *watch,
			       const struct op_recording_options *options)
{
	watch->options = options;
	if (options->command)
		OP_TRY(op_command_fork(options->command, &watch->command));
	for (int i = 0; i < OP_SUPERVISOR_FDS; i++)
		OP_TRY(add_fd(watch, -1));
	OP_TRY(take_over_signals(watch));
	op_for_each (pid, &options->pids)
		OP_TRY(add_process(watch, *pid));
	return NULL;
}

/* A descendant's time goes to its ancestor once it has been waited for. */
static void start_measuring(struct op_watch *watch,
			    const struct op_numbers *tree)
{
	const struct op_numbers *pids = &watch->options->pids;

	if (!pids->count ||
	    op_failed(op_vector_reserve(&watch->used, pids->count)))
		return;
	watch->used.count = pids->count;
	memset(watch->used.items, 0, pids->count * sizeof(*watch->used.items));
	op_for_each (pid, tree) {
		struct op_cpu_time used = {};

		op_procfs_cpu_time(*pid, &used);
		watch->used_before.user += used.user;
		watch->used_before.system += used.system;
	}
}

/* Now and then, since a process that ends takes its times with it. */
static void measure(struct op_watch *watch)
{
	for (size_t i = 0; i < watch->used.count; i++)
		if (watch->fds.items[FIRST_PROCESS + i].fd >= 0)
			op_procfs_cpu_time(watch->options->pids.items[i],
					   &watch->used.items[i]);
}

static void follow_clock(struct op_watch *watch,
			 struct op_supervisor *supervisor)
{
	int64_t now = op_now(CLOCK_MONOTONIC);

	if (watch->end_at && now >= watch->end_at)
		watch->is_over = true;
	if (!watch->start_at || now < watch->start_at)
		return;
	op_sampler_set_sampling(supervisor->setup.sampler, true);
	supervisor->setup.shared->sampling = true;
	watch->start_at = 0;
	if (supervisor->setup.sampler->per_task)
		start_measuring(watch, &supervisor->setup.roots);
	if (watch->options->duration)
		watch->end_at =
			op_now(CLOCK_MONOTONIC) + watch->options->duration;
}

void op_watch_begin(struct op_watch *watch, struct op_supervisor *supervisor)
{
	if (!watch->options->paused)
		watch->start_at =
			op_now(CLOCK_MONOTONIC) + watch->options->delay;
	follow_clock(watch, supervisor);
}

static void take_signal(struct op_watch *watch)
{
	struct op_command *command = &watch->command;
	struct signalfd_siginfo info;

	if (read(watch->fds.items[SIGNALS].fd, &info, sizeof(info)) < 0)
		return;
	/* What a terminal's keys send has reached the command already. */
	bool from_keyboard =
		info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;

	if (watch->options->service && info.ssi_signo == SIGHUP)
		watch->wants_reload = true;
	else if (watch->keeps_usr2 && info.ssi_signo == SIGUSR2)
		watch->has_usr2 = true;
	else if (!watch->options->command)
		watch->is_over |= info.ssi_signo != SIGCHLD &&
				  info.ssi_signo != SIGUSR1 &&
				  info.ssi_signo != SIGUSR2;
	else if (op_command_wait(command, false))
		watch->is_over = true;
	else if (info.ssi_signo != SIGCHLD && !from_keyboard)
		kill(command->pid, info.ssi_signo);
}

static void note_ended_processes(struct op_watch *watch)
{
	for (size_t i = FIRST_PROCESS; i < watch->fds.count; i++) {
		if (!watch->fds.items[i].revents)
			continue;
		op_drop_fd(&watch->fds.items[i].fd);
		watch->is_over |= !--watch->live_processes;
	}
}

static bool wait_for_news(struct op_watch *watch)
{
	int64_t due = watch->start_at ? watch->start_at : watch->end_at;

	if (watch->next_check && (!due || watch->next_check < due))
		due = watch->next_check;
	int64_t left = OP_MAX(due - op_now(CLOCK_MONOTONIC), 0);
	struct timespec timeout = { left / OP_SECOND, left % OP_SECOND };

	int ready = ppoll(watch->fds.items, watch->fds.count,
			  due ? &timeout : NULL, NULL);

	/* It fails under a low limit of descriptors. */
	if (ready < 0 && errno != EINTR)
		usleep(rest_after_failure / 1000);
	return ready > 0;
}

void op_watch_wait(struct op_watch *watch, int64_t deadline)
{
	watch->end_at = deadline;
	while (!watch->is_over &&
	       (!deadline || op_now(CLOCK_MONOTONIC) < deadline)) {
		if (!wait_for_news(watch))
			continue;
		if (watch->fds.items[SIGNALS].revents)
			take_signal(watch);
		note_ended_processes(watch);
	}
}

static struct op_order last_order(const struct op_watch *watch)
{
	const struct op_recording_options *options = watch->options;
	struct op_order order = { .kind = OP_ORDER_FINISH,
				  .exit_status = watch->command.status };
	struct op_cpu_time sum = { -watch->used_before.user,
				   -watch->used_before.system };

	if (options->delay || options->cpus.count || options->cgroup)
		return order;
	op_for_each (used, &watch->used) {
		sum.user += used->user;
		sum.system += used->system;
	}
	order.user_time = watch->command.user_time + OP_MAX(sum.user, 0);
	order.system_time = watch->command.system_time + OP_MAX(sum.system, 0);
	return order;
}

static struct op_error *check_now_and_then(struct op_watch *watch,
					   struct op_supervisor *supervisor)
{
	if (watch->is_over || op_now(CLOCK_MONOTONIC) < watch->next_check)
		return NULL;
	measure(watch);
	OP_TRY(op_supervisor_refresh(supervisor));
	watch->next_check = op_now(CLOCK_MONOTONIC) +
			    op_check_ms(supervisor) * OP_MILLISECOND;
	return NULL;
}

struct op_error *op_watch_serve(struct op_watch *watch,
				struct op_supervisor *supervisor)
{
	watch->next_check = op_now(CLOCK_MONOTONIC) +
			    op_check_ms(supervisor) * OP_MILLISECOND;
	watch->wants_reload = false;
	while (!watch->is_over && !watch->wants_reload &&
	       !op_supervisor_is_done(supervisor)) {
		if (supervisor->resume_at)
			watch->next_check = OP_MIN(watch->next_check,
						   supervisor->resume_at);
		op_supervisor_watch(supervisor, watch->fds.items);
		if (wait_for_news(watch)) {
			OP_TRY(op_supervisor_serve(supervisor,
						   watch->fds.items));
			if (watch->fds.items[SIGNALS].revents)
				take_signal(watch);
			note_ended_processes(watch);
		}
		follow_clock(watch, supervisor);
		OP_TRY(check_now_and_then(watch, supervisor));
	}
	return NULL;
}

struct op_error *op_watch_finish(struct op_watch *watch,
				 struct op_supervisor *supervisor)
{
	/* Only a collector can write what waits for the disk. */
	if (supervisor->resume_at &&
	    !op_backlog_is_empty(&supervisor->setup.shared->flusher.backlog))
		OP_TRY(op_supervisor_resume(supervisor));
	measure(watch);
	struct op_order order = last_order(watch);

	return op_supervisor_order(supervisor, &order);
}

int op_watch_close(struct op_watch *watch)
{
	struct op_command *command = &watch->command;

	while (command->pid && command->socket < 0 &&
	       !op_command_wait(command, false))
		take_signal(watch);
	op_command_wait(command, true);
	for (size_t i = SIGNALS; i < watch->fds.count; i++)
		op_drop_fd(&watch->fds.items[i].fd);
	op_vector_clear(&watch->fds);
	op_vector_clear(&watch->used);
	return command->status;
}
