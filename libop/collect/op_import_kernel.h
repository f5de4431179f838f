/*
 * op_import_kernel.h: the kernel and the modules of an imported recording.
 * Names come only from the same build, wherever that lies now: a vmlinux, the
 * list that perf has kept, or the running kernel's.
 */
#ifndef OP_IMPORT_KERNEL_H
#define OP_IMPORT_KERNEL_H
#include "libop/collect/op_import_origin.h"
#include "libop/collect/op_location.h"
#include "libop/collect/op_mapped_file.h"
#include "libop/image/op_kallsyms_query.h"
#include "libop/image/op_modules.h"

struct op_past_code {
	uint64_t start, size;
	uint64_t offset; /* for the kernel, the address of its reference symbol
			  */
	char *path;
	char name[OP_MODULE_NAME_SIZE]; /* of a module, or of that symbol */
	char id[OP_MAPPED_ID_SIZE];
};

/** Set the first two, which must outlive it, and zero the rest. */
struct op_import_kernel {
	struct op_origin *origin;
	const struct op_search *search;

	struct op_past_code text; /* its path is NULL until a record tells */
	OP_VECTOR(struct op_past_code) modules;

	bool is_examined, is_running_build;
	uint64_t text_start; /* _stext as it was; 0 if that cannot be told */
	struct op_symbols *symbols; /* of a vmlinux, or NULL */
	struct op_kallsyms cached, running; /* empty until needed */
	const struct op_kallsyms *list; /* one of those, or NULL */
	struct op_kallsyms_query *query; /* in the place of a list, or NULL */
	uint64_t list_start; /* _stext in either */
	struct op_modules loaded;
	bool has_read_modules;
	bool has_own_list; /* cached is the recording's */
};

/** Take note of a mapping that perf has made up for the kernel. */
struct op_error *op_import_kernel_map(struct op_import_kernel *kernel,
				      const struct op_mmap_record *mapping);
/** Name all from the @text of /proc/kallsyms that was saved, if there is any.
 */
struct op_error *op_import_kernel_take_list(struct op_import_kernel *kernel,
					    const struct op_buffer *text);
/** @ret is valid until the next call. */
struct op_error *op_import_kernel_locate(struct op_import_kernel *kernel,
					 uint64_t address,
					 struct op_location *ret);
void op_import_kernel_clear(struct op_import_kernel *kernel);
#endif
