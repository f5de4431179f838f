/*
 * op_outbox.h: batches on their way to the server. Their counts and names are
 * sent as they gather, but count only once op_outbox_commit() has found them
 * all there. So a failure at any point leaves nothing that counts twice.
 */
#ifndef OP_OUTBOX_H
#define OP_OUTBOX_H
#include "libop/fleet/op_fleet_names.h"
#include "libop/fleet/op_ledger.h"

struct op_label {
	const char *key, *value;
};

OP_DEFINE_VECTOR(op_push_labels, struct op_label);

/** What to send of one run of a segment. */
struct op_parcel {
	struct op_cargo_batch batch; /* its id is 0 if nothing is to be sent */
	uint64_t first_flush;
	int64_t begin; /* the server has the run's time before this */
	uint64_t samples; /* so far */
	bool is_weighted; /* a count's weight is not samples times the period */
};

OP_DEFINE_VECTOR(op_parcels, struct op_parcel);

/** Begin with a zeroed one that has its server and labels. */
struct op_outbox {
	struct op_clickhouse *server;
	const struct op_push_labels *labels;
	struct op_fleet_names names;
	/* Of the segments that have been added since the last commit. */
	struct op_parcels parcels;
	struct op_native batches;
	struct op_seconds seconds;
	uint64_t counts;
	/* The last failure was of a step that the client cannot repeat. */
	bool may_start_over;
	uint64_t committed_samples, committed_batches;
};

/** A segment that is being added, with a parcel for each of its runs. */
struct op_shipment {
	const struct op_manifest_entry *entry;
	const uint8_t *session; /* its id */
	struct op_parcels parcels;
	/* The runs, stretches, events and accounts, from the first piece. */
	struct op_profile heading;
	struct op_ids events;
};

void op_drop_shipment(struct op_shipment *shipment);

/** Call this before a segment's pieces. It may commit the earlier segments. */
struct op_error *op_outbox_begin(struct op_outbox *outbox,
				 const struct op_manifest_entry *entry);
struct op_error *op_outbox_add(struct op_outbox *outbox,
			       struct op_shipment *shipment,
			       const struct op_profile *piece);
/** Call this after the last piece. Without it, the segment never counts. */
struct op_error *op_outbox_end(struct op_outbox *outbox,
			       const struct op_shipment *shipment);
struct op_error *op_outbox_commit(struct op_outbox *outbox);

/** Give up all since the last commit. Call this after any failure. */
void op_outbox_undo(struct op_outbox *outbox);
void op_outbox_clear(struct op_outbox *outbox);
#endif
