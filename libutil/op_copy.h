/*
 * op_copy.h: filling a private tree. What is made is for its owner alone, and
 * nothing that exists is replaced or followed.
 */
#ifndef OP_COPY_H
#define OP_COPY_H
#include <time.h>

#include "libutil/op_error.h"

/**
 * Open the directory in which @path would lie if @top were "/", making it if
 * need be. As there, ".." stops at the top; but no link is followed.
 */
struct op_error *op_tree_make_parent(int top, const char *path, int *ret);
/** Create @name in @dir. It is dated @modified, unless that is NULL. */
struct op_error *op_create_file(int dir, const char *name, const void *data,
				size_t size, const struct timespec *modified);
/** The same with the content and date of the regular file @from. */
struct op_error *op_copy_file(int from, int dir, const char *name);
#endif
