/* config.h: the service's configuration file; see oprofiled.conf(5). */
#ifndef SERVICE_CONFIG_H
#define SERVICE_CONFIG_H
#include "libop/collect/op_recording.h"

#define SERVICE_CONFIG SYSCONFDIR "/opscope/oprofiled.conf"

enum {
	SERVICE_FREQUENCY = 97,
	CONFIG_LIMIT = 64 << 10, /* bytes */
	CONFIG_MAX_LIST = 64, /* lines with one key */
};

/** As the file has it. A text is NULL where the file is silent. */
struct config {
	char *session_dir, *cgroup, *user, *group, *vmlinux;
	struct op_texts events, debug_dirs;
	uint32_t frequency; /* or 0 */
	bool stacks;
	enum op_unwinding unwinding;
	struct op_retention retention;
	/* Where each key was last set, or 0; see config_blame(). */
	unsigned lines[16];
	unsigned event_lines[CONFIG_MAX_LIST];
	const char *path;
};

/**
 * Read @path, which must outlive @ret. This looks only at the file, not at what
 * it names. The caller clears the zeroed @ret in any case.
 */
struct op_error *config_read(const char *path, struct config *ret);
void config_clear(struct config *config);
#define op_drop_config config_clear

const char *config_session_dir(const struct config *config);

/** Put the file and line of @key before @err, which may be NULL. */
struct op_error *config_blame(const struct config *config, const char *key,
			      struct op_error *err);

/**
 * Check @config against this machine and put it into @options, which borrow its
 * session directory. With a @lenient notifier, a vmlinux that does not fit is
 * left out and told there; without, it is an error.
 */
struct op_error *config_apply(const struct config *config,
			      const struct op_notifier *lenient,
			      struct op_recording_options *options);
#endif
