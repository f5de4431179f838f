#include "libop/collect/op_collector.h"

#include "libop/collect/op_run.h"
#include "libop/collect/op_waits.h"
#include "libop/perf/op_namespaces.h"
#include "libop/process/op_procfs.h"
#include "libutil/op_time.h"

/* A task is still sampled while it frees its memory, which can take long. */
static const int64_t afterlife = OP_SECOND;

void op_collector_settings_clear(struct op_collector_settings *settings)
{
	op_events_clear(&settings->events);
	op_search_clear(&settings->search);
	op_texts_clear(&settings->only_images);
	free(op_take(&settings->vmlinux));
	free(op_take(&settings->target));
	free(op_take(&settings->unwinder));
}

static void follow_wall_clock(struct op_collector *collector)
{
	if (!collector->setup->broker.past)
		collector->wall_offset = op_wall_offset();
}

struct op_error *op_collector_init(struct op_collector *collector,
				   const struct op_collector_setup *setup)
{
	const struct op_collector_settings *settings = setup->settings;

	*collector = (struct op_collector){
		.setup = setup,
		.search = op_broker_search(&setup->broker, &settings->search),
		.comm_of_pid_0 = op_in_pid_namespace() ? "[outside]" : "swapper",
		.tasks.follow_all = setup->follow_all,
		.stacks = { .frames = &collector->frames, .max_depth = settings->max_depth },
		.frames = {
			.profile = &collector->profile,
			.images = { .broker = &setup->broker,
				    .search = &collector->search,
				    .quarantine = setup->quarantine },
			.kernel = { .broker = &setup->broker,
				    .search = &collector->search,
				    .vmlinux = settings->vmlinux,
				    .query = setup->kallsyms },
			.jit = { .profile = &collector->profile,
				 .broker = &setup->broker,
				 .tasks = &collector->tasks },
		},
	};
	/* Far from those of any other collector that writes to the session. */
	collector->frames.jit.tickets =
		op_hash_key(setup->run_id, sizeof(setup->run_id)) *
			(UINT64_C(1) << 31) +
		op_now(CLOCK_MONOTONIC);
	follow_wall_clock(collector);
	op_frames_restart(&collector->frames);
	OP_TRY(op_kernel_code_refresh(&collector->frames.kernel, 0));
	return op_run_begin(&collector->profile, setup);
}

void op_collector_clear(struct op_collector *collector)
{
	op_tasks_clear(&collector->tasks);
	op_stacks_clear(&collector->stacks);
	op_frames_clear(&collector->frames);
	op_cgroups_clear(&collector->cgroups);
	op_profile_clear(&collector->profile);
}

struct op_error *op_collector_take(struct op_collector *collector,
				   bool finished, struct op_profile *ret)
{
	OP_TRY(op_frames_name_late(&collector->frames));
	OP_TRY(op_jit_frames_settle(&collector->frames.jit));
	*ret = collector->profile;
	ret->runs.items[0].end = op_now(CLOCK_REALTIME);
	ret->runs.items[0].finished =
		finished ? op_run_ending(collector->exit_status) : 0;
	collector->profile = (struct op_profile){};
	op_frames_restart(&collector->frames);
	return op_run_continue(&collector->profile, ret);
}

struct op_error *op_collector_tidy(struct op_collector *collector, int64_t now)
{
	follow_wall_clock(collector);
	op_tasks_forget(&collector->tasks, now - afterlife);
	OP_TRY(op_frames_name_late(&collector->frames));
	op_image_cache_tidy(&collector->frames.images, now);
	return op_jit_frames_tidy(&collector->frames.jit);
}

static struct op_error *add_task(struct op_collector *collector,
				 const struct op_process *process,
				 struct op_thread *thread, uint64_t cgroup)
{
	struct op_profile *profile = &collector->profile;
	struct op_task task = { { .tgid = process->key, .tid = thread->key } };

	if (!thread->comm[0] && collector->setup->broker.past)
		snprintf(thread->comm, sizeof(thread->comm), ":%d",
			 (int)thread->key);
	if (!thread->comm[0])
		op_procfs_comm(process->key, thread->key, thread->comm);
	OP_TRY(op_frames_application(&collector->frames, process, thread->key,
				     &task.key.application));
	OP_TRY(op_strings_intern(&profile->strings,
				 process->key ? thread->comm :
						collector->comm_of_pid_0,
				 &task.key.comm));
	OP_TRY(op_strings_intern(
		&profile->strings,
		op_cgroups_path(&collector->cgroups, cgroup, thread->key),
		&task.key.cgroup));
	OP_TRY(op_table_intern(&profile->tasks, &task, &thread->row.task));
	thread->row.flush = collector->frames.flush;
	thread->row.cgroup = cgroup;
	thread->row.executable = process->executable;
	return NULL;
}

static struct op_error *find_task(struct op_collector *collector,
				  const struct op_process *process,
				  const struct op_record *record, uint32_t *ret)
{
	struct op_thread *thread;

	OP_TRY(op_tasks_thread(&collector->tasks, process, record->tid,
			       record->time, &thread));
	if (thread->row.flush != collector->frames.flush ||
	    thread->row.cgroup != record->sample.cgroup ||
	    thread->row.executable != process->executable)
		OP_TRY(add_task(collector, process, thread,
				record->sample.cgroup));
	*ret = thread->row.task;
	return NULL;
}

/* @ret is NULL for a process that was not asked for. */
static struct op_error *find_process(struct op_collector *collector,
				     const struct op_record *record,
				     struct op_process **ret)
{
	/* The idle task, one that has given up its pid, or one long gone. */
	bool has_no_maps = !record->pid || record->pid == UINT32_MAX ||
			   collector->setup->broker.past;
	struct op_process *process =
		op_tasks_process(&collector->tasks, record->pid);

	if (!process && collector->tasks.follow_all) {
		OP_TRY(op_tasks_add_process(&collector->tasks, record->pid,
					    &process));
		process->known_since = has_no_maps ? 0 : INT64_MAX;
	}
	if (process && !process->live_threads)
		process->ended = OP_MAX(process->ended, record->time);
	if (process && process->known_since == INT64_MAX && !has_no_maps)
		collector->needs_scan = true;
	*ret = process && !process->before_command ? process : NULL;
	return NULL;
}

static struct op_error *find_frame(struct op_collector *collector,
				   const struct op_process *process,
				   const struct op_record *record,
				   uint32_t *ret)
{
	struct op_frames *frames = &collector->frames;
	const struct op_sample_record *sample = &record->sample;

	if (sample->in_guest)
		return op_frames_unknown(frames, "[guest]",
					 "it ran in a virtual machine; record "
					 "inside that",
					 ret);
	if (sample->in_kernel)
		return op_frames_in_kernel(frames, sample->address,
					   record->time, ret);
	if (!record->pid)
		return op_frames_unknown(
			frames, "[outside this pid namespace]",
			"the kernel does not tell a container which of the "
			"other processes ran; record on the host",
			ret);
	return op_frames_in_process(frames, process, record->tid,
				    sample->address, record->time, ret);
}

static bool is_idle(const struct op_profile *profile,
		    const struct op_record *record, uint32_t frame)
{
	uint32_t function = profile->frames.items[frame].key.function;

	if (record->pid || !record->sample.in_kernel)
		return false;
	/* Without names, waiting cannot be told from interrupt work. */
	return function == OP_NONE ||
	       op_is_idle_loop(op_profile_text(
		       profile, profile->functions.items[function].key.name));
}

static bool is_chosen(const struct op_collector *collector, uint32_t image)
{
	const struct op_profile *profile = &collector->profile;

	return image != OP_NONE &&
	       op_texts_contain(
		       &collector->setup->settings->only_images,
		       op_profile_text(profile,
				       profile->images.items[image].key.path));
}

/* Libraries and the kernel go with their application, where it keeps them. */
static bool passes_filter(const struct op_collector *collector, bool in_kernel,
			  uint32_t frame, uint32_t task)
{
	const struct op_collector_settings *settings =
		collector->setup->settings;
	const struct op_profile *profile = &collector->profile;
	uint32_t kept = in_kernel ? OP_SEPARATE_KERNEL : OP_SEPARATE_LIB;

	return !settings->only_images.count ||
	       is_chosen(collector, profile->frames.items[frame].key.image) ||
	       (settings->separation & kept &&
		is_chosen(collector,
			  profile->tasks.items[task].key.application));
}

static struct op_error *store_wait(struct op_collector *collector,
				   const struct op_process *process,
				   const struct op_record *record,
				   uint32_t frame, struct op_count count)
{
	uint64_t counters[OP_COUNTERS] = {};

	OP_TRY(op_stacks_add(&collector->stacks, process, record, frame,
			     counters, &count.key.stack));
	return op_waits_store(collector, record, count, counters);
}

static struct op_error *store(struct op_collector *collector,
			      const struct op_process *process,
			      const struct op_record *record, uint32_t frame,
			      uint32_t task)
{
	struct op_profile *profile = &collector->profile;
	int64_t time = record->time + collector->wall_offset;
	struct op_count count = {
		.key = { time - time % profile->resolution, record->event, task,
			 record->cpu, 0 },
		.samples = 1,
		.weight = record->sample.weight,
	};

	if (record->sample.wait.end)
		return store_wait(collector, process, record, frame, count);
	OP_TRY(op_stacks_add(&collector->stacks, process, record, frame,
			     op_collector_counters(collector, record->event),
			     &count.key.stack));
	collector->kernel_samples += record->sample.in_kernel;
	if (collector->appends_counts)
		return op_vector_push(&profile->counts, count);
	return op_profile_count(profile, &count);
}

static struct op_error *take_sample(struct op_collector *collector,
				    const struct op_record *record,
				    enum op_counter *fate)
{
	struct op_process *process;
	uint32_t frame, task;

	*fate = OP_FILTERED_IDLE;
	if (record->sample.idle_only && record->pid)
		return NULL;
	OP_TRY(find_process(collector, record, &process));
	if (!process) {
		*fate = OP_FILTERED_PROCESS;
		return NULL;
	}
	OP_TRY(find_frame(collector, process, record, &frame));
	if (!collector->setup->broker.past &&
	    is_idle(&collector->profile, record, frame))
		return NULL;
	OP_TRY(find_task(collector, process, record, &task));
	*fate = passes_filter(collector, record->sample.in_kernel, frame,
			      task) ?
			OP_STORED :
			OP_FILTERED_IMAGE;
	return *fate == OP_STORED ?
		       store(collector, process, record, frame, task) :
		       NULL;
}

static struct op_error *count_sample(struct op_collector *collector,
				     const struct op_record *record)
{
	uint64_t *counters = op_collector_counters(collector, record->event);
	enum op_counter fate = OP_DROPPED_DAMAGED;

	if (record->type == OP_RECORD_SAMPLE) {
		OP_TRY(take_sample(collector, record, &fate));
		/* It may have become several, each of which was counted. */
		if (fate == OP_STORED && record->sample.wait.end)
			return NULL;
		if (!record->sample.idle_only)
			counters[OP_RECEIVED_WEIGHT] += record->sample.weight;
	}
	counters[OP_RECEIVED]++;
	counters[fate]++;
	return NULL;
}

/*
 * A file may be unlinked before its first sample is read. Holding those of a
 * whole machine would cost too much, so there /proc has to do.
 */
static struct op_error *hold_file(struct op_collector *collector,
				  const struct op_process *process,
				  uint32_t tid,
				  const struct op_mapping *mapping)
{
	const struct op_collector_setup *setup = collector->setup;

	if ((setup->broker.has_privilege && setup->follow_all) || !mapping ||
	    !op_backing_is_file(mapping->backing))
		return NULL;
	return op_image_cache_resolve(
		&collector->frames.images,
		&(struct op_sighting){ process, tid, mapping->backing, 0 });
}

struct op_error *op_collector_hold_files(struct op_collector *collector,
					 const struct op_process *process)
{
	op_for_each (mapping, &process->maps)
		OP_TRY(hold_file(collector, process, process->key, mapping));
	return NULL;
}

static struct op_error *follow_process(struct op_collector *collector,
				       const struct op_record *record)
{
	OP_TRY(op_tasks_apply(&collector->tasks, record));
	struct op_process *process =
		op_tasks_process(&collector->tasks, record->pid);
	const struct op_proc_opener opener =
		op_broker_opener(&collector->setup->broker);

	if (!process)
		return NULL;
	collector->process_records++;
	if (record->type != OP_RECORD_MMAP || collector->setup->broker.past)
		return NULL;
	OP_TRY(op_procfs_prune(process, record->tid, record->time, &opener));
	return hold_file(collector, process, record->tid,
			 op_maps_find(&process->maps, record->mmap.start));
}

struct op_error *op_collector_apply(void *context,
				    const struct op_record *record)
{
	struct op_collector *collector = context;
	uint64_t *counters = op_collector_counters(collector, record->event);

	switch (record->type) {
	case OP_RECORD_SAMPLE:
	case OP_RECORD_DAMAGED_SAMPLE:
		return count_sample(collector, record);
	case OP_RECORD_LOST_SAMPLES:
		counters[OP_LOST_SAMPLES] += record->lost.records;
		return NULL;
	case OP_RECORD_THROTTLE:
		counters[OP_THROTTLES]++;
		return NULL;
	case OP_RECORD_GAP:
		counters[OP_LOST_PROCESS_RECORDS] += record->lost.records;
		collector->needs_scan |= record->lost.until != 0;
		return op_tasks_apply(&collector->tasks, record);
	case OP_RECORD_KERNEL_CODE:
		return op_kernel_code_apply(&collector->frames.kernel,
					    &record->code);
	case OP_RECORD_CGROUP:
		return op_cgroups_add(&collector->cgroups, record->cgroup.id,
				      record->cgroup.path);
	case OP_RECORD_OTHER:
		return NULL;
	default:
		return follow_process(collector, record);
	}
}
