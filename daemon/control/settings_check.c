/* Whether settings suit this machine. */
#include <errno.h>
#include <grp.h>

#include "daemon/control/settings.h"
#include "events/op_event.h"
#include "libop/collect/op_recording.h"
#include "libop/collect/op_unwinder.h"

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
	struct op_error *err = op_check_vmlinux(path);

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

static struct op_error *check_group(const char *name)
{
	uint64_t number;

	if (op_parse_number(name, 10, &number) || getgrnam(name))
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "there is no group \"%s\"", name),
		"name another, or give --group=none");
}

struct op_error *settings_check(const struct settings *settings, uint32_t ids)
{
	if (ids & 1 << SET_EVENT)
		OP_TRY(check_events(settings));
	if (ids & 1 << SET_VMLINUX && settings->vmlinux)
		OP_TRY(check_vmlinux(settings->vmlinux));
	if (ids & 1 << SET_CGROUP && settings->cgroup)
		OP_TRY(check_cgroup(settings->cgroup));
	if (ids & 1 << SET_GROUP && settings->group)
		OP_TRY(check_group(settings->group));
	if (ids & 1 << SET_UNWIND && settings->unwind)
		OP_TRY(op_parse_unwinding(settings->unwind,
					  &(enum op_unwinding){ 0 }));
	return NULL;
}
