/*
 * op_import.h: a recording of perf's, replayed through the collector into a
 * session. Every sample is kept.
 */
#ifndef OP_IMPORT_H
#define OP_IMPORT_H
#include "libop/image/op_symbols.h"

struct op_import_options {
	const char *path; /* "-" for standard input */
	const char *session_dir;
	bool append; /* or else current becomes previous */
	struct op_search search;
	uint32_t separation; /* of enum op_separation */
	int64_t resolution; /* of times, in nanoseconds; 0 for a second */
	/* Hears of what was cut off or skipped. */
	struct op_notifier notifier;
};

struct op_import_outcome {
	uint64_t samples;
	const char *time_basis; /* what times rest on; NULL if they are exact */
};

/**
 * The session changes only once all has been read. Fails with OP_ERROR_DATA if
 * the input is not perf's, is damaged or holds no samples, but not if it only
 * ends early.
 */
struct op_error *op_import(const struct op_import_options *options,
			   struct op_import_outcome *ret);
#endif
