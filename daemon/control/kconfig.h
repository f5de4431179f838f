/* kconfig.h: a kernel's .config file. */
#ifndef OPCONTROL_KCONFIG_H
#define OPCONTROL_KCONFIG_H
#include <stdbool.h>

#include "libutil/op_vector.h"

enum {
	KCONFIG_LIMIT = 4 << 20 /* bytes, once unpacked */
};

enum kconfig_state {
	KCONFIG_ABSENT, /* it gets its default when its dependencies are met */
	KCONFIG_OFF,
	KCONFIG_MODULE,
	KCONFIG_ON, /* y, a number or a string */
};

struct kconfig_option {
	const char *name; /* without CONFIG_ */
	enum kconfig_state state;
};

/** A zeroed one is empty, and stands for a configuration that is unknown. */
struct kconfig {
	struct op_buffer text;
	OP_VECTOR(struct kconfig_option) options;
	const char *architecture;
	unsigned int major, minor; /* of Linux; 0 without the usual heading */
};

/**
 * Read @path, which may be gzipped or a pipe. Fails with OP_ERROR_DATA unless
 * it is a whole configuration. Clear @ret in any case.
 */
struct op_error *kconfig_read(const char *path, struct kconfig *ret);
/** That of the running kernel, if it can be found; else @ret stays empty. */
void kconfig_read_running(struct kconfig *ret);
void kconfig_clear(struct kconfig *config);
#define op_drop_kconfig kconfig_clear

/** As in the kernel's own build, the last line about @name counts. */
enum kconfig_state kconfig_state(const struct kconfig *config,
				 const char *name);

static inline bool kconfig_has(const struct kconfig *config, const char *name)
{
	return kconfig_state(config, name) == KCONFIG_ON;
}

/** False also if the version is unknown. */
bool kconfig_predates(const struct kconfig *config, unsigned int major,
		      unsigned int minor);
#endif
