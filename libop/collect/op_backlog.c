#include "libop/collect/op_backlog.h"

#include <sys/mman.h>

#include "libop/db/op_segment.h"

/* Before each segment, unaligned. */
struct heading {
	uint64_t size, samples;
};

bool op_backlog_add(struct op_backlog *backlog, const struct op_profile *flush)
{
	op_auto(vector) struct op_buffer segment = {};
	struct op_segment_label label = { .first_flush = 1, .last_flush = 1 };

	if (op_backlog_is_empty(backlog))
		op_backlog_clear(backlog);
	if (op_failed(op_segment_encode(flush, &label, &segment)))
		return false;
	const struct heading heading = { segment.count, label.samples };
	uint32_t at = backlog->end;

	if (at + sizeof(heading) + heading.size > OP_BACKLOG_SIZE)
		return false;
	memcpy(backlog->bytes + at, &heading, sizeof(heading));
	memcpy(backlog->bytes + at + sizeof(heading), segment.items,
	       segment.count);
	backlog->end = at + sizeof(heading) + heading.size;
	return true;
}

/* The position after the flush at @at, or 0 if there is none. */
static uint32_t read_heading(const struct op_backlog *backlog, uint32_t at,
			     struct heading *ret)
{
	uint32_t end = backlog->end;

	if (end > OP_BACKLOG_SIZE || at >= end || end - at < sizeof(*ret))
		return 0;
	memcpy(ret, backlog->bytes + at, sizeof(*ret));
	at += sizeof(*ret);
	return ret->size <= end - at ? at + ret->size : 0;
}

struct op_error *
op_backlog_drain(struct op_backlog *backlog,
		 struct op_error *(*write)(void *context,
					   const struct op_profile *flush),
		 void *context)
{
	struct heading heading;

	for (uint32_t at = backlog->begin, next;
	     (next = read_heading(backlog, at, &heading)); at = next) {
		const struct op_buffer segment = {
			backlog->bytes + next - heading.size, heading.size, 0
		};
		op_auto(profile) struct op_profile flush = {};
		struct op_segment_label label;

		/* Taken off first: a successor cannot tell if it was written.
		 */
		backlog->begin = next;
		struct op_error *err =
			op_segment_decode(&segment, 0, &label, &flush);
		bool is_damaged = err && err->kind != OP_ERROR_NOMEM;

		if (!err)
			err = write(context, &flush);
		if (err && !is_damaged) {
			backlog->begin = at;
			return err;
		}
		op_error_destroy(err);
	}
	op_backlog_clear(backlog);
	return NULL;
}

uint64_t op_backlog_samples(const struct op_backlog *backlog)
{
	struct heading heading;
	uint64_t sum = 0;

	for (uint32_t at = backlog->begin;
	     (at = read_heading(backlog, at, &heading));)
		sum += heading.samples;
	return sum;
}

void op_backlog_clear(struct op_backlog *backlog)
{
	uintptr_t page = getpagesize();
	size_t skipped = -(uintptr_t)backlog->bytes % page;
	bool was_used = backlog->end;

	/* In this order it is empty at each step. */
	backlog->end = 0;
	backlog->begin = 0;
	if (was_used)
		madvise(backlog->bytes + skipped,
			(OP_BACKLOG_SIZE - skipped) & -page, MADV_REMOVE);
}
