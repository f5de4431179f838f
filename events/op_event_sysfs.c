/* Events that the kernel describes in files: "pmu/terms/" and tracepoints. */
#include <errno.h>
#include <string.h>

#include "events/op_event_names.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"

enum {
	LINE_SIZE = 4096
};

/* False if @name could lead out of @dir/@folder, or is not there. */
static bool read_entry(const char *dir, const char *folder, const char *name,
		       char line[LINE_SIZE])
{
	op_auto(free) char *path = op_format("%s/%s/%s", dir, folder, name);

	return path && *name != '.' && !strchr(name, '/') &&
	       op_read_line(path, line, LINE_SIZE);
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return strcmp(name, "config2") ? NULL : &attr->config2;
}

/* @format is like "config:0-7,32-35": where the bits go, lowest first. */
static struct op_error *deposit(struct perf_event_attr *attr, char *format,
				uint64_t value)
{
	op_auto(vector) struct op_numbers bits = { 0 };
	__u64 *word = config_word(attr, strsep(&format, ":"));

	if (!word || !format || op_failed(op_parse_ranges(format, 64, &bits)))
		return op_error_new(OP_ERROR_USAGE,
				    "its format is not understood");
	op_for_each (bit, &bits) {
		*word = (*word & ~(1ULL << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	if (value)
		return op_error_new(OP_ERROR_USAGE,
				    "the value does not fit in %zu bits",
				    bits.count);
	return NULL;
}

static struct op_error *apply_term(struct perf_event_attr *attr,
				   const char *pmu_dir, char *term)
{
	const char *name = strsep(&term, "=");
	__u64 *word = config_word(attr, name);
	char format[LINE_SIZE];
	uint64_t value = 1;

	if (term && !op_parse_number(term, 0, &value))
		return op_error_new(OP_ERROR_USAGE,
				    "term %s: '%s' is not a number", name,
				    term);
	if (word) {
		*word = value;
		return NULL;
	}
	if (!read_entry(pmu_dir, "format", name, format))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "unknown term %s", name),
			"see format/ and events/ in %s", pmu_dir);
	struct op_error *err = deposit(attr, format, value);

	return err ? op_error_wrap(err, "term %s", name) : NULL;
}

/* A term that names a file in events/ stands for the terms in that file. */
static struct op_error *apply_terms(struct perf_event_attr *attr,
				    const char *pmu_dir, char *terms)
{
	while (terms) {
		char alias[LINE_SIZE], *term = strsep(&terms, ",");

		if (read_entry(pmu_dir, "events", term, alias))
			term = alias;
		while (term && *term)
			OP_TRY(apply_term(attr, pmu_dir, strsep(&term, ",")));
	}
	return NULL;
}

static struct op_error *apply_modes(struct perf_event_attr *attr,
				    const char *letters)
{
	if (!letters || letters[strspn(letters, ":uk")])
		return op_error_new(
			OP_ERROR_USAGE,
			"write it as pmu/term=value,.../, with u or k after it if you wish");
	attr->exclude_kernel = strchr(letters, 'u') && !strchr(letters, 'k');
	attr->exclude_user = strchr(letters, 'k') && !strchr(letters, 'u');
	return NULL;
}

struct op_error *op_encode_pmu_under(struct op_event *event,
				     const char *devices)
{
	if (!strchr(event->name, '/'))
		return op_event_unknown();
	op_auto(free) char *copy = strdup(event->name);
	char *rest = copy, line[LINE_SIZE];
	const char *pmu = strsep(&rest, "/");
	op_auto(free) char *pmu_dir =
		pmu ? op_format("%s/%s", devices, pmu) : NULL;
	uint64_t type;

	if (!pmu_dir)
		return op_error_nomem();
	if (!read_entry(devices, pmu, "type", line) ||
	    !op_parse_number(line, 10, &type))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "this machine has no PMU named %s", pmu),
			"%s lists those that it has", devices);
	if (event->written_mask)
		return op_error_new(OP_ERROR_USAGE,
				    "give its unit mask as a term");
	char *terms = strsep(&rest, "/");

	event->attr.type = type;
	OP_TRY(apply_modes(&event->attr, rest));
	OP_TRY(apply_terms(&event->attr, pmu_dir, terms));
	return op_event_describe(event, "Event given by its PMU's terms");
}

struct op_error *op_encode_pmu(struct op_event *event)
{
	return op_encode_pmu_under(event, "/sys/bus/event_source/devices");
}

struct op_error *op_encode_tracepoint_under(struct op_event *event,
					    const char *events_dir)
{
	op_auto(free) char *folder = strdup(event->name);
	char line[LINE_SIZE];
	uint64_t id;

	if (!folder)
		return op_error_nomem();
	char *colon = strchr(folder, ':');

	if (!colon || strchr(folder, '/') || event->written_mask)
		return op_event_unknown();
	if (access(events_dir, X_OK))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "unknown event name"),
			"ophelp lists the events of this CPU; a tracepoint needs %s",
			errno == ENOENT ?
				"'mount -t tracefs none /sys/kernel/tracing'" :
				"root");
	*colon = '/';
	if (!read_entry(events_dir, folder, "id", line) ||
	    !op_parse_number(line, 10, &id))
		return op_event_unknown();
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = id;
	return op_event_describe(event, "Kernel tracepoint");
}

struct op_error *op_encode_tracepoint(struct op_event *event)
{
	return op_encode_tracepoint_under(event, "/sys/kernel/tracing/events");
}
