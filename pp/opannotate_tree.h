/*
 * opannotate_tree.h: the files under --output-dir. Their paths come from the
 * profiled program, so nothing is written outside it, and nothing is replaced
 * but earlier annotations.
 */
#ifndef OPANNOTATE_TREE_H
#define OPANNOTATE_TREE_H
#include <sys/types.h>

#include "libutil/op_error.h"

/** Open the directory @path, making it if need be. Refuses "/". */
struct op_error *opannotate_tree_open(const char *path, int *ret);
/**
 * Create the file for @source, a path as realpath() gives it, in @tree. It is
 * no more readable than @mode. The caller closes *@ret.
 */
struct op_error *opannotate_tree_create(int tree, const char *source,
					mode_t mode, FILE **ret);
#endif
