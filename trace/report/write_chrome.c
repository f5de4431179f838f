/*
 * Trace-event JSON. The slices of a thread must nest, and a call outlasts the
 * runs in it, so calls get threads of their own. A trace does not tell which
 * process a task is of: there are three made-up ones, each a group of lanes.
 */
#include "libutil/op_table.h"
#include "trace/report/formats.h"
#include "trace/report/out.h"
#include "trace/report/printer.h"
#include "trace/report/roles.h"
#include "trace/report/stream.h"

/* Real ids end at 2^22. Perfetto takes an id for one thread in any process. */
enum {
	CPUS = 10000000,
	TASKS = 20000000,
	CALLS = 30000000,
	IDLE_CALLS = 40000000,
};

struct lane {
	struct {
		uint32_t pid, tid;
	} key;
	char name[48];
	int64_t busy_until;
	/* Of a task: what led to its present run. begin is -1 if nothing. */
	struct trace_wakeup wakeup;
};

struct chrome {
	struct trace_stream *stream; /* NULL unless it is a trace.dat */
	struct trace_printer *printer; /* likewise */
	OP_TABLE(struct lane) lanes;
	OP_TABLE(struct {
		uint32_t key;
		bool is_call;
	}) types;
	OP_TABLE(struct { int32_t key; }) unfollowed;
	uint64_t flows;
	struct trace_out out;
};

static void op_drop_chrome(struct chrome *chrome)
{
	trace_printer_destroy(chrome->printer);
	op_table_clear(&chrome->lanes);
	op_table_clear(&chrome->types);
	op_table_clear(&chrome->unfollowed);
}

/* *@ret is valid until the next lane is looked for. */
static struct op_error *find_lane(struct chrome *chrome, uint32_t pid,
				  uint32_t tid, struct lane **ret)
{
	typeof((*ret)->key) key = { pid, tid };
	uint32_t position = 0;

	*ret = op_table_find(&chrome->lanes, &key);
	if (*ret)
		return NULL;
	struct lane lane = { .key = key, .wakeup.begin = -1 };

	OP_TRY(op_table_intern(&chrome->lanes, &lane, &position));
	*ret = &chrome->lanes.items[position];
	return NULL;
}

static struct op_error *cpu_lane(struct chrome *chrome, uint32_t cpu,
				 struct lane **ret)
{
	OP_TRY(find_lane(chrome, CPUS, CPUS + 1 + cpu, ret));
	if (!*(*ret)->name)
		snprintf((*ret)->name, sizeof((*ret)->name), "CPU %u", cpu);
	return NULL;
}

static void name_lane(struct lane *lane, const char *name)
{
	lane->name[sizeof(lane->name) - 1] = '\0';
	strncpy(lane->name, name, sizeof(lane->name) - 1);
}

static struct op_error *task_lane(struct chrome *chrome, int32_t tid,
				  const char *comm, struct lane **ret)
{
	OP_TRY(find_lane(chrome, TASKS, tid, ret));
	if (!*(*ret)->name)
		name_lane(*ret, comm);
	return NULL;
}

static void put_number(struct trace_out *out, const char *before, int64_t value)
{
	trace_put_string(out, before);
	trace_put_signed(out, value, 0, ' ');
}

/* The caller ends the object. */
static void open_event(struct trace_out *out, const struct lane *lane,
		       const char *phase, const char *name)
{
	trace_put_string(out, ",\n{\"ph\":\"");
	trace_put_string(out, phase);
	put_number(out, "\",\"pid\":", lane->key.pid);
	put_number(out, ",\"tid\":", lane->key.tid);
	trace_put_string(out, ",\"name\":");
	trace_put_json(out, trace_bytes_of(name));
}

static void put_time(struct trace_out *out, const char *category, int64_t time)
{
	trace_put_string(out, ",\"cat\":");
	trace_put_json(out, trace_bytes_of(category));
	trace_put_string(out, ",\"ts\":");
	trace_put_fixed(out, time, 0, 3);
}

static void open_slice(struct trace_out *out, const struct lane *lane,
		       const char *category, const char *name, int64_t begin,
		       int64_t end)
{
	open_event(out, lane, "X", name);
	put_time(out, category, begin);
	trace_put_string(out, ",\"dur\":");
	trace_put_fixed(out, OP_MAX(end, begin) - begin, 0, 3);
}

static struct op_error *is_call(struct chrome *chrome,
				const struct trace_type *type, bool *ret)
{
	typeof(*chrome->types.items) entry = { .key = type->index };
	size_t known = chrome->types.count;
	uint32_t position = 0;

	OP_TRY(op_table_intern(&chrome->types, &entry, &position));
	if (position == known) {
		enum trace_role_kind kind = trace_role_find(type).kind;

		chrome->types.items[position].is_call =
			kind == TRACE_ROLE_ENTRY || kind == TRACE_ROLE_EXIT;
	}
	*ret = chrome->types.items[position].is_call;
	return NULL;
}

static void put_argument(struct chrome *chrome, const struct trace_field *field,
			 const struct trace_event *event)
{
	struct trace_out *out = &chrome->out;
	bool is_address = field->kind == TRACE_FIELD_NUMBER &&
			  (field->is_pointer || trace_field_holds_code(field));

	trace_put_char(out, ',');
	trace_put_json(out, trace_bytes_of(field->name));
	trace_put_char(out, ':');
	if (!is_address) {
		trace_put_json_field(out, field, event);
		return;
	}
	uint64_t address = trace_field_bits(field, event);
	const char *name = NULL;

	if (chrome->stream && trace_field_holds_code(field))
		name = trace_symbol_at(&chrome->stream->symbols, address).name;
	if (name) {
		trace_put_json(out, trace_bytes_of(name));
		return;
	}
	/* Viewers' numbers would round it. */
	trace_put_string(out, "\"0x");
	trace_put_hex(out, address, 0, '0');
	trace_put_char(out, '"');
}

static struct op_error *put_event(void *context,
				  const struct trace_event *event)
{
	struct chrome *chrome = context;
	struct trace_out *out = &chrome->out;
	struct lane *lane = NULL;
	bool drawn_as_call = false;

	OP_TRY(is_call(chrome, event->type, &drawn_as_call));
	if (drawn_as_call)
		return NULL;
	OP_TRY(event->tid ? task_lane(chrome, event->tid, event->comm, &lane) :
			    cpu_lane(chrome, event->cpu, &lane));
	open_event(out, lane, "i", event->type->name);
	put_time(out, event->type->system, event->time);
	put_number(out, ",\"s\":\"t\",\"args\":{\"common_cpu\":", event->cpu);
	for (size_t i = 0; i < event->type->field_count; i++)
		put_argument(chrome, &event->type->fields[i], event);
	if (chrome->printer && trace_type_has_message(event->type)) {
		trace_put_string(out, ",\"message\":");
		trace_put_json(out,
			       trace_printer_message(chrome->printer, event));
	}
	trace_put_string(out, "}}");
	return trace_out_status(out);
}

/* A flow joins two slices, and a waker may be in none, so it gets a mark. */
static void start_flow(struct chrome *chrome, const struct lane *lane,
		       const struct trace_wakeup *wakeup)
{
	open_slice(&chrome->out, lane, "wakeup", "Wake", wakeup->begin,
		   wakeup->begin);
	put_number(&chrome->out, ",\"bind_id\":", (int64_t)++chrome->flows);
	put_number(&chrome->out,
		   ",\"flow_out\":true,\"args\":{\"tid\":", wakeup->tid);
	trace_put_string(&chrome->out, "}}");
}

static void put_run_slice(struct chrome *chrome, const struct lane *lane,
			  const struct trace_run *run, bool ends_flow)
{
	struct trace_out *out = &chrome->out;

	open_slice(out, lane, "run",
		   lane->key.pid == CPUS ? run->comm : "Running", run->begin,
		   run->end);
	if (ends_flow)
		put_number(out, ",\"flow_in\":true,\"bind_id\":",
			   (int64_t)chrome->flows);
	put_number(out, ",\"args\":{\"tid\":", run->tid);
	put_number(out, ",\"cpu\":", run->cpu);
	trace_put_string(out, ",\"state\":\"");
	trace_put_char(out, run->state);
	trace_put_string(out, run->cut ? "\",\"cut\":true}}" : "\"}}");
}

static struct op_error *put_run(void *context, const struct trace_run *run)
{
	struct chrome *chrome = context;
	struct lane *lane = NULL;

	if (!run->tid || op_table_find(&chrome->unfollowed, &run->tid))
		return cpu_lane(chrome, run->cpu, &lane);
	OP_TRY(task_lane(chrome, run->tid, run->comm, &lane));
	name_lane(lane, run->comm);
	lane->busy_until = OP_MAX(lane->busy_until, run->end);
	const struct lane task = *lane;
	const struct trace_wakeup *wakeup = &task.wakeup;
	bool woken = wakeup->begin >= 0 && wakeup->end == run->begin;
	bool by_task = woken && wakeup->waker_tid;

	if (woken) {
		lane->wakeup.begin = -1;
		OP_TRY(cpu_lane(chrome, wakeup->waker_cpu, &lane));
		start_flow(chrome, lane, wakeup);
	}
	OP_TRY(cpu_lane(chrome, run->cpu, &lane));
	put_run_slice(chrome, lane, run, woken);
	if (by_task) {
		OP_TRY(task_lane(chrome, wakeup->waker_tid, "", &lane));
		start_flow(chrome, lane, wakeup);
	}
	put_run_slice(chrome, &task, run, by_task);
	return trace_out_status(&chrome->out);
}

static struct op_error *put_wakeup(void *context,
				   const struct trace_wakeup *wakeup)
{
	struct chrome *chrome = context;
	struct lane *lane = NULL;

	if (op_table_find(&chrome->unfollowed, &wakeup->tid))
		return NULL;
	OP_TRY(task_lane(chrome, wakeup->tid, wakeup->comm, &lane));
	lane->wakeup = *wakeup;
	/* A waker may begin while the task is still on its way to sleep. */
	open_slice(&chrome->out, lane, "wait", "Runnable",
		   OP_MAX(wakeup->begin, lane->busy_until), wakeup->end);
	put_number(&chrome->out, ",\"args\":{\"waker\":", wakeup->waker_tid);
	trace_put_string(&chrome->out, "}}");
	return NULL;
}

static struct op_error *put_call(void *context, const struct trace_call *call)
{
	struct chrome *chrome = context;
	uint32_t tid = call->tid ? CALLS + (uint32_t)call->tid :
				   IDLE_CALLS + call->cpu;
	struct lane *lane = NULL;

	OP_TRY(find_lane(chrome, CALLS, tid, &lane));
	if (!*lane->name)
		snprintf(lane->name, sizeof(lane->name), "%.32s%c%d",
			 call->comm, call->tid ? '-' : '/',
			 call->tid ?: (int)call->cpu);
	open_slice(&chrome->out, lane, "call", call->name, call->begin,
		   call->end);
	trace_put_string(&chrome->out,
			 call->cut ? ",\"args\":{\"cut\":true}}" : "}");
	return trace_out_status(&chrome->out);
}

static struct op_error *put_loss(void *context, const struct trace_loss *loss)
{
	struct chrome *chrome = context;
	struct lane *lane = NULL;

	OP_TRY(cpu_lane(chrome, loss->cpu, &lane));
	open_slice(&chrome->out, lane, "loss", loss->reason ?: "Lost events",
		   loss->begin, loss->end);
	if (loss->count)
		put_number(&chrome->out,
			   ",\"args\":{\"count\":", (int64_t)loss->count);
	trace_put_string(&chrome->out, loss->count ? "}}" : "}");
	return NULL;
}

/* Unless runs are wanted, nobody works out which tasks were followed. */
static struct op_error *pass_run(void *context, const struct trace_run *run)
{
	(void)context, (void)run;
	return NULL;
}

static struct op_error *add_unfollowed(void *context, int32_t tid)
{
	struct chrome *chrome = context;

	return op_vector_push(&chrome->unfollowed,
			      (typeof(*chrome->unfollowed.items)){ tid });
}

static void put_name(struct trace_out *out, const char *what,
		     const struct lane *lane)
{
	open_event(out, lane, "M", what);
	trace_put_string(out, ",\"args\":{\"name\":");
	trace_put_json(out, trace_bytes_of(*lane->name ? lane->name : "<...>"));
	trace_put_string(out, "}}");
}

static void put_names(struct chrome *chrome)
{
	bool has_calls = false;

	op_for_each (lane, &chrome->lanes) {
		put_name(&chrome->out, "thread_name", lane);
		has_calls |= lane->key.pid == CALLS;
	}
	put_name(&chrome->out, "process_name",
		 &(struct lane){ .key = { TASKS, TASKS }, .name = "Tasks" });
	if (has_calls)
		put_name(&chrome->out, "process_name",
			 &(struct lane){ .key = { CALLS, CALLS },
					 .name = "Calls" });
}

struct op_error *trace_write_chrome(const struct trace_report *report)
{
	op_auto(chrome) struct chrome chrome = { .stream =
							 report->source->stream,
						 .out.file = report->out };

	if (chrome.stream)
		OP_TRY(trace_printer_create(chrome.stream,
					    &(struct trace_style){},
					    &chrome.printer));
	/* What looks like one run of such a task may hide others' runs. */
	OP_TRY(trace_walk(
		report->source,
		&(struct trace_visitor){ .context = &chrome,
					 .run = pass_run,
					 .unfollowed = add_unfollowed }));
	/* Every later event begins with its comma. */
	put_number(
		&chrome.out,
		"{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\","
		"\"args\":{\"name\":\"CPUs\"},\"pid\":",
		CPUS);
	trace_put_char(&chrome.out, '}');
	OP_TRY(trace_walk(report->source,
			  &(struct trace_visitor){ .context = &chrome,
						   .event = put_event,
						   .loss = put_loss,
						   .run = put_run,
						   .wakeup = put_wakeup,
						   .leave = put_call }));
	put_names(&chrome);
	trace_put_string(&chrome.out, "\n],\"displayTimeUnit\":\"ns\"}\n");
	return trace_out_finish(&chrome.out);
}
