/*
 * op_backlog.h: flushes that wait for the disk, compressed, oldest first. It
 * lies in memory that outlives a collector. One that is killed at any moment
 * may cost it a flush, but none is ever handed out twice. Zeroed is empty.
 */
#ifndef OP_BACKLOG_H
#define OP_BACKLOG_H
#include "libop/db/op_profile.h"

enum {
	OP_BACKLOG_SIZE = 8 << 20
};

struct op_backlog {
	_Atomic uint32_t begin, end; /* in bytes */
	uint8_t bytes[OP_BACKLOG_SIZE];
};

/** Keep a copy of @flush. False without room or memory. */
bool op_backlog_add(struct op_backlog *backlog, const struct op_profile *flush);

/** Hand each flush to @write until that fails, which keeps it and the rest. */
struct op_error *
op_backlog_drain(struct op_backlog *backlog,
		 struct op_error *(*write)(void *context,
					   const struct op_profile *flush),
		 void *context);

static inline bool op_backlog_is_empty(const struct op_backlog *backlog)
{
	return backlog->begin >= backlog->end;
}

/** Safe on any content, and while another thread drains it. */
uint64_t op_backlog_samples(const struct op_backlog *backlog);
void op_backlog_clear(struct op_backlog *backlog);
#endif
