/*
 * op_ledger.h: what the server has of some segments. It is the only record of
 * that, so a host has no state to lose.
 */
#ifndef OP_LEDGER_H
#define OP_LEDGER_H
#include "libop/db/op_manifest.h"
#include "libop/fleet/op_fleet_meta.h"

/** What one run has in a segment. */
struct op_share {
	uint64_t session, run; /* their ids in the fleet */
	uint64_t samples;
	int64_t end;
	bool finished;
};

/** A segment, with a share for each of its runs, in their order. */
struct op_survey {
	const struct op_manifest_entry *entry;
	OP_VECTOR(struct op_share) shares;
};

OP_DEFINE_VECTOR(op_surveys, struct op_survey);

/** The sum of one run's live batches that begin in one segment. */
struct op_ledger_row {
	struct op_share share; /* without its session */
	uint64_t first_flush, last_flush, batches;
};

OP_DEFINE_VECTOR(op_ledger, struct op_ledger_row);

/** The seconds that a batch from @entry says it covers. */
struct op_seconds {
	uint32_t began, ended;
};

struct op_seconds op_seconds_of(const struct op_manifest_entry *entry);

/** Add "TABLE WHERE ..." for the live batches that overlap @surveys. */
void op_ledger_add_live(struct op_sql *sql, const struct op_clickhouse *server,
			const struct op_survey *surveys, size_t count);

/** Fill the empty @ledger for @surveys, which rise. The caller clears it. */
struct op_error *op_ledger_read(struct op_clickhouse *server,
				const struct op_surveys *surveys,
				struct op_ledger *ledger);

/** The row for the run of @share in the segment of @survey; or a zeroed one. */
struct op_ledger_row op_ledger_find(const struct op_ledger *ledger,
				    const struct op_survey *survey,
				    const struct op_share *share);
/** Whether the server needs nothing more of @share. */
bool op_ledger_has(const struct op_ledger *ledger,
		   const struct op_survey *survey,
		   const struct op_share *share);
/** The last flush that the server has of @run, or 0. */
uint64_t op_ledger_reach(const struct op_ledger *ledger, uint64_t run);
#endif
