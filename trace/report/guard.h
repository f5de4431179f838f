/*
 * guard.h: calling libtraceevent on input that it trusts and we cannot. It
 * divides by fields, reads as far as lengths in them say, and recurses as deep
 * as a format nests, so one damaged event would cost the rest of the report.
 * This is no sandbox: a stray write within our memory would go unnoticed.
 */
#ifndef TRACE_REPORT_GUARD_H
#define TRACE_REPORT_GUARD_H
#include <stdbool.h>

#include "libutil/op_error.h"

/**
 * Run @work, and return false if it faulted. What it had allocated is lost.
 * For one thread only, and not within another such call.
 */
bool trace_guarded(void (*work)(void *context), void *context);

/** Memory for a record, after which nothing can be read. */
struct trace_fence {
	unsigned char *start, *end;
};

struct op_error *trace_fence_init(struct trace_fence *fence);
void trace_fence_clear(struct trace_fence *fence);
/**
 * A copy of a record, valid until the next. Reading past it faults, rather than
 * showing other events or other memory as this one's.
 */
void *trace_fence_hold(struct trace_fence *fence, const void *data,
		       size_t size);
#endif
