/* The samples of optrace record --profile, on the trace's clock. */
#include <unistd.h>

#include "libop/format/op_write_html_stacks.h"
#include "libop/query/op_health.h"
#include "libop/query/op_naming.h"
#include "libop/query/op_query.h"
#include "trace/report/choice.h"
#include "trace/report/stream.h"
#include "trace/report/timeline.h"

/* Where the tick of the profile's clock in which @count fell begins. */
static int64_t traced_time(const struct op_profile *profile,
			   const struct op_count *count)
{
	const struct op_task *task = &profile->tasks.items[count->key.task];
	const struct op_run *run = &profile->runs.items[task->key.run];

	return (int64_t)((uint64_t)count->key.time - run->begin +
			 run->monotonic_begin);
}

static bool is_shown(const struct timeline *timeline,
		     const struct op_profile *profile,
		     const struct op_count *count)
{
	const struct trace_choice *choice = timeline->report->choice;
	const struct op_task *task = &profile->tasks.items[count->key.task];
	int64_t time = traced_time(profile, count);

	return !count->key.event && time <= timeline->end &&
	       op_time_after(time, profile->resolution) > timeline->begin &&
	       trace_choice_has_moment(choice, count->key.cpu, choice->begin) &&
	       trace_choice_has_task(choice, (int32_t)task->key.tid,
				     op_profile_text(profile, task->key.comm));
}

static void keep_shown(const struct timeline *timeline,
		       struct op_profile *profile)
{
	size_t kept = 0;

	op_for_each (count, &profile->counts)
		if (is_shown(timeline, profile, count))
			profile->counts.items[kept++] = *count;
	profile->counts.count = kept;
	op_table_reindex(&profile->counts);
}

static struct op_error *name_frames(struct op_profile *profile,
				    const struct op_notifier *notifier)
{
	const struct op_search search = {};
	const struct op_naming naming = { .search = &search,
					  .listed_from =
						  OP_PERCENT_THAT_MATTERS };
	op_auto(unnamed) struct op_unnamed unnamed = {};
	struct op_error *err = op_name_frames(profile, &naming, &unnamed);

	op_for_each (image, &unnamed)
		op_notify(notifier, "%s; install its debug file",
			  image->why->message);
	return err;
}

static void add_samples(struct timeline *timeline,
			const struct op_html_stacks *stacks)
{
	const struct op_profile *profile = stacks->profile;
	const struct op_event_info *event = &profile->events.items[0];
	struct op_html_table *about = op_html_table(
		&timeline->data, "profile", "event$ isClock resolution");
	struct op_html_table *samples = op_html_table(
		&timeline->data, "samples", "time cpu tid node count weight");

	op_html_text(about, op_profile_text(profile, event->key.name));
	op_html_number(about, !!(event->key.flags & OP_EVENT_CLOCK));
	op_html_number(about, profile->resolution);
	for (size_t i = 0; i < profile->counts.count; i++) {
		const struct op_count *count = &profile->counts.items[i];
		int64_t middle = op_time_after(traced_time(profile, count),
					       profile->resolution / 2);

		op_html_number(samples, timeline_offset(timeline, middle));
		op_html_number(samples, count->key.cpu);
		op_html_number(samples,
			       profile->tasks.items[count->key.task].key.tid);
		op_html_number(samples, stacks->node_of_count[i]);
		op_html_number(samples, count->samples);
		op_html_number(samples, count->weight);
	}
}

/* The clock starts anew at each boot, so another's samples may seem to fit. */
static bool is_of_other_boot(const struct trace_source *source,
			     const struct op_profile *profile)
{
	const char *boot_id =
		source->stream ? source->stream->file.origin.boot_id : NULL;

	op_for_each (run, &profile->runs)
		if (boot_id && strcmp(op_profile_text(profile, run->boot_id),
				      boot_id) != 0)
			return true;
	return false;
}

static struct op_error *add_session(struct timeline *timeline, const char *path)
{
	const struct trace_report *report = timeline->report;
	struct op_query query = {
		.session_dir = path,
		.keep = OP_DIMENSION_CALLERS | OP_DIMENSION_TIME |
			OP_DIMENSION_COMM | OP_DIMENSION_TGID |
			OP_DIMENSION_TID | OP_DIMENSION_CPU,
		.notifier = *report->notifier,
	};
	op_auto(selection) struct op_selection selection = {};
	op_auto(html_stacks) struct op_html_stacks stacks = {};

	if (strcmp(report->source->clock, "mono") != 0)
		return op_error_new(OP_ERROR_DATA,
				    "the trace is not on its clock, mono");
	OP_TRY(op_query_run(&query, &selection));
	if (is_of_other_boot(report->source, &selection.profile))
		return op_error_new(OP_ERROR_DATA,
				    "it is of another boot than the trace");
	keep_shown(timeline, &selection.profile);
	if (!selection.profile.counts.count)
		return op_error_new(
			OP_ERROR_MISSING,
			"it has no samples of this time and these tasks");
	op_health_notify(&query, &selection);
	OP_TRY(name_frames(&selection.profile, report->notifier));
	OP_TRY(op_html_stacks_start(&stacks, &selection.profile));
	OP_TRY(op_html_stacks_name(
		&stacks,
		(struct op_label_style){ .demangling = OP_DEMANGLE_NORMAL }));
	OP_TRY(op_html_stacks_add(&stacks, &timeline->data));
	add_samples(timeline, &stacks);
	return NULL;
}

void timeline_add_profile(struct timeline *timeline)
{
	const struct trace_report *report = timeline->report;
	op_auto(free) char *path =
		op_format("%s.profile", report->source->path);

	if (!path || access(path, F_OK))
		return;
	struct op_error *err = add_session(timeline, path);

	if (err)
		op_notify_error(report->notifier,
				op_error_wrap(err, "%s is left out", path));
}
