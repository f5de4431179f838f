/* op_gaps.h: finding the times that a session has no samples for, and why. */
#ifndef OP_GAPS_H
#define OP_GAPS_H
#include "libop/db/op_session.h"

/** Time that a run recorded in, or that a damaged segment held. */
struct op_cover {
	struct op_period period;
	uint8_t run[sizeof(((struct op_run *)0)->key.id)];
	bool damaged;
};

OP_DEFINE_VECTOR(op_covers, struct op_cover);

/** Add the stretches of @profile. */
struct op_error *op_covers_add(struct op_covers *covers,
			       const struct op_profile *profile);
/** Tell @reader of each gap that @covers leave in @period. Sorts them. */
struct op_error *op_covers_report_gaps(struct op_covers *covers,
				       struct op_period period,
				       const struct op_session_reader *reader);
#endif
