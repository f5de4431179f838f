/* Forking a collector, and talking to it. */
#include <errno.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libop/collect/op_supervisor_private.h"

/* Counted by checks, since time passes while the machine is frozen too. */
enum {
	MAX_SILENT_MS = 120000
};

static struct op_error *connect_pair(int *ours, int *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return op_error_os(errno, "cannot start the collector");
	*ours = ends[0];
	*theirs = ends[1];
	return NULL;
}

static struct op_error *fork_collector(struct op_supervisor *supervisor)
{
	op_auto(fd) int orders = -1;
	op_auto(fd) int files = -1;
	op_auto(fd) int their_orders = -1;
	op_auto(fd) int their_files = -1;

	OP_TRY(connect_pair(&orders, &their_orders));
	OP_TRY(op_broker_connect(&files, &their_files));
	if (supervisor->setup.control)
		op_control_hang_up(supervisor->setup.control);
	pid_t pid = fork();

	if (pid < 0)
		return op_error_os(errno, "cannot start the collector");
	if (!pid) {
		op_drop_fd(&orders);
		op_drop_fd(&files);
		supervisor->setup.orders = their_orders;
		supervisor->setup.collector.broker.socket = their_files;
		op_collection_run(&supervisor->setup);
		_exit(EXIT_SUCCESS);
	}
	supervisor->collector = pid;
	supervisor->silent_ms = 0;
	supervisor->orders = op_take_fd(&orders);
	op_drop_fd(&their_files);
	struct op_error *err = op_broker_serve(op_take_fd(&files));

	if (err) {
		op_drop_fd(&their_orders);
		op_supervisor_dismiss(supervisor);
	}
	return err;
}

static int reap(struct op_supervisor *supervisor)
{
	int status = 0;

	op_drop_fd(&supervisor->orders);
	TEMP_FAILURE_RETRY(waitpid(supervisor->collector, &status, 0));
	supervisor->collector = 0;
	supervisor->was_killed = WIFSIGNALED(status) &&
				 WTERMSIG(status) == SIGKILL &&
				 supervisor->silent_ms < MAX_SILENT_MS;
	return status;
}

void op_supervisor_dismiss(struct op_supervisor *supervisor)
{
	if (supervisor->collector)
		reap(supervisor);
}

void op_supervisor_watch(const struct op_supervisor *supervisor,
			 struct pollfd watched[OP_SUPERVISOR_FDS])
{
	bool alive = supervisor->collector;
	int control = supervisor->resume_at ?
			      op_control_fd(supervisor->setup.control) :
			      -1;

	watched[ORDERS] = (struct pollfd){ alive ? supervisor->orders : control,
					   POLLIN, 0 };
}

struct op_error *op_supervisor_take_answer(struct op_supervisor *supervisor,
					   enum op_order_kind *kind)
{
	struct op_order answer;

	op_order_receive(supervisor->orders, &answer);
	*kind = answer.kind;
	if (answer.kind == OP_ORDER_DONE)
		return NULL;
	int status = reap(supervisor);

	if (answer.kind != OP_ORDER_NONE)
		return op_order_error(&answer);
	struct op_error *err =
		op_error_new(OP_ERROR_OS, "the collector died: %s",
			     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
						   "it exited");

	if (err->kind != OP_ERROR_NOMEM)
		err->os_code = ECHILD;
	return err;
}

/*
 * A file that hangs the collector counts as a crash, as does anything that
 * hangs the service, which nobody watches.
 */
void op_supervisor_check_pulse(struct op_supervisor *supervisor)
{
	uint32_t beats = supervisor->setup.shared->beats;

	if (beats != supervisor->beats)
		supervisor->silent_ms = 0;
	supervisor->beats = beats;
	if (!(supervisor->setup.is_service ||
	      supervisor->setup.shared->quarantine.being_read) ||
	    supervisor->silent_ms >= MAX_SILENT_MS ||
	    (supervisor->silent_ms += op_check_ms(supervisor)) < MAX_SILENT_MS)
		return;
	op_notify(
		&supervisor->setup.log->both,
		"the collector has been stuck for two minutes, and is killed");
	kill(supervisor->collector, SIGKILL);
}

struct op_error *op_supervisor_await(struct op_supervisor *supervisor,
				     enum op_order_kind *kind)
{
	struct pollfd watched[OP_SUPERVISOR_FDS];

	do {
		op_supervisor_watch(supervisor, watched);
		int ready = poll(watched, OP_SUPERVISOR_FDS,
				 op_check_ms(supervisor));

		if (ready < 0)
			usleep(op_check_ms(supervisor) * 1000);
		if (ready <= 0)
			op_supervisor_check_pulse(supervisor);
	} while (!watched[ORDERS].revents);
	return op_supervisor_take_answer(supervisor, kind);
}

struct op_error *op_supervisor_carry_on(struct op_supervisor *supervisor)
{
	enum op_order_kind kind;

	OP_TRY(fork_collector(supervisor));
	return op_supervisor_await(supervisor, &kind);
}

struct op_error *op_supervisor_start(struct op_supervisor *supervisor)
{
	struct op_collector_setup *setup = &supervisor->setup.collector;

	if (getrandom(setup->run_id, sizeof(setup->run_id), 0) < 0)
		return op_error_os(errno,
				   "cannot make an id for the recording");
	return op_supervisor_carry_on(supervisor);
}

struct op_error *op_supervisor_order(struct op_supervisor *supervisor,
				     const struct op_order *order)
{
	enum op_order_kind kind;

	if (!supervisor->collector)
		return NULL;
	op_order_send(supervisor->orders, order);
	return op_supervisor_await(supervisor, &kind);
}
