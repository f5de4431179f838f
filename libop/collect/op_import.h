/*
 * op_import.h: a recording of perf's, replayed through the collector into a
 * session. Every sample is kept.
 */
#ifndef OP_IMPORT_H
#define OP_IMPORT_H
#include "libop/image/op_symbols.h"

struct op_profile;

/** Where the instructions of a trace go. Times are on perf's clock. */
struct op_import_sink {
	struct op_profile *profile;
	uint32_t event;
	/** Comes before all else. */
	struct op_error *(*start)(void *context, int64_t time, bool has_cpus);
	int64_t (*wall_time)(void *context, int64_t time);
	/** The profile is complete up to @time; unless @is_last, it is emptied.
	 */
	struct op_error *(*flush)(void *context, int64_t time, bool is_last);
	void *context;
};

struct op_import_options {
	const char *path; /* "-" for standard input */
	const char *session_dir;
	bool append; /* or else current becomes previous */
	struct op_search search;
	uint32_t separation; /* of enum op_separation */
	int64_t resolution; /* of times, in nanoseconds; 0 for a second */
	/* Hears of what was cut off or skipped. */
	struct op_notifier notifier;
	/* Decodes Intel PT. Without it, such a trace is left out. */
	struct op_error *(*count_trace)(const struct op_import_options *options,
					const struct op_import_sink *sink);
};

struct op_import_outcome {
	uint64_t samples, instructions;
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
