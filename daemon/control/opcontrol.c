/* opcontrol: steers oprofiled. Scripts match what it prints. */
#include <errno.h>
#include <string.h>

#include "daemon/control/check.h"
#include "daemon/control/command.h"
#include "daemon/control/daemon.h"
#include "daemon/control/health.h"
#include "daemon/control/store.h"
#include "daemon/service/config.h"
#include "events/op_event.h"
#include "events/op_event_list.h"
#include "libop/collect/op_history_mark.h"
#include "libop/db/op_session.h"
#include "libutil/op_cli.h"
#include "libutil/op_time.h"

/* Without the program's name: scripts know a message by its opening words. */
static void print_message(void *context, const char *message)
{
	(void)context;
	fflush(stdout);
	op_write_printable(stderr, message);
	fputc('\n', stderr);
}

static const struct op_notifier tell_user = { print_message, NULL };

static struct op_error *save_settings(struct store *store)
{
	bool waits;

	OP_TRY(store_save(store, &waits));
	if (waits)
		op_notify(
			&tell_user,
			"The daemon keeps its settings; the new ones apply after --shutdown.");
	return NULL;
}

static struct op_error *setup(const struct command *command)
{
	op_auto(store) struct store store = STORE_INIT;

	OP_TRY(store_open(&store, true));
	OP_TRY(command_apply(command, &tell_user, &store.next));
	OP_TRY(settings_check(&store.next, command->given));
	return save_settings(&store);
}

/* The commonest first mistake, which deserves its own cure. */
static struct op_error *check_default_dir(const char *dir)
{
	if (geteuid() && !strcmp(dir, OP_DEFAULT_SESSION_DIR) &&
	    access(dir, W_OK))
		return op_error_os(EACCES, "cannot write to %s", dir);
	return NULL;
}

static void announce_daemon(const struct settings *settings)
{
	if (!settings->events.count) {
		fputs("Using default event: ", stdout);
		settings_print_event(settings, "default");
	}
	fputs("Using 2.6+ OProfile kernel interface.\nUsing log file ", stdout);
	op_write_printable(stdout, settings->session_dir);
	puts("/samples/oprofiled.log\nDaemon started.");
}

static struct op_error *launch(const struct command *command,
			       struct store *store)
{
	const struct settings *settings = &store->next;
	pid_t pid;

	OP_TRY(check_default_dir(settings->session_dir));
	OP_TRY(settings_check(settings, ~command->given));
	OP_TRY(daemon_launch(settings, command->action == ACTION_START_DAEMON,
			     command->verbose));
	announce_daemon(settings);
	if (!op_failed(op_control_listener(settings->session_dir, &pid)))
		store_note_live(settings, pid);
	if (store->daemon_runs &&
	    strcmp(store->current.session_dir, settings->session_dir) != 0)
		op_notify(&tell_user,
			  "The daemon of %s runs on; --session-dir reaches it.",
			  store->current.session_dir);
	/* The daemon runs now, so this start has succeeded in any case. */
	op_notify_error(&tell_user, command->given ? store_commit(store) :
						     store_promote(store));
	return NULL;
}

static struct op_error *start(const struct command *command)
{
	op_auto(store) struct store store = STORE_INIT;
	bool samples = command->action == ACTION_START;
	struct op_daemon_state state;

	OP_TRY(store_open(&store, command->given));
	OP_TRY(command_apply(command, &tell_user, &store.next));
	OP_TRY(settings_check(&store.next, command->given));
	const char *dir = command->session_dir ? command->session_dir :
						 store.current.session_dir;

	OP_TRY(op_check_not_history(dir));
	OP_TRY(daemon_ask(dir, samples ? OP_CONTROL_START : OP_CONTROL_STATUS,
			  "", &state));
	if (!state.pid)
		OP_TRY(launch(command, &store));
	else if (command->given)
		OP_TRY(save_settings(&store));
	if (samples)
		puts("Profiler running.");
	return NULL;
}

static struct op_error *dump(const char *dir)
{
	struct op_daemon_state state = { 0 };
	struct op_error *err = daemon_ask(dir, OP_CONTROL_DUMP, "", &state);

	if (!err && !state.pid)
		err = op_error_hint(op_error_new(OP_ERROR_MISSING,
						 "no daemon runs in %s", dir),
				    "start one with opcontrol --start");
	return err ? op_error_wrap(err,
				   "Unable to complete dump of oprofile data") :
		     NULL;
}

static struct op_error *stop(const char *dir)
{
	struct op_daemon_state state;

	OP_TRY(daemon_ask(dir, OP_CONTROL_STOP, "", &state));
	if (!state.pid)
		op_notify(&tell_user, "Daemon not running");
	else if (state.sampling)
		puts("Stopping profiling.");
	return NULL;
}

/* They count as in force anyway once their daemon has gone. */
static void promote_pending_settings(void)
{
	op_auto(store) struct store store = STORE_INIT;

	if (!op_failed(store_open(&store, false)))
		op_notify_error(&tell_user, store_promote(&store));
}

static struct op_error *shut_down(const char *dir, bool silent_if_idle)
{
	struct op_daemon_state state;

	OP_TRY(daemon_end(dir, &tell_user, &state));
	if (state.sampling)
		puts("Stopping profiling.");
	if (state.pid)
		puts("Killing daemon.");
	else if (!silent_if_idle)
		op_notify(&tell_user, "Daemon not running");
	promote_pending_settings();
	return NULL;
}

/* The collector of a daemon that was killed holds the lock a moment longer. */
static struct op_error *lock_session_dir(const char *path,
					 struct op_session_dir **ret)
{
	int64_t deadline = op_now(CLOCK_MONOTONIC) + OP_SECOND;

	for (;;) {
		struct op_error *err = op_session_dir_lock(path, ret);

		if (!err || err->kind != OP_ERROR_BUSY ||
		    !pause_before(deadline))
			return err;
		op_error_destroy(err);
	}
}

/* Save the current session as @name, or without a name empty it. */
static struct op_error *renew_session(const char *path, const char *name)
{
	op_auto(session_dir) struct op_session_dir *dir = NULL;
	struct op_daemon_state state;

	OP_TRY(daemon_ask(path, name ? OP_CONTROL_SAVE : OP_CONTROL_RESET,
			  name ? name : "", &state));
	if (state.pid) {
		puts("Signalling daemon... done");
		return NULL;
	}
	if (access(path, F_OK) && errno == ENOENT)
		return name ? op_error_new(OP_ERROR_MISSING,
					   "%s does not exist", path) :
			      NULL;
	OP_TRY(lock_session_dir(path, &dir));
	return name ? op_session_save(dir, name) : op_session_reset(dir);
}

static struct op_error *save_session(const char *dir, const char *name)
{
	struct op_error *err = renew_session(dir, name);

	if (!err || err->kind != OP_ERROR_MISSING)
		return err;
	op_notify_error(&tell_user,
			op_error_wrap(err, "No current session to save"));
	return NULL;
}

static struct op_error *daemon_status(const struct command *command)
{
	op_auto(store) struct store store = STORE_INIT;
	op_auto(settings) struct settings live = { 0 };
	struct op_daemon_state state;

	OP_TRY(store_open(&store, false));
	if (command->session_dir)
		OP_TRY(settings_apply(&store.current, SET_SESSION_DIR,
				      command->session_dir, true));
	const char *dir = store.current.session_dir;

	OP_TRY(daemon_ask(dir, OP_CONTROL_STATUS, "", &state));
	OP_TRY(settings_init(&live));
	if (state.pid)
		printf("Daemon %s: pid %u\n",
		       state.sampling ? "running" : "paused", state.pid);
	else
		puts("Daemon not running");
	if (!state.health.is_service)
		settings_print(
			state.pid && store_read_live(dir, state.pid, &live) ?
				&live :
				&store.current);
	if (state.pid)
		health_print("", dir, &state);
	return NULL;
}

/*
 * A file that is absent or has a mistake is no reason to fail: a service that
 * has refused it runs on, and its session-dir has been read if it came first.
 */
static struct op_error *find_service(const char *path, struct config *ret)
{
	op_auto(error) struct op_error *err = config_read(path, ret);

	return strcmp(path, SERVICE_CONFIG) != 0 && !ret->session_dir ?
		       op_take(&err) :
		       NULL;
}

static struct op_error *status(const struct command *command)
{
	op_auto(config) struct config config = {};

	if (!command->service)
		OP_TRY(daemon_status(command));
	if (!command->service && command->session_dir)
		return NULL;
	OP_TRY(find_service(
		command->service ? command->service : SERVICE_CONFIG, &config));
	return health_print_service(config_session_dir(&config),
				    command->service);
}

static struct op_error *dump_service(const char *path)
{
	op_auto(config) struct config config = {};
	struct op_daemon_state state;

	OP_TRY(find_service(path, &config));
	struct op_error *err = daemon_ask(config_session_dir(&config),
					  OP_CONTROL_DUMP, "", &state);

	if (err && (err->os_code == EACCES || err->os_code == EPERM) &&
	    !state.pid)
		return op_error_hint(
			err, "use sudo, or wait: it flushes every 5 seconds");
	if (err || state.health.is_service)
		return err;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING, "the service is not running"),
		"start it with 'sudo systemctl enable --now oprofiled'");
}

static struct op_error *steer(const struct command *command, const char *dir)
{
	if (command->action == ACTION_DUMP)
		return dump(dir);
	OP_TRY(op_check_not_history(dir));
	switch (command->action) {
	case ACTION_STOP:
		return stop(dir);
	case ACTION_RESET:
		return renew_session(dir, NULL);
	case ACTION_SAVE:
		return save_session(dir, command->session_name);
	default:
		return shut_down(dir, command->action == ACTION_DEINIT);
	}
}

/* With --session-dir, a broken daemonrc cannot keep a daemon from ending. */
static struct op_error *find_and_steer(const struct command *command)
{
	op_auto(store) struct store store = STORE_INIT;

	if (command->service)
		return dump_service(command->service);
	if (command->session_dir)
		return steer(command, command->session_dir);
	OP_TRY(store_open(&store, false));
	return steer(command, store.current.session_dir);
}

/* Settings only name a vmlinux, so bad ones do not hold up the check. */
static struct op_error *check(const struct command *command)
{
	op_auto(store) struct store store = STORE_INIT;

	if (command->kernel_config)
		return check_kernel_config(command->kernel_config);
	struct op_error *err = store_open(&store, false);
	const struct settings *settings =
		err ? &(struct settings){ 0 } : &store.next;

	op_notify_error(&tell_user, err);
	return check_machine(settings);
}

static struct op_error *run(int argc, const char **argv)
{
	op_auto(command) struct command command = { 0 };

	OP_TRY(command_parse(&command, argc, argv));
	switch (command.action) {
	case ACTION_HELP:
	case ACTION_USAGE:
	case ACTION_VERSION:
		return NULL;
	case ACTION_SETUP:
		return setup(&command);
	case ACTION_INIT:
		return op_check_system_wide();
	case ACTION_CHECK:
		return check(&command);
	case ACTION_LIST_EVENTS:
		return op_list_events(stdout, (struct op_list_options){ 0 });
	case ACTION_START:
	case ACTION_START_DAEMON:
		return start(&command);
	case ACTION_STATUS:
		return status(&command);
	default:
		return find_and_steer(&command);
	}
}

int main(int argc, const char **argv)
{
	struct op_error *err = run(argc, argv);

	if (!err)
		return op_cli_finish(NULL);
	if (geteuid() && !err->hint &&
	    (err->os_code == EACCES || err->os_code == EPERM))
		err = op_error_hint(
			op_error_wrap(
				err,
				"Normal users are limited to their own daemon"),
			"use sudo, or a --session-dir that you own");
	op_notify_error(&tell_user, err);
	return EXIT_FAILURE;
}
