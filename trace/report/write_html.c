/* The timeline. Its scripts begin in trace/page/timeline.js. */
#include <inttypes.h>

#include "libop/format/op_write_html_page.h"
#include "libutil/op_sort.h"
#include "trace/report/timeline.h"

#define PAGE_FILE(name, file)                                    \
	OP_EMBED(trace_page_##name, TRACE_PAGE_FOLDER "/" file); \
	extern const char trace_page_##name[]

PAGE_FILE(body, "timeline.html");
PAGE_FILE(trace, "trace.js");
PAGE_FILE(tracks, "tracks.js");
PAGE_FILE(window, "time_window.js");
PAGE_FILE(lanes, "lanes.js");
PAGE_FILE(drawing, "lane_drawing.js");
PAGE_FILE(chart, "lane_chart.js");
PAGE_FILE(filter, "event_filter.js");
PAGE_FILE(list, "event_list.js");
PAGE_FILE(flames, "trace_flames.js");
PAGE_FILE(timeline, "timeline.js");

/* Past these, a browser's tab runs short of memory. */
enum {
	MOST_EVENTS = 5000000,
	MOST_SPANS = 5000000,
	MOST_CELLS = 50000000,
	MOST_TEXT = 200000000,
};

static void op_drop_timeline(struct timeline *timeline)
{
	trace_printer_destroy(timeline->printer);
	op_html_data_clear(&timeline->data);
	op_strings_clear(&timeline->texts);
	op_table_clear(&timeline->tasks);
	op_table_clear(&timeline->type_rows);
	op_vector_clear(&timeline->runs);
	op_vector_clear(&timeline->wakeups);
	op_vector_clear(&timeline->calls);
	op_vector_clear(&timeline->losses);
	op_vector_clear(&timeline->scratch);
}

static struct op_error *too_much(const struct timeline *timeline, int most,
				 const char *what)
{
	int64_t from = timeline_offset(timeline, timeline->begin) / 1000000;
	int64_t to = timeline_offset(timeline, timeline->end) / 1000000;

	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "a timeline holds at most %d million %s",
			     most / 1000000, what),
		"choose a time range, such as --time=+%" PRId64 "ms..+%" PRId64
		"ms, or use --format=chrome",
		from, from + (to - from) * 9 / 10);
}

static void cover(struct timeline *timeline, int64_t begin, int64_t end)
{
	timeline->begin = OP_MIN(timeline->begin, begin);
	timeline->end = OP_MAX(timeline->end, end);
}

/* @comm may be NULL. */
static struct op_error *find_task(struct timeline *timeline, int32_t tid,
				  uint32_t cpu, const char *comm, uint32_t *ret)
{
	struct timeline_task task = { .key = { tid, tid ? 0 : cpu } };

	OP_TRY(op_table_intern(&timeline->tasks, &task, ret));
	op_string *name = &timeline->tasks.items[*ret].comm;

	if (*name || !comm || !strcmp(comm, "<...>"))
		return NULL;
	return op_strings_intern(&timeline->texts, comm, name);
}

static struct op_error *add_event(void *context,
				  const struct trace_event *event)
{
	struct timeline *timeline = context;
	typeof(*timeline->type_rows.items) type = { event->type->index };
	size_t known_types = timeline->type_rows.count;
	int64_t time = timeline_offset(timeline, event->time);
	uint32_t row = 0, task = 0;

	if (++timeline->event_count > MOST_EVENTS)
		return too_much(timeline, MOST_EVENTS, "events");
	if (timeline->cell_count > MOST_CELLS)
		return too_much(timeline, MOST_CELLS, "fields");
	if (timeline->texts.text.count > MOST_TEXT)
		return too_much(timeline, MOST_TEXT, "bytes of text");
	OP_TRY(op_table_intern(&timeline->type_rows, &type, &row));
	if (row == known_types)
		timeline_add_type(timeline, event->type);
	OP_TRY(find_task(timeline, event->tid, event->cpu, event->comm, &task));
	op_html_number(timeline->events, op_zigzag(time - timeline->last_time));
	op_html_number(timeline->events, event->cpu);
	op_html_number(timeline->events, task);
	op_html_number(timeline->events, row);
	timeline->last_time = time;
	cover(timeline, event->time, event->time);
	return timeline_add_fields(timeline, event);
}

static struct op_error *add_span(struct timeline *timeline,
				 struct timeline_spans *spans,
				 const struct timeline_span *span)
{
	if (spans->count == MOST_SPANS)
		return too_much(timeline, MOST_SPANS,
				"each of runs, wake-ups and calls");
	return op_vector_push(spans, *span);
}

static struct op_error *add_run(void *context, const struct trace_run *run)
{
	struct timeline *timeline = context;
	struct timeline_span span = { .begin = run->begin,
				      .end = run->end,
				      .cpu = run->cpu };
	op_string comm = 0;

	cover(timeline, run->begin, run->end);
	if (!run->tid)
		return NULL;
	OP_TRY(op_strings_intern(&timeline->texts, run->comm, &comm));
	OP_TRY(find_task(timeline, run->tid, run->cpu, NULL, &span.task));
	timeline->tasks.items[span.task].comm = comm;
	span.details[0] = comm;
	span.details[1] = (unsigned char)run->state;
	span.details[2] = run->cut;
	return add_span(timeline, &timeline->runs, &span);
}

static struct op_error *add_wakeup(void *context,
				   const struct trace_wakeup *wakeup)
{
	struct timeline *timeline = context;
	struct timeline_span span = { .begin = wakeup->begin,
				      .end = wakeup->end,
				      .cpu = wakeup->cpu };
	uint32_t waker = 0;

	OP_TRY(find_task(timeline, wakeup->tid, wakeup->cpu, wakeup->comm,
			 &span.task));
	OP_TRY(find_task(timeline, wakeup->waker_tid, wakeup->waker_cpu, NULL,
			 &waker));
	span.details[0] = waker;
	span.details[1] = wakeup->waker_cpu;
	cover(timeline, wakeup->begin, wakeup->begin);
	return add_span(timeline, &timeline->wakeups, &span);
}

static struct op_error *add_call(void *context, const struct trace_call *call)
{
	struct timeline *timeline = context;
	struct timeline_span span = { .begin = call->begin,
				      .end = call->end,
				      .cpu = call->cpu };
	op_string name = 0;

	OP_TRY(op_strings_intern(&timeline->texts, call->name, &name));
	OP_TRY(find_task(timeline, call->tid, call->cpu, call->comm,
			 &span.task));
	span.details[0] = name;
	span.details[1] = call->depth;
	span.details[2] = call->cut;
	cover(timeline, call->begin,
	      OP_MIN(call->end, timeline->report->choice->end));
	return add_span(timeline, &timeline->calls, &span);
}

static struct op_error *add_loss(void *context, const struct trace_loss *loss)
{
	struct timeline *timeline = context;
	const struct trace_choice *choice = timeline->report->choice;
	struct timeline_span span = { .begin = loss->begin,
				      .end = loss->end,
				      .cpu = loss->cpu,
				      .details = { loss->count } };
	op_string reason = 0;

	OP_TRY(op_strings_intern(&timeline->texts, loss->reason, &reason));
	span.details[1] = reason;
	cover(timeline, OP_MAX(loss->begin, choice->begin),
	      OP_MIN(loss->end, choice->end));
	return add_span(timeline, &timeline->losses, &span);
}

static struct op_error *mark_unfollowed(void *context, int32_t tid)
{
	struct timeline *timeline = context;
	struct timeline_task wanted = { .key.tid = tid };
	struct timeline_task *task =
		op_table_find(&timeline->tasks, &wanted.key);

	if (task)
		task->unfollowed = true;
	return NULL;
}

/* Others may have run, unseen, in what looks like one run of such a task. */
static void drop_unfollowed(const struct timeline *timeline,
			    struct timeline_spans *spans)
{
	size_t kept = 0;

	op_for_each (span, spans)
		if (!timeline->tasks.items[span->task].unfollowed)
			spans->items[kept++] = *span;
	spans->count = kept;
}

/* In order of their begins, each of which counts from the one before. */
static struct op_error *add_spans(struct timeline *timeline, const char *name,
				  const char *columns,
				  const struct timeline_spans *spans)
{
	struct op_html_table *table =
		op_html_table(&timeline->data, name, columns);
	op_auto(free) struct op_sort_entry *order =
		calloc(spans->count + 1, sizeof(*order));

	if (!order)
		return op_error_nomem();
	for (size_t i = 0; i < spans->count; i++)
		order[i] = (struct op_sort_entry){
			timeline_offset(timeline, spans->items[i].begin), i
		};
	OP_TRY(op_sort(order, spans->count));
	for (size_t i = 0; i < spans->count; i++) {
		const struct timeline_span *span = &spans->items[order[i].item];
		uint64_t begin = order[i].key;
		uint64_t end = timeline_offset(timeline, span->end);

		op_html_number(table, begin - (i ? order[i - 1].key : 0));
		op_html_number(table, OP_MAX(end, begin) - begin);
		op_html_number(table, span->cpu);
		op_html_number(table, span->task);
		for (size_t k = 0; k < OP_COUNT_OF(span->details); k++)
			op_html_number(table, span->details[k]);
	}
	return NULL;
}

static void add_names(struct timeline *timeline)
{
	struct op_html_table *tasks =
		op_html_table(&timeline->data, "tasks", "tid idleCpu comm");
	struct op_html_table *texts =
		op_html_table(&timeline->data, "texts", "text$");

	op_for_each (task, &timeline->tasks) {
		op_html_number(tasks, (uint32_t)task->key.tid);
		op_html_number(tasks, task->key.idle_cpu);
		op_html_number(tasks, task->comm);
	}
	for (op_string text = 0; text <= timeline->texts.starts.count; text++)
		op_html_text(texts, op_strings_get(&timeline->texts, text));
}

static void add_about(struct timeline *timeline)
{
	const struct trace_source *source = timeline->report->source;
	struct op_html_table *about = op_html_table(
		&timeline->data, "about",
		"name$ clock$ start$ inNanoseconds cpus begin end");
	char start[24];

	snprintf(start, sizeof(start), "%lld", (long long)source->start);
	op_html_text(about, basename(source->path));
	op_html_text(about, source->clock);
	op_html_text(about, start);
	op_html_number(about, source->in_nanoseconds);
	op_html_number(about, source->cpu_count);
	op_html_number(about, timeline_offset(timeline, timeline->begin));
	op_html_number(about, timeline_offset(timeline, timeline->end));
}

static struct op_error *add_trace(struct timeline *timeline)
{
	struct op_html_data *data = &timeline->data;

	timeline->events = op_html_table(data, "events", "time cpu task type");
	timeline->types = op_html_table(data, "types", "system$ name$ fields");
	timeline->field_names = op_html_table(data, "fields", "name$");
	timeline->cells = op_html_table(data, "cells", "value");
	OP_TRY(trace_walk(
		timeline->report->source,
		&(struct trace_visitor){ .context = timeline,
					 .event = add_event,
					 .loss = add_loss,
					 .run = add_run,
					 .wakeup = add_wakeup,
					 .leave = add_call,
					 .unfollowed = mark_unfollowed }));
	drop_unfollowed(timeline, &timeline->runs);
	drop_unfollowed(timeline, &timeline->wakeups);
	timeline->begin = OP_MIN(timeline->begin, timeline->end);
	add_about(timeline);
	add_names(timeline);
	OP_TRY(add_spans(timeline, "runs", "begin end cpu task name state cut",
			 &timeline->runs));
	OP_TRY(add_spans(timeline, "wakeups",
			 "begin end cpu task waker wakerCpu _",
			 &timeline->wakeups));
	OP_TRY(add_spans(timeline, "calls", "begin end cpu task name depth cut",
			 &timeline->calls));
	return add_spans(timeline, "losses", "begin end cpu _ count reason _",
			 &timeline->losses);
}

struct op_error *trace_write_html(const struct trace_report *report)
{
	static const char *const scripts[] = {
		op_page_stacks,	     op_page_flame,
		op_page_flame_panel, trace_page_trace,
		trace_page_tracks,   trace_page_window,
		trace_page_lanes,    trace_page_drawing,
		trace_page_chart,    trace_page_filter,
		trace_page_list,     trace_page_flames,
		trace_page_timeline, NULL
	};
	op_auto(timeline) struct timeline timeline = { .report = report,
						       .begin = INT64_MAX };

	if (report->source->stream)
		OP_TRY(trace_printer_create(report->source->stream,
					    &(struct trace_style){},
					    &timeline.printer));
	OP_TRY(add_trace(&timeline));
	timeline_add_profile(&timeline);
	return op_write_html_page(report->out, trace_page_body, scripts,
				  &timeline.data);
}
