/* Tracepoints, which tracefs numbers. */
#include <errno.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>

#include "events/op_event_names.h"
#include "libutil/op_file.h"

enum {
	MAX_LIST_SIZE = 16 << 20
};

static int mount_detached(void)
{
	op_auto(fd) int context =
		(int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE,
				   NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

int op_tracefs_open(void)
{
	op_auto(fd) int top =
		open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (top >= 0 && !faccessat(top, "events", X_OK, AT_EACCESS))
		return op_take_fd(&top);
	return mount_detached();
}

static const char *cure_for(int code)
{
	if (code == ENODEV)
		return "a kernel with CONFIG_EVENT_TRACING";
	return geteuid() ? "root, or the right to read /sys/kernel/tracing" :
			   "'mount -t tracefs none /sys/kernel/tracing'";
}

struct op_error *op_encode_tracepoint(struct op_event *event)
{
	const char *colon = strchr(event->name, ':');
	op_auto(vector) struct op_buffer id = { 0 };

	if (!colon || strpbrk(event->name, "/.") || event->written_mask)
		return op_event_unknown();
	op_auto(fd) int tracefs = op_tracefs_open();

	if (tracefs < 0) {
		const char *cure = cure_for(errno);
		struct op_error *err = op_event_misspelt(event->name);

		return op_error_wrap(
			err, "if it is a tracepoint, it needs %s; if not",
			cure);
	}
	op_auto(free) char *path =
		op_format("events/%.*s/%s/id", (int)(colon - event->name),
			  event->name, colon + 1);

	if (!path)
		return op_error_nomem();
	struct op_error *err = op_read_file(tracefs, path, 32, &id);

	if (err && err->os_code == EACCES)
		return op_error_hint(err, "it needs %s", cure_for(EACCES));
	if (op_failed(err))
		return op_event_unknown();
	event->attr.type = PERF_TYPE_TRACEPOINT;
	event->attr.config = strtoull((char *)id.items, NULL, 10);
	return op_event_describe(event, "Kernel tracepoint");
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct op_error *op_list_tracepoints(struct op_texts *names)
{
	op_auto(fd) int tracefs = op_tracefs_open();
	op_auto(vector) struct op_buffer list = { 0 };
	int code = errno;

	if (tracefs < 0)
		return op_error_hint(
			op_error_os(code, "cannot list tracepoints"),
			"that needs %s", cure_for(code));
	OP_TRY(op_read_file(tracefs, "available_events", MAX_LIST_SIZE, &list));
	for (char *rest = (char *)list.items; rest && *rest;)
		OP_TRY(op_texts_add(names, "%s", strsep(&rest, "\n")));
	op_vector_sort(names, by_text);
	return NULL;
}
