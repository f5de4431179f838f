/*
 * op_import_files.h: the files that an imported recording had mapped. One is
 * taken only if it has the build-id, or on the machine that recorded, if it has
 * the inode and has not changed since.
 */
#ifndef OP_IMPORT_FILES_H
#define OP_IMPORT_FILES_H
#include "libop/collect/op_import_origin.h"
#include "libop/collect/op_past.h"

/** What stat() said of each path. A zeroed one is empty. */
struct op_path_statuses {
	struct stat *items;
	size_t count, capacity;
	struct op_strings paths;
};

void op_path_statuses_clear(struct op_path_statuses *statuses);

/** These three serve as those of struct op_past. */
void op_import_identify(const struct op_origin *origin,
			struct op_path_statuses *statuses,
			struct op_backing *backing);
struct op_error *op_import_open(const struct op_origin *origin,
				const struct op_search *search,
				const struct op_backing *backing,
				struct op_elf **ret);
void op_import_find_jit_file(const struct op_origin *origin,
			     const struct op_process *process,
			     struct op_jit_file *file);

/** Whether the hex build-id @full is the one that perf has saved as @saved. */
bool op_is_saved_build_id(const char *full, const char *saved);
#endif
