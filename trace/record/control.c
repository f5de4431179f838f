#include "trace/record/control.h"

#include <errno.h>
#include <string.h>

#include "events/op_event_names.h"
#include "libutil/op_file.h"

enum {
	MAX_FILE_SIZE = 64 << 20
};

struct op_error *trace_control_open(void)
{
	int top = op_tracefs_open();
	int code = errno;
	char path[32];

	if (top < 0)
		return op_error_hint(
			op_error_os(code, "cannot open tracefs"), "%s",
			code == ENODEV ?
				"tracing needs a kernel with CONFIG_FTRACE and CONFIG_EVENT_TRACING" :
			geteuid() ?
				"tracing needs root" :
				"run 'mount -t tracefs none /sys/kernel/tracing'");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", top);
	tracefs_set_loglevel(TEP_LOG_NONE);
	return tracefs_set_tracing_dir(path) ? op_error_nomem() : NULL;
}

/* libtracefs 1.6's own test looks for the top level only in /proc/mounts. */
bool trace_fs_has(struct tracefs_instance *instance, const char *file)
{
	op_auto(free) char *path = tracefs_instance_get_file(instance, file);

	return path && !access(path, F_OK);
}

struct op_error *trace_fs_get(struct tracefs_instance *instance,
			      const char *file, char **ret)
{
	/* libtracefs's own reader cannot tell an empty file from a failure. */
	op_auto(fd) int fd =
		tracefs_instance_file_open(instance, file, O_RDONLY);
	op_auto(vector) struct op_buffer text = {};

	if (fd < 0)
		return op_error_os(errno, "cannot read %s of tracefs", file);
	OP_TRY(op_read_all(fd, file, MAX_FILE_SIZE, &text));
	*ret = (char *)op_take(&text.items);
	return NULL;
}

struct op_error *trace_fs_get_list(struct tracefs_instance *instance,
				   const char *file, const char *separators,
				   struct op_texts *list)
{
	op_auto(free) char *text = NULL;

	OP_TRY(trace_fs_get(instance, file, &text));
	for (char *rest = text, *item; (item = strsep(&rest, separators));)
		if (*item && *item != '#')
			OP_TRY(op_texts_add(list, "%s", item));
	return NULL;
}

static const char *after(const char *text, const char *label)
{
	const char *found = text ? strstr(text, label) : NULL;

	return found ? found + strlen(label) : NULL;
}

struct op_error *trace_fs_get_setting(struct tracefs_instance *instance,
				      const char *file, char **ret)
{
	op_auto(free) char *content = NULL;
	const char *name = basename(file), *value, *end = "\n";

	OP_TRY(trace_fs_get(instance, file, &content));
	const char *text = content ?: "";

	if (!strcmp(name, "trace_clock") && (value = after(text, "[")))
		end = "]";
	else if (!strcmp(name, "buffer_size_kb") &&
		 (value = after(text, "(expanded: ")))
		end = ")";
	else if (!strcmp(name, "filter") &&
		 (!strcmp(text, "none\n") || after(text, "parse_error: ")))
		value = "0";
	else
		value = text;
	if (!strcmp(name, "enable"))
		end = "*\n";
	*ret = strndup(value, strcspn(value, end));
	return *ret ? NULL : op_error_nomem();
}

/* A filter keeps its own error. The log's last one may be someone else's. */
static char *kernel_reason(struct tracefs_instance *instance, const char *file,
			   const char *value)
{
	op_auto(free) char *text = NULL;
	const char *reason = NULL;

	if (!strcmp(basename(file), "filter")) {
		if (!op_failed(trace_fs_get(instance, file, &text)))
			reason = after(text, "parse_error: ");
	} else {
		op_auto(free) char *word = strndup(value, strcspn(value, " "));

		op_error_destroy(trace_fs_get(instance, "error_log", &text));
		const char *entry = text;

		for (const char *next; (next = after(entry, "\n["));)
			entry = next;
		if (word && after(after(entry, "Command: "), word))
			reason = after(entry, "error: ");
	}
	return reason ? strndup(reason, strcspn(reason, "\n")) : NULL;
}

static struct op_error *refusal(struct tracefs_instance *instance,
				const char *file, const char *value)
{
	int code = errno;
	op_auto(free) char *reason = kernel_reason(instance, file, value);
	struct op_error *err = op_error_new(
		OP_ERROR_OS, "the kernel refuses \"%s\" for %s: %s", value,
		file, reason ?: strerror(code));

	if (err->kind != OP_ERROR_NOMEM)
		err->os_code = code;
	return err;
}

struct op_error *trace_fs_put(struct tracefs_instance *instance,
			      const char *file, const char *value)
{
	int written =
		*value ? tracefs_instance_file_write(instance, file, value) :
			 tracefs_instance_file_clear(instance, file);

	return written < 0 ? refusal(instance, file, value) : NULL;
}

/* Without the newline, a list is parsed at close(), which reports nothing. */
struct op_error *trace_fs_add(struct tracefs_instance *instance,
			      const char *file, const char *value)
{
	op_auto(free) char *line = op_format("%s\n", value);

	if (!line)
		return op_error_nomem();
	if (tracefs_instance_file_append(instance, file, line) < 0)
		return refusal(instance, file, value);
	return NULL;
}

bool trace_knows_our_pids(void)
{
	const ino_t first_namespace = 0xeffffffc;
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ||
	       status.st_ino == first_namespace;
}

uint32_t trace_cpu_count(void)
{
	for (uint32_t count = 0;; count++) {
		char name[32];

		snprintf(name, sizeof(name), "per_cpu/cpu%u", count);
		if (!trace_fs_has(NULL, name))
			return count;
	}
}

static uint64_t count_of(const char *text, const char *label)
{
	return strtoull(after(text, label) ?: "0", NULL, 10);
}

struct trace_stats trace_fs_get_stats(struct tracefs_instance *instance,
				      uint32_t cpu)
{
	struct trace_stats stats = {};
	op_auto(free) char *text = NULL;
	char file[48];

	snprintf(file, sizeof(file), "per_cpu/cpu%u/stats", cpu);
	op_error_destroy(trace_fs_get(instance, file, &text));
	snprintf(stats.text, sizeof(stats.text), "CPU: %u\n%s", cpu,
		 text ?: "");
	stats.waiting = count_of(text, "entries: ");
	stats.read = count_of(text, "read events: ");
	stats.lost = count_of(text, "\noverrun: ") +
		     count_of(text, "commit overrun: ") +
		     count_of(text, "dropped events: ");
	return stats;
}
