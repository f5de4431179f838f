/* op_moment.h: one end of a time range, as it was typed. */
#ifndef OP_MOMENT_H
#define OP_MOMENT_H
#include <stdbool.h>
#include <stdint.h>

#include "libutil/op_error.h"

/** Each comment says what the moment's time is. */
enum op_moment_kind {
	OP_MOMENT_OPEN, /* nothing */
	OP_MOMENT_FROM_NOW, /* "now", "-10m": an offset */
	OP_MOMENT_FROM_START, /* "start", "start+5s": an offset */
	OP_MOMENT_FROM_END, /* "end", "end-5s": an offset */
	OP_MOMENT_LATER, /* "+5s": an offset, from what depends on its place */
	OP_MOMENT_EPOCH, /* "1798859520": the instant */
	OP_MOMENT_CLOCK, /* "03:12": since midnight */
	OP_MOMENT_DAY, /* "yesterday 03:12": since today's midnight */
	OP_MOMENT_DATE, /* "2027-01-02T03:12": the wall time */
};

struct op_moment {
	enum op_moment_kind kind;
	int64_t time; /* in nanoseconds */
	int64_t precision; /* a minute for "03:12"; 0 for an offset */
	bool has_zone;
	int64_t zone; /* wall time minus UTC */
};

/** Fails with OP_ERROR_USAGE. */
struct op_error *op_parse_moment(const char *text, struct op_moment *ret);
#endif
