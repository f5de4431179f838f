/* The table of settings, and reading their values. */
#include "daemon/control/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "events/op_event.h"
#include "events/op_event_syntax.h"
#include "libop/db/op_session.h"

#define AT(field) .offset = offsetof(struct settings, field)

const struct setting setting_table[SETTING_COUNT] = {
	[SET_SESSION_DIR] = { "session-dir", 0, "DIR",
			      "where samples go (default " OP_DEFAULT_SESSION_DIR
			      ")",
			      SETTING_PATH, AT(session_dir),
			      .key = "SESSION_DIR",
			      .daemon_option = "session-dir" },
	[SET_EVENT] = { "event", 'e', "SPEC",
			"name[:count[:unitmask[:kernel[:user]]]] or default; repeatable",
			SETTING_EVENTS, AT(events), .daemon_option = "event" },
	[SET_FREQUENCY] = { "frequency", 'F', "HZ",
			    "samples a second for events without a count (default 997)",
			    SETTING_NUMBER, AT(frequency), .key = "FREQUENCY",
			    .daemon_option = "frequency", .least = 1,
			    .most = OP_MAX_FREQUENCY },
	[SET_SEPARATE] = { "separate", 'p', "LIST",
			   "how reports split samples: none, lib, kernel, thread, cpu, all",
			   SETTING_SEPARATION, AT(separation),
			   .daemon_option = "separate" },
	[SET_CALLGRAPH] = { "callgraph", 'c', "DEPTH",
			    "record stacks this deep, up to 4096; 0 for none",
			    SETTING_NUMBER, AT(callgraph), .key = "CALLGRAPH",
			    .daemon_option = "callgraph", .most = UINT16_MAX },
	[SET_UNWIND] = { "unwind", 0, "HOW",
			 "how to unwind: auto, kernel, copy, fp or check; all but auto turn stacks on",
			 SETTING_NAME, AT(unwind), .key = "UNWIND",
			 .daemon_option = "unwind", .none = "auto" },
	[SET_IMAGE] = { "image", 'i', "LIST",
			"record only these binaries, or all", SETTING_PATHS,
			AT(images), .key = "IMAGE_FILTER",
			.daemon_option = "image", .none = "all" },
	[SET_CGROUP] = { "cgroup", 0, "PATH",
			 "record only this container or service, or all",
			 SETTING_PATH, AT(cgroup), .key = "CGROUP",
			 .daemon_option = "cgroup", .none = "all" },
	[SET_GROUP] = { "group", 0, "GROUP",
			"let this group read the samples, or none",
			SETTING_NAME, AT(group), .key = "GROUP",
			.daemon_option = "group", .none = "none" },
	[SET_VMLINUX] = { "vmlinux", 0, "FILE",
			  "the image of the running kernel", SETTING_PATH,
			  AT(vmlinux), .key = "VMLINUX",
			  .daemon_option = "vmlinux", .none = "none" },
	[SET_DEBUG_DIR] = { "debug-dir", 0, "DIR",
			    "also look here for debug files, or none; repeatable",
			    SETTING_PATHS, AT(debug_dirs), .key = "DEBUG_DIRS",
			    .daemon_option = "debug-dir", .none = "none" },
	[SET_CPU_BUFFER_SIZE] = { "cpu-buffer-size", 0, "SAMPLES",
				  "room in each CPU's buffer; 0 for automatic",
				  SETTING_NUMBER, AT(cpu_buffer_size),
				  .key = "CPU_BUF_SIZE",
				  .daemon_option = "ring-samples",
				  .most = INT32_MAX },
	[SET_BUFFER_SIZE] = { "buffer-size", .kind = SETTING_NUMBER,
			      AT(buffer_size), .key = "BUF_SIZE",
			      .most = INT32_MAX },
	[SET_WATERSHED] = { "buffer-watershed", .kind = SETTING_NUMBER,
			    AT(watershed), .key = "BUF_WATERSHED",
			    .most = INT32_MAX },
	[SET_KERNEL_RANGE] = { "kernel-range", .kind = SETTING_IGNORED },
	[SET_S390_BUFFER] = { "s390hwsampbufsize", .kind = SETTING_IGNORED },
	[SET_XEN] = { "xen", .kind = SETTING_REFUSED },
	[SET_ACTIVE_DOMAINS] = { "active-domains", .kind = SETTING_REFUSED },
};

const struct separation separation_table[4] = {
	{ OP_SEPARATE_LIB, "library", "SEPARATE_LIB" },
	{ OP_SEPARATE_KERNEL, "kernel", "SEPARATE_KERNEL" },
	{ OP_SEPARATE_THREAD, "thread", "SEPARATE_THREAD" },
	{ OP_SEPARATE_CPU, "cpu", "SEPARATE_CPU" },
};

struct op_error *settings_init(struct settings *ret)
{
	*ret = (struct settings){ .session_dir = strdup(OP_DEFAULT_SESSION_DIR),
				  .frequency = OP_DAEMON_FREQUENCY };
	return ret->session_dir ? NULL : op_error_nomem();
}

void settings_clear(struct settings *settings)
{
	free(settings->session_dir);
	free(settings->vmlinux);
	free(settings->cgroup);
	free(settings->group);
	free(settings->unwind);
	op_texts_clear(&settings->events);
	op_texts_clear(&settings->images);
	op_texts_clear(&settings->debug_dirs);
	*settings = (struct settings){ 0 };
}

/* Links stay as they are: /vmlinuz should follow the kernel's upgrades. */
struct op_error *absolute_path(const char *path, char **ret)
{
	op_auto(free) char *here = *path == '/' ? strdup("") : getcwd(NULL, 0);

	if (!here)
		return op_error_os(errno, "cannot find the current directory");
	if (!*path)
		return op_error_new(OP_ERROR_USAGE, "the path is empty");
	while (*path == '/' || op_starts_with(path, "./"))
		path++;
	char *whole = op_format("%s/%s", strcmp(here, "/") ? here : "",
				strcmp(path, ".") ? path : "");

	if (!whole)
		return op_error_nomem();
	for (size_t end = strlen(whole); end > 1 && whole[end - 1] == '/';)
		whole[--end] = '\0';
	*ret = whole;
	return NULL;
}

bool setting_means_none(const struct setting *row, const char *value)
{
	return row->none && (!*value || !strcasecmp(value, row->none));
}

static struct op_error *set_number(uint32_t *field, const struct setting *row,
				   const char *value)
{
	uint64_t number;

	if (!op_parse_number(value, 0, &number) || number < row->least ||
	    number > row->most)
		return op_error_new(OP_ERROR_USAGE,
				    "expected a number from %" PRIu32
				    " to %" PRIu32 ", not \"%s\"",
				    row->least, row->most, value);
	*field = number;
	return NULL;
}

static struct op_error *set_path(char **field, const struct setting *row,
				 const char *value)
{
	char *path = NULL;

	if (!setting_means_none(row, value))
		OP_TRY(absolute_path(value, &path));
	free(*field);
	*field = path;
	return NULL;
}

static struct op_error *set_name(char **field, const struct setting *row,
				 const char *value)
{
	free(op_take(field));
	if (setting_means_none(row, value))
		return NULL;
	*field = strdup(value);
	return *field ? NULL : op_error_nomem();
}

enum {
	MAX_PATHS = 1024
};

static struct op_error *add_path(struct op_texts *field,
				 const struct setting *row, const char *value)
{
	op_auto(free) char *path = NULL;

	OP_TRY(set_path(&path, row, value));
	if (!path)
		op_texts_clear(field);
	if (!path || op_texts_contain(field, path))
		return NULL;
	if (field->count == MAX_PATHS)
		return op_error_new(OP_ERROR_USAGE,
				    "a list may hold at most %d paths",
				    MAX_PATHS);
	return op_texts_add(field, "%s", path);
}

/* "default" stays a word, since each start decides what it means. */
static struct op_error *add_event(struct op_texts *events, const char *text)
{
	struct op_event_fields fields;
	struct op_error *err = op_event_fields_parse(text, true, &fields);

	if (err)
		return err;
	err = op_texts_add(events, "%s:%" PRIu64 ":%" PRIu32 ":%d:%d",
			   fields.name, fields.count, fields.unit_mask,
			   fields.kernel, fields.user);
	free(fields.name);
	return err;
}

static struct op_error *add_events(struct op_texts *events, const char *list)
{
	op_auto(texts) struct op_texts texts = { 0 };

	OP_TRY(op_event_list_split(&texts, list));
	if (!texts.count)
		return op_error_new(OP_ERROR_USAGE, "no event is named");
	if (events->count + texts.count > OP_MAX_EVENTS)
		return op_error_new(OP_ERROR_USAGE,
				    "at most %d events can be recorded at once",
				    OP_MAX_EVENTS);
	op_for_each (text, &texts)
		OP_TRY(add_event(events, *text));
	return NULL;
}

struct op_error *settings_apply(struct settings *settings, enum setting_id id,
				const char *value, bool first)
{
	const struct setting *row = &setting_table[id];
	void *field = SETTING_FIELD(void, settings, row);

	if (first &&
	    (row->kind == SETTING_PATHS || row->kind == SETTING_EVENTS))
		op_texts_clear(field);
	switch (row->kind) {
	case SETTING_NUMBER:
		return set_number(field, row, value);
	case SETTING_PATH:
		return set_path(field, row, value);
	case SETTING_NAME:
		return set_name(field, row, value);
	case SETTING_PATHS:
		return add_path(field, row, value);
	case SETTING_EVENTS:
		return add_events(field, value);
	case SETTING_SEPARATION:
		return op_parse_separation(value, field);
	case SETTING_REFUSED:
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "Xen profiling is not supported"),
			"run opcontrol inside the domain instead");
	case SETTING_IGNORED:
		break;
	}
	return NULL;
}
