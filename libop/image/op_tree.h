/* op_tree.h: files by name in a directory tree. Any thread may call this. */
#ifndef OP_TREE_H
#define OP_TREE_H
#include "libop/image/op_elf.h"
#include "libutil/op_text.h"

/**
 * Add to @paths the files under @root that are called @name, by
 * op_same_file_name(). A tree's listing is shared by the whole process and kept
 * for some seconds, so that one report walks it once.
 */
struct op_error *op_tree_find(const char *root, const char *name,
			      struct op_texts *paths);

/**
 * Whether the last parts of two paths are the same but for a ".debug" ending,
 * for a module's compression, and for '-' against '_', which modules' names do
 * not tell apart.
 */
bool op_same_file_name(const char *a, const char *b);

/**
 * op_open_regular(), except that if @path lies in @root, links and ".." are
 * followed as if that were "/". @root may be "".
 */
int op_tree_open(const char *root, const char *path);
/** Likewise op_elf_open_path(). */
struct op_error *op_tree_open_elf(const char *root, const char *path,
				  struct op_elf **ret);
/** Likewise realpath(); the result starts with @root if @path does. */
char *op_tree_real_path(const char *root, const char *path);
#endif
