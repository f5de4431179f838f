/* settings.h: what opcontrol remembers for the next daemon. */
#ifndef OPCONTROL_SETTINGS_H
#define OPCONTROL_SETTINGS_H
#include "libutil/op_text.h"

/** Owns its texts. A path is absolute, or NULL for none. */
struct settings {
	char *session_dir, *vmlinux, *cgroup, *group, *unwind;
	struct op_texts
		events; /* with five fields; count 0 follows frequency */
	struct op_texts images, debug_dirs;
	uint32_t separation; /* of enum op_separation */
	uint32_t frequency, callgraph;
	uint32_t buffer_size, watershed, cpu_buffer_size;
};

enum setting_kind {
	SETTING_NUMBER, /* a uint32_t */
	SETTING_PATH, /* a char * */
	SETTING_NAME, /* a char * that is no path */
	SETTING_PATHS, /* a struct op_texts */
	SETTING_EVENTS,
	SETTING_SEPARATION,
	SETTING_IGNORED, /* it concerned OProfile's kernel module */
	SETTING_REFUSED,
};

enum setting_id {
	SET_SESSION_DIR,
	SET_EVENT,
	SET_FREQUENCY,
	SET_SEPARATE,
	SET_CALLGRAPH,
	SET_UNWIND,
	SET_IMAGE,
	SET_CGROUP,
	SET_GROUP,
	SET_VMLINUX,
	SET_DEBUG_DIR,
	SET_CPU_BUFFER_SIZE,
	SET_BUFFER_SIZE,
	SET_WATERSHED,
	SET_KERNEL_RANGE,
	SET_S390_BUFFER,
	SET_XEN,
	SET_ACTIVE_DOMAINS,
	SETTING_COUNT
};

/** One row gives a setting its option, its line in daemonrc and its help. */
struct setting {
	const char *option;
	char letter;
	const char *value_name, *help;
	enum setting_kind kind;
	size_t offset; /* in struct settings */
	const char *key; /* in daemonrc, if it has exactly one */
	const char *daemon_option; /* if oprofiled takes it */
	const char *none; /* the word for no path */
	uint32_t least, most;
};

extern const struct setting setting_table[SETTING_COUNT];

#define SETTING_FIELD(type, settings, row) \
	((type *)((const char *)(settings) + (row)->offset))

bool setting_means_none(const struct setting *row, const char *value);

struct separation {
	uint32_t flag;
	const char *word, *key;
};

extern const struct separation separation_table[4];

/** The defaults. Clear @ret afterwards, even if this fails. */
struct op_error *settings_init(struct settings *ret);
void settings_clear(struct settings *settings);
#define op_drop_settings settings_clear

/**
 * Apply @value, as typed on the command line. A list is added to unless this is
 * the @first value for it.
 */
struct op_error *settings_apply(struct settings *settings, enum setting_id id,
				const char *value, bool first);

/** Check against this machine the settings whose bits 1 << id are in @ids. */
struct op_error *settings_check(const struct settings *settings, uint32_t ids);

/** The lines of --status after the first. */
void settings_print(const struct settings *settings);
/** Print @event as the daemon would sample it, and end the line. */
void settings_print_event(const struct settings *settings, const char *event);

/** @path from the root, without a slash at its end. The caller frees it. */
struct op_error *absolute_path(const char *path, char **ret);
#endif
