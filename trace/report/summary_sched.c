/* The summary per task: run time, migrations and wake-up latency. */
#include "libutil/op_time.h"
#include "trace/report/lines.h"
#include "trace/report/quantiles.h"

struct task {
	int32_t key;
	char comm[32]; /* its last */
	bool unfollowed;
	int64_t run_time, runs, migrations;
	int64_t wakeups, median, p99, worst, worst_at;
};

struct summary {
	OP_TABLE(struct task) tasks;
	struct trace_quantiles
		latencies; /* a series for each task's position */
};

static void op_drop_summary(struct summary *summary)
{
	op_table_clear(&summary->tasks);
	trace_quantiles_clear(&summary->latencies);
}

static struct op_error *find_task(struct summary *summary, int32_t tid,
				  const char *comm, struct task **ret)
{
	uint32_t position;

	OP_TRY(op_table_intern(&summary->tasks, &(struct task){ .key = tid },
			       &position));
	*ret = &summary->tasks.items[position];
	if (!summary->latencies.second_pass)
		strncpy((*ret)->comm, comm, sizeof((*ret)->comm) - 1);
	return NULL;
}

static struct op_error *add_run(void *context, const struct trace_run *run)
{
	struct task *task;

	if (!run->tid)
		return NULL;
	OP_TRY(find_task(context, run->tid, run->comm, &task));
	task->run_time = op_time_after(task->run_time, run->end - run->begin);
	task->runs++;
	task->migrations += run->migrated;
	return NULL;
}

static struct op_error *add_wakeup(void *context,
				   const struct trace_wakeup *wakeup)
{
	struct summary *summary = context;
	int64_t latency = wakeup->end - wakeup->begin;
	struct task *task;

	OP_TRY(find_task(summary, wakeup->tid, wakeup->comm, &task));
	if (!summary->latencies.second_pass &&
	    (!task->wakeups++ || latency > task->worst)) {
		task->worst = latency;
		task->worst_at = wakeup->begin;
	}
	return trace_quantiles_add(&summary->latencies,
				   task - summary->tasks.items, latency);
}

static struct op_error *mark_unfollowed(void *context, int32_t tid)
{
	struct task *task =
		op_table_find(&((struct summary *)context)->tasks, &tid);

	if (task)
		task->unfollowed = true;
	return NULL;
}

static void drop_unfollowed(struct summary *summary,
			    const struct op_notifier *notifier)
{
	size_t kept = 0;

	op_for_each (task, &summary->tasks)
		if (!task->unfollowed)
			summary->tasks.items[kept++] = *task;
	if (kept < summary->tasks.count)
		op_notify(
			notifier,
			"tasks left out, as the recording did not follow them: %zu",
			summary->tasks.count - kept);
	summary->tasks.count = kept;
}

static struct op_error *gather(struct summary *summary,
			       struct trace_source *source)
{
	struct trace_visitor visitor = { .context = summary,
					 .run = add_run,
					 .wakeup = add_wakeup,
					 .unfollowed = mark_unfollowed };

	OP_TRY(trace_walk(source, &visitor));
	trace_quantiles_end_pass(&summary->latencies);
	visitor.run = NULL;
	OP_TRY(trace_walk(source, &visitor));
	trace_quantiles_end_pass(&summary->latencies);
	for (size_t i = 0; i < summary->latencies.series.count; i++) {
		const uint64_t *values =
			summary->latencies.series.items[i].values;

		summary->tasks.items[i].median = (int64_t)values[TRACE_MEDIAN];
		summary->tasks.items[i].p99 = (int64_t)values[TRACE_P99];
	}
	return NULL;
}

static int by_worst_latency(const void *a, const void *b)
{
	const struct task *x = a, *y = b;

	if (x->worst != y->worst)
		return OP_COMPARE(y->worst, x->worst);
	return OP_COMPARE(y->run_time, x->run_time) ?:
						      OP_COMPARE(x->key, y->key);
}

static void put_json(struct trace_out *out, const struct task *task)
{
	trace_put_string(out, "{\"comm\":");
	trace_put_json(out, trace_bytes_of(task->comm));
	trace_put_member(out, "pid", task->key);
	trace_put_member(out, "run_time", task->run_time);
	trace_put_member(out, "runs", task->runs);
	trace_put_member(out, "migrations", task->migrations);
	trace_put_member(out, "wakeups", task->wakeups);
	if (task->wakeups) {
		trace_put_member(out, "median", task->median);
		trace_put_member(out, "p99", task->p99);
		trace_put_member(out, "worst", task->worst);
		trace_put_member(out, "worst_at", task->worst_at);
	}
	trace_put_string(out, "}\n");
}

static void put_milliseconds(struct trace_out *out, int64_t duration)
{
	trace_put_char(out, ' ');
	trace_put_fixed(out, ((uint64_t)duration + 500) / 1000, 7, 3);
}

static void put_row(struct trace_out *out, const struct trace_report *report,
		    const struct task *task)
{
	trace_put_padded(out, trace_bytes_of(task->comm), -16);
	trace_put_signed(out, task->key, 8, ' ');
	put_milliseconds(out, task->run_time);
	trace_put_signed(out, task->runs, 10, ' ');
	trace_put_signed(out, task->migrations, 11, ' ');
	trace_put_signed(out, task->wakeups, 10, ' ');
	if (task->wakeups) {
		put_milliseconds(out, task->median);
		put_milliseconds(out, task->p99);
		put_milliseconds(out, task->worst);
		trace_put_char(out, ' ');
		trace_put_time(out, report, task->worst_at);
	}
	trace_put_char(out, '\n');
}

struct op_error *trace_write_sched_summary(const struct trace_report *report)
{
	op_auto(summary) struct summary summary = {};
	struct trace_out out = { .file = report->out };

	if (!report->source->in_nanoseconds)
		return op_error_hint(
			op_error_new(OP_ERROR_DATA,
				     "the clock \"%s\" counts no nanoseconds",
				     report->source->clock),
			"record with the clock mono or local");
	OP_TRY(gather(&summary, report->source));
	drop_unfollowed(&summary, report->notifier);
	if (!summary.tasks.count)
		return op_error_hint(
			op_error_new(OP_ERROR_MISSING,
				     "no task was seen to run"),
			"record with -e sched, or choose more tasks, CPUs or time");
	op_vector_sort(&summary.tasks, by_worst_latency);
	if (!report->style.json)
		trace_put_string(
			&out,
			"task                 pid    run (ms)      runs migrations  wake-ups median (ms)    99% (ms)  worst (ms)      woken at\n");
	op_for_each (task, &summary.tasks)
		if (report->style.json)
			put_json(&out, task);
		else
			put_row(&out, report, task);
	return trace_out_finish(&out);
}
