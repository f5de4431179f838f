#include "libop/collect/op_import.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "libop/collect/op_import_events.h"
#include "libop/collect/op_import_private.h"
#include "libop/collect/op_import_tasks.h"
#include "libop/db/op_timeline.h"

enum {
	RECORD_USER_FRAMES = 22, /* PERF_RECORD_CALLCHAIN_DEFERRED */
	DROPPED_BY_FILTER = 1 << 15, /* in the misc of lost samples */
	RECORDS_BETWEEN_LOOKS = 1 << 12,
	/* Tidying closes files, which the next process may want again. */
	EXITS_BETWEEN_TIDYING = 1 << 10,
	MOST_OPEN_IMAGES = 500,
	FLUSH_BYTES = 32 << 20,
};

static void op_drop_import(struct import *import)
{
	op_progress_end(&import->progress);
	op_import_samples_clear(&import->samples);
	op_collector_clear(&import->collector);
	op_import_machine_clear(&import->machine);
	op_import_store_clear(&import->store);
	op_vector_clear(&import->positions);
	op_events_clear(&import->settings.events);
	free(import->settings.target);
	op_perf_data_close(import->data);
}

static void choose_settings(struct import *import)
{
	const struct op_perf_header *header = op_perf_data_header(import->data);
	struct op_collector_settings *settings = &import->settings;

	settings->search = import->options->search;
	settings->separation = import->options->separation;
	settings->resolution = import->options->resolution;
	op_for_each (event, &header->events) {
		const struct perf_event_attr *attr = &event->attr;

		if (attr->sample_type &
		    (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))
			settings->max_depth = OP_MAX_DEPTH;
	}
	settings->target = op_format("%s, imported from %s",
				     header->command_line ?: "perf record",
				     op_perf_data_name(import->data));
}

/* Not before the first record, by when a pipe has told of its events. */
static struct op_error *start_collector(struct import *import)
{
	choose_settings(import);
	OP_TRY(op_import_events(op_perf_data_header(import->data),
				&import->settings.events, &import->positions));
	OP_TRY(op_import_find_tracer(import));
	import->setup = (struct op_collector_setup){
		.settings = &import->settings,
		.broker = { .socket = -1,
			    .root = "",
			    .past = &import->machine.past },
		.quarantine = &import->quarantine,
		.follow_all = true,
	};
	if (getrandom(import->setup.run_id, sizeof(import->setup.run_id), 0) <
	    0)
		return op_error_os(errno, "cannot get random bytes");
	import->samples =
		(struct op_import_samples){ .collector = &import->collector,
					    .data = import->data,
					    .positions = &import->positions,
					    .repeats.collector =
						    &import->collector };
	OP_TRY(op_collector_init(&import->collector, &import->setup));
	import->collector.comm_of_pid_0 = "swapper";
	import->collector.appends_counts = !import->settings.max_depth;
	import->collector.frames.names_late = !import->settings.max_depth;
	return NULL;
}

struct op_error *op_import_start_sampling(struct import *import,
					  const struct perf_event_attr *attr,
					  int64_t time)
{
	const struct op_import_options *options = import->options;
	struct op_origin *origin = &import->machine.origin;

	OP_TRY(op_import_store_lock(&import->store, options->session_dir,
				    options->append));
	OP_TRY(op_origin_settle(origin, attr, time));
	import->collector.wall_offset = origin->replay_offset;
	import->now = import->flushed_until = op_origin_time(origin, time);
	return op_import_machine_describe(&import->machine,
					  &import->collector.profile);
}

static struct op_error *take_flush(struct import *import, bool finished,
				   struct op_profile *ret)
{
	OP_TRY(op_repeats_settle(&import->samples.repeats));
	OP_TRY(op_collector_take(&import->collector, finished, ret));
	struct op_run *run = &ret->runs.items[0];

	op_repeats_forget(&import->samples.repeats);
	run->monotonic_begin = import->flushed_until;
	run->begin = import->flushed_until + import->collector.wall_offset;
	run->end = import->now + import->collector.wall_offset;
	import->flushed_until = import->now;
	if (import->tracer)
		import->instructions += ret->accounts.items[import->trace_event]
						.counters[OP_STORED];
	if (!import->has_cpus)
		ret->merged_away |= OP_DIMENSION_CPU;
	op_for_each (account, &ret->accounts) {
		import->stored += account->counters[OP_STORED];
		import->damaged += account->counters[OP_DROPPED_DAMAGED];
	}
	return op_timeline_mark_unbroken(ret);
}

struct op_error *op_import_flush(struct import *import)
{
	op_auto(profile) struct op_profile flush = {};

	OP_TRY(take_flush(import, false, &flush));
	return op_import_store_add(&import->store, &flush);
}

static struct op_error *bound_memory(struct import *import)
{
	struct op_collector *collector = &import->collector;

	if (import->exits >= EXITS_BETWEEN_TIDYING ||
	    collector->frames.images.entries.count >
		    OP_MAX(import->images + 50, (size_t)MOST_OPEN_IMAGES)) {
		OP_TRY(op_repeats_settle(&import->samples.repeats));
		OP_TRY(op_collector_tidy(collector, import->now));
		import->exits = 0;
		import->images = collector->frames.images.entries.count;
	}
	return op_profile_bytes(&collector->profile) < FLUSH_BYTES ?
		       NULL :
		       op_import_flush(import);
}

static struct op_error *look_up(struct import *import)
{
	const struct op_perf_tally *tally = op_perf_data_tally(import->data);

	op_progress_update(&import->progress,
			   tally->total_bytes ? tally->bytes : import->records);
	return import->now ? bound_memory(import) : NULL;
}

/*
 * Since Linux 6.0, perf ends with each event's own total of lost samples, of
 * which the rings have told most already.
 */
static void take_lost_samples(struct import *import, struct op_perf_item *item,
			      bool is_made_up)
{
	struct op_fields in = item->saved.body;
	uint64_t lost = op_field64(&in);
	uint64_t told = is_made_up ? OP_MIN(lost, import->lost_unclaimed) : 0;

	if (item->saved.misc & DROPPED_BY_FILTER)
		return;
	import->lost_unclaimed -= told;
	item->record.type = OP_RECORD_LOST_SAMPLES;
	item->record.lost.records = lost - told;
}

static struct op_error *take_process_record(struct import *import,
					    struct op_perf_item *item,
					    bool is_made_up)
{
	uint16_t mode = item->saved.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const struct op_record *record = &item->record;

	if (record->type == OP_RECORD_MMAP &&
	    mode >= PERF_RECORD_MISC_HYPERVISOR)
		return NULL;
	if (record->type == OP_RECORD_MMAP && mode == PERF_RECORD_MISC_KERNEL)
		return op_import_kernel_map(&import->machine.kernel,
					    &record->mmap);
	op_repeats_forget_process(&import->samples.repeats, record->pid);
	if (record->type == OP_RECORD_EXIT || record->type == OP_RECORD_EXEC)
		OP_TRY(op_import_stop_waiting(&import->samples, record->tid));
	import->exits += record->type == OP_RECORD_EXIT;
	return op_import_task_record(&import->collector.tasks, item,
				     is_made_up);
}

static struct op_error *take_other(struct import *import,
				   struct op_perf_item *item, bool is_made_up)
{
	struct op_record *record = &item->record;
	const struct op_numbers *positions = &import->positions;

	OP_TRY(op_repeats_settle(&import->samples.repeats));
	if (item->saved.type == RECORD_USER_FRAMES)
		return op_import_user_frames(&import->samples, item);
	if (record->type == OP_RECORD_LOST_SAMPLES)
		import->lost_unclaimed += record->lost.records;
	if (item->saved.type == PERF_RECORD_LOST_SAMPLES)
		take_lost_samples(import, item, is_made_up);
	if (record->type == OP_RECORD_KERNEL_CODE)
		op_repeats_forget(&import->samples.repeats);
	/* No /proc will make good what distrusting all maps would cost. */
	if (record->type == OP_RECORD_GAP)
		record->lost.until = 0;
	if (record->type >= OP_RECORD_MMAP && record->type <= OP_RECORD_EXIT)
		return take_process_record(import, item, is_made_up);
	record->event =
		record->event < positions->count &&
				positions->items[record->event] != OP_NONE ?
			positions->items[record->event] :
			0;
	return op_collector_apply(&import->collector, record);
}

static struct op_error *take_record(void *context, struct op_perf_item *item)
{
	struct import *import = context;
	struct op_record *record = &item->record;
	bool is_sample = item->saved.type == PERF_RECORD_SAMPLE;
	bool has_time = record->time > 0;

	if (!import->records++)
		OP_TRY(start_collector(import));
	if (!import->now && record->type == OP_RECORD_SAMPLE)
		OP_TRY(op_import_start_sampling(import, item->attr,
						OP_MAX(record->time, 0)));
	if (import->records % RECORDS_BETWEEN_LOOKS == 0)
		OP_TRY(look_up(import));
	record->time =
		has_time && import->now ?
			op_origin_time(&import->machine.origin, record->time) :
			import->now;
	import->now = OP_MAX(import->now, record->time);
	if (!is_sample)
		return take_other(import, item,
				  !has_time && item->attr->sample_id_all &&
					  item->attr->sample_type &
						  PERF_SAMPLE_TIME);
	import->has_cpus |= record->cpu != OP_NONE;
	return op_import_sample(&import->samples, item);
}

static OP_FAILS struct op_error *no_samples(const struct import *import)
{
	const struct op_perf_tally *tally = op_perf_data_tally(import->data);
	const char *name = op_perf_data_name(import->data);

	if (tally->was_killed || tally->is_truncated)
		return op_error_new(OP_ERROR_DATA,
				    "%s: ends before its first sample", name);
	if (tally->aux_buffers && import->tracer)
		return op_error_new(OP_ERROR_DATA,
				    "%s: none of its trace could be decoded",
				    name);
	if (tally->aux_buffers)
		return op_error_new(
			OP_ERROR_DATA,
			"%s: holds a hardware trace, but no samples", name);
	return op_error_hint(
		op_error_new(OP_ERROR_DATA, "%s: holds no samples", name),
		"record with perf record, for longer or at a higher rate");
}

static void tell_of_omissions(const struct import *import)
{
	const struct op_notifier *notifier = &import->options->notifier;
	const struct op_perf_tally *tally = op_perf_data_tally(import->data);
	const char *name = op_perf_data_name(import->data);

	if (tally->was_killed)
		op_notify(
			notifier,
			"%s is unfinished, as its recorder was killed or still runs; importing what it holds",
			name);
	else if (tally->is_truncated)
		op_notify(notifier, "%s is truncated; importing what it holds",
			  name);
	if (tally->unknown_records)
		op_notify(notifier,
			  "%s: skipped %" PRIu64
			  " record%s of unknown type, such as %u",
			  name, tally->unknown_records,
			  tally->unknown_records > 1 ? "s" : "",
			  tally->first_unknown_type);
	if (import->damaged)
		op_notify(notifier, "%s: dropped %" PRIu64 " damaged sample%s",
			  name, import->damaged,
			  import->damaged > 1 ? "s" : "");
	if (tally->aux_buffers && !import->tracer)
		op_notify(notifier,
			  "%s: left out its hardware trace of %" PRIu64
			  " buffer%s",
			  name, tally->aux_buffers,
			  tally->aux_buffers > 1 ? "s" : "");
	if (tally->late_records)
		op_notify(notifier,
			  "%s: %" PRIu64
			  " record%s came too late to be put in time order",
			  name, tally->late_records,
			  tally->late_records > 1 ? "s" : "");
}

static struct op_error *finish(struct import *import)
{
	const struct op_perf_tally *tally = op_perf_data_tally(import->data);
	op_auto(profile) struct op_profile last = {};

	OP_TRY(op_import_stop_waiting(&import->samples, OP_NONE));
	OP_TRY(op_import_count_trace(import));
	if (!import->now)
		return no_samples(import);
	OP_TRY(take_flush(import, !tally->was_killed && !tally->is_truncated,
			  &last));
	if (!import->stored)
		return no_samples(import);
	tell_of_omissions(import);
	/* Encoding can use its memory. */
	op_repeats_clear(&import->samples.repeats);
	return op_import_store_commit(&import->store, &last,
				      import->options->append);
}

struct op_error *op_import(const struct op_import_options *options,
			   struct op_import_outcome *ret)
{
	op_auto(import) struct import import = { .options = options };
	const struct op_perf_visitor visitor = { take_record, NULL, &import };

	OP_TRY(op_perf_data_open(options->path, &import.data));
	uint64_t total = op_perf_data_tally(import.data)->total_bytes;

	op_import_machine_init(&import.machine, import.data, &options->search);
	import.progress = op_progress_begin(
		total ? "Importing" : "Records imported", total);
	OP_TRY(op_perf_data_read(import.data, &visitor));
	OP_TRY(finish(&import));
	*ret = (struct op_import_outcome){ import.stored - import.instructions,
					   import.instructions,
					   import.machine.origin.time_basis };
	return NULL;
}
