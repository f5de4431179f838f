/* The keys of the configuration file, and their values. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>

#include "daemon/key_value.h"
#include "daemon/service/config.h"
#include "libop/collect/op_unwinder.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"
#include "libutil/op_units.h"

enum {
	LEAST_SIZE = 1 << 20,
};

static struct op_error *read_text(const char *value, void *field)
{
	char **text = field;

	*text = strdup(value);
	return *text ? NULL : op_error_nomem();
}

static struct op_error *check_path(const char *value)
{
	if (strlen(value) >= PATH_MAX)
		return op_error_new(OP_ERROR_USAGE,
				    "a path has at most %d bytes",
				    PATH_MAX - 1);
	if (*value == '/')
		return NULL;
	return op_error_hint(op_error_new(OP_ERROR_USAGE,
					  "\"%s\" is not an absolute path",
					  value),
			     "begin it with /");
}

static struct op_error *read_path(const char *value, void *field)
{
	OP_TRY(check_path(value));
	return read_text(value, field);
}

static struct op_error *read_item(const char *value, void *field)
{
	struct op_texts *list = field;

	if (list->count == CONFIG_MAX_LIST)
		return op_error_new(OP_ERROR_USAGE,
				    "it may be given at most %d times",
				    CONFIG_MAX_LIST);
	return op_texts_add(list, "%s", value);
}

static struct op_error *read_path_item(const char *value, void *field)
{
	OP_TRY(check_path(value));
	return read_item(value, field);
}

static struct op_error *read_frequency(const char *value, void *field)
{
	char *unit;
	unsigned long hertz = strtoul(value, &unit, 10);

	unit += strspn(unit, " \t");
	if (!isdigit((unsigned char)*value) || !hertz ||
	    hertz > OP_MAX_FREQUENCY || (*unit && strcasecmp(unit, "hz") != 0))
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "\"%s\" is no rate", value),
				     "give samples a second, from 1 to %d",
				     OP_MAX_FREQUENCY);
	*(uint32_t *)field = hertz;
	return NULL;
}

static struct op_error *read_unwinding(const char *value, void *field)
{
	return op_parse_unwinding(value, field);
}

static struct op_error *read_switch(const char *value, void *field)
{
	static const char *const words[] = { "off",   "on",   "no", "yes",
					     "false", "true", "0",  "1" };

	for (size_t i = 0; i < OP_COUNT_OF(words); i++) {
		if (strcasecmp(value, words[i]) != 0)
			continue;
		*(bool *)field = i % 2;
		return NULL;
	}
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "\"%s\" is no switch", value),
		"give on or off");
}

/* These delete for good, and "30" or "0" may be meant in several ways. */
static struct op_error *read_age(const char *value, void *field)
{
	int64_t *age = field;

	*age = 0;
	if (!strcasecmp(value, "forever"))
		return NULL;
	OP_TRY(op_parse_duration(value, age));
	if (*age >= OP_SECOND &&
	    isalpha((unsigned char)value[strlen(value) - 1]))
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "\"%s\" lacks a unit or is under a second", value),
		"write it like 6h or 30d, or as forever");
}

static struct op_error *read_size(const char *value, void *field)
{
	uint64_t *bytes = field;

	*bytes = 0;
	if (!strcasecmp(value, "unlimited"))
		return NULL;
	OP_TRY(op_parse_size(value, bytes));
	if (*bytes >= LEAST_SIZE)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "\"%s\" is under 1M", value),
		"write it like 500M or 2G, or as unlimited");
}

#define AT(field) offsetof(struct config, field)

static const struct key {
	const char *name;
	struct op_error *(*read)(const char *value, void *field);
	size_t offset;
	bool repeats;
} keys[] = {
	{ "session-dir", read_path, AT(session_dir), false },
	{ "frequency", read_frequency, AT(frequency), false },
	{ "event", read_item, AT(events), true },
	{ "stacks", read_switch, AT(stacks), false },
	{ "unwind", read_unwinding, AT(unwinding), false },
	{ "cgroup", read_path, AT(cgroup), false },
	{ "user", read_text, AT(user), false },
	{ "group", read_text, AT(group), false },
	{ "vmlinux", read_path, AT(vmlinux), false },
	{ "debug-dir", read_path_item, AT(debug_dirs), true },
	{ "keep-seconds", read_age, AT(retention.detail), false },
	{ "keep-minutes", read_age, AT(retention.minutes), false },
	{ "max-age", read_age, AT(retention.age), false },
	{ "max-size", read_size, AT(retention.bytes), false },
};

_Static_assert(OP_COUNT_OF(keys) <= OP_COUNT_OF((struct config){}.lines),
	       "each key has its line");

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

static const struct key *find_key(const char *typed)
{
	for (size_t i = 0; i < OP_COUNT_OF(keys); i++) {
		size_t at = 0;

		while (typed[at] && fold(typed[at]) == keys[i].name[at])
			at++;
		if (!typed[at] && !keys[i].name[at])
			return &keys[i];
	}
	return NULL;
}

/*
 * Hundredths, by the pairs of neighbouring letters that both have, either way
 * round. So "size" finds max-size, and "evnet" event.
 */
static size_t likeness(const char *typed, const char *name)
{
	size_t shared = fold(*typed) == *name;

	for (const char *at = typed; at[1]; at++)
		shared +=
			strstr(name, (char[]){ fold(at[0]), fold(at[1]), 0 }) ||
			strstr(name, (char[]){ fold(at[1]), fold(at[0]), 0 });
	return 200 * shared / (strlen(typed) + strlen(name));
}

static struct op_error *unknown_key(const char *typed)
{
	struct op_error *err =
		op_error_new(OP_ERROR_USAGE, "unknown key \"%s\"", typed);
	const char *nearest = keys[0].name;

	for (size_t i = 1; i < OP_COUNT_OF(keys); i++)
		if (likeness(typed, keys[i].name) > likeness(typed, nearest))
			nearest = keys[i].name;
	if (likeness(typed, nearest) < 50)
		return op_error_hint(err, "man oprofiled.conf lists the keys");
	return op_error_hint(err, "did you mean %s?", nearest);
}

static struct op_error *read_pair(void *context, unsigned line,
				  const char *name, char *value)
{
	struct config *config = context;
	const struct key *key = find_key(name);

	if (!key)
		return unknown_key(name);
	/* "cgroup = $UNSET" must not come to mean the whole machine. */
	if (!*value)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "%s has no value",
				     key->name),
			"give one, or remove the line for the default");
	unsigned *set_on = &config->lines[key - keys];

	if (*set_on && !key->repeats)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "%s is already set on line %u", key->name,
				     *set_on),
			"remove one of the two");
	*set_on = line;
	struct op_error *err = key->read(value, (char *)config + key->offset);

	if (!err && key->offset == AT(events))
		config->event_lines[config->events.count - 1] = line;
	return err ? op_error_wrap(err, "%s", key->name) : NULL;
}

/* The file tells root where to write, and who may read the history. */
static struct op_error *check_trust(int fd, const char *path)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return op_error_os(errno, "cannot read %s", path);
	if (status.st_uid && status.st_uid != geteuid())
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "%s belongs to another user (uid %u)",
				     path, status.st_uid),
			"check what it says, then run 'chown root' on it");
	if (status.st_mode & (S_IWGRP | S_IWOTH))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"%s can be written by others than its owner",
				path),
			"check what it says, then run 'chmod go-w' on it");
	return NULL;
}

struct op_error *config_read(const char *path, struct config *ret)
{
	op_auto(fd) int fd = op_open_regular(AT_FDCWD, path);
	op_auto(vector) struct op_buffer file = {};

	if (fd < 0 && errno == EINVAL)
		return op_error_new(OP_ERROR_USAGE, "%s is not a regular file",
				    path);
	if (fd < 0)
		return op_error_os(errno, "cannot open %s", path);
	OP_TRY(check_trust(fd, path));
	OP_TRY(op_read_all(fd, path, CONFIG_LIMIT, &file));
	*ret = (struct config){ .path = path,
				.stacks = true,
				.retention = OP_DEFAULT_RETENTION };
	struct op_error *err = key_value_parse(&file, read_pair, ret);

	return err ? op_error_wrap(err, "%s", path) : NULL;
}

void config_clear(struct config *config)
{
	free(config->session_dir);
	free(config->cgroup);
	free(config->user);
	free(config->group);
	free(config->vmlinux);
	op_texts_clear(&config->events);
	op_texts_clear(&config->debug_dirs);
	*config = (struct config){};
}

const char *config_session_dir(const struct config *config)
{
	return config->session_dir ? config->session_dir : OP_HISTORY_DIR;
}

struct op_error *config_blame(const struct config *config, const char *key,
			      struct op_error *err)
{
	unsigned line = config->lines[find_key(key) - keys];

	if (!err)
		return NULL;
	return line ? op_error_wrap(err, "%s: line %u: %s", config->path, line,
				    key) :
		      op_error_wrap(err, "%s: %s", config->path, key);
}
