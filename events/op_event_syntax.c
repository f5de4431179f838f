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

/* Without a count, the numbers of NAME:MASK:1:0 follow the name at once. */
static bool mask_is_in_name(const char *name, const char *rest)
{
	const char *pmu_end = strstr(name, "::");

	return rest && strchr(pmu_end ? pmu_end + 2 : name, ':') &&
	       strchr(rest, ':') == strrchr(rest, ':') &&
	       strcspn(rest, ":") == 1 && *rest <= '1';
}

static struct op_error *parse_modes(char *rest, struct op_event_fields *fields)
{
	uint64_t kernel = 1, user = 1;

	fields->modes_given = rest != NULL;
	OP_TRY(parse_number(strsep(&rest, ":"), "kernel field", 1, &kernel));
	OP_TRY(parse_number(strsep(&rest, ":"), "user field", 1, &user));
	fields->kernel = kernel;
	fields->user = user;
	return rest ? op_error_new(OP_ERROR_USAGE, "too many fields") : NULL;
}

static struct op_error *parse_fields(const char *text, bool has_count,
				     struct op_event_fields *ret)
{
	op_auto(free) char *name = strdup(text);
	uint64_t mask = 0;

	if (!name)
		return op_error_nomem();
	char *rest = cut_after_name(name);

	if (has_count)
		OP_TRY(parse_number(strsep(&rest, ":"), "count", INT64_MAX,
				    &ret->count));
	const char *mask_field = has_count || !mask_is_in_name(name, rest) ?
					 strsep(&rest, ":") :
					 NULL;
	bool named = mask_field && *mask_field && !is_number(mask_field);

	if (mask_field && !named) {
		OP_TRY(parse_number(mask_field, "unit mask", UINT32_MAX,
				    &mask));
		ret->unit_mask = mask;
		ret->mask_text = text + (mask_field - name);
	}
	OP_TRY(parse_modes(rest, ret));
	ret->name =
		named ? op_format("%s:%s", name, mask_field) : op_take(&name);
	return ret->name ? NULL : op_error_nomem();
}

struct op_error *op_event_fields_parse(const char *text, bool has_count,
				       struct op_event_fields *ret)
{
	*ret = (struct op_event_fields){ 0 };
	struct op_error *err = parse_fields(text, has_count, ret);

	return err ? op_error_hint(
			     err, "write name%s[:unitmask[:kernel[:user]]]%s",
			     has_count ? "[:count" : "", has_count ? "]" : "") :
		     NULL;
}

char *op_event_modifiers(char *name)
{
	char *end = name + strlen(name), *start = end;

	for (char *at = end; at > name && strchr("ukpP:", at[-1]); at--) {
		if (at[-1] == ':' && (*at == ':' || !*at))
			break;
		if (at[-1] == ':' || (at - 1 > name && at[-2] == '/'))
			start = at - 1;
	}
	return start;
}
