#include "daemon/recording_options.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "libop/collect/op_unwinder.h"

struct recording_arguments recording_arguments;

struct poptOption recording_option_table[] = {
	{ "events", 'e', POPT_ARG_ARGV, &recording_arguments.events, 0,
	  "sample these events, each NAME[:COUNT[:MASK[:KERNEL[:USER]]]]",
	  "LIST" },
	OP_CLI_ALIAS("event", POPT_ARG_ARGV, &recording_arguments.events),
	{ "frequency", 'F', POPT_ARG_STRING, &recording_arguments.frequency, 0,
	  "samples a second, for events without a count", "HZ" },
	{ "unwind", 0, POPT_ARG_STRING, &recording_arguments.unwind, 0,
	  "record call stacks, unwound by auto (default), kernel, copy, fp or check",
	  "HOW" },
	{ "cgroup", 0, POPT_ARG_STRING, &recording_arguments.cgroup, 0,
	  "record only the cgroup with this directory", "PATH" },
	{ "session-dir", 'd', POPT_ARG_STRING, &recording_arguments.session_dir,
	  0, "keep the samples under DIR/samples", "DIR" },
	{ "group", 0, POPT_ARG_STRING, &recording_arguments.group, 0,
	  "let this group read the session", "GROUP" },
	{ "vmlinux", 'k', POPT_ARG_STRING, &recording_arguments.vmlinux, 0,
	  "name the kernel from this image", "FILE" },
	{ "debug-dir", 0, POPT_ARG_ARGV, &recording_arguments.debug_dirs, 0,
	  "look for debug files here too", "DIR" },
	POPT_TABLEEND
};

/* With waits, only a clock tells running time in their unit. */
static struct op_error *choose_events(uint32_t default_frequency,
				      struct op_collector_settings *settings)
{
	const struct recording_arguments *given = &recording_arguments;
	char *clock[] = { (char[]){ "cpu-clock" }, NULL };
	bool needs_clock = settings->off_cpu;

	if (given->events || !needs_clock)
		OP_TRY(op_events_choose(&settings->events, given->events,
					given->frequency, default_frequency));
	op_for_each (event, &settings->events)
		needs_clock &= !event->is_clock;
	return needs_clock ?
		       op_events_choose(&settings->events, clock,
					given->frequency, default_frequency) :
		       NULL;
}

/* Absolute, since reports are run from elsewhere. */
static struct op_error *resolve(const char *option, const char *path,
				char **ret)
{
	*ret = realpath(path, NULL);
	return *ret ? NULL : op_error_os(errno, "%s=%s", option, path);
}

/* Absolute, since it is opened again if it is created anew. */
static struct op_error *choose_cgroup(const char *path, char **ret)
{
	*ret = realpath(path, NULL);
	if (!*ret)
		*ret = strdup(path); /* opening it will explain what is wrong */
	return *ret ? NULL : op_error_nomem();
}

struct op_error *apply_recording_arguments(uint32_t default_frequency,
					   struct op_recording_options *options)
{
	const struct recording_arguments *given = &recording_arguments;
	struct op_collector_settings *settings = &options->settings;

	OP_TRY(choose_events(default_frequency, settings));
	if (given->unwind)
		OP_TRY(op_parse_unwinding(given->unwind, &settings->unwinding));
	if (given->vmlinux) {
		struct op_error *err = resolve("--vmlinux", given->vmlinux,
					       &settings->vmlinux);

		if (err)
			return op_error_hint(err,
					     "leave the option out to name "
					     "the kernel from kallsyms");
	}
	for (char **dir = given->debug_dirs; dir && *dir; dir++) {
		op_auto(free) char *path = NULL;

		OP_TRY(resolve("--debug-dir", *dir, &path));
		OP_TRY(op_texts_add(&settings->search.debug_dirs, "%s", path));
	}
	if (given->cgroup)
		OP_TRY(choose_cgroup(given->cgroup, &options->cgroup));
	if (given->group && !(options->group = strdup(given->group)))
		return op_error_nomem();
	if (given->session_dir)
		options->session_dir = given->session_dir;
	if (!settings->target)
		settings->target =
			given->cgroup ? op_format("cgroup %s", given->cgroup) :
					op_format("the whole system");
	return settings->target ? NULL : op_error_nomem();
}
