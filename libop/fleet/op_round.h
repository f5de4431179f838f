/*
 * op_round.h: one attempt to send one state of a session. For each segment it
 * decides what the server lacks, and puts that into the outbox.
 */
#ifndef OP_ROUND_H
#define OP_ROUND_H
#include "libop/fleet/op_outbox.h"
#include "libop/fleet/op_spool.h"

/** The newest batch that the server is known to have, with all before it. */
struct op_anchor {
	uint64_t run, last_flush;
};

struct op_round {
	struct op_outbox *outbox;
	const struct op_notifier *notifier;
	const struct op_session_view *earlier; /* at the last success */
	struct op_fleet_meta meta;
	struct op_session_view view;
	uint64_t from; /* earlier flushes are taken to be on the server */
	bool recalls; /* this pusher is new to the session */

	struct op_surveys surveys;
	struct op_ledger ledger;
	struct op_anchor anchor; /* once the outbox is committed */
	uint64_t first_sent; /* the flush where that segment begins, or 0 */
	uint64_t expired_samples;
};

/** Add @file to the surveys, unless it is settled, expired or damaged. */
struct op_error *op_round_survey(struct op_round *round,
				 struct op_session_view_file *file);
/** Send what the ledger lacks of one of the surveys. */
struct op_error *op_round_settle(struct op_round *round,
				 const struct op_survey *survey);
/** This also clears the ledger. */
void op_round_forget_surveys(struct op_round *round);
void op_drop_round(struct op_round *round);
#endif
