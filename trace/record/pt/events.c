#include "trace/record/pt/events.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "libop/perf/op_perf_open.h"
#include "libop/process/op_procfs.h"

enum {
	/* Together these fit in what the kernel lets anyone lock. */
	MIN_RING_SIZE = 128 << 10,
	MIN_BUFFER_SIZE = 256 << 10,
	MAX_RING_SIZE = 2 << 20,
	MAX_THREAD_SEARCHES = 8,
};

enum task_role {
	RUNNING,
	LATECOMER, /* was born while events were being opened */
	COMMAND,
};

/* No clock is chosen, or the kernel would not say how it follows the TSC. */
static struct perf_event_attr with_common_fields(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			   PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	attr.sample_id_all = attr.exclude_guest = true;
	attr.exclude_hv = attr.exclude_kernel;
	return attr;
}

static void describe(struct pt_events *events)
{
	const struct pt_plan *plan = events->plan;
	struct perf_event_attr trace = with_common_fields(plan->terms.attr);
	struct perf_event_attr side = with_common_fields(
		(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_DUMMY,
					  .exclude_kernel = true });
	struct perf_event_attr changes = side;

	trace.disabled = side.disabled = true;
	trace.inherit = side.inherit = !plan->whole_cpus;
	if (!plan->request->snapshot)
		trace.aux_watermark = events->buffer_size / 4;
	side.mmap = side.mmap2 = side.comm = side.comm_exec = side.task = true;
	side.context_switch = side.build_id = true;
	/* Linux 5.12 brought that. */
	side.build_id =
		op_perf_accepts(&side, (struct op_perf_target){ -1, 0, -1 });
	changes.ksymbol = changes.text_poke = true;
	events->kinds[PT_TRACE].attr = trace;
	events->kinds[PT_SIDE_BAND].attr = side;
	events->kinds[PT_KERNEL_CHANGES].attr = changes;
}

static struct op_error *map_rings(const struct pt_events *events,
				  struct pt_cpu *cpu, struct pt_source source)
{
	size_t size = OP_MAX(OP_MIN(events->buffer_size / 4, MAX_RING_SIZE),
			     MIN_RING_SIZE);

	if (!cpu->ring.control)
		OP_TRY(op_ring_map(source.fd, size, &cpu->ring));
	else if (ioctl(source.fd, PERF_EVENT_IOC_SET_OUTPUT,
		       cpu->sources.items->fd))
		return op_error_os(errno, "cannot share CPU %u's buffer",
				   cpu->number);
	if (source.kind != PT_TRACE || cpu->aux.data)
		return NULL;
	return op_aux_ring_map(source.fd, &cpu->ring, events->buffer_size,
			       events->plan->request->snapshot, &cpu->aux);
}

/* Takes the descriptor. */
static struct op_error *attach(struct pt_events *events, struct pt_cpu *cpu,
			       struct pt_source source)
{
	op_auto(fd) int fd = source.fd;
	const char *filter = events->plan->filter.order;
	uint64_t id;
	struct op_error *err = map_rings(events, cpu, source);

	events->lacks_memory =
		err && (err->os_code == EPERM || err->os_code == ENOMEM);
	OP_TRY(err);
	if (source.kind == PT_TRACE && filter &&
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
		return op_error_hint(
			op_error_os(errno, "the kernel refuses '%s'",
				    events->plan->filter.text),
			"record without -l, and choose functions in the report");
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return op_error_os(errno, "cannot identify an event");
	OP_TRY(op_vector_push(&events->kinds[source.kind].ids, id));
	OP_TRY(op_vector_push(&cpu->sources, source));
	op_take_fd(&fd);
	return NULL;
}

static struct op_error *refusal(int code, const struct perf_event_attr *attr,
				struct op_perf_target target)
{
	if (code == EBUSY)
		return op_error_hint(
			op_error_os(code, "cannot use Intel PT"),
			"another tracer has it, or a profiler has the last "
			"branch records, which it excludes: end that program");
	if (code == EINVAL)
		return op_error_hint(
			op_error_os(code, "the kernel refuses this trace"),
			"try intel_pt// without terms");
	return op_perf_refusal(code, "with Intel PT", attr, target);
}

/*
 * A task can have only one trace on a CPU. So if a latecomer's is refused, it
 * has inherited one, and also the side-band, which is opened first.
 */
static struct op_error *open_on_cpu(struct pt_events *events,
				    struct pt_cpu *cpu, int task,
				    enum task_role role)
{
	const struct op_perf_target target = { (int)cpu->number, task, -1 };
	struct perf_event_attr attr = events->kinds[PT_SIDE_BAND].attr;
	op_auto(fd) int side = op_perf_open(&attr, target);
	int trace = 0;

	if (side >= 0 && pt_plan_traces_cpu(events->plan, cpu->number)) {
		attr = events->kinds[PT_TRACE].attr;
		attr.enable_on_exec = role == COMMAND;
		trace = op_perf_open(&attr, target);
	}
	if (side < 0 || trace < 0)
		return errno == ESRCH || (errno == EBUSY && role == LATECOMER) ?
			       NULL :
			       refusal(errno, &attr, target);
	if (trace)
		OP_TRY(attach(events, cpu,
			      (struct pt_source){ trace, PT_TRACE,
						  role == COMMAND }));
	return attach(
		events, cpu,
		(struct pt_source){ op_take_fd(&side), PT_SIDE_BAND, false });
}

/* A CPU that is not traced may still map code for one that is. */
static struct op_error *open_task(struct pt_events *events, int task,
				  enum task_role role)
{
	op_for_each (cpu, &events->cpus)
		OP_TRY(open_on_cpu(events, cpu, task, role));
	return NULL;
}

static struct op_error *open_new_threads(struct pt_events *events,
					 struct op_numbers *known,
					 enum task_role role)
{
	op_auto(vector) struct op_numbers tids = {};

	if (events->plan->request->target.children)
		OP_TRY(op_procfs_add_descendants(&events->pids));
	op_for_each (pid, &events->pids)
		OP_TRY(op_procfs_add_threads(*pid, &tids));
	op_for_each (tid, &tids) {
		if (op_numbers_contain(known, *tid))
			continue;
		OP_TRY(op_vector_push(known, *tid));
		OP_TRY(open_task(events, (int)*tid, role));
	}
	return NULL;
}

static struct op_error *open_processes(struct pt_events *events)
{
	op_auto(vector) struct op_numbers known = {};

	op_for_each (pid, &events->plan->request->target.pids)
		OP_TRY(op_vector_push(&events->pids, *pid));
	for (int search = 0; search < MAX_THREAD_SEARCHES; search++) {
		size_t before = known.count;

		OP_TRY(open_new_threads(events, &known,
					search ? LATECOMER : RUNNING));
		if (known.count == before)
			break;
	}
	return NULL;
}

/* Before Linux 5.9 the kernel does not tell of them. */
static struct op_error *open_kernel_changes(struct pt_events *events)
{
	op_for_each (cpu, &events->cpus) {
		int fd = op_perf_open(
			&events->kinds[PT_KERNEL_CHANGES].attr,
			(struct op_perf_target){ (int)cpu->number, -1, -1 });

		if (fd >= 0)
			OP_TRY(attach(events, cpu,
				      (struct pt_source){ fd, PT_KERNEL_CHANGES,
							  false }));
	}
	return NULL;
}

static struct op_error *open_all(struct pt_events *events, pid_t command)
{
	const struct pt_plan *plan = events->plan;

	describe(events);
	op_for_each (number, &plan->online_cpus)
		OP_TRY(op_vector_push(&events->cpus,
				      (struct pt_cpu){ .number = *number }));
	OP_TRY(plan->whole_cpus ? open_task(events, -1, RUNNING) :
				  open_processes(events));
	if (plan->traces_command)
		OP_TRY(open_task(events, command, COMMAND));
	if (!events->kinds[PT_TRACE].ids.count)
		return op_error_new(OP_ERROR_MISSING,
				    "what was to be traced has ended");
	return plan->terms.attr.exclude_kernel ? NULL :
						 open_kernel_changes(events);
}

struct op_error *pt_events_open(struct pt_events *events,
				const struct pt_plan *plan, pid_t command)
{
	op_perf_allow_all_descriptors();
	for (size_t size = plan->buffer_size;; size /= 2) {
		*events = (struct pt_events){ plan, .buffer_size = size };
		struct op_error *err = open_all(events, command);

		if (!events->lacks_memory)
			return err;
		if (plan->request->buffer_kb || size <= MIN_BUFFER_SIZE)
			return op_error_hint(
				err, "lower -b, or raise 'ulimit -l' or the "
				     "sysctl kernel.perf_event_mlock_kb");
		op_error_destroy(err);
		pt_events_close(events);
	}
}

void pt_events_close(struct pt_events *events)
{
	op_for_each (cpu, &events->cpus) {
		op_aux_ring_unmap(&cpu->aux);
		op_ring_unmap(&cpu->ring);
		op_for_each (source, &cpu->sources)
			close(source->fd);
		op_vector_clear(&cpu->sources);
	}
	for (size_t kind = 0; kind < PT_EVENT_KINDS; kind++)
		op_vector_clear(&events->kinds[kind].ids);
	op_vector_clear(&events->cpus);
	op_vector_clear(&events->pids);
}

void pt_events_start(const struct pt_events *events, enum pt_event_kind kind)
{
	op_for_each (cpu, &events->cpus)
		op_for_each (source, &cpu->sources)
			if (source->kind == kind && !source->waits_for_exec)
				ioctl(source->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void pt_cpu_set_tracing(const struct pt_cpu *cpu, bool on)
{
	op_for_each (source, &cpu->sources)
		if (source->kind == PT_TRACE)
			ioctl(source->fd,
			      on ? PERF_EVENT_IOC_ENABLE :
				   PERF_EVENT_IOC_DISABLE,
			      0);
}
