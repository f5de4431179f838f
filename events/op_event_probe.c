/* Asking the kernel what this machine can sample. */
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "events/op_event_names.h"
#include "libutil/op_time.h"

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	attr->size = sizeof(*attr);
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1,
			    PERF_FLAG_FD_CLOEXEC);
}

/* On this thread and in user mode, which takes the least privilege. */
static int open_on_self(struct perf_event_attr attr)
{
	attr.exclude_user = 0;
	attr.exclude_kernel = attr.exclude_hv = 1;
	int fd = open_event(&attr, 0, -1);

	if (fd >= 0 || (errno != EOPNOTSUPP && errno != EINVAL))
		return fd;
	/* Some PMUs, such as the Cortex-A9's, cannot tell modes apart. */
	int cause = errno;

	attr.exclude_kernel = attr.exclude_hv = 0;
	fd = open_event(&attr, 0, -1);
	if (fd < 0 && errno == EACCES)
		errno = cause;
	return fd;
}

static bool spin_until_sampled(const volatile struct perf_event_mmap_page *ring)
{
	int64_t end = op_now(CLOCK_THREAD_CPUTIME_ID) + 4 * OP_MILLISECOND;

	do {
		for (int spin = 0; spin < 20000; spin++)
			if (ring->data_head)
				return true;
	} while (op_now(CLOCK_THREAD_CPUTIME_ID) < end);
	return false;
}

/* Some hypervisors and boards offer a counter whose interrupt never comes. */
bool op_cycles_can_sample(void)
{
	op_auto(fd) int fd = open_on_self((struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 100000,
	});

	if (fd < 0)
		return false;
	size_t size = 2 * sysconf(_SC_PAGESIZE);
	void *ring =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		return false;
	bool sampled = spin_until_sampled(ring);

	munmap(ring, size);
	return sampled;
}

struct op_error *op_event_check(const struct op_event *event)
{
	struct perf_event_attr attr = event->attr;

	if (attr.type == PERF_TYPE_SOFTWARE ||
	    attr.type == PERF_TYPE_TRACEPOINT)
		return NULL;
	attr.disabled = 1;
	op_auto(fd) int fd = open_on_self(attr);

	if (fd >= 0 ||
	    (errno != ENOENT && errno != ENODEV && errno != EOPNOTSUPP))
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "this machine cannot sample the event %s",
			     event->name),
		op_cycles_can_sample() ?
			"its CPU lacks that counter: choose another from ophelp" :
			"it has no working hardware counters, like most virtual machines: use the event 'default' or 'cpu-clock'");
}

struct op_error *op_check_system_wide(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.disabled = 1 };
	op_auto(fd) int fd = open_event(&attr, -1, sched_getcpu());

	if (fd >= 0)
		return NULL;
	if (errno != EACCES && errno != EPERM)
		return op_error_hint(
			op_error_os(errno, "Kernel doesn't support oprofile"),
			"it must be built with CONFIG_PERF_EVENTS");
	return op_error_hint(
		op_error_os(
			errno,
			"the kernel does not let you sample the whole system"),
		geteuid() ?
			"use sudo, or have root run: sysctl kernel.perf_event_paranoid=0" :
			"a container needs CAP_SYS_ADMIN, and a seccomp profile that allows perf_event_open");
}
