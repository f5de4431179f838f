/*
 * mock.c: linked into optrace-mock, it stands in for Intel PT and its driver.
 * The trace's event is really a dummy, and all else is the real kernel's.
 *
 * The folder $PT_MOCK holds:
 *   devices/      in place of sysfs's PMUs
 *   proc/         files in place of /proc's
 *   feed.CPU      packets, which the hardware takes and writes in one go
 *   log           what the driver was asked, a line each
 * $PT_MOCK_LIMIT is the largest buffer that can be locked, $PT_MOCK_ERRNO an
 * error for opening the trace, and $PT_MOCK_NO_TSC withholds the clock. Events
 * on whole CPUs see only the cgroup $PT_MOCK_CGROUP, and fail without one.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <x86intrin.h>

#include "libop/perf/op_perf_open.h"
#include "libop/perf/op_ring.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

enum {
	PMU_TYPE = 4242,
	MAX_FDS = 1 << 16,
	TICKS_PER_NS = 2,
	LONGEST_POLL_MS = 5,
};

struct event {
	bool is_trace, is_enabled;
	int cpu;
	uint64_t watermark;
};

struct cpu {
	struct op_ring real,
		shown; /* the second also has the driver's records */
	unsigned char *aux;
	int trace_fd;
	bool overwrites;
	uint64_t written; /* more than is published */
};

static struct event events[MAX_FDS];
static struct cpu cpus[OP_MAX_CPUS];
static const char *folder;
static uint64_t time_zero, latest_time;
static int log_fd, cgroup_fd;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WRAP(name) typeof(name) __real_##name, __wrap_##name
WRAP(op_perf_open);
WRAP(op_open_regular);
WRAP(op_read_file);
WRAP(op_ring_map);
WRAP(op_ring_unmap);
WRAP(op_ring_begin);
WRAP(mmap64);
WRAP(mmap);
WRAP(ioctl);
WRAP(poll);

static const char *in_folder(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return path;
}

__attribute__((constructor)) static void set_up(void)
{
	folder = getenv("PT_MOCK");
	if (!folder)
		errx(EXIT_FAILURE, "set PT_MOCK");
	op_pmu_root = strdup(in_folder("devices"));
	log_fd =
		open(in_folder("log"),
		     O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644);
	cgroup_fd = open(getenv("PT_MOCK_CGROUP") ?: "", O_RDONLY | O_CLOEXEC);
	time_zero = op_now(CLOCK_MONOTONIC) - __rdtsc() / TICKS_PER_NS;
}

static long setting(const char *name)
{
	return strtol(getenv(name) ?: "0", NULL, 10);
}

static const char *redirected(const char *path)
{
	bool is_mocked = !strcmp(path, "/proc/kcore") ||
			 !strcmp(path, "/proc/kallsyms") ||
			 !strcmp(path, "/proc/modules");

	return is_mocked ? in_folder(path) : path;
}

int __wrap_op_open_regular(int dir, const char *path)
{
	return __real_op_open_regular(dir, redirected(path));
}

struct op_error *__wrap_op_read_file(int dir, const char *path, size_t limit,
				     struct op_buffer *ret)
{
	return __real_op_read_file(dir, redirected(path), limit, ret);
}

int __wrap_op_perf_open(const struct perf_event_attr *attr,
			struct op_perf_target target)
{
	struct perf_event_attr real = *attr;
	bool is_trace = attr->type == PMU_TYPE;

	if (is_trace && (errno = (int)setting("PT_MOCK_ERRNO")))
		return -1;
	if (target.task < 0 && (target.cgroup = cgroup_fd) < 0) {
		errno = EACCES;
		return -1;
	}
	if (is_trace) {
		dprintf(log_fd, "open %d %d %#llx %s%s\n", target.task,
			target.cpu, attr->config, attr->exclude_user ? "" : "u",
			attr->exclude_kernel ? "" : "k");
		real.type = PERF_TYPE_SOFTWARE;
		real.config = PERF_COUNT_SW_DUMMY;
	}
	int fd = __real_op_perf_open(&real, target);

	if (fd >= 0)
		events[fd] =
			(struct event){ is_trace,
					!attr->disabled || attr->enable_on_exec,
					target.cpu, attr->aux_watermark };
	return fd;
}

static void *new_memory(size_t size)
{
	return __real_mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

struct op_error *__wrap_op_ring_map(int fd, size_t size, struct op_ring *ret)
{
	struct cpu *cpu = &cpus[events[fd].cpu];

	OP_TRY(__real_op_ring_map(fd, size, &cpu->real));
	unsigned char *memory = new_memory(getpagesize() + size);

	*ret = cpu->shown =
		(struct op_ring){ (void *)memory, memory + getpagesize(),
				  .size = size };
	ret->control->cap_user_time_zero = !setting("PT_MOCK_NO_TSC");
	ret->control->time_shift = 31;
	ret->control->time_mult = (1U << 31) / TICKS_PER_NS;
	ret->control->time_zero = time_zero;
	return NULL;
}

static struct cpu *cpu_of(const struct op_ring *ring)
{
	struct cpu *cpu = cpus;

	while (cpu->shown.control != ring->control)
		cpu++;
	return cpu;
}

void __wrap_op_ring_unmap(struct op_ring *ring)
{
	struct cpu *cpu = cpu_of(ring);

	__real_op_ring_unmap(&cpu->real);
	__real_op_ring_unmap(ring);
	*cpu = (struct cpu){};
}

static void show(struct cpu *cpu, const void *record, size_t size)
{
	for (size_t i = 0; i < size; i++)
		cpu->shown.data[cpu->shown.control->data_head++ %
				cpu->shown.size] = ((const char *)record)[i];
}

/* A task that renames itself marks a moment at which it was running. */
static void note_moment(const struct cpu *cpu, const uint64_t *words)
{
	const struct perf_event_header *header = (const void *)words;
	uint64_t time = words[header->size / 8 - 3];

	latest_time = OP_MAX(latest_time, time);
	if (header->type == PERF_RECORD_COMM &&
	    !strcmp((const char *)&words[2], "pt-moment"))
		dprintf(log_fd, "moment %td %" PRIu64 "\n", cpu - cpus,
			(time - time_zero) * TICKS_PER_NS);
}

void __wrap_op_ring_begin(struct op_ring *ring)
{
	struct cpu *cpu = cpu_of(ring);
	const struct perf_event_mmap_page *page = ring->control;
	static uint64_t words[1 << 13];
	size_t size;

	__real_op_ring_begin(&cpu->real);
	while ((size = op_ring_next_size(&cpu->real)) &&
	       page->data_head + size - page->data_tail <= ring->size) {
		op_ring_copy(&cpu->real, 0, words, size);
		op_ring_skip(&cpu->real, size);
		note_moment(cpu, words);
		show(cpu, words, size);
	}
	op_ring_end(&cpu->real);
	__real_op_ring_begin(ring);
}

void *__wrap_mmap(void *address, size_t size, int access, int flags, int fd,
		  off_t offset)
{
	if (fd < 0 || !events[fd].is_trace || !offset)
		return __real_mmap(address, size, access, flags, fd, offset);
	struct cpu *cpu = &cpus[events[fd].cpu];
	const struct perf_event_mmap_page *page = cpu->shown.control;

	errno = EINVAL;
	if (!page || (uint64_t)offset < cpu->shown.size + getpagesize() ||
	    page->aux_offset != (uint64_t)offset || page->aux_size != size ||
	    size & (size - 1) || !(flags & MAP_SHARED))
		return MAP_FAILED;
	errno = EPERM;
	if (size > (size_t)(setting("PT_MOCK_LIMIT") ?: LONG_MAX))
		return MAP_FAILED;
	cpu->trace_fd = fd;
	cpu->overwrites = !(access & PROT_WRITE);
	dprintf(log_fd, "map %td %zu\n", cpu - cpus, size);
	return cpu->aux = new_memory(size);
}

void *__wrap_mmap64(void *address, size_t size, int access, int flags, int fd,
		    off64_t offset)
{
	return __wrap_mmap(address, size, access, flags, fd, offset);
}

static void publish(struct cpu *cpu, uint64_t flags)
{
	struct perf_event_mmap_page *page = cpu->shown.control;
	struct {
		struct perf_event_header header;
		uint64_t offset, size, flags, task, time, cpu, id;
	} record = { { PERF_RECORD_AUX, 0, sizeof(record) },
		     page->aux_head,
		     cpu->written - page->aux_head,
		     flags,
		     .time = latest_time + 1000,
		     .cpu = cpu - cpus };

	page->aux_head =
		cpu->overwrites ? cpu->written % page->aux_size : cpu->written;
	__real_ioctl(cpu->trace_fd, PERF_EVENT_IOC_ID, &record.id);
	if (record.size && !cpu->overwrites)
		show(cpu, &record, sizeof(record));
}

/* As in the kernel, a space or comma ends a path. */
static int set_filter(const char *text)
{
	op_auto(free) char *copy = strdup(text);

	for (char *rest = copy, *word; (word = strsep(&rest, " ,\n"));) {
		char *file = strchr(word, '@'), path[PATH_MAX] = "";

		if (file && !realpath(file + 1, path))
			return -1;
		if (strcmp(word, "filter") != 0)
			dprintf(log_fd, "filter %.*s %s\n",
				(int)strcspn(word, "@"), word, path);
	}
	return 0;
}

int __wrap_ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);

	va_end(arguments);
	if (fd < 0 || !events[fd].is_trace)
		return __real_ioctl(fd, request, argument);
	if (request == PERF_EVENT_IOC_SET_FILTER)
		return set_filter(argument);
	if (request == PERF_EVENT_IOC_DISABLE)
		publish(&cpus[events[fd].cpu], 0);
	if (request == PERF_EVENT_IOC_DISABLE ||
	    request == PERF_EVENT_IOC_ENABLE)
		events[fd].is_enabled = request == PERF_EVENT_IOC_ENABLE;
	return __real_ioctl(fd, request, argument);
}

static void write_packets(struct cpu *cpu, const struct op_buffer *packets)
{
	struct event *event = &events[cpu->trace_fd];
	const struct perf_event_mmap_page *page = cpu->shown.control;

	op_for_each (byte, packets) {
		if (!cpu->overwrites &&
		    cpu->written - page->aux_tail == page->aux_size) {
			event->is_enabled = false;
			return publish(cpu, PERF_AUX_FLAG_TRUNCATED);
		}
		cpu->aux[cpu->written++ % page->aux_size] = *byte;
	}
	if (!cpu->overwrites &&
	    cpu->written - page->aux_head >= event->watermark)
		publish(cpu, 0);
}

/* Packets wait for as long as the trace is disabled. */
static void feed(struct cpu *cpu)
{
	op_auto(vector) struct op_buffer packets = {};
	char name[32];

	snprintf(name, sizeof(name), "feed.%td", cpu - cpus);
	if (!events[cpu->trace_fd].is_enabled ||
	    op_failed(__real_op_read_file(AT_FDCWD, in_folder(name), INT_MAX,
					  &packets)))
		return;
	write_packets(cpu, &packets);
	unlink(in_folder(name));
}

int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout)
{
	int ready = __real_poll(fds, count, OP_MIN(timeout, LONGEST_POLL_MS));

	for (struct cpu *cpu = cpus; cpu < cpus + OP_MAX_CPUS; cpu++)
		if (cpu->aux)
			feed(cpu);
	return ready;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
