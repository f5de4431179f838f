/*
 * op_debuginfod.h: files from the servers in DEBUGINFOD_URLS, through the cache
 * of libdebuginfod. Only report tools use it. No locking.
 */
#ifndef OP_DEBUGINFOD_H
#define OP_DEBUGINFOD_H
#include <stdio.h>

#include "libutil/op_error.h"

struct op_debuginfod;

enum op_remote_kind {
	OP_REMOTE_DEBUG_FILE,
	OP_REMOTE_BINARY,
	OP_REMOTE_SOURCE,
};

struct op_remote_file {
	enum op_remote_kind kind;
	const char *build_id; /* in hex */
	const char *name; /* the image's; or the source's absolute path */
};

/**
 * Set *@ret to a client, or to NULL if the environment names no server. Nothing
 * is loaded or asked yet. Downloads are shown on @terminal, which may be NULL.
 * This sets environment variables, so call it before starting threads.
 */
struct op_error *op_debuginfod_create(FILE *terminal,
				      struct op_debuginfod **ret);
void op_debuginfod_destroy(struct op_debuginfod *servers);

/**
 * The path of @file in the cache, which the caller frees. Its content is not
 * verified. Once the servers have kept us waiting in vain, or all downloads
 * together have had their time, every call fails at once.
 */
struct op_error *op_debuginfod_fetch(struct op_debuginfod *servers,
				     const struct op_remote_file *file,
				     char **ret);
#endif
