#include "libop/collect/op_recording.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "libop/collect/op_attach.h"
#include "libop/collect/op_confine.h"
#include "libop/collect/op_future_cgroup.h"
#include "libop/collect/op_history_mark.h"
#include "libop/collect/op_supervisor.h"
#include "libop/collect/op_watch.h"
#include "libop/image/op_kernel_file.h"
#include "libop/perf/op_perf_open.h"
#include "libop/perf/op_ring_sizes.h"
#include "libop/process/op_procfs.h"

struct recording {
	struct op_recording_options *options;
	struct op_watch watch;
	struct op_unwinder unwinder;
	struct op_sampler sampler;
	struct op_log log;
	struct op_supervisor supervisor;
};

void op_recording_options_clear(struct op_recording_options *options)
{
	op_collector_settings_clear(&options->settings);
	free(op_take(&options->cgroup));
	free(op_take(&options->user));
	free(op_take(&options->group));
	op_vector_clear(&options->pids);
	op_vector_clear(&options->cpus);
}

static void release(struct recording *recording)
{
	struct op_collection_setup *setup = &recording->supervisor.setup;

	op_supervisor_dismiss(&recording->supervisor);
	op_control_close(op_take(&setup->control));
	op_sampler_close(&recording->sampler);
	op_unwinder_clear(&recording->unwinder);
	op_kallsyms_query_close(op_take(&setup->collector.kallsyms));
	op_log_close(&recording->log);
	op_session_dir_unlock(op_take(&setup->dir));
	op_vector_clear(&setup->roots);
	op_vector_clear(&recording->supervisor.sampling.tasks);
	if (setup->shared)
		munmap(op_take(&setup->shared), sizeof(*setup->shared));
}

struct op_error *op_check_vmlinux(const char *path)
{
	op_auto(free) char *id = op_read_build_id_note("/sys/kernel/notes");
	struct utsname names;

	uname(&names);
	return op_kernel_file_check(path, id ? id : "", names.release);
}

/* Otherwise one process would be named from the maps of another. */
static struct op_error *check_procfs(const struct op_recording_options *options)
{
	if (options->command || op_procfs_has_our_pids())
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "/proc does not show this pid namespace"),
		"mount its own /proc, as 'unshare --mount-proc' does");
}

static struct op_error *find_roots(const struct recording *recording,
				   struct op_numbers *roots)
{
	if (recording->options->command)
		return op_vector_push(roots, recording->watch.command.pid);
	op_for_each (pid, &recording->options->pids)
		OP_TRY(op_vector_push(roots, *pid));
	return roots->count ? op_procfs_add_descendants(roots) : NULL;
}

static struct op_error *describe_events(struct recording *recording,
					struct op_recording_options *options,
					struct op_sampler_options *sampling)
{
	*sampling = (struct op_sampler_options){
		.events = &options->settings.events,
		.cpus = options->cpus,
		.cgroup = options->cgroup,
		.notifier = options->notifier,
	};
	return op_unwinder_choose(&recording->unwinder, &options->settings,
				  sampling);
}

static struct op_error *open_sampler(struct recording *recording,
				     struct op_collector_settings *settings,
				     struct op_sampler_options *sampling,
				     struct op_sampler *ret)
{
	typeof(op_sampler_open) *open_all = recording->options->service ?
						    op_sampler_open_ahead :
						    op_sampler_open;
	/* During a reload, the running collector may depend on it. */
	bool walker_is_in_use = recording->sampler.program != NULL;
	struct op_error *err = open_all(sampling, ret);

	if (!err || !ret->program_failed || walker_is_in_use)
		return err;
	op_sampler_close(ret);
	*ret = (struct op_sampler){};
	OP_TRY(op_unwinder_give_up(&recording->unwinder, err, settings,
				   sampling));
	return open_all(sampling, ret);
}

static struct op_error *open_events(struct recording *recording)
{
	struct op_recording_options *options = recording->options;
	struct op_numbers *roots = &recording->supervisor.setup.roots;
	struct op_sampler_options *sampling = &recording->supervisor.sampling;

	OP_TRY(find_roots(recording, roots));
	recording->unwinder.roots = roots;
	recording->unwinder.roots_are_running = !options->command;
	recording->supervisor.setup.unwinder = &recording->unwinder;
	OP_TRY(describe_events(recording, options, sampling));
	op_for_each (pid, roots)
		OP_TRY(op_procfs_add_threads(*pid, &sampling->tasks));
	if (roots->count && !sampling->tasks.count)
		return op_error_new(OP_ERROR_MISSING, "the process has ended");
	op_perf_allow_all_descriptors();
	OP_TRY(open_sampler(recording, &options->settings, sampling,
			    &recording->sampler));
	if (!recording->sampler.per_task || options->command)
		return NULL;
	return op_attach_latecomers(sampling, &recording->sampler, roots);
}

static struct op_error *
lock_session_dir(const struct op_recording_options *options,
		 struct op_collection_setup *setup)
{
	struct op_session_access access = { .user = setup->user.uid,
					    .continues = options->append };

	OP_TRY(op_find_group(options->group, &access.group));
	return op_session_dir_lock_for(options->session_dir, &access,
				       &setup->dir);
}

static struct op_error *open_session_dir(struct recording *recording)
{
	const struct op_recording_options *options = recording->options;
	struct op_collection_setup *setup = &recording->supervisor.setup;

	if (!options->service)
		OP_TRY(op_check_not_history(options->session_dir));
	OP_TRY(lock_session_dir(options, setup));
	if (options->service) {
		op_log_open_bare(&recording->log, options->service->routine,
				 options->notifier);
		OP_TRY(op_history_mark(op_session_dir_fd(setup->dir),
				       options->session_dir));
	} else {
		OP_TRY(op_log_open(&recording->log, setup->dir,
				   options->log_name, options->notifier));
	}
	if (!options->controlled)
		return NULL;
	return op_control_listen(op_session_dir_fd(setup->dir),
				 &setup->control);
}

/* All of the setup that a reload can change. */
static void follow_options(struct recording *recording,
			   const struct op_sampler *sampler)
{
	struct op_collection_setup *setup = &recording->supervisor.setup;

	setup->cgroup = recording->options->cgroup;
	setup->retention = recording->options->retention;
	setup->ring_size =
		op_wanted_ring_size(sampler, recording->options->ring_samples);
}

static struct op_error *start_collector(struct recording *recording)
{
	const struct op_recording_options *options = recording->options;
	struct op_collection_setup *setup = &recording->supervisor.setup;
	void *shared =
		mmap(NULL, sizeof(*setup->shared), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return op_error_nomem();
	setup->shared = shared;
	setup->sampler = &recording->sampler;
	setup->log = &recording->log;
	setup->broker_pid = getpid();
	setup->before_command = options->command != NULL;
	setup->starts_paused = options->paused;
	setup->user_name = options->user;
	setup->group_name = options->group;
	setup->is_service = options->service != NULL;
	setup->started = op_now(CLOCK_REALTIME);
	follow_options(recording, &recording->sampler);
	setup->events = &recording->options->settings.events;
	setup->collector = (struct op_collector_setup){
		.settings = &options->settings,
		.broker = { .socket = -1,
			    .has_privilege = op_has_privilege(),
			    .root = "" },
		.kallsyms = op_kallsyms_query_open(),
		.quarantine = &setup->shared->quarantine,
		.follow_all = !setup->roots.count,
	};
	return op_supervisor_start(&recording->supervisor);
}

/* The last profile gives way only once there is something to record. */
static struct op_error *begin(struct recording *recording)
{
	const struct op_recording_options *options = recording->options;
	const struct op_order open_session = { .kind = OP_ORDER_OPEN_SESSION };
	struct op_supervisor *supervisor = &recording->supervisor;

	op_watch_begin(&recording->watch, supervisor);
	if (options->command) {
		if (options->started)
			options->started(options->context);
		OP_TRY(op_command_release(&recording->watch.command));
	}
	OP_TRY(options->append ? op_session_continue(supervisor->setup.dir) :
				 op_session_rotate(supervisor->setup.dir));
	OP_TRY(op_supervisor_order(supervisor, &open_session));
	if (!options->service)
		op_log_write(&recording->log, "recording %s",
			     options->settings.target);
	if (options->started && !options->command)
		options->started(options->context);
	return NULL;
}

static void exchange_settings(struct op_recording_options *a,
			      struct op_recording_options *b)
{
	const struct op_recording_options was = *a;

	a->settings = b->settings;
	a->cgroup = b->cgroup;
	a->retention = b->retention;
	b->settings = was.settings;
	b->cgroup = was.cgroup;
	b->retention = was.retention;
}

/*
 * The events are tried while the old collector still runs. Their rings can be
 * mapped only once it has gone, so the old settings are kept until then.
 */
static struct op_error *reload(struct recording *recording)
{
	struct op_recording_options *options = recording->options;
	struct op_supervisor *supervisor = &recording->supervisor;
	op_auto(recording_options) struct op_recording_options other = {};
	op_auto(sampler) struct op_sampler trial = {};
	struct op_sampler_options sampling;

	OP_TRY(options->service->reread(options->context, &other));
	OP_TRY(describe_events(recording, &other, &sampling));
	OP_TRY(open_sampler(recording, &other.settings, &sampling, &trial));
	op_supervisor_suspend(supervisor);
	const struct op_supervisor before = *supervisor;

	exchange_settings(options, &other);
	follow_options(recording, &trial);
	op_sampler_close(&trial);
	struct op_error *err =
		describe_events(recording, options, &supervisor->sampling);

	if (!err)
		err = op_supervisor_resume(supervisor);
	if (err) {
		exchange_settings(options, &other);
		supervisor->setup = before.setup;
		supervisor->sampling = before.sampling;
	}
	return err;
}

static struct op_error *serve(struct recording *recording)
{
	const struct op_recording_options *options = recording->options;
	struct op_watch *watch = &recording->watch;

	OP_TRY(op_watch_serve(watch, &recording->supervisor));
	while (watch->wants_reload &&
	       !op_supervisor_is_done(&recording->supervisor)) {
		options->service->reloaded(options->context, reload(recording));
		OP_TRY(op_watch_serve(watch, &recording->supervisor));
	}
	return op_watch_finish(watch, &recording->supervisor);
}

static struct op_error *record(struct recording *recording,
			       struct op_recording_outcome *outcome)
{
	if (recording->options->settings.vmlinux)
		OP_TRY(op_check_vmlinux(recording->options->settings.vmlinux));
	OP_TRY(check_procfs(recording->options));
	OP_TRY(op_find_user(recording->options->user,
			    &recording->supervisor.setup.user));
	OP_TRY(op_watch_open(&recording->watch, recording->options));
	OP_TRY(open_events(recording));
	OP_TRY(open_session_dir(recording));
	OP_TRY(start_collector(recording));
	OP_TRY(begin(recording));
	outcome->began = true;
	return serve(recording);
}

struct op_error *op_record(struct op_recording_options *options,
			   struct op_recording_outcome *ret)
{
	struct recording recording = { .options = options };

	*ret = (struct op_recording_outcome){};
	struct op_error *err = record(&recording, ret);

	if (err && recording.log.file)
		op_log_write(&recording.log, "%s", err->message);
	release(&recording);
	ret->command_status = op_watch_close(&recording.watch);
	ret->command_signal = recording.watch.command.signal;
	return err;
}
