#include "daemon/control/command.h"

#include <string.h>

#include "daemon/service/config.h"
#include "libop/collect/op_unwinder.h"
#include "libutil/op_cli.h"

/* What poptGetNextOpt() returns; an action is its own code. */
enum {
	CODE_SETUP = ACTION_COUNT,
	CODE_VERBOSE,
	CODE_NO_VMLINUX,
	CODE_KERNEL_CONFIG,
	CODE_SERVICE,
	CODE_SETTING, /* plus its id */
};

#define FLAG(name, letter, code, help)                              \
	{                                                           \
		name, letter, POPT_ARG_NONE, NULL, code, help, NULL \
	}

static struct poptOption action_options[] = {
	FLAG("start", 's', ACTION_START,
	     "start sampling, and the daemon if need be"),
	FLAG("start-daemon", 0, ACTION_START_DAEMON,
	     "start the daemon, paused"),
	FLAG("dump", 'd', ACTION_DUMP, "write all samples so far to disk"),
	FLAG("stop", 't', ACTION_STOP, "dump, and pause"),
	FLAG("shutdown", 'h', ACTION_SHUTDOWN, "dump, and end the daemon"),
	FLAG("deinit", 0, ACTION_DEINIT,
	     "the same, but silent if there is none"),
	FLAG("reset", 0, ACTION_RESET, "empty the current session"),
	{ "save", 0, POPT_ARG_STRING, NULL, ACTION_SAVE,
	  "rename the current session", "NAME" },
	FLAG("status", 0, ACTION_STATUS,
	     "show the health of the daemon and of the service"),
	{ "service", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL,
	  CODE_SERVICE, "with --dump or --status: the service, not the daemon",
	  "CONFIG" },
	FLAG("check", 0, ACTION_CHECK,
	     "show what works here, and how to mend the rest"),
	{ "kernel-config", 0, POPT_ARG_STRING, NULL, CODE_KERNEL_CONFIG,
	  "with --check: judge this .config instead", "FILE" },
	FLAG("init", 0, ACTION_INIT, "check that the kernel lets you sample"),
	FLAG("list-events", 'l', ACTION_LIST_EVENTS, "list this CPU's events"),
	FLAG("version", 'v', ACTION_VERSION, "show the version"),
	FLAG("usage", 0, ACTION_USAGE, "list the options briefly"),
	FLAG("help", '?', ACTION_HELP, "show this help"),
	POPT_TABLEEND
};

static const struct poptOption other_settings[] = {
	FLAG("no-vmlinux", 0, CODE_NO_VMLINUX,
	     "name the kernel without a given image"),
	{ "events", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL,
	  CODE_SETTING + SET_EVENT, NULL, NULL },
	FLAG("setup", 0, CODE_SETUP, "may precede settings"),
	OP_CLI_VERBOSE(CODE_VERBOSE, "accepted; the log is always complete"),
	POPT_TABLEEND
};

struct parser {
	poptContext context;
	struct command *command;
	bool setup_given;
	bool clash; /* two actions were given */
};

static struct op_error *usage_error(const char *message)
{
	return op_error_hint(op_error_new(OP_ERROR_USAGE, "%s", message),
			     "see opcontrol --help");
}

static void list_settings(struct poptOption *table)
{
	for (int id = 0; id < SETTING_COUNT; id++) {
		const struct setting *row = &setting_table[id];

		table[id] = (struct poptOption){
			.longName = row->option,
			.shortName = row->letter,
			.argInfo = POPT_ARG_STRING |
				   (row->help ? 0 : POPT_ARGFLAG_DOC_HIDDEN),
			.val = CODE_SETTING + id,
			.descrip = row->help,
			.argDescrip = row->value_name,
		};
	}
	memcpy(table + SETTING_COUNT, other_settings, sizeof(other_settings));
}

static struct op_error *unknown_option(const char *word)
{
	return op_error_new(OP_ERROR_USAGE,
			    "Unknown option \"%s\". See opcontrol --help",
			    word);
}

static struct op_error *check_verbose(poptContext context, const char *topics)
{
	const char *stray;

	OP_TRY(op_cli_read_verbose(context, topics, &stray));
	return stray ? unknown_option(stray) : NULL;
}

static struct op_error *note_setting(struct command *command,
				     enum setting_id id, const char *value)
{
	command->given |= 1 << id;
	if (id == SET_IMAGE)
		return op_texts_split(&command->values[id],
				      *value ? value : "all");
	return op_texts_add(&command->values[id], "%s", value);
}

static void note_action(struct parser *parser, enum action action)
{
	enum action before = parser->command->action;

	parser->clash |= before && (before != action || action == ACTION_SAVE);
	parser->command->action = OP_MAX(before, action);
}

static struct op_error *replace_text(char **text, const char *value)
{
	free(*text);
	*text = strdup(value);
	return *text ? NULL : op_error_nomem();
}

static struct op_error *note_option(struct parser *parser, int code,
				    const char *value)
{
	struct command *command = parser->command;

	if (code >= CODE_SETTING)
		return note_setting(command, code - CODE_SETTING, value);
	switch (code) {
	case CODE_NO_VMLINUX:
		return note_setting(command, SET_VMLINUX, "none");
	case CODE_SETUP:
		parser->setup_given = true;
		return NULL;
	case CODE_VERBOSE:
		command->verbose = true;
		return check_verbose(parser->context, value);
	case ACTION_SAVE:
		note_action(parser, code);
		return replace_text(&command->session_name, value);
	case CODE_SERVICE:
		return replace_text(&command->service,
				    *value ? value : SERVICE_CONFIG);
	case CODE_KERNEL_CONFIG:
		return replace_text(&command->kernel_config, value);
	default:
		note_action(parser, code);
		return NULL;
	}
}

static struct op_error *read_options(struct parser *parser)
{
	poptContext context = parser->context;
	int code;

	while ((code = poptGetNextOpt(context)) > 0) {
		op_auto(free) char *value = poptGetOptArg(context);

		OP_TRY(note_option(parser, code, value ? value : ""));
	}
	if (code < -1 && code != POPT_ERROR_BADOPT)
		return op_cli_option_error(context, code);
	const char *unknown =
		code < -1 ? poptBadOption(context, 0) : poptPeekArg(context);

	return unknown ? unknown_option(unknown) : NULL;
}

static struct op_error *check_combination(const struct parser *parser)
{
	const struct command *command = parser->command;
	enum action action = command->action;
	bool starts = action == ACTION_START || action == ACTION_START_DAEMON;

	if (action >= ACTION_STATUS)
		return NULL;
	if (parser->clash)
		return usage_error("Only one action may be given at a time");
	if (command->service && (action != ACTION_DUMP || command->given))
		return usage_error(
			"--service goes only with --dump or --status; systemctl starts and stops it");
	if (command->kernel_config && action != ACTION_CHECK)
		return usage_error("--kernel-config goes only with --check");
	if (command->kernel_config && !*command->kernel_config)
		return usage_error("--kernel-config needs a file");
	if (command->verbose && !starts)
		return usage_error(
			"--verbose goes only with --start or --start-daemon");
	if (!command->given && (parser->setup_given || action == ACTION_SETUP))
		return usage_error("No options specified for --setup");
	if (command->given & ~(1 << SET_SESSION_DIR) && !starts &&
	    action != ACTION_SETUP)
		return usage_error(
			"Settings other than --session-dir go only with --start or --start-daemon");
	return NULL;
}

static struct op_error *find_session_dir(struct command *command)
{
	const struct op_texts *dirs = &command->values[SET_SESSION_DIR];

	if (!dirs->count)
		return NULL;
	struct op_error *err = absolute_path(dirs->items[dirs->count - 1],
					     &command->session_dir);

	return err ? op_error_wrap(err, "--session-dir") : NULL;
}

struct op_error *command_parse(struct command *command, int argc,
			       const char **argv)
{
	struct poptOption settings[SETTING_COUNT + OP_COUNT_OF(other_settings)];
	const struct poptOption table[] = {
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, action_options, 0,
		  "Actions, one at a time:", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, settings, 0,
		  "Settings, kept in $HOME/.oprofile/daemonrc:", NULL },
		OP_CLI_EXAMPLES(
			"\n  opcontrol --check"
			"\n  sudo opcontrol --start; make; sudo opcontrol --shutdown"),
		POPT_TABLEEND
	};

	list_settings(settings);
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);
	struct parser parser = { .context = context, .command = command };

	if (!context)
		return op_error_nomem();
	if (argc < 2)
		command->action = ACTION_HELP;
	OP_TRY(read_options(&parser));
	OP_TRY(check_combination(&parser));
	if (command->action == ACTION_HELP)
		poptPrintHelp(context, stderr, 0);
	if (command->action == ACTION_USAGE)
		poptPrintUsage(context, stdout, 0);
	if (command->action == ACTION_VERSION)
		op_cli_print_version();
	return find_session_dir(command);
}

void command_clear(struct command *command)
{
	free(command->session_name);
	free(command->kernel_config);
	free(command->service);
	free(command->session_dir);
	for (size_t id = 0; id < SETTING_COUNT; id++)
		op_texts_clear(&command->values[id]);
}

/* As in operf, to choose an unwinder is to ask for stacks. "auto" only
 * forgets which one was stored. */
static void settle_depth(const struct command *command,
			 const struct op_notifier *notifier,
			 struct settings *settings)
{
	if (command->given & 1 << SET_CALLGRAPH)
		settings->callgraph =
			op_limit_depth(settings->callgraph, notifier);
	else if (command->given & 1 << SET_UNWIND && settings->unwind &&
		 !settings->callgraph)
		settings->callgraph = OP_MAX_DEPTH;
}

struct op_error *command_apply(const struct command *command,
			       const struct op_notifier *notifier,
			       struct settings *settings)
{
	for (size_t id = 0; id < SETTING_COUNT; id++) {
		const struct op_texts *values = &command->values[id];

		op_for_each (value, values) {
			struct op_error *err = settings_apply(
				settings, id, *value, value == values->items);

			if (err)
				return op_error_wrap(err, "--%s",
						     setting_table[id].option);
		}
	}
	settle_depth(command, notifier, settings);
	return NULL;
}
