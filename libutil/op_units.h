/* op_units.h: durations and sizes, as users type and read them. */
#ifndef OP_UNITS_H
#define OP_UNITS_H
#include <stdint.h>

#include "libutil/op_error.h"

/**
 * "1.5", "90s", "250ms", "10m", "2 hours", "1h30m", "7d" or "4w", in any letter
 * case; seconds without a unit. Fails with OP_ERROR_USAGE, also past 100 years.
 */
struct op_error *op_parse_duration(const char *text, int64_t *nanoseconds);
/** One that is more than 0. */
struct op_error *op_parse_length(const char *text, int64_t *nanoseconds);
/** A duration for --resolution, which must divide a second or a minute. */
struct op_error *op_parse_resolution(const char *text, int64_t *ret);
/**
 * "4096", "64K", "1.5G", "500 MB" or "2GiB", in any letter case. As in systemd,
 * each unit is 1024 of the one before. Fails with OP_ERROR_USAGE.
 */
struct op_error *op_parse_size(const char *text, uint64_t *bytes);

/** Returned by value, so that a call can stand among printf()'s arguments. */
struct op_short_text {
	char text[64];
};

/** Like "250ms", "2.5s", "1h30m" or "30d", for op_parse_duration() to read. */
struct op_short_text op_duration_text(int64_t nanoseconds);
/** The same to the second, or below a minute to a few digits. */
struct op_short_text op_rough_duration_text(int64_t nanoseconds);
#endif
