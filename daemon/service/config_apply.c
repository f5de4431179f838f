/* From a configuration to a recording's options, checked on this machine. */
#include <grp.h>
#include <pwd.h>

#include "daemon/service/config.h"
#include "libop/collect/op_future_cgroup.h"

static struct op_error *add_events(const struct config *config,
				   const char *list, struct op_events *events)
{
	const struct op_event_rate rate = { config->frequency ?
						    config->frequency :
						    SERVICE_FREQUENCY,
					    config->frequency != 0 };
	size_t first = events->count;

	OP_TRY(op_events_add(events, list, rate));
	for (size_t i = first; i < events->count; i++) {
		OP_TRY(op_event_check(&events->items[i]));
		if (config->stacks)
			OP_TRY(op_event_check_for_stacks(&events->items[i]));
	}
	return NULL;
}

static struct op_error *choose_events(const struct config *config,
				      struct op_events *events)
{
	for (size_t i = 0; i < config->events.count; i++) {
		struct op_error *err =
			add_events(config, config->events.items[i], events);

		if (err)
			return op_error_wrap(err, "%s: line %u", config->path,
					     config->event_lines[i]);
	}
	return events->count ?
		       NULL :
		       config_blame(config, "frequency",
				    add_events(config, "default", events));
}

static struct op_error *copy(const char *text, char **ret)
{
	*ret = text ? strdup(text) : NULL;
	return *ret || !text ? NULL : op_error_nomem();
}

static struct op_error *choose_account(const struct config *config,
				       const char *key, const char *name,
				       char **ret)
{
	uint64_t number;

	if (!name || op_parse_number(name, 10, &number) ||
	    (strcmp(key, "user") ? getgrnam(name) != NULL :
				   getpwnam(name) != NULL))
		return copy(name, ret);
	return config_blame(
		config, key,
		op_error_hint(
			op_error_new(OP_ERROR_USAGE, "there is no %s \"%s\"",
				     key, name),
			"create it with '%sadd --system', or name another",
			key));
}

/* A new kernel must not end the history until someone edits the file. */
static struct op_error *choose_vmlinux(const struct config *config,
				       const struct op_notifier *lenient,
				       char **ret)
{
	struct op_error *err =
		config->vmlinux ? op_check_vmlinux(config->vmlinux) : NULL;

	if (!err)
		return copy(config->vmlinux, ret);
	err = config_blame(config, "vmlinux", err);
	if (!lenient)
		return err;
	op_notify_error(lenient, op_error_hint(err, "going on without it"));
	return NULL;
}

struct op_error *config_apply(const struct config *config,
			      const struct op_notifier *lenient,
			      struct op_recording_options *options)
{
	struct op_collector_settings *settings = &options->settings;

	options->session_dir = config_session_dir(config);
	options->retention = config->retention;
	settings->max_depth = config->stacks ? OP_MAX_DEPTH : 0;
	settings->unwinding = config->unwinding;
	settings->separation = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL;
	OP_TRY(choose_events(config, &settings->events));
	if (config->cgroup)
		OP_TRY(config_blame(config, "cgroup",
				    op_check_future_cgroup(config->cgroup)));
	OP_TRY(copy(config->cgroup, &options->cgroup));
	OP_TRY(choose_account(config, "user", config->user, &options->user));
	OP_TRY(choose_account(config, "group", config->group, &options->group));
	OP_TRY(choose_vmlinux(config, lenient, &settings->vmlinux));
	op_for_each (dir, &config->debug_dirs)
		OP_TRY(op_texts_add(&settings->search.debug_dirs, "%s", *dir));
	settings->target = config->cgroup ?
				   op_format("cgroup %s", config->cgroup) :
				   op_format("the whole system");
	return settings->target ? NULL : op_error_nomem();
}
