#include <string.h>

#include "daemon/control/daemonrc.h"
#include "daemon/key_value.h"
#include "events/op_event.h"
#include "libop/db/op_profile.h"

#define EVENT_KEY "CHOSEN_EVENTS_"

struct parser {
	struct settings *settings;
	const char *events[OP_MAX_EVENTS]; /* may come in any order */
	uint64_t event_count;
	bool count_given;
};

static char *unescape(char *value)
{
	char *to = value;

	for (const char *at = value; *at; to++) {
		uint64_t byte = 0;

		if (op_starts_with(at, "\\x") && at[2] && at[3])
			op_parse_number((char[]){ at[2], at[3], '\0' }, 16,
					&byte);
		*to = byte ? (char)byte : *at;
		at += byte ? 4 : 1;
	}
	*to = '\0';
	return value;
}

/* A relative path would mean something else in each directory. */
static struct op_error *read_value(struct settings *settings,
				   enum setting_id id, char *value, bool first)
{
	const struct setting *row = &setting_table[id];

	unescape(value);
	if (row->kind != SETTING_NUMBER && row->kind != SETTING_NAME &&
	    *value != '/' && !setting_means_none(row, value))
		return op_error_new(OP_ERROR_USAGE,
				    "\"%s\" is not an absolute path", value);
	return settings_apply(settings, id, value, first);
}

static struct op_error *read_keyed(struct settings *settings,
				   enum setting_id id, char *value)
{
	const struct setting *row = &setting_table[id];

	if (!*value && !row->none)
		return NULL;
	if (row->kind != SETTING_PATHS)
		return read_value(settings, id, value, true);
	OP_TRY(settings_apply(settings, id, row->none, true));
	while (value) {
		char *path = trim(strsep(&value, ","));

		if (*path)
			OP_TRY(read_value(settings, id, path, false));
	}
	return NULL;
}

static struct op_error *read_flag(uint32_t *flags, uint32_t flag,
				  const char *value)
{
	if (!strcmp(value, "1"))
		*flags |= flag;
	else if (!*value || !strcmp(value, "0"))
		*flags &= ~flag;
	else
		return op_error_new(OP_ERROR_USAGE,
				    "expected 0 or 1, not \"%s\"", value);
	return NULL;
}

static struct op_error *read_below(const char *text, uint64_t limit,
				   uint64_t *ret)
{
	if (op_parse_number(text, 10, ret) && *ret < limit)
		return NULL;
	return op_error_new(OP_ERROR_USAGE,
			    "expected a number below %u, not \"%s\"",
			    (unsigned)limit, text);
}

static struct op_error *read_pair(struct parser *parser, const char *key,
				  char *value)
{
	uint64_t number;

	for (size_t id = 0; id < SETTING_COUNT; id++)
		if (setting_table[id].key &&
		    !strcasecmp(key, setting_table[id].key))
			return read_keyed(parser->settings, id, value);
	for (size_t i = 0; i < OP_COUNT_OF(separation_table); i++)
		if (!strcasecmp(key, separation_table[i].key))
			return read_flag(&parser->settings->separation,
					 separation_table[i].flag, value);
	if (!strcasecmp(key, "NR_CHOSEN")) {
		parser->count_given = true;
		return read_below(value, OP_MAX_EVENTS + 1,
				  &parser->event_count);
	}
	if (!strncasecmp(key, EVENT_KEY, strlen(EVENT_KEY))) {
		OP_TRY(read_below(key + strlen(EVENT_KEY), OP_MAX_EVENTS,
				  &number));
		parser->events[number] = unescape(value);
	}
	return NULL;
}

static struct op_error *read_line(void *parser, unsigned line, const char *key,
				  char *value)
{
	struct op_error *err = read_pair(parser, key, value);

	(void)line;
	return err ? op_error_wrap(err, "%s", key) : NULL;
}

static struct op_error *apply_events(const struct parser *parser)
{
	size_t count =
		parser->count_given ? parser->event_count : OP_MAX_EVENTS;

	for (size_t i = 0; i < count; i++) {
		struct op_error *err = NULL;

		if (parser->events[i])
			err = settings_apply(parser->settings, SET_EVENT,
					     parser->events[i], false);
		else if (parser->count_given)
			err = op_error_new(
				OP_ERROR_DATA,
				"NR_CHOSEN counts it, but it is missing");
		if (err)
			return op_error_wrap(err, EVENT_KEY "%zu", i);
	}
	return NULL;
}

struct op_error *daemonrc_parse(struct op_buffer *file,
				struct settings *settings)
{
	struct parser parser = { .settings = settings };

	OP_TRY(key_value_parse(file, read_line, &parser));
	if (settings->separation & OP_SEPARATE_KERNEL)
		settings->separation |= OP_SEPARATE_LIB;
	return apply_events(&parser);
}
