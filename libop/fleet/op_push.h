/*
 * op_push.h: sending a session to the fleet, so that each sample counts once.
 * doc/fleet-schema.md tells how.
 */
#ifndef OP_PUSH_H
#define OP_PUSH_H
#include "libop/fleet/op_outbox.h"

/** All that it remembers between pushes only saves bytes. */
struct op_pusher;

/** The arguments must outlive *@ret. @notifier hears of damaged segments. */
struct op_error *op_pusher_open(struct op_clickhouse *server,
				const struct op_push_labels *labels,
				const struct op_notifier *notifier,
				struct op_pusher **ret);
void op_pusher_close(struct op_pusher *pusher);
OP_DEFINE_DROP(pusher, struct op_pusher *, op_pusher_close)

struct op_push_outcome {
	uint64_t batches;
	uint64_t samples; /* in those, which may replace earlier ones */
	uint64_t expired_samples; /* not sent, as too old for the server */
};

/**
 * Send what the server lacks of the session directory @path, and of the session
 * that was there at the last call, if that has been renamed. Fails as
 * op_clickhouse.h and op_session_read() say; another call then takes it up.
 * A call checks that no rival's batch hides what the one before has sent, and
 * with @is_last also what it sends itself.
 * @ret tells what was done, also after a failure.
 */
struct op_error *op_push(struct op_pusher *pusher, const char *path,
			 bool is_last, struct op_push_outcome *ret);
#endif
