#include <inttypes.h>

#include "libop/format/op_writers.h"
#include "libop/query/op_health.h"
#include "libutil/op_time.h"

static const char *const counter_titles[] = {
	[OP_RECEIVED] = "samples received",
	[OP_STORED] = "  stored",
	[OP_FILTERED_IDLE] = "  filtered: idle",
	[OP_FILTERED_PROCESS] = "  filtered: other processes",
	[OP_FILTERED_IMAGE] = "  filtered: other images",
	[OP_DROPPED_DAMAGED] = "  dropped: damaged",
	[OP_DROPPED_WRITE] = "  dropped: not written",
	[OP_LOST_SAMPLES] = "samples lost in the kernel",
	[OP_LOST_PROCESS_RECORDS] = "process records lost",
	[OP_THROTTLES] = "times throttled",
};

static void write_line(FILE *out, const char *title, const char *text)
{
	fputs(title, out);
	op_write_printable(out, text);
	putc('\n', out);
}

static void write_number(FILE *out, const char *title, uint64_t number)
{
	fprintf(out, "  %-30s %14" PRIu64 "\n", title, number);
}

static void write_share(FILE *out, const char *title, uint64_t part,
			uint64_t whole)
{
	if (whole)
		fprintf(out, "  %-30s %13.1f%%\n", title,
			100 * (double)part / (double)whole);
}

static void write_sessions(FILE *out, const struct op_selection *selection)
{
	op_for_each (path, &selection->sessions)
		write_line(out, "Session: ", *path);
	write_number(out, "segments", selection->summary.segments);
	write_number(out, "bytes", selection->summary.bytes);
	write_number(out, "damaged segments",
		     selection->summary.damaged_segments);
	write_number(out, "samples in damaged segments",
		     selection->summary.damaged_samples);
}

static void write_run(FILE *out, const struct op_selection *selection,
		      const struct op_run *run)
{
	char begin[OP_TIME_TEXT_SIZE];

	write_line(out,
		   "Run: ", op_profile_text(&selection->profile, run->target));
	fprintf(out, "  %.3f s from %s, %s\n",
		((double)run->end - (double)run->begin) / OP_SECOND,
		op_time_text(run->begin, begin),
		op_run_state_name(op_run_state(selection, run)));
	if (op_run_exit_status(run))
		fprintf(out, "  its command ended with status %d\n",
			op_run_exit_status(run));
	if (selection->coverage.hosts > 1)
		write_line(out, "  on ",
			   op_profile_text(&selection->profile, run->host));
	if (run->unwinder)
		write_line(out, "  stacks unwound ",
			   op_profile_text(&selection->profile, run->unwinder));
}

static void write_event_title(FILE *out, const struct op_profile *profile,
			      const struct op_event_info *event)
{
	bool kernel = event->key.flags & OP_EVENT_KERNEL;
	bool user = event->key.flags & OP_EVENT_USER;

	fputs("Event: ", out);
	op_write_printable(out, op_profile_text(profile, event->key.name));
	if (event->key.period)
		fprintf(out, ", count %" PRIu64, event->key.period);
	else
		fprintf(out, ", %" PRIu32 " Hz", event->key.frequency);
	fprintf(out, ", unit mask 0x%02" PRIx32 ", %s\n", event->key.unit_mask,
		kernel == user ? "kernel and user" :
		kernel	       ? "kernel only" :
				 "user only");
}

static void write_stacks(FILE *out, const uint64_t *counters)
{
	static const char *const titles[] = {
		[OP_STACKS_WHOLE] = "  whole",
		[OP_STACKS_CUT_COPY] = "  cut: deeper than the copy",
		[OP_STACKS_CUT_RULES] = "  cut: no unwind rules",
		[OP_STACKS_CUT_INVALID] = "  cut: invalid frame",
		[OP_STACKS_CUT_DEPTH] = "  cut: too many frames",
		[OP_STACKS_CUT_PROCESS] = "  cut: exec, exit or no maps",
		[OP_STACKS_IN_KERNEL] = "  needed no copy",
		[OP_STACKS_CHECKED] = "  checked against a copy",
		[OP_STACKS_DIFFERING] = "  and found to differ",
	};
	uint64_t stacks = op_stacks_recorded(counters);

	if (!stacks)
		return;
	write_number(out, "stacks", stacks);
	size_t last = counters[OP_STACKS_CHECKED]   ? OP_STACKS_DIFFERING :
		      counters[OP_STACKS_IN_KERNEL] ? OP_STACKS_IN_KERNEL :
						      OP_STACKS_CUT_PROCESS;

	for (size_t i = OP_STACKS_WHOLE; i <= last; i++)
		fprintf(out, "  %-30s %14" PRIu64 " %6.2f%%\n", titles[i],
			counters[i],
			100 * (double)counters[i] / (double)stacks);
}

static void write_event(FILE *out, const struct op_profile *profile,
			const struct op_event_info *event)
{
	struct op_account account = op_event_account(profile, event);
	const uint64_t *counters = account.counters;

	write_event_title(out, profile, event);
	for (size_t i = 0; i < OP_COUNT_OF(counter_titles); i++)
		write_number(out,
			     i == OP_THROTTLES && op_event_is_traced(profile,
								     event) ?
				     "gaps in the trace" :
				     counter_titles[i],
			     counters[i]);
	write_number(out, "weight received", counters[OP_RECEIVED_WEIGHT]);
	write_share(out, "  of the event's own count",
		    counters[OP_RECEIVED_WEIGHT], counters[OP_EVENT_COUNT]);
	write_share(out, "time on a counter", counters[OP_TIME_RUNNING],
		    counters[OP_TIME_ENABLED]);
	if (counters[OP_TARGET_CPU_TIME])
		write_number(out, "command's CPU time, ns",
			     counters[OP_TARGET_CPU_TIME]);
	write_stacks(out, counters);
}

static void write_times(FILE *out, const struct op_profile *profile)
{
	bool has_waits = false;

	op_for_each (event, &profile->events)
		has_waits |= event->key.flags & OP_EVENT_WAITS;
	if (!has_waits)
		return;
	fputs("Time of all threads, in seconds:\n", out);
	op_for_each (event, &profile->events) {
		uint64_t time = 0;

		if (!(event->key.flags & OP_EVENT_CLOCK))
			continue;
		op_for_each (count, &profile->counts)
			if (event == &profile->events.items[count->key.event])
				time += count->weight;
		fprintf(out, "  %-30s %14.6f\n",
			event->key.flags & OP_EVENT_BLOCKED ?
				"blocked" :
			event->key.flags & OP_EVENT_RUNNABLE ?
				"waiting for a CPU" :
				"running",
			(double)time / OP_SECOND);
	}
}

static void write_unnamed(FILE *out, const struct op_profile *profile,
			  const struct op_unnamed_image *unnamed)
{
	op_string path = profile->images.items[unnamed->image].key.path;

	write_line(out, "Unnamed: ", op_profile_text(profile, path));
	fprintf(out, "  %" PRIu64 " samples (%.2f%%)\n", unnamed->samples,
		unnamed->percent);
	write_line(out, "  reason: ", unnamed->why->message);
	if (unnamed->why->hint)
		write_line(out, "  cure: ", unnamed->why->hint);
}

void op_write_text_stats(FILE *out, const struct op_selection *selection,
			 const struct op_unnamed *unnamed)
{
	const struct op_profile *profile = &selection->profile;

	write_sessions(out, selection);
	op_for_each (run, &profile->runs)
		write_run(out, selection, run);
	op_for_each (event, &profile->events)
		write_event(out, profile, event);
	write_times(out, profile);
	op_for_each (image, unnamed)
		write_unnamed(out, profile, image);
}
