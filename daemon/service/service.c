#include "daemon/service/service.h"

#include <errno.h>
#include <signal.h>

#include "daemon/service/config.h"
#include "daemon/service/journal.h"
#include "libop/collect/op_back_off.h"
#include "libop/collect/op_control.h"
#include "libop/collect/op_run.h"
#include "libutil/op_time.h"

struct service {
	const char *path;
	struct config config; /* as it was when the recording began */
	struct op_recording_options options;
	struct op_service hooks;
	char obstacle[512]; /* to starting, as last logged; or "" */
};

static void tell_ready(const struct service *service, const char *verb)
{
	const struct op_collector_settings *settings =
		&service->options.settings;
	char rates[256], status[1024];

	op_describe_sampling(settings, rates, sizeof(rates));
	snprintf(status, sizeof(status), "recording %s: %s", settings->target,
		 rates);
	op_notify(&journal_info, "%s%s", verb, status);
	journal_tell_state("READY=1", status);
}

static void started(void *context)
{
	struct service *service = context;

	service->obstacle[0] = '\0';
	tell_ready(service, "");
}

static struct op_error *needs_restart(const struct config *config,
				      const char *key)
{
	return config_blame(
		config, key,
		op_error_hint(op_error_new(OP_ERROR_USAGE,
					   "a reload cannot change it"),
			      "run 'systemctl restart oprofiled'"));
}

static struct op_error *check_unchanged(const struct config *config,
					const char *key, const char *now,
					const char *before)
{
	return strcmp(now ? now : "", before ? before : "") != 0 ?
		       needs_restart(config, key) :
		       NULL;
}

static struct op_error *reread(void *context, struct op_recording_options *ret)
{
	const struct service *service = context;
	const struct config *before = &service->config;
	op_auto(config) struct config config = {};

	journal_tell_state("RELOADING=1", "reloading");
	OP_TRY(config_read(service->path, &config));
	OP_TRY(check_unchanged(&config, "session-dir",
			       config_session_dir(&config),
			       config_session_dir(before)));
	OP_TRY(check_unchanged(&config, "user", config.user, before->user));
	OP_TRY(check_unchanged(&config, "group", config.group, before->group));
	struct op_error *err = config_apply(&config, NULL, ret);

	ret->session_dir = config_session_dir(before);
	return err;
}

static struct op_error *refused(struct op_error *err)
{
	return op_error_wrap(err,
			     "not reloaded, and the running settings stay");
}

static void reloaded(void *context, struct op_error *err)
{
	if (!err) {
		tell_ready(context, "reloaded; ");
		return;
	}
	err = refused(err);
	op_auto(free) char *status = strdup(err->message);

	op_notify_error(&journal_error, err);
	journal_tell_state("READY=1", status ? status : "not reloaded");
}

/* Changes nothing if it fails. */
static struct op_error *load(struct service *service)
{
	op_auto(config) struct config config = {};
	op_auto(recording_options) struct op_recording_options options = {
		.append = true,
		.controlled = true,
		.service = &service->hooks,
		.notifier = journal_warning,
		.started = started,
		.context = service,
	};

	OP_TRY(config_read(service->path, &config));
	OP_TRY(config_apply(&config, &journal_warning, &options));
	op_recording_options_clear(&service->options);
	config_clear(&service->config);
	service->options = options;
	service->config = config;
	options = (struct op_recording_options){};
	config = (struct config){};
	return NULL;
}

/* What holds the lock and does not answer is on its way out. */
static bool has_rival(const struct service *service)
{
	const struct op_control_request request = { .action =
							    OP_CONTROL_STATUS };
	struct op_daemon_state state;

	return !op_failed(op_control_ask(service->options.session_dir, &request,
					 &state)) &&
	       state.pid;
}

static bool may_pass(const struct service *service, const struct op_error *err)
{
	static const int shortages[] = {
		ENOSPC, EDQUOT, EROFS,	EIO,   EMFILE,
		ENFILE, ENOMEM, EAGAIN, EBUSY, ECHILD
	};

	for (size_t i = 0; i < OP_COUNT_OF(shortages); i++)
		if (err->os_code == shortages[i])
			return true;
	return err->kind == OP_ERROR_BUSY && !has_rival(service);
}

/* It counts as ready, or systemd would end it for being slow to start. */
static void tell_obstacle(struct service *service, struct op_error *err)
{
	op_auto(error) struct op_error *told =
		op_error_wrap(err, "waiting to start");

	if (!strncmp(service->obstacle, told->message,
		     sizeof(service->obstacle) - 1))
		return;
	snprintf(service->obstacle, sizeof(service->obstacle), "%s",
		 told->message);
	op_notify(&journal_warning, "%s; trying again until it works",
		  told->message);
	/* The collector of a killed service needs only a moment. */
	if (told->kind != OP_ERROR_BUSY)
		journal_tell_state("READY=1", service->obstacle);
}

static sigset_t awaited_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGTERM);
	return signals;
}

/* False if the service is to end. */
static bool wait_to_retry(struct service *service, int64_t time)
{
	const sigset_t signals = awaited_signals();
	int got = sigtimedwait(
		&signals, NULL,
		&(struct timespec){ time / OP_SECOND, time % OP_SECOND });

	if (got != SIGHUP)
		return got < 0;
	journal_tell_state("RELOADING=1", "reloading");
	struct op_error *err = load(service);

	op_notify_error(&journal_error, err ? refused(err) : NULL);
	journal_tell_state("READY=1", service->obstacle);
	service->obstacle[0] = '\0';
	return true;
}

static struct op_error *serve(struct service *service)
{
	struct op_back_off back_off = {};
	struct op_recording_outcome outcome;

	OP_TRY(load(service));
	do {
		struct op_error *err = op_record(&service->options, &outcome);

		if (!err || outcome.began || !may_pass(service, err))
			return err;
		tell_obstacle(service, err);
	} while (wait_to_retry(
		service, op_back_off_next(&back_off, op_now(CLOCK_MONOTONIC))));
	return NULL;
}

int service_run(const char *path)
{
	struct service service = {
		.path = path, .hooks = { reread, reloaded, journal_info }
	};
	sigset_t signals = awaited_signals();

	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (op_failed(journal_open()))
		return EXIT_FAILURE;
	struct op_error *err = serve(&service);
	int status = err ? EXIT_FAILURE : EXIT_SUCCESS;

	if (!err)
		op_notify(&journal_info, "stopped");
	op_notify_error(&journal_error, err);
	op_recording_options_clear(&service.options);
	config_clear(&service.config);
	return status;
}

/* A signal has no answer, so systemctl learns of a refusal only from this. */
static struct op_error *check_reload(const struct config *config, uint64_t pid)
{
	const struct op_control_request request = { .action =
							    OP_CONTROL_STATUS };
	struct op_daemon_state state;

	OP_TRY(op_control_ask(config_session_dir(config), &request, &state));
	if (state.pid != pid)
		return op_error_wrap(needs_restart(config, "session-dir"),
				     "the service is not recording into %s",
				     config_session_dir(config));
	OP_TRY(check_unchanged(config, "user", config->user,
			       state.health.user));
	return check_unchanged(config, "group", config->group,
			       state.health.group);
}

struct op_error *service_check(const char *path)
{
	op_auto(config) struct config config = {};
	op_auto(recording_options) struct op_recording_options options = {};
	const char *running = getenv("MAINPID");
	uint64_t pid;

	OP_TRY(config_read(path, &config));
	OP_TRY(config_apply(&config, NULL, &options));
	return running && op_parse_number(running, 10, &pid) ?
		       check_reload(&config, pid) :
		       NULL;
}
