/* op_modules.h: the modules that the running kernel has loaded, over time. */
#ifndef OP_MODULES_H
#define OP_MODULES_H
#include <stdbool.h>
#include <stdint.h>

#include "libutil/op_vector.h"

enum {
	OP_MODULE_NAME_SIZE = 64
};

struct op_module {
	char name[OP_MODULE_NAME_SIZE];
	char *id; /* its hex build-id, or NULL */
	uint64_t text, size;
	uint64_t loading; /* differs each time that it is loaded */
	/* Before this time another module may have been in its place. */
	int64_t certain_since;
};

/** A zeroed one is empty. */
OP_DEFINE_VECTOR(op_modules, struct op_module);

/**
 * Bring @modules up to @list, which /proc/modules held at @now. @sysfs is the
 * directory /sys/module. Sets @changed if anything differs.
 */
struct op_error *op_modules_update(struct op_modules *modules, FILE *list,
				   const char *sysfs, int64_t now,
				   bool *changed);
/** The module @name, if @address lies within it; else NULL. */
const struct op_module *op_modules_find(const struct op_modules *modules,
					const char *name, uint64_t address);
void op_modules_clear(struct op_modules *modules);
#define op_drop_modules op_modules_clear
#endif
