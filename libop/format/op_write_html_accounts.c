/* What a page tells of its recordings, and of what they lack. */
#include "libop/format/op_write_html_parts.h"
#include "libop/query/op_coverage_notes.h"
#include "libop/query/op_health.h"

/* Weights add up whatever the rate. */
static bool is_same_event(const struct op_event_info *a,
			  const struct op_event_info *b)
{
	return a->key.name == b->key.name &&
	       a->key.unit_mask == b->key.unit_mask &&
	       a->key.flags == b->key.flags;
}

/* Give @row to all events like @first, and sum their accounts. */
static struct op_account gather_event(struct op_html_job *job,
				      const struct op_event_info *first,
				      uint32_t row)
{
	struct op_account sum = {};

	op_for_each (event, &job->profile->events) {
		if (!is_same_event(first, event))
			continue;
		struct op_account own = op_event_account(job->profile, event);

		job->event_rows[event - job->profile->events.items] = row;
		for (int i = 0; i < OP_COUNTERS; i++)
			sum.counters[i] += own.counters[i];
	}
	return sum;
}

static void add_counters(struct op_html_table *table, const uint64_t *counters)
{
	op_html_number(table, counters[OP_RECEIVED]);
	op_html_number(table, counters[OP_STORED]);
	op_html_number(table, counters[OP_FILTERED_IDLE] +
				      counters[OP_FILTERED_PROCESS] +
				      counters[OP_FILTERED_IMAGE]);
	op_html_number(table, counters[OP_DROPPED_DAMAGED] +
				      counters[OP_DROPPED_WRITE]);
	op_html_number(table, counters[OP_LOST_SAMPLES]);
	op_html_number(table, op_stacks_recorded(counters));
	op_html_number(table, counters[OP_STACKS_WHOLE]);
}

/* Those that have samples, with the one that was asked for first on top. */
static struct op_error *add_events(struct op_html_job *job)
{
	struct op_html_table *table = op_html_table(
		&job->data, "events",
		"name$ mask flags received stored filtered dropped lost stacks whole");
	const struct op_profile *profile = job->profile;
	op_auto(free) bool *used =
		calloc(profile->events.count + 1, sizeof(bool));

	if (!used)
		return op_error_nomem();
	op_for_each (count, &profile->counts)
		used[count->key.event] = true;
	memset(job->event_rows, 0xff, profile->events.count * sizeof(uint32_t));
	for (size_t i = 0, rows = 0; i < profile->events.count; i++) {
		const struct op_event_info *event = &profile->events.items[i];

		if (!used[i] || job->event_rows[i] != OP_NONE)
			continue;
		struct op_account sum = gather_event(job, event, rows++);

		op_html_text(table, op_profile_text(profile, event->key.name));
		op_html_number(table, event->key.unit_mask);
		op_html_number(table, event->key.flags);
		add_counters(table, sum.counters);
	}
	return NULL;
}

static void add_runs(struct op_html_job *job)
{
	struct op_html_table *table =
		op_html_table(&job->data, "runs", "target$ state$");

	op_for_each (run, &job->profile->runs) {
		op_html_text(table, op_profile_text(job->profile, run->target));
		op_html_text(table, op_run_state_name(op_run_state(
					    job->document->selection, run)));
	}
}

static void add_note(void *table, const char *message)
{
	op_html_text(table, message);
}

static struct op_error *add_notes(struct op_html_job *job)
{
	const struct op_selection *selection = job->document->selection;
	struct op_html_table *table =
		op_html_table(&job->data, "notes", "text$");
	const struct op_query all = { .notifier = { add_note, table } };

	op_health_notify(&all, selection);
	op_for_each (image, job->document->unnamed)
		op_notify(&all.notifier,
			  "%.1f%% of samples have no name: %s%s%s",
			  image->percent, image->why->message,
			  image->why->hint ? "; " : "", image->why->hint ?: "");
	return op_coverage_notify(&selection->coverage, &all.notifier);
}

static struct op_error *add_stats(struct op_html_job *job)
{
	struct op_html_table *table =
		op_html_table(&job->data, "stats", "line$");
	op_auto(free) char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return op_error_nomem();
	op_write_text_stats(out, job->document->selection,
			    job->document->unnamed);
	if (ferror(out) | fclose(out))
		return op_error_nomem();
	for (char *rest = text; rest && *rest;)
		op_html_text(table, strsep(&rest, "\n"));
	return NULL;
}

struct op_error *op_html_add_accounts(struct op_html_job *job)
{
	op_html_number(op_html_table(&job->data, "options", "inverted"),
		       job->document->request.inverted);
	add_runs(job);
	OP_TRY(add_events(job));
	OP_TRY(add_notes(job));
	return add_stats(job);
}
