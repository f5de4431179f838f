#include "libutil/op_moment.h"

#include <ctype.h>
#include <string.h>

#include "libutil/op_time.h"
#include "libutil/op_units.h"

#define DIGITS "0123456789"

enum {
	FIRST_YEAR = 1970,
	/* A century more, the longest offset, still fits in 64 bits. */
	LAST_YEAR = 2150
};

static void skip_blanks(const char **text)
{
	*text += strspn(*text, " \t");
}

/* Each take_ function moves *@text on only if it succeeds. */
static bool take_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static bool take_digits(const char **text, size_t fewest, size_t most,
			int64_t *ret)
{
	size_t count = OP_MIN(strspn(*text, DIGITS), most);

	if (count < fewest)
		return false;
	for (*ret = 0; count--; ++*text)
		*ret = *ret * 10 + (**text - '0');
	return true;
}

/* The last digit that is given sets the precision. */
static void take_fraction(const char **text, struct op_moment *moment)
{
	if (!(**text == '.' || **text == ',') ||
	    !isdigit((unsigned char)(*text)[1]))
		return;
	while (isdigit((unsigned char)*++*text)) {
		if (moment->precision == 1)
			continue;
		moment->precision /= 10;
		moment->time += (**text - '0') * moment->precision;
	}
}

static bool read_zone(const char **text, struct op_moment *moment)
{
	int64_t hours = 0, minutes = 0;

	moment->has_zone = take_word(text, "z") || take_word(text, "utc") ||
			   take_word(text, "gmt");
	int sign = take_word(text, "+") ? 1 : take_word(text, "-") ? -1 : 0;

	if (!sign)
		return true;
	if (!take_digits(text, 1, 2, &hours))
		return false;
	bool colon = take_word(text, ":");

	if (!take_digits(text, 2, 2, &minutes) && colon)
		return false;
	moment->has_zone = true;
	moment->zone = sign * (hours * OP_HOUR + minutes * OP_MINUTE);
	return hours < 24 && minutes < 60;
}

/* Add ":MM" or ":SS", if that is what follows. */
static bool read_sixtieths(const char **text, struct op_moment *moment)
{
	int64_t number = 0;

	if (!take_word(text, ":"))
		return true;
	if (!take_digits(text, 2, 2, &number))
		return false;
	moment->precision /= 60;
	moment->time += number * moment->precision;
	return number < 60;
}

/* "3", "03:12", "03:12:05.5" or "3:12 pm", added to the moment's midnight. */
static bool read_clock(const char **text, struct op_moment *moment)
{
	int64_t hour = 0, midnight = moment->time;

	moment->precision = OP_HOUR;
	if (!take_digits(text, 1, 2, &hour) || !read_sixtieths(text, moment) ||
	    !read_sixtieths(text, moment))
		return false;
	if (moment->precision == OP_SECOND)
		take_fraction(text, moment);
	skip_blanks(text);
	bool afternoon = take_word(text, "pm");

	if (afternoon || take_word(text, "am")) {
		if (hour < 1 || hour > 12)
			return false;
		hour = hour % 12 + (afternoon ? 12 : 0);
		skip_blanks(text);
	}
	moment->time += hour * OP_HOUR;
	return moment->time - midnight <= OP_DAY;
}

static bool read_date(const char **text, struct op_moment *moment)
{
	int64_t year = 0, month = 0, day = 0;

	if (!take_digits(text, 4, 4, &year) || !take_word(text, "-") ||
	    !take_digits(text, 1, 2, &month) || !take_word(text, "-") ||
	    !take_digits(text, 1, 2, &day) || year < FIRST_YEAR ||
	    year > LAST_YEAR)
		return false;
	struct tm parts = { .tm_year = (int)year - 1900,
			    .tm_mon = (int)month - 1,
			    .tm_mday = (int)day };

	moment->time = timegm(&parts) * OP_SECOND;
	/* timegm() turns the 30th of February into a day of March. */
	return moment->time >= 0 && parts.tm_mon == month - 1 &&
	       parts.tm_mday == day;
}

static bool read_time_of_day(const char **text, struct op_moment *moment)
{
	skip_blanks(text);
	bool parted = take_word(text, "t") || take_word(text, "_");

	moment->precision = OP_DAY;
	if ((parted || isdigit((unsigned char)**text)) &&
	    !read_clock(text, moment))
		return false;
	return read_zone(text, moment);
}

static bool read_epoch(const char **text, struct op_moment *moment)
{
	const int64_t latest =
		(LAST_YEAR - FIRST_YEAR + 1) * (365 * OP_DAY / OP_SECOND);
	int64_t seconds = 0;

	if (!take_digits(text, 1, 10, &seconds) || seconds > latest)
		return false;
	moment->time = seconds * OP_SECOND;
	moment->precision = OP_SECOND;
	take_fraction(text, moment);
	return true;
}

static bool read_offset(const char **text, struct op_moment *moment)
{
	skip_blanks(text);
	char sign = **text;

	if (sign != '+' && sign != '-')
		return true;
	if (op_failed(op_parse_duration(*text + 1, &moment->time)))
		return false;
	moment->time *= sign == '-' ? -1 : 1;
	*text += strlen(*text);
	return true;
}

/* Tell the kind by how *@text begins, and take any word that told it. */
static enum op_moment_kind take_kind(const char **text, int64_t *time)
{
	size_t digits = strspn(*text, DIGITS);
	const char *after = *text + digits + strspn(*text + digits, " ");

	if (!**text)
		return OP_MOMENT_OPEN;
	if (**text == '+')
		return OP_MOMENT_LATER;
	if (**text == '-' || take_word(text, "now"))
		return OP_MOMENT_FROM_NOW;
	if (take_word(text, "start"))
		return OP_MOMENT_FROM_START;
	if (take_word(text, "end"))
		return OP_MOMENT_FROM_END;
	if (take_word(text, "yesterday"))
		*time = -OP_DAY;
	if (*time || take_word(text, "today"))
		return OP_MOMENT_DAY;
	if (take_word(text, "@") || !*after || !strchr("-:aApP", *after))
		return OP_MOMENT_EPOCH;
	return *after == '-' ? OP_MOMENT_DATE : OP_MOMENT_CLOCK;
}

static bool read_moment(const char **text, struct op_moment *moment)
{
	moment->kind = take_kind(text, &moment->time);
	switch (moment->kind) {
	case OP_MOMENT_EPOCH:
		return read_epoch(text, moment);
	case OP_MOMENT_CLOCK:
		return read_clock(text, moment) && read_zone(text, moment);
	case OP_MOMENT_DAY:
		return read_time_of_day(text, moment);
	case OP_MOMENT_DATE:
		return read_date(text, moment) &&
		       read_time_of_day(text, moment);
	default:
		return read_offset(text, moment);
	}
}

static struct op_error *not_a_time(const char *text)
{
	struct op_error *err =
		op_error_new(OP_ERROR_USAGE, "\"%s\" is not a time", text);
	int64_t duration;

	if (!text[strspn(text, DIGITS)])
		return op_error_hint(
			err,
			"a number counts seconds since the epoch, not milliseconds");
	if (!op_failed(op_parse_duration(text, &duration)))
		return op_error_hint(
			err, "write -%s for so long ago, or +%s from the start",
			text, text);
	return op_error_hint(
		err,
		"write it like -10m, 03:12, 14:03:05..14:03:15, 2027-01-02T03:12Z, 1798859520 or +5s..+8s");
}

struct op_error *op_parse_moment(const char *text, struct op_moment *ret)
{
	struct op_moment moment = {};

	skip_blanks(&text);
	const char *rest = text;

	if (!read_moment(&rest, &moment))
		return not_a_time(text);
	skip_blanks(&rest);
	if (*rest)
		return not_a_time(text);
	*ret = moment;
	return NULL;
}
