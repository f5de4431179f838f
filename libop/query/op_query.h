/*
 * op_query.h: from sessions on disk to one profile of the chosen samples. A
 * report tool goes on with op_naming.h, op_report.h and a writer.
 */
#ifndef OP_QUERY_H
#define OP_QUERY_H
#include "libop/query/op_coverage.h"
#include "libop/query/op_grain.h"
#include "libop/query/op_spec.h"

/** What --merge sums over although it was separated. */
enum op_merge {
	OP_MERGE_CPU = 1 << 0,
	OP_MERGE_TID = 1 << 1,
	OP_MERGE_TGID = 1 << 2, /* needs OP_MERGE_TID */
	OP_MERGE_LIB = 1 << 3,
	OP_MERGE_UNIT_MASK = 1 << 4,
	OP_MERGE_ALL = (1 << 5) - 1,
};

/** Which of its threads' time a query takes from a recording that has waits. */
enum op_time_kind {
	OP_TIME_ON_CPU,
	OP_TIME_OFF_CPU,
	OP_TIME_WALL, /* both */
	OP_TIME_AS_STORED, /* both, each under its own events */
};

struct op_query {
	const char *session_dir; /* unless the specification has an archive */
	const char *fleet; /* the URL to read in place of sessions, or NULL */
	struct op_spec spec;
	bool exclude_dependent;
	uint32_t merge; /* of enum op_merge */
	bool override_separation;
	uint32_t separation; /* of enum op_separation; replaces each run's */
	/** Dimensions, of enum op_dimension, to keep besides the columns'. */
	uint32_t keep;
	struct op_period period; /* in place of time:, unless zeroed */
	bool history; /* the sessions are the service's */
	/**
	 * Unless 0, each count's time becomes the begin of its slice. Slices
	 * are a step long, or without one as long as makes up to so many.
	 */
	uint32_t slices;
	int64_t step;
	enum op_grain code_grain;
	/* These five let a fleet's server sum more, and send less. */
	bool functions_only; /* addresses within named functions are not */
	bool hot_addresses_only; /* only those sampled in hot functions are */
	uint32_t dispensable; /* of keep: a large fleet may sum over them */
	bool by_host;
	struct op_texts label_keys; /* to group by */
	bool is_for_page; /* see op_thinning.h */
	bool shows_progress; /* see op_progress.h */
	enum op_time_kind time_kind;
	bool names_waits; /* see op_elapsed.h */
	struct op_notifier notifier;
};

static inline bool op_query_limits_time(const struct op_query *query)
{
	return query->spec.has_time || query->period.begin || query->period.end;
}

/** Its counts are rounded to microseconds, so it matters how they are summed.
 */
static inline bool op_query_sums_clocks(const struct op_query *query)
{
	return query->time_kind == OP_TIME_OFF_CPU ||
	       query->time_kind == OP_TIME_WALL;
}

/** A zeroed one is empty. */
struct op_selection {
	/* Only its counts are filtered. Other items may be unused. */
	struct op_profile profile;
	uint32_t merge; /* the query's */
	struct op_texts sessions; /* their paths */
	struct op_session_summary summary; /* summed over them */
	struct op_numbers live_runs; /* that are still being recorded */
	uint64_t session_samples; /* in the time asked for, unfiltered */
	struct op_coverage coverage;
	/* For each run and each of the label_keys: "KEY=VALUE", or 0 for none.
	 */
	OP_VECTOR(op_string) labels;
	size_t labels_per_run;
};

/**
 * Read what @query chooses into the empty @selection, which the caller clears
 * also after a failure. Fails if a session is missing or a kernel file is of
 * another build, but not for lack of samples.
 */
struct op_error *op_query_run(struct op_query *query,
			      struct op_selection *selection);
/** Fails with OP_ERROR_MISSING, and says why, if there are no samples. */
struct op_error *op_query_require_samples(const struct op_query *query,
					  const struct op_selection *selection);
void op_selection_clear(struct op_selection *selection);
#define op_drop_selection op_selection_clear

/** Which of CPU, tid and tgid, as enum op_dimension, get their own columns. */
static inline uint32_t op_split_dimensions(uint32_t separation, uint32_t merge)
{
	bool cpus = separation & OP_SEPARATE_CPU;
	bool threads = separation & OP_SEPARATE_THREAD;

	return (cpus && !(merge & OP_MERGE_CPU) ? OP_DIMENSION_CPU : 0) |
	       (threads && !(merge & OP_MERGE_TID) ? OP_DIMENSION_TID : 0) |
	       (threads && !(merge & OP_MERGE_TGID) ? OP_DIMENSION_TGID : 0);
}
#endif
