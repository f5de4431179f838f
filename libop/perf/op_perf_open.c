#include "libop/perf/op_perf_open.h"

#include <errno.h>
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
	if (target.cgroup >= 0 &&
	    (code == EBADF ||
	     (code == ENOENT && attr->type == PERF_TYPE_SOFTWARE)))
		return "--cgroup takes a directory of the cgroup file system "
		       "that has the perf_event controller";
	switch (code) {
	case ENOSYS:
		return "this kernel was built without CONFIG_PERF_EVENTS";
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
	case EINVAL:
		return "this CPU or virtual machine cannot sample it: "
		       "use cpu-clock, or see ophelp";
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
	struct op_error *err = op_error_os(code, "cannot sample %s", what);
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
