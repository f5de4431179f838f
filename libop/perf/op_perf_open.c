#include "libop/perf/op_perf_open.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "libutil/op_file.h"

int op_perf_open(const struct perf_event_attr *attr,
		 struct op_perf_target target)
{
	struct perf_event_attr sized = *attr;
	unsigned long flags = PERF_FLAG_FD_CLOEXEC;

	sized.size = sizeof(sized);
	if (target.cgroup >= 0) {
		flags |= PERF_FLAG_PID_CGROUP;
		target.task = target.cgroup;
	}
	return syscall(SYS_perf_event_open, &sized, target.task, target.cpu, -1,
		       flags);
}

bool op_perf_accepts(const struct perf_event_attr *attr,
		     struct op_perf_target target)
{
	op_auto(fd) int fd = op_perf_open(attr, target);

	return fd >= 0;
}

long op_kernel_setting(const char *name, long fallback)
{
	char path[128], value[32];

	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	return op_read_line(path, value, sizeof(value)) ?
		       strtol(value, NULL, 10) :
		       fallback;
}

struct op_error *op_perf_online_cpus(const struct op_numbers *wanted,
				     struct op_numbers *ret)
{
	const char *path = "/sys/devices/system/cpu/online";
	char online[4096];

	if (!op_read_line(path, online, sizeof(online)))
		return op_error_hint(op_error_os(errno, "cannot read %s", path),
				     "mount sysfs on /sys");
	OP_TRY(op_parse_ranges(online, OP_MAX_CPUS, ret));
	op_for_each (cpu, wanted)
		if (!op_numbers_contain(ret, *cpu))
			return op_error_hint(
				op_error_new(OP_ERROR_USAGE,
					     "CPU %u is not online", *cpu),
				"choose among %s", online);
	return NULL;
}

void op_perf_leave_out_refused_kernel(struct op_events *events,
				      const char *doing,
				      const struct op_notifier *notifier)
{
	const struct op_perf_target self = { -1, 0, -1 };
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1 };
	bool changed = false;

	if (op_perf_accepts(&attr, self))
		return;
	attr.exclude_kernel = attr.exclude_hv = 1;
	if (!op_perf_accepts(&attr, self))
		return;
	op_for_each (event, events) {
		if (event->modes_given || event->attr.exclude_kernel)
			continue;
		event->attr.exclude_kernel = event->attr.exclude_hv = 1;
		changed = true;
	}
	if (changed)
		op_notify(
			notifier,
			"%s user code only, as kernel.perf_event_paranoid "
			"is %ld; run as root, with sudo, to see the kernel too",
			doing, op_kernel_setting("perf_event_paranoid", 2));
}

void op_perf_allow_all_descriptors(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static struct op_error *explain_permission(struct op_error *err,
					   const struct perf_event_attr *attr,
					   struct op_perf_target target)
{
	long paranoid = op_kernel_setting("perf_event_paranoid", 2);
	long needed = target.task < 0 ? 0 : attr->exclude_kernel ? 2 : 1;

	if (paranoid > needed && geteuid())
		return op_error_hint(
			err,
			"kernel.perf_event_paranoid is %ld: run this as root, "
			"or have root allow it with "
			"'sysctl kernel.perf_event_paranoid=%ld'",
			paranoid, needed);
	if (target.task > 0 && geteuid())
		return op_error_hint(err,
				     "task %d is not yours, or is protected "
				     "from tracing: run this as root",
				     target.task);
	return op_error_hint(
		err,
		"kernel.perf_event_paranoid is %ld, and a container or "
		"security policy withholds the rest: grant CAP_SYS_ADMIN, and "
		"allow perf_event_open in its seccomp profile",
		paranoid);
}

static const char *cure_for(int code, const struct perf_event_attr *attr,
			    struct op_perf_target target)
{
	const struct op_perf_target whole_cpu = { target.cpu, -1, -1 };

	/*
	 * Version 2 gives every cgroup that controller unasked, but the kernel
	 * works that out only when the root's controllers first change.
	 */
	if (target.cgroup >= 0 &&
	    (code == EBADF ||
	     (code == ENOENT && op_perf_accepts(attr, whole_cpu))))
		return "the cgroup lacks the perf_event controller: if that is "
		       "mounted on its own, give a directory there; else enable "
		       "any controller once, as with "
		       "'echo +pids >/sys/fs/cgroup/cgroup.subtree_control'";
	switch (code) {
	case ENOSYS:
		return "this kernel was built without CONFIG_PERF_EVENTS";
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
	case EINVAL:
		return "this CPU or virtual machine does not offer it: "
		       "use cpu-clock, or see ophelp --available";
	case EMFILE:
		return "each thread, event and CPU takes a descriptor: raise "
		       "'ulimit -n', or run this as root";
	case EBUSY:
		return "another program has the counters to itself: end it, "
		       "or use cpu-clock";
	default:
		return NULL;
	}
}

struct op_error *op_perf_refusal(int code, const char *what,
				 const struct perf_event_attr *attr,
				 struct op_perf_target target)
{
	bool counts =
		!attr->sample_period && (attr->type != PERF_TYPE_SOFTWARE ||
					 attr->config != PERF_COUNT_SW_DUMMY);
	const char *verb = counts ? "count" : "sample";
	/* "No such file or directory" would only mislead. */
	struct op_error *err =
		code == ENOENT ? op_error_new(OP_ERROR_MISSING, "cannot %s %s",
					      verb, what) :
				 op_error_os(code, "cannot %s %s", verb, what);
	long max_rate = op_kernel_setting("perf_event_max_sample_rate", 0);
	const char *cure = cure_for(code, attr, target);

	if (code == EACCES || code == EPERM)
		return explain_permission(err, attr, target);
	if (code == EINVAL && attr->freq &&
	    attr->sample_freq > (uint64_t)max_rate)
		return op_error_hint(err,
				     "kernel.perf_event_max_sample_rate is "
				     "%ld: give a lower --frequency",
				     max_rate);
	return cure ? op_error_hint(err, "%s", cure) : err;
}
