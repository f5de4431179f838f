/* op_back_off.h: how long to wait before trying again. A zeroed one is fresh.
 */
#ifndef OP_BACK_OFF_H
#define OP_BACK_OFF_H
#include "libutil/op_scope.h"
#include "libutil/op_time.h"

struct op_back_off {
	int64_t wait, retry_at;
};

/**
 * After a failure at the time @now: 5 ms, then twice the last wait, up to 4 s.
 * A try that lasted for 10 s wipes the slate.
 */
static inline int64_t op_back_off_next(struct op_back_off *back_off,
				       int64_t now)
{
	if (!back_off->wait || now - back_off->retry_at >= 10 * OP_SECOND)
		back_off->wait = 5 * OP_MILLISECOND;
	else
		back_off->wait = OP_MIN(2 * back_off->wait, 4 * OP_SECOND);
	back_off->retry_at = now + back_off->wait;
	return back_off->wait;
}
#endif
