/* op_spool.h: the segments of a session, as a pusher reads them. */
#ifndef OP_SPOOL_H
#define OP_SPOOL_H
#include "libop/db/op_session_view.h"
#include "libop/fleet/op_ledger.h"

struct op_spool_visitor {
	uint32_t unwanted;
	/** Gets the segment as it is stored; a large one in pieces. */
	struct op_error *(*visit)(void *context, struct op_profile *piece);
	void *context;
};

struct op_error *op_spool_read(const struct op_session_view *view,
			       struct op_session_view_file *file,
			       const struct op_spool_visitor *visitor);

/** Fill the zeroed @survey. The caller drops it, also after a failure. */
struct op_error *op_spool_survey(const struct op_session_view *view,
				 struct op_session_view_file *file,
				 struct op_survey *survey);
void op_drop_survey(struct op_survey *survey);

/** What a merged segment has besides some of its parts. */
struct op_remainder {
	struct op_profile profile; /* with the segment's runs, in their order */
	uint64_t first_flush; /* 0 if there is no telling */
	OP_VECTOR(struct op_share) parts; /* their sum for each run */
};

/** Fill the zeroed @ret with all of the plain segment @file. */
struct op_error *op_remainder_open(const struct op_session_view *view,
				   struct op_session_view_file *file,
				   struct op_remainder *ret);
/** The flushes up to @last have been taken away: drop what they have left at 0.
 */
void op_remainder_close(struct op_remainder *remainder, uint64_t last);

/**
 * Take from the segment @file of @view those of its parts that are still open
 * in @earlier. The caller drops the zeroed @ret, also after a failure.
 */
struct op_error *op_spool_subtract(const struct op_session_view *view,
				   struct op_session_view_file *file,
				   const struct op_session_view *earlier,
				   struct op_remainder *ret);
void op_drop_remainder(struct op_remainder *remainder);

/** Close the files of @view that cannot become part of a plain segment. */
void op_spool_keep_parts(struct op_session_view *view);
#endif
