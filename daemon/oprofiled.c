/* oprofiled: the service, or the daemon that opcontrol starts and steers. */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "daemon/recording_options.h"
#include "daemon/service/config.h"
#include "daemon/service/service.h"
#include "libop/collect/op_orders.h"
#include "libop/collect/op_unwinder.h"
#include "libop/db/op_session.h"

static struct {
	char **images, *config, *separation, *ring_samples, *callgraph;
	int check_config;
	int daemonize, paused, no_vmlinux, verbose;
} given;

static struct poptOption table[] = {
	{ "config", 0, POPT_ARG_STRING, &given.config, 0,
	  "be the service, with all settings from this file", "FILE" },
	{ "check-config", 0, POPT_ARG_NONE, &given.check_config, 0,
	  "only check that file, or " SERVICE_CONFIG, NULL },
	{ "daemonize", 0, POPT_ARG_NONE, &given.daemonize, 0,
	  "go into the background once sampling has begun", NULL },
	{ "paused", 0, POPT_ARG_NONE, &given.paused, 0,
	  "sample only after opcontrol --start", NULL },
	{ "separate", 0, POPT_ARG_STRING, &given.separation, 0,
	  "how reports split samples: none, lib, kernel, thread, cpu, all",
	  "LIST" },
	{ "image", 0, POPT_ARG_ARGV, &given.images, 0,
	  "keep only the samples in this binary", "PATH" },
	{ "no-vmlinux", 0, POPT_ARG_NONE, &given.no_vmlinux, 0,
	  "the same as giving no --vmlinux", NULL },
	{ "callgraph", 0, POPT_ARG_STRING, &given.callgraph, 0,
	  "the greatest depth of call stacks", "N" },
	{ "ring-samples", 0, POPT_ARG_STRING, &given.ring_samples, 0,
	  "make each CPU's buffer hold this many samples", "N" },
	{ "verbose", 'V', POPT_ARG_NONE, &given.verbose, 0,
	  "accepted for OProfile's sake; the log is always complete", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, recording_option_table, 0, NULL,
	  NULL },
	OP_CLI_HELP,
	OP_CLI_EXAMPLES(
		"\n  oprofiled --check-config"
		"\n  sudo oprofiled --config=/etc/opscope/oprofiled.conf"),
	POPT_TABLEEND
};

static struct op_error *read_separation(uint32_t *ret)
{
	uint64_t mask;

	if (given.separation && op_parse_number(given.separation, 0, &mask) &&
	    mask < 2 * OP_SEPARATE_CPU) {
		*ret = mask;
		return NULL;
	}
	struct op_error *err = op_parse_separation(given.separation, ret);

	return err ? op_error_wrap(err, "--separate") : NULL;
}

/* Without a @text, *@number stays as it is. */
static struct op_error *read_number(const char *option, const char *text,
				    size_t *number)
{
	uint64_t value = *number;

	if (text && (!op_parse_number(text, 0, &value) || value > INT32_MAX))
		return op_error_new(
			OP_ERROR_USAGE,
			"%s: expected a number from 0 to %d, not \"%s\"",
			option, INT32_MAX, text);
	*number = value;
	return NULL;
}

static struct op_error *configure(struct op_recording_options *options)
{
	size_t depth = recording_arguments.unwind ? OP_MAX_DEPTH : 0;

	OP_TRY(read_number("--callgraph", given.callgraph, &depth));
	OP_TRY(read_number("--ring-samples", given.ring_samples,
			   &options->ring_samples));
	options->paused = given.paused;
	options->settings.max_depth = op_limit_depth(depth, &op_cli_stderr);
	OP_TRY(read_separation(&options->settings.separation));
	for (char **image = given.images; image && *image; image++) {
		/* The kernel tells paths without links; the file may come
		 * later. */
		op_auto(free) char *real = realpath(*image, NULL);

		OP_TRY(op_texts_add(&options->settings.only_images, "%s",
				    real ? real : *image));
	}
	return apply_recording_arguments(OP_DAEMON_FREQUENCY, options);
}

static void report_ready(void *context)
{
	int *starter = context;

	/* So that the daemon keeps no file system busy but its session's. */
	if (!chdir("/"))
		op_order_answer(*starter, OP_ORDER_DONE, NULL);
	op_drop_fd(starter);
}

static struct op_error *await_daemon(int socket)
{
	struct op_order answer;

	op_order_receive(socket, &answer);
	if (answer.kind == OP_ORDER_NONE)
		return op_error_new(OP_ERROR_OS,
				    "the daemon died as it started");
	return op_order_error(&answer);
}

/* The caller may be waiting for the end of any pipe that it gave us. */
static int detach(int starter)
{
	enum {
		KEPT = STDERR_FILENO + 1
	};

	setsid();
	dup2(starter, KEPT);
	closefrom(KEPT + 1);
	int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd < KEPT; fd++)
		dup2(null, fd);
	if (null > KEPT)
		close(null);
	return KEPT;
}

static struct op_error *
record_in_background(struct op_recording_options *options)
{
	struct op_recording_outcome outcome;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0 ||
	    (pid = fork()) < 0)
		return op_error_os(errno, "cannot start the daemon");
	if (pid) {
		close(ends[1]);
		return await_daemon(ends[0]);
	}
	int starter = detach(ends[1]);

	options->started = report_ready;
	options->context = &starter;
	struct op_error *err = op_record(options, &outcome);

	if (starter < 0)
		return err;
	op_order_answer(starter, OP_ORDER_FAILED, err);
	return NULL;
}

static struct op_error *check_service_arguments(void)
{
	const struct recording_arguments *shared = &recording_arguments;

	if (!given.images && !given.separation && !given.ring_samples &&
	    !given.callgraph && !given.daemonize && !given.paused &&
	    !given.no_vmlinux && !shared->events && !shared->debug_dirs &&
	    !shared->frequency && !shared->vmlinux && !shared->cgroup &&
	    !shared->session_dir && !shared->group && !shared->unwind)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "the service takes no settings as options"),
		"put them in its file; see man oprofiled.conf");
}

static struct op_error *run_service(int *status)
{
	OP_TRY(check_service_arguments());
	if (given.check_config)
		return service_check(given.config ? given.config :
						    SERVICE_CONFIG);
	*status = service_run(given.config);
	return NULL;
}

static struct op_error *run(poptContext context, int *status)
{
	op_auto(recording_options) struct op_recording_options options = {
		.session_dir = OP_DEFAULT_SESSION_DIR,
		.log_name = "oprofiled.log",
		.append = true,
		.controlled = true,
		.notifier = op_cli_stderr,
	};
	struct op_recording_outcome outcome;
	int code = poptGetNextOpt(context);

	if (code < -1)
		return op_cli_option_error(context, code);
	if (poptPeekArg(context))
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "unexpected argument \"%s\"",
						  poptPeekArg(context)),
				     "to record a command, use operf");
	if (given.config || given.check_config)
		return run_service(status);
	OP_TRY(configure(&options));
	return given.daemonize ? record_in_background(&options) :
				 op_record(&options, &outcome);
}

int main(int argc, const char **argv)
{
	op_cli_reserve_standard_descriptors();
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);
	int status = EXIT_SUCCESS;

	return op_cli_finish(run(context, &status)) ? EXIT_FAILURE : status;
}
