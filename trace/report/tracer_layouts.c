#include "trace/report/tracer_layouts.h"

enum {
	DEEPEST = 1024
};

struct op_error *trace_tracers_init(struct trace_tracers *tracers,
				    struct trace_stream *stream)
{
	*tracers = (struct trace_tracers){
		.stream = stream,
		.roles = calloc(stream->types.entries.count + 1,
				sizeof(struct trace_role)),
		.callers = calloc(stream->file.cpu_count + 1,
				  sizeof(struct trace_callers)),
		.folded =
			calloc(stream->file.rings.count + 1, sizeof(uint64_t)),
	};
	return tracers->roles && tracers->callers && tracers->folded ?
		       NULL :
		       op_error_nomem();
}

void trace_tracers_clear(struct trace_tracers *tracers)
{
	for (uint32_t cpu = 0;
	     tracers->callers && cpu < tracers->stream->file.cpu_count; cpu++)
		op_vector_clear(&tracers->callers[cpu]);
	free(tracers->roles);
	free(tracers->callers);
	free(tracers->folded);
}

static void put_task(struct trace_out *out, const struct trace_event *event,
		     const struct trace_field *comm,
		     const struct trace_field *tid, int64_t priority)
{
	trace_put_text(out, trace_field_text(comm, event));
	trace_put_char(out, ':');
	trace_put_unsigned(out, trace_field_bits(tid, event), 0, ' ');
	trace_put_string(out, " [");
	trace_put_signed(out, priority, 0, ' ');
	trace_put_char(out, ']');
}

/* These are trace-cmd's letters, whatever the kernel's version. */
static void put_state(struct trace_out *out, unsigned state)
{
	if (!state)
		trace_put_char(out, 'R');
	while (state) {
		trace_put_char(out, "SDTtZXxW"[__builtin_ctz(state)]);
		state &= state - 1;
		if (state)
			trace_put_char(out, '|');
	}
}

static void put_switch(struct trace_out *out, const struct trace_role *role,
		       const struct trace_event *event)
{
	put_task(out, event, role->prev_comm, role->prev_pid,
		 (int32_t)trace_field_bits(role->prev_prio, event));
	trace_put_char(out, ' ');
	put_state(out, trace_field_bits(role->prev_state, event) & 0xff);
	trace_put_string(out, " ==> ");
	put_task(out, event, role->next_comm, role->next_pid,
		 (int32_t)trace_field_bits(role->next_prio, event));
}

static void put_wakeup(struct trace_out *out, const struct trace_role *role,
		       const struct trace_event *event)
{
	put_task(out, event, role->comm, role->pid,
		 (int64_t)trace_field_bits(role->prio, event));
	if (role->success) {
		trace_put_string(out, " success=");
		trace_put_unsigned(out, trace_field_bits(role->success, event),
				   0, ' ');
	}
	trace_put_string(out, " CPU:");
	trace_put_unsigned(out, trace_field_bits(role->target_cpu, event), 3,
			   '0');
}

static struct op_error *set_caller(struct trace_callers *callers, size_t depth,
				   const char *name)
{
	if (depth < callers->count)
		callers->items[depth] = name;
	else if (depth < DEEPEST)
		return op_vector_push(callers, name);
	return NULL;
}

/* With no exits to go by, a call is as deep as its caller was last seen. */
static struct op_error *guess_depth(struct trace_callers *callers,
				    const char *caller, const char *name,
				    size_t *ret)
{
	size_t depth = 0;

	while (depth < callers->count && callers->items[depth] != caller &&
	       (*callers->items[depth] != *caller ||
		strcmp(callers->items[depth], caller) != 0))
		depth++;
	*ret = depth < callers->count ? depth : 0;
	OP_TRY(set_caller(callers, *ret, caller));
	return name ? set_caller(callers, *ret + 1, name) : NULL;
}

static void put_name(struct trace_out *out, const char *name,
		     const char *prefix, uint64_t address)
{
	if (name) {
		trace_put_text(out, trace_bytes_of(name));
		return;
	}
	trace_put_string(out, prefix);
	trace_put_hex(out, address, 0, ' ');
}

static struct op_error *put_function(struct trace_tracers *tracers,
				     struct trace_out *out,
				     const struct trace_role *role,
				     const struct trace_event *event)
{
	struct trace_symbols *symbols = &tracers->stream->symbols;
	uint64_t address = trace_field_bits(role->ip, event);
	const char *name = trace_symbol_at(symbols, address).name;
	const char *caller =
		trace_symbol_at(symbols,
				trace_field_bits(role->parent_ip, event))
			.name;
	size_t depth = 0;

	if (caller)
		OP_TRY(guess_depth(&tracers->callers[event->cpu], caller, name,
				   &depth));
	trace_put_spaces(out, 3 * (long)depth);
	put_name(out, name, "0x", address);
	return NULL;
}

static void put_duration(struct trace_out *out, int64_t duration)
{
	trace_put_string(out, duration > 1000000000 ? "$ " :
			      duration > 1000000    ? "# " :
			      duration > 100000	    ? "! " :
			      duration > 10000	    ? "+ " :
						      "  ");
	if (duration >= 1000000000)
		trace_put_unsigned(out, duration / 1000, 0, ' ');
	else
		trace_put_fixed(out, duration, 0, 3);
	trace_put_string(out, " us ");
	trace_put_spaces(out, (duration < 10000) + (duration < 100000));
	trace_put_string(out, "|  ");
}

static void put_indent(struct trace_out *out, const struct trace_role *role,
		       const struct trace_event *event)
{
	int32_t depth = (int32_t)trace_field_bits(role->depth, event);

	trace_put_spaces(out, depth > 0 && depth <= DEEPEST ? 2 * depth : 0);
}

/* The duration of a call whose exit comes next, which is then used up; or -1.
 */
static int64_t fold_exit(struct trace_tracers *tracers, uint64_t address,
			 int32_t tid)
{
	struct trace_stream *stream = tracers->stream;
	struct trace_event next;

	if (!trace_stream_peek(stream, &next) || next.tid != tid)
		return -1;
	const struct trace_role *role =
		trace_role_of(tracers->roles, next.type);

	if (role->kind != TRACE_ROLE_EXIT ||
	    trace_field_bits(role->func, &next) != address)
		return -1;
	tracers->folded[stream->current - stream->lanes] =
		stream->current->taken + 1;
	return trace_exit_duration(role, &next);
}

static void put_entry(struct trace_tracers *tracers, struct trace_out *out,
		      const struct trace_role *role,
		      const struct trace_event *event)
{
	uint64_t address = trace_field_bits(role->func, event);
	int64_t duration = fold_exit(tracers, address, event->tid);

	if (duration < 0)
		trace_put_string(out, "             |  ");
	else
		put_duration(out, duration);
	put_indent(out, role, event);
	put_name(out, trace_symbol_at(&tracers->stream->symbols, address).name,
		 "", address);
	trace_put_string(out, duration < 0 ? "() {" : "();");
}

struct op_error *trace_put_role(struct trace_tracers *tracers,
				struct trace_out *out,
				const struct trace_role *role,
				const struct trace_event *event)
{
	if (role->kind == TRACE_ROLE_FUNCTION)
		return put_function(tracers, out, role, event);
	if (role->kind == TRACE_ROLE_SWITCH) {
		put_switch(out, role, event);
	} else if (role->kind == TRACE_ROLE_WAKEUP) {
		put_wakeup(out, role, event);
	} else if (role->kind == TRACE_ROLE_ENTRY) {
		put_entry(tracers, out, role, event);
	} else {
		put_duration(out, trace_exit_duration(role, event));
		put_indent(out, role, event);
		trace_put_char(out, '}');
	}
	return NULL;
}

void trace_put_stack(struct trace_tracers *tracers, struct trace_out *out,
		     const struct trace_event *event)
{
	const struct trace_field *field =
		trace_type_field(event->type, "caller");
	struct trace_bytes callers = trace_field_bytes(field, event);

	trace_put_string(out, "<stack trace >");
	for (size_t i = 0; i < callers.size / field->item_size; i++) {
		uint64_t address = trace_field_item(field, callers, i);
		const char *name =
			trace_symbol_at(&tracers->stream->symbols, address)
				.name;

		if ((int32_t)address == -1)
			break;
		trace_put_string(out, "\n=> ");
		put_name(out, name, "", address);
		if (name) {
			put_name(out, NULL, " (", address);
			trace_put_char(out, ')');
		}
	}
}
