#include "libutil/op_units.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "libutil/op_time.h"

#define DIGITS "0123456789"
#define BLANKS " \t"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A list of units ends with a NULL name. The first is that of a bare number. */
struct unit {
	const char *names[5];
	uint64_t size;
};

static const struct unit time_units[] = {
	{ { "s", "sec", "secs", "second", "seconds" }, OP_SECOND },
	{ { "ns" }, 1 },
	{ { "us" }, 1000 },
	{ { "ms" }, OP_MILLISECOND },
	{ { "m", "min", "mins", "minute", "minutes" }, OP_MINUTE },
	{ { "h", "hr", "hrs", "hour", "hours" }, OP_HOUR },
	{ { "d", "day", "days" }, OP_DAY },
	{ { "w", "week", "weeks" }, 7 * OP_DAY },
	{},
};

static const struct unit size_units[] = {
	{ { "b" }, 1 },
	{ { "k", "kb", "kib" }, UINT64_C(1) << 10 },
	{ { "m", "mb", "mib" }, UINT64_C(1) << 20 },
	{ { "g", "gb", "gib" }, UINT64_C(1) << 30 },
	{ { "t", "tb", "tib" }, UINT64_C(1) << 40 },
	{},
};

static const struct unit *find_unit(const struct unit *units, const char *name,
				    size_t length)
{
	for (; units->names[0]; units++)
		for (size_t i = 0; i < OP_COUNT_OF(units->names); i++)
			if (units->names[i] &&
			    strlen(units->names[i]) == length &&
			    !strncasecmp(units->names[i], name, length))
				return units;
	return NULL;
}

/* The fraction 0.@digits of @size, in whole numbers so that it is exact. */
static uint64_t fraction_of(const char *digits, size_t count, uint64_t size)
{
	uint64_t part = 0;

	while (count--)
		part = (part + (uint64_t)(digits[count] - '0') * size) / 10;
	return part;
}

/* Add a number and its unit to *@sum. The unit may be left out if it is @alone.
 */
static bool add_amount(const char **text, const struct unit *units, bool alone,
		       uint64_t *sum)
{
	const char *whole = *text, *point = whole + strspn(whole, DIGITS);
	const char *decimals = point + (*point == '.');
	size_t places = strspn(decimals, DIGITS);
	const char *name =
		decimals + places + strspn(decimals + places, BLANKS);
	size_t length = strspn(name, LETTERS);
	const struct unit *unit =
		!*name && alone ? units : find_unit(units, name, length);
	uint64_t amount = point > whole ? strtoull(whole, NULL, 10) : 0;

	*text = name + length + strspn(name + length, BLANKS);
	return unit && (point > whole || places) &&
	       !__builtin_mul_overflow(amount, unit->size, &amount) &&
	       !__builtin_add_overflow(*sum, amount, sum) &&
	       !__builtin_add_overflow(
		       *sum, fraction_of(decimals, places, unit->size), sum);
}

struct op_error *op_parse_duration(const char *text, int64_t *nanoseconds)
{
	const char *rest = text + strspn(text, BLANKS);
	uint64_t sum = 0;
	bool valid = add_amount(&rest, time_units, true, &sum);

	while (valid && *rest)
		valid = add_amount(&rest, time_units, false, &sum);
	if (!valid || sum > OP_DAY * 366 * 100)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "\"%s\" is not a duration",
				     text),
			"write it like 30, 1.5s, 250ms, 10m, 2h or 7d");
	*nanoseconds = (int64_t)sum;
	return NULL;
}

struct op_error *op_parse_size(const char *text, uint64_t *bytes)
{
	const char *rest = text + strspn(text, BLANKS);
	uint64_t sum = 0;

	if (!add_amount(&rest, size_units, true, &sum) || *rest ||
	    sum > INT64_MAX)
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "\"%s\" is not a size", text),
				     "write it like 4096, 64K, 500M or 1.5G");
	*bytes = sum;
	return NULL;
}

/* End @text with @amount of @unit, with as many decimals as it takes. */
static void add_decimal(char *text, size_t room, int64_t amount, int64_t unit,
			const char *name)
{
	int length =
		snprintf(text, room, "%" PRId64 ".%09" PRId64, amount / unit,
			 amount % unit * (OP_SECOND / unit));

	while (text[length - 1] == '0')
		length--;
	length -= text[length - 1] == '.';
	snprintf(text + length, room - length, "%s", name);
}

struct op_short_text op_duration_text(int64_t nanoseconds)
{
	static const struct {
		int64_t size;
		char name;
	} large[] = { { OP_DAY, 'd' }, { OP_HOUR, 'h' }, { OP_MINUTE, 'm' } };
	struct op_short_text out = {};
	bool small = nanoseconds > 0 && nanoseconds < OP_SECOND;
	size_t used = 0;

	for (size_t i = 0; i < OP_COUNT_OF(large); i++) {
		if (nanoseconds >= large[i].size)
			used += snprintf(
				out.text + used, sizeof(out.text) - used,
				"%" PRId64 "%c", nanoseconds / large[i].size,
				large[i].name);
		nanoseconds %= large[i].size;
	}
	if (nanoseconds > 0 || !used)
		add_decimal(out.text + used, sizeof(out.text) - used,
			    OP_MAX(nanoseconds, 0),
			    small ? OP_MILLISECOND : OP_SECOND,
			    small ? "ms" : "s");
	return out;
}

struct op_short_text op_rough_duration_text(int64_t nanoseconds)
{
	int64_t unit = nanoseconds < OP_SECOND ? OP_MILLISECOND :
		       nanoseconds < OP_MINUTE ? OP_SECOND / 10 :
						 OP_SECOND;

	return op_duration_text((nanoseconds + unit / 2) / unit * unit);
}

struct op_error *op_parse_length(const char *text, int64_t *nanoseconds)
{
	OP_TRY(op_parse_duration(text, nanoseconds));
	return *nanoseconds ?
		       NULL :
		       op_error_new(OP_ERROR_USAGE, "it must be more than 0");
}

struct op_error *op_parse_resolution(const char *text, int64_t *ret)
{
	struct op_error *err = op_parse_duration(text, ret);

	if (err)
		return op_error_wrap(err, "--resolution");
	/* So that counts never straddle those of another run, or a roll-up's.
	 */
	if (*ret >= OP_MILLISECOND &&
	    !((*ret <= OP_SECOND ? OP_SECOND : OP_MINUTE) % *ret) &&
	    !(*ret % (*ret <= OP_SECOND ? OP_MILLISECOND : OP_SECOND)))
		return NULL;
	return op_error_hint(
		op_error_new(
			OP_ERROR_USAGE,
			"--resolution=%s does not divide a second into whole milliseconds, or a minute into whole seconds",
			text),
		"give a time such as 1ms, 10ms, 250ms, 5s or 1m");
}
