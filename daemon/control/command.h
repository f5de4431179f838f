/* command.h: opcontrol's command line. */
#ifndef OPCONTROL_COMMAND_H
#define OPCONTROL_COMMAND_H
#include "daemon/control/settings.h"

enum action {
	ACTION_SETUP, /* no action: only save the settings */
	ACTION_INIT,
	ACTION_CHECK,
	ACTION_START,
	ACTION_START_DAEMON,
	ACTION_DUMP,
	ACTION_STOP,
	ACTION_SHUTDOWN,
	ACTION_DEINIT,
	ACTION_RESET,
	ACTION_SAVE,
	ACTION_LIST_EVENTS,
	/* These cancel the rest of the line. */
	ACTION_STATUS,
	ACTION_VERSION,
	ACTION_USAGE,
	ACTION_HELP,
	ACTION_COUNT
};

struct command {
	enum action action;
	char *session_name; /* of --save */
	char *kernel_config; /* for --check, or NULL */
	char *session_dir; /* absolute, or NULL if none was given */
	char *service; /* its configuration file, or NULL without --service */
	bool verbose;
	uint32_t given; /* bit 1 << id for each setting in values */
	struct op_texts values[SETTING_COUNT];
};

/** Prints the help or version if that is the action. Clear @command anyway. */
struct op_error *command_parse(struct command *command, int argc,
			       const char **argv);
void command_clear(struct command *command);
#define op_drop_command command_clear

/** Lay the settings of @command over @settings. */
struct op_error *command_apply(const struct command *command,
			       const struct op_notifier *notifier,
			       struct settings *settings);
#endif
