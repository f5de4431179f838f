/* A page's samples, by stack, thread, slice of time, event and source line. */
#include "libop/format/op_write_html_parts.h"
#include "libop/query/op_coverage_notes.h"
#include "libutil/op_progress.h"
#include "libutil/op_sort.h"

enum {
	MOST_SLICES = 600,
	/* A long history gets wider slices, to keep its page quick to open. */
	COMFORTABLE_ROWS = 1000000,
	FEWEST_SLICES = 24,
};

struct row {
	struct {
		uint32_t node, task, slice, event, line;
	} key;
	struct op_tally tally;
};

struct task {
	struct {
		uint32_t tgid, tid, application;
		op_string comm;
	} key;
};

struct samples {
	struct op_period span;
	int64_t origin, step; /* of the slices */
	OP_TABLE(struct row) rows;
	OP_TABLE(struct task) tasks;
};

static void op_drop_samples(struct samples *samples)
{
	op_table_clear(&samples->rows);
	op_table_clear(&samples->tasks);
}

static int64_t resolution_of(const struct op_profile *profile)
{
	return OP_MAX(profile->resolution, OP_MILLISECOND);
}

static struct op_period span_of(const struct op_html_job *job)
{
	struct op_period span = job->document->selection->coverage.covered;

	if (!op_period_length(span))
		span = (struct op_period){ INT64_MAX, INT64_MIN };
	op_for_each (count, &job->profile->counts) {
		span.begin = OP_MIN(span.begin, count->key.time);
		span.end = OP_MAX(span.end, count->key.time + 1);
	}
	return span;
}

/* A round length, of at least @least, that is a multiple of @resolution. */
static int64_t round_step(int64_t least, int64_t resolution)
{
	static const int32_t milliseconds[] = {
		1,	 2,	  5,	   10,	     20,       50,
		100,	 200,	  500,	   1000,     2000,     5000,
		10000,	 30000,	  60000,   120000,   300000,   600000,
		1800000, 3600000, 7200000, 21600000, 43200000, 86400000
	};

	if (least <= resolution)
		return resolution;
	for (size_t i = 0; i < OP_COUNT_OF(milliseconds); i++) {
		int64_t step = milliseconds[i] * OP_MILLISECOND;

		if (step >= least && step % resolution == 0)
			return step;
	}
	int64_t unit = OP_DAY % resolution ? resolution : OP_DAY;

	return op_time_floor(least + unit - 1, unit);
}

static uint64_t slice_of(const struct samples *samples, int64_t time)
{
	return ((uint64_t)time - samples->origin) / samples->step;
}

static uint32_t slice_count(const struct samples *samples)
{
	return slice_of(samples, samples->span.end - 1) + 1;
}

static struct op_error *add_count(const struct op_html_job *job,
				  struct samples *samples, size_t position)
{
	const struct op_profile *profile = job->profile;
	const struct op_count *count = &profile->counts.items[position];
	const struct op_task *own = &profile->tasks.items[count->key.task];
	uint32_t frame = profile->stacks.items[count->key.stack].key.frame;
	struct task task = { { own->key.tgid, own->key.tid,
			       own->key.application, own->key.comm } };
	struct row row = { .key = {
				   .node = job->stacks.node_of_count[position],
				   .slice = slice_of(samples, count->key.time),
				   .event = job->event_rows[count->key.event],
				   .line = job->line_rows[frame],
			   } };
	uint32_t found = 0;

	OP_TRY(op_table_intern(&samples->tasks, &task, &row.key.task));
	OP_TRY(op_table_intern(&samples->rows, &row, &found));
	op_tally_add(&samples->rows.items[found].tally,
		     (struct op_tally){ count->samples, count->weight });
	return NULL;
}

static struct op_error *slice_into(const struct op_html_job *job,
				   struct samples *samples, uint32_t slices)
{
	size_t count = job->profile->counts.count;
	uint64_t length = (uint64_t)samples->span.end - samples->span.begin;
	op_auto(progress) struct op_progress progress =
		op_progress_begin("Slicing time", count);

	samples->step = round_step((int64_t)(length / slices),
				   resolution_of(job->profile));
	samples->origin = op_time_floor(samples->span.begin, samples->step);
	if (job->profile->merged_away & OP_DIMENSION_TIME) {
		samples->origin = samples->span.begin;
		samples->step = (int64_t)length;
	}
	op_table_clear(&samples->rows);
	for (size_t i = 0; i < count; i++) {
		OP_TRY(add_count(job, samples, i));
		op_progress_update(&progress, i);
	}
	return NULL;
}

static struct op_error *add_rows(struct op_html_job *job,
				 const struct samples *samples)
{
	struct op_html_table *table =
		op_html_table(&job->data, "samples",
			      "advance task slice event line count weight");
	size_t count = samples->rows.count;
	op_auto(free) struct op_sort_entry *order = NULL;

	if (count)
		OP_TRY(op_sort_positions(&samples->rows.items->key.node,
					 sizeof(struct row), count, &order));
	for (size_t i = 0, node = 0; i < count; i++) {
		const struct row *row = &samples->rows.items[order[i].item];

		op_html_number(table, row->key.node - node);
		op_html_number(table, row->key.task);
		op_html_number(table, row->key.slice);
		op_html_number(table, row->key.event);
		op_html_number(table, row->key.line);
		op_html_number(table, row->tally.samples);
		op_html_number(table, row->tally.weight);
		node = row->key.node;
	}
	return NULL;
}

static void add_tasks(struct op_html_job *job, const struct samples *samples)
{
	struct op_html_table *table =
		op_html_table(&job->data, "tasks", "tgid tid comm$ program$");
	const struct op_profile *profile = job->profile;

	op_for_each (task, &samples->tasks) {
		uint32_t image = task->key.application;
		op_string path = image == OP_NONE ?
					 0 :
					 profile->images.items[image].key.path;

		op_html_number(table, task->key.tgid);
		op_html_number(table, task->key.tid);
		op_html_text(table, op_profile_text(profile, task->key.comm));
		op_html_text(table, op_image_base_name(
					    op_profile_text(profile, path)));
	}
}

static void add_instant(struct op_html_table *table, int64_t time)
{
	op_html_number(table, OP_MAX(time, 0) / OP_MILLISECOND);
}

static void add_time(struct op_html_job *job, const struct samples *samples)
{
	struct op_html_table *time = op_html_table(
		&job->data, "time", "origin begin end step resolution slices");
	struct op_html_table *gaps =
		op_html_table(&job->data, "gaps", "begin end cause$");

	add_instant(time, samples->origin);
	add_instant(time, samples->span.begin);
	add_instant(time, samples->span.end);
	add_instant(time, samples->step);
	add_instant(time, resolution_of(job->profile));
	op_html_number(time, slice_count(samples));
	op_for_each (hole, &job->document->selection->coverage.holes) {
		add_instant(gaps, hole->period.begin);
		add_instant(gaps, hole->period.end);
		op_html_text(gaps, op_absence_text(hole->cause));
	}
}

struct op_error *op_html_add_samples(struct op_html_job *job)
{
	op_auto(samples) struct samples samples = { .span = span_of(job) };

	OP_TRY(slice_into(job, &samples, MOST_SLICES));
	while (samples.rows.count > COMFORTABLE_ROWS &&
	       slice_count(&samples) >= 2 * FEWEST_SLICES)
		OP_TRY(slice_into(
			job, &samples,
			OP_MAX(slice_count(&samples) / 4, FEWEST_SLICES)));
	add_tasks(job, &samples);
	add_time(job, &samples);
	return add_rows(job, &samples);
}
