/* op_kallsyms.h: the running kernel's functions, as /proc/kallsyms lists them.
 */
#ifndef OP_KALLSYMS_H
#define OP_KALLSYMS_H
#include <stdbool.h>

#include "libutil/op_sort.h"
#include "libutil/op_vector.h"

/** Its texts are valid until the next look-up. */
struct op_kernel_symbol {
	uint64_t start, size; /* at run time */
	const char *name;
	const char *module; /* "" for the kernel itself */
};

/** A zeroed one is empty. */
struct op_kallsyms {
	OP_VECTOR(struct op_sort_entry) symbols; /* addresses, and texts */
	struct op_buffer texts; /* of each: its name, then its module */
};

/** The address of _stext, from the first lines of @list; 0 if it is hidden. */
uint64_t op_kallsyms_text_start(FILE *list);
/** The same from /proc/kallsyms. After 0, errno is 0 if it is only hidden. */
uint64_t op_running_text_start(void);

struct op_error *op_kallsyms_read(struct op_kallsyms *kallsyms, FILE *list);
void op_kallsyms_clear(struct op_kallsyms *kallsyms);
#define op_drop_kallsyms op_kallsyms_clear

/**
 * The list has no sizes, so a function reaches to the next symbol. Whether that
 * holds outside the kernel itself is for the caller to judge.
 */
bool op_kallsyms_find(const struct op_kallsyms *kallsyms, uint64_t address,
		      struct op_kernel_symbol *ret);
#endif
