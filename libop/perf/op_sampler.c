#include "libop/perf/op_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>

#include "libop/perf/op_build_id_mark.h"
#include "libop/perf/op_namespaces.h"
#include "libop/perf/op_perf_open.h"
#include "libutil/op_file.h"

/*
 * The kernel throttles a clock that fires some hundred times between two
 * scheduler ticks, and an idle CPU has no ticks; a burst of work then goes
 * unsampled until the next one. So a fast clock leaves idle CPUs out, and this
 * slower one, out of step with the tick, sees their interrupt work.
 */
enum {
	IDLE_CLOCK_PERIOD = 4111111
};

static const struct perf_event_attr process_attr = {
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.exclude_kernel = 1,
	.exclude_hv = 1,
	.mmap = 1,
	.mmap2 = 1,
	.comm = 1,
	.comm_exec = 1,
	.task = 1,
};

struct opening {
	const struct op_sampler_options *options;
	struct op_sampler *sampler;
	int cgroup;
	bool has_build_ids, has_kernel_code;
};

static bool wants_stacks(const struct op_sampler_options *options)
{
	return options->registers || options->follows_frame_pointers;
}

static struct op_perf_target own_task(const struct op_sampler *sampler)
{
	return (struct op_perf_target){ sampler->cpus.items[0], 0, -1 };
}

static struct op_perf_target whole_cpu(const struct op_sampler *sampler)
{
	return (struct op_perf_target){ sampler->cpus.items[0], -1, -1 };
}

/*
 * Probes watch a whole CPU where they may: the first event on a task makes the
 * kernel wait for an RCU grace period.
 */
static struct op_error *probe_kernel(struct opening *opening)
{
	const struct op_sampler_options *options = opening->options;
	struct op_sampler *sampler = opening->sampler;
	struct op_perf_target target = whole_cpu(sampler);
	struct perf_event_attr attr = process_attr;

	attr.disabled = 1;
	sampler->copies_stacks = options->copies_stacks;
	sampler->program = options->program;
	/* Other processes' stacks are none of our business. */
	sampler->per_task = options->tasks.count && !options->cgroup &&
			    ((wants_stacks(options) && !options->program) ||
			     !op_perf_accepts(&attr, target));
	if (sampler->per_task)
		target = own_task(sampler);
	if (!op_perf_accepts(&attr, target))
		return op_perf_refusal(errno,
				       sampler->per_task ? "any process" :
							   "the whole system",
				       &attr, target);
	attr.ksymbol = 1; /* Linux 5.1 */
	opening->has_kernel_code = op_perf_accepts(&attr, target);
	attr.ksymbol = 0;
	attr.sample_type = PERF_SAMPLE_CGROUP; /* 5.7, CONFIG_CGROUP_PERF */
	opening->sampler->has_cgroups = op_perf_accepts(&attr, target);
	attr.sample_type = 0;
	attr.build_id = 1; /* 5.12 */
	/* A recording of everything may be left on, beside anyone's perf. */
	opening->has_build_ids =
		op_perf_accepts(&attr, target) &&
		(options->tasks.count || op_build_id_mark_stays_ours());
	attr.read_format = PERF_FORMAT_LOST; /* 6.0 */
	sampler->counts_losses = op_perf_accepts(&attr, target);
	return NULL;
}

static struct op_error *check_events(const struct opening *opening)
{
	const struct op_sampler_options *options = opening->options;
	const struct op_numbers *cpus =
		options->cpus.count ? &options->cpus : &opening->sampler->cpus;

	op_for_each (event, options->events) {
		OP_TRY(op_event_check(event));
		OP_TRY(op_event_check_places(event, cpus));
		if (options->cpus.count || op_event_skips_cores(event))
			opening->sampler->local_events |=
				1U << (event - options->events->items);
		if (wants_stacks(options))
			OP_TRY(op_event_check_for_stacks(event));
	}
	op_events_notify_skipped_cores(options->events, &options->notifier);
	return NULL;
}

static struct op_error *add_source(const struct opening *opening,
				   struct op_source source)
{
	struct op_sampler *sampler = opening->sampler;
	struct perf_event_attr *attr = &source.attr;

	attr->sample_type |=
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
			    PERF_FORMAT_TOTAL_TIME_RUNNING |
			    (sampler->counts_losses ? PERF_FORMAT_LOST : 0);
	attr->sample_id_all = attr->use_clockid = attr->disabled = 1;
	attr->clockid = CLOCK_MONOTONIC;
	attr->inherit = sampler->per_task;
	return op_vector_push(&sampler->sources, source);
}

static struct op_error *add_process_source(const struct opening *opening)
{
	struct op_source source = { OP_ROLE_PROCESSES, 0, process_attr };

	source.attr.build_id = opening->has_build_ids;
	source.attr.cgroup = opening->sampler->has_cgroups;
	source.attr.ksymbol = opening->has_kernel_code;
	return add_source(opening, source);
}

static struct op_error *add_walk_source(const struct opening *opening)
{
	const struct op_source source = {
		.role = OP_ROLE_WALKS,
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_BPF_OUTPUT,
			  .sample_period = 1,
			  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_RAW },
	};

	return opening->options->program ? add_source(opening, source) : NULL;
}

static struct op_error *add_wait_source(const struct opening *opening)
{
	const struct op_sampler_options *options = opening->options;
	const struct op_source source = {
		.role = OP_ROLE_WAITS,
		.event = options->events->count,
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_BPF_OUTPUT,
			  .sample_period = 1,
			  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_RAW |
					 PERF_SAMPLE_REGS_USER,
			  .sample_regs_user = options->registers },
	};

	if (!options->times_waits)
		return NULL;
	opening->sampler->first_wait_event = source.event;
	return add_source(opening, source);
}

static void ask_for_stacks(const struct op_sampler_options *options,
			   struct perf_event_attr *attr)
{
	long frames =
		op_kernel_setting("perf_event_max_stack", OP_MAX_KERNEL_FRAMES);

	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (options->follows_frame_pointers) {
		attr->sample_max_stack = OP_MIN(frames, OP_MAX_CHAIN_FRAMES);
		return;
	}
	attr->exclude_callchain_user = 1;
	attr->sample_max_stack = OP_MIN(frames, OP_MAX_KERNEL_FRAMES);
	attr->sample_type |= PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user = options->registers;
	if (!options->copies_stacks)
		return;
	attr->sample_type |= PERF_SAMPLE_STACK_USER;
	attr->sample_stack_user = OP_STACK_COPY_SIZE;
}

static struct op_error *add_event_sources(const struct opening *opening,
					  uint32_t position)
{
	const struct op_sampler_options *options = opening->options;
	const struct op_event *event = &options->events->items[position];
	struct op_source source = { OP_ROLE_SAMPLES, position, event->attr };
	struct perf_event_attr *attr = &source.attr;
	bool idle_matters = !options->tasks.count && !options->cgroup &&
			    !attr->exclude_kernel;

	/* With a fixed period, asking for it makes software events ignore it.
	 */
	attr->sample_type =
		PERF_SAMPLE_IP | (attr->freq ? PERF_SAMPLE_PERIOD : 0) |
		(opening->sampler->has_cgroups ? PERF_SAMPLE_CGROUP : 0);
	if (wants_stacks(options))
		ask_for_stacks(options, attr);
	attr->exclude_idle =
		event->is_clock &&
		(!idle_matters || attr->sample_period < IDLE_CLOCK_PERIOD);
	OP_TRY(add_source(opening, source));
	/* In a pid namespace, outsiders cannot be told from the idle task. */
	if (!attr->exclude_idle || !idle_matters || op_in_pid_namespace())
		return NULL;
	source.role = OP_ROLE_IDLE_SAMPLES;
	attr->exclude_idle = 0;
	attr->exclude_user = 1;
	attr->sample_period = IDLE_CLOCK_PERIOD;
	return add_source(opening, source);
}

static struct op_error *refuse_output(struct op_sampler *sampler, int cause)
{
	sampler->program_failed = true;
	return op_error_hint(
		op_error_os(cause, "cannot open the BPF unwinder's output"),
		"it needs a kernel and a security policy that allow bpf-output events");
}

static struct op_error *attach_program(struct op_sampler *sampler, int fd,
				       uint32_t event, int *link)
{
	const struct op_sample_program *program = sampler->program;
	struct op_error *err =
		program->attach(program->context, fd, event, link);

	sampler->program_failed = err != NULL;
	return err;
}

static struct op_error *open_one(const struct opening *opening,
				 struct op_open_source opened, int task)
{
	const struct op_sampler_options *options = opening->options;
	struct op_sampler *sampler = opening->sampler;
	const struct op_source *source = &sampler->sources.items[opened.source];
	/* Processes outside the cgroup are followed too: they may move in. */
	bool sampled = op_source_samples(source);
	struct op_perf_target target = { sampler->cpus.items[opened.cpu], task,
					 sampled ? opening->cgroup : -1 };
	const struct op_event *event =
		&options->events->items[sampled ? source->event : 0];
	struct perf_event_attr attr = source->attr;
	uint32_t position;

	if (sampled && options->cgroup && !sampler->cgroup)
		return NULL;
	if (sampled && !op_event_fit_to_cpu(event, target.cpu, &attr))
		return NULL;
	if (sampled && options->cpus.count &&
	    !op_numbers_contain(&options->cpus, target.cpu))
		return NULL;
	op_auto(fd) int fd = op_perf_open(&attr, target);
	if (fd < 0 && source->role == OP_ROLE_WALKS && errno != EMFILE)
		return refuse_output(sampler, errno);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &opened.key) < 0)
		return op_perf_refusal(errno, event->name, &attr, target);
	op_auto(fd) int link = -1;

	if (sampled && sampler->program)
		OP_TRY(attach_program(sampler, fd, source->event, &link));
	opened.fd = fd;
	opened.link = link;
	OP_TRY(op_table_intern(&sampler->opened, &opened, &position));
	op_take_fd(&fd);
	op_take_fd(&link);
	return NULL;
}

static struct op_error *open_for_task(const struct opening *opening, int task)
{
	const struct op_sampler *sampler = opening->sampler;
	struct op_open_source at = { .is_late = sampler->last_writers.count };

	for (at.source = 0; at.source < sampler->sources.count; at.source++)
		for (at.cpu = 0; at.cpu < sampler->cpus.count; at.cpu++)
			OP_TRY(open_one(opening, at, task));
	return NULL;
}

/* A thread that has just ended, or a child that is not ours, costs only itself.
 */
static struct op_error *open_for_tasks(const struct opening *opening)
{
	op_for_each (task, &opening->options->tasks) {
		bool others_open = opening->sampler->opened.count;
		op_auto(error) struct op_error *err =
			open_for_task(opening, *task);

		if (err && err->os_code == EACCES && others_open)
			op_notify_error(&opening->options->notifier,
					op_take(&err));
		if (err && err->os_code != ESRCH)
			return op_take(&err);
	}
	if (!opening->sampler->opened.count)
		return op_error_new(OP_ERROR_MISSING, "the process has ended");
	return NULL;
}

struct op_error *
op_sampler_add_late_task(const struct op_sampler_options *options,
			 struct op_sampler *sampler, uint32_t tid)
{
	const struct opening opening = { .options = options,
					 .sampler = sampler,
					 .cgroup = -1 };

	while (sampler->last_writers.count <
	       sampler->sources.count * sampler->cpus.count)
		OP_TRY(op_vector_push(&sampler->last_writers,
				      (struct op_last_writer){}));
	return open_for_task(&opening, tid);
}

/* A task's events can be opened for a CPU that is offline, and outlast that. */
static struct op_error *add_offline_cpus(struct op_numbers *cpus)
{
	char present[4096];

	return op_read_line("/sys/devices/system/cpu/present", present,
			    sizeof(present)) ?
		       op_parse_ranges(present, OP_MAX_CPUS, cpus) :
		       NULL;
}

static struct op_error *open_cgroup(const char *path, int *fd, uint64_t *inode)
{
	struct stat status;
	struct statfs kind;

	*fd = open(path, O_DIRECTORY | O_CLOEXEC);
	if (*fd >= 0 && !fstatfs(*fd, &kind) && !fstat(*fd, &status) &&
	    (kind.f_type == CGROUP2_SUPER_MAGIC ||
	     kind.f_type == CGROUP_SUPER_MAGIC)) {
		*inode = status.st_ino;
		return NULL;
	}
	return op_error_hint(
		*fd < 0 ? op_error_os(errno, "cannot open cgroup %s", path) :
			  op_error_new(OP_ERROR_USAGE, "%s is not a cgroup",
				       path),
		"give a directory of the cgroup file system, such as "
		"/sys/fs/cgroup/system.slice/NAME.service");
}

struct op_error *op_sampler_open(const struct op_sampler_options *options,
				 struct op_sampler *ret)
{
	const struct op_numbers any = {};
	op_auto(fd) int cgroup = -1;
	op_auto(error) struct op_error *missing =
		options->cgroup ?
			open_cgroup(options->cgroup, &cgroup, &ret->cgroup) :
			NULL;

	if (missing && !options->is_reopening)
		return op_take(&missing);
	struct opening opening = { .options = options,
				   .sampler = ret,
				   .cgroup = cgroup };

	OP_TRY(op_perf_online_cpus(
		options->is_reopening ? &any : &options->cpus, &ret->cpus));
	OP_TRY(probe_kernel(&opening));
	if (!options->is_reopening)
		OP_TRY(check_events(&opening));
	if (ret->per_task)
		OP_TRY(add_offline_cpus(&ret->cpus));
	if (ret->per_task)
		op_perf_leave_out_refused_kernel(options->events, "sampling",
						 &options->notifier);
	OP_TRY(add_process_source(&opening));
	OP_TRY(add_walk_source(&opening));
	OP_TRY(add_wait_source(&opening));
	for (uint32_t i = 0; i < options->events->count; i++)
		OP_TRY(add_event_sources(&opening, i));
	return ret->per_task ? open_for_tasks(&opening) :
			       open_for_task(&opening, -1);
}

void op_sampler_close(struct op_sampler *sampler)
{
	op_for_each (opened, &sampler->opened) {
		op_drop_fd(&opened->link);
		close(opened->fd);
	}
	op_table_clear(&sampler->opened);
	op_vector_clear(&sampler->last_writers);
	op_vector_clear(&sampler->sources);
	op_vector_clear(&sampler->cpus);
}
