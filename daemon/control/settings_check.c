/* Whether settings suit this machine. */
#include <errno.h>
#include <sys/utsname.h>

#include "daemon/control/settings.h"
#include "events/op_event.h"
#include "libop/image/op_kernel_file.h"

static struct op_error *check_events(const struct settings *settings)
{
	op_auto(events) struct op_events events = { 0 };
	struct op_event_rate rate = { settings->frequency, false };

	op_for_each (text, &settings->events)
		OP_TRY(op_events_add(&events, *text, rate));
	op_for_each (event, &events)
		OP_TRY(op_event_check(event));
	return NULL;
}

static struct op_error *check_vmlinux(const char *path)
{
	op_auto(free) char *build_id =
		op_read_build_id_note("/sys/kernel/notes");
	struct utsname system = { 0 };

	uname(&system);
	struct op_error *err = op_kernel_file_check(
		path, build_id ? build_id : "", system.release);

	if (err && !err->hint)
		return op_error_hint(
			err,
			"with --no-vmlinux the kernel is named from /proc/kallsyms");
	return err;
}

static struct op_error *check_cgroup(const char *path)
{
	op_auto(free) char *members = op_format("%s/cgroup.procs", path);

	if (!members)
		return op_error_nomem();
	if (!access(members, F_OK))
		return NULL;
	return op_error_hint(
		op_error_os(errno, "%s is not a cgroup", path),
		"name a directory under /sys/fs/cgroup, or give --cgroup=all");
}

struct op_error *settings_check(const struct settings *settings, uint32_t ids)
{
	if (ids & 1 << SET_EVENT)
		OP_TRY(check_events(settings));
	if (ids & 1 << SET_VMLINUX && settings->vmlinux)
		OP_TRY(check_vmlinux(settings->vmlinux));
	if (ids & 1 << SET_CGROUP && settings->cgroup)
		OP_TRY(check_cgroup(settings->cgroup));
	return NULL;
}
