/*
 * op_package.h: the package that holds the debug file of an installed binary.
 * For report tools, on one thread.
 */
#ifndef OP_PACKAGE_H
#define OP_PACKAGE_H
#include <sys/stat.h>

#include "libop/image/op_elf.h"

/**
 * What to install for @binary, which ran as @path on the system at @root (""
 * for this one), as in "libc6-dbg=2.36-9". NULL unless that very build is known
 * to come from a package. The caller frees it.
 */
char *op_debug_package(const char *root, const char *path,
		       struct op_elf *binary);

/** The same by dpkg's database alone, for the @file that is there now. */
char *op_dpkg_debug_package(const char *root, const char *path,
			    const struct stat *file);
#endif
