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
static int open_on_self(struct perf_event_attr attr, int cpu)
{
	attr.exclude_user = 0;
	attr.exclude_kernel = attr.exclude_hv = 1;
	int fd = open_event(&attr, 0, cpu);

	if (fd >= 0 || (errno != EOPNOTSUPP && errno != EINVAL))
		return fd;
	/* Some PMUs, such as the Cortex-A9's, cannot tell modes apart. */
	int cause = errno;

	attr.exclude_kernel = attr.exclude_hv = 0;
	fd = open_event(&attr, 0, cpu);
	if (fd < 0 && errno == EACCES && cause == EOPNOTSUPP)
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
	op_auto(events) struct op_events events = { 0 };

	if (op_failed(op_events_add(&events, "cycles:100000",
				    (struct op_event_rate){ 0 })))
		return false;
	struct perf_event_attr attr = events.items->attr;
	int cpu = events.items->parts.count ? sched_getcpu() : -1;

	op_event_fit_to_cpu(events.items, cpu, &attr);
	op_auto(fd) int fd = open_on_self(attr, cpu);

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

static bool is_forbidden(int code)
{
	return code == EACCES || code == EPERM;
}

/*
 * 0 if it opens, else errno. A whole CPU is tried first: that is quicker than
 * a task's first event, and some PMUs offer nothing else.
 */
static int refusal_on(const struct op_event *event, struct perf_event_attr attr,
		      int cpu)
{
	attr.disabled = 1;
	op_event_fit_to_cpu(event, cpu, &attr);
	op_auto(fd) int fd = open_event(&attr, -1, cpu);
	int code = errno;

	if (fd >= 0 || !is_forbidden(code) || op_event_is_shared(event))
		return fd < 0 ? code : 0;
	fd = open_on_self(attr, cpu);
	return fd < 0 ? errno : 0;
}

static int refusal(const struct op_event *event, struct perf_event_attr attr)
{
	op_for_each (part, &event->parts) {
		int code = refusal_on(event, attr, part->pmu->cpus.items[0]);

		if (code)
			return code;
	}
	return event->parts.count ? 0 : refusal_on(event, attr, sched_getcpu());
}

/* The rate has limits of its own, which are not in question here. */
static struct perf_event_attr sampling_slowly(const struct op_event *event)
{
	struct perf_event_attr attr = event->attr;

	attr.freq = 0;
	attr.sample_period = 1 << 20;
	return attr;
}

enum op_availability op_event_availability(const struct op_event *event)
{
	struct perf_event_attr attr = sampling_slowly(event);
	int code = refusal(event, attr);

	if (!code)
		return OP_EVENT_SAMPLES;
	attr.sample_period = attr.precise_ip = 0;
	if (code != ENOENT)
		code = refusal(event, attr);
	if (!code)
		return OP_EVENT_ONLY_COUNTS;
	if (code == EBUSY || code == EMFILE || code == ENFILE || code == ENOSPC)
		return OP_EVENT_BUSY;
	return is_forbidden(code) ? OP_EVENT_FORBIDDEN : OP_EVENT_ABSENT;
}

bool op_event_may_be_precise(const struct op_event *event)
{
	op_for_each (pmu, op_pmus())
		if (op_starts_with(pmu->name, "armv"))
			return false;
	return op_event_is_hardware(event);
}

unsigned int op_event_best_precision(const struct op_event *event)
{
	struct perf_event_attr attr = sampling_slowly(event);

	attr.precise_ip = op_event_may_be_precise(event) ? 3 : 0;
	while (attr.precise_ip && refusal(event, attr))
		attr.precise_ip--;
	return attr.precise_ip;
}

static const char *cure_for(const struct op_event *event,
			    enum op_availability availability)
{
	if (availability == OP_EVENT_ONLY_COUNTS)
		return event->attr.precise_ip ?
			       "not that precisely: give fewer p, or P for the best that there is" :
			       "it can only be counted: use ocount";
	return op_cycles_can_sample() ?
		       "its CPU lacks that counter: choose another from ophelp" :
		       "it has no working hardware counters, like most virtual machines: use the event 'default' or 'cpu-clock'";
}

struct op_error *op_event_check(const struct op_event *event)
{
	if (!op_event_is_hardware(event))
		return NULL;
	enum op_availability availability = op_event_availability(event);

	if (availability != OP_EVENT_ONLY_COUNTS &&
	    availability != OP_EVENT_ABSENT)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "this machine cannot sample the event %s",
			     event->name),
		"%s", cure_for(event, availability));
}

struct op_error *op_check_system_wide(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.disabled = 1 };
	op_auto(fd) int fd = open_event(&attr, -1, sched_getcpu());

	if (fd >= 0)
		return NULL;
	if (!is_forbidden(errno))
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
