#include "events/op_event_syntax.h"

#include <ctype.h>
#include <string.h>

static struct op_error *add_trimmed(struct op_texts *events, const char *start,
				    const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (start == end)
		return NULL;
	return op_texts_add(events, "%.*s", (int)(end - start), start);
}

struct op_error *op_event_list_split(struct op_texts *events, const char *list)
{
	bool between_slashes = false;
	const char *at = list;

	for (; *at; at++) {
		between_slashes ^= *at == '/';
		if (*at != ',' || between_slashes)
			continue;
		OP_TRY(add_trimmed(events, list, at));
		list = at + 1;
	}
	return add_trimmed(events, list, at);
}

/* Unit masks such as 128B_PACKED begin with a digit, yet are names. */
static bool is_number(const char *field)
{
	bool hex = !strncasecmp(field, "0x", 2);
	const char *digits = hex ? field + 2 : field + (*field == '-');
	size_t length =
		strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789");

	return length && (!digits[length] || digits[length] == ':');
}

/* End @text after its name, and return what followed, if anything. */
static char *cut_after_name(char *text)
{
	char *colon = strchr(text, ':');

	while (colon && !is_number(colon + 1))
		colon = strchr(colon + 1, ':');
	if (!colon)
		return NULL;
	*colon = '\0';
	return colon + 1;
}

static struct op_error *parse_number(const char *field, const char *what,
				     uint64_t most, uint64_t *ret)
{
	if (!field || (op_parse_number(field, 0, ret) && *ret <= most))
		return NULL;
	return op_error_new(OP_ERROR_USAGE,
			    "the %s must be a number from 0 to %llu, not '%s'",
			    what, (unsigned long long)most, field);
}

struct op_error *op_event_fields_parse(const char *text,
				       struct op_event_fields *ret)
{
	op_auto(free) char *name = strdup(text);
	uint64_t count = 0, mask = 0, kernel = 1, user = 1;

	if (!name)
		return op_error_nomem();
	char *rest = cut_after_name(name);

	OP_TRY(parse_number(strsep(&rest, ":"), "count", INT64_MAX, &count));
	const char *mask_field = strsep(&rest, ":");
	bool named = mask_field && *mask_field && !is_number(mask_field);
	bool modes_given = rest != NULL;

	if (!named)
		OP_TRY(parse_number(mask_field, "unit mask", UINT32_MAX,
				    &mask));
	OP_TRY(parse_number(strsep(&rest, ":"), "kernel field", 1, &kernel));
	OP_TRY(parse_number(strsep(&rest, ":"), "user field", 1, &user));
	if (rest)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "too many fields"),
			"write name[:count[:unitmask[:kernel[:user]]]]");
	char *whole =
		named ? op_format("%s:%s", name, mask_field) : op_take(&name);

	if (!whole)
		return op_error_nomem();
	*ret = (struct op_event_fields){ whole,	      count,  mask,
					 modes_given, kernel, user };
	return NULL;
}
