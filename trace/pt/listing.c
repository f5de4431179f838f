/* A line for each instruction, or for each branch that was taken. */
#include "libop/pt/op_pt_stacks.h"
#include "trace/pt/source.h"
#include "trace/pt/texts.h"
#include "trace/report/lines.h"

/* Where control left one buffer's last run, until it arrives somewhere. */
struct departure {
	const char *kind; /* NULL unless a branch is under way */
	struct op_pt_block *block; /* NULL if it comes from outside the trace */
	uint64_t address;
	uint32_t number; /* of the instruction */
	uint64_t
		straight_on; /* where a conditional branch leads if not taken */
	bool was_chosen;
};

struct listing {
	const struct trace_report *report;
	const struct pt_source *from;
	struct op_pt_stacks stacks; /* only if functions are chosen */
	struct departure *departures;
	struct trace_lead lead;
	bool has_lines;
	struct pt_texts texts;
	struct trace_out out;
};

static void destroy_listing(struct listing *listing)
{
	op_pt_stacks_clear(&listing->stacks);
	pt_texts_clear(&listing->texts);
	free(listing->departures);
	free(listing);
}

OP_DEFINE_DROP(listing, struct listing *, destroy_listing)

static void put_heading(struct listing *listing)
{
	listing->has_lines = true;
	trace_put_string(&listing->out,
			 "            TASK-PID      CPU            TIME ");
	trace_put_string(
		&listing->out,
		listing->texts.wants_code ?
			"         ADDRESS FUNCTION                         INSTRUCTION\n" :
			"BRANCH    FROM => TO\n");
}

static inline void begin_lines(struct listing *listing, int64_t time)
{
	if (!listing->has_lines)
		put_heading(listing);
	trace_lead_set_time(&listing->lead, time);
}

/* Copies of one fixed size are far quicker than exact ones. */
static inline void put_line(struct trace_out *out, const struct pt_text *text,
			    size_t number)
{
	const char *from = text->lines + text->starts[number];
	size_t size = text->starts[number + 1] - text->starts[number];
	char *to = trace_out_room(out, size + PT_TEXT_SLACK);

	for (size_t at = 0; at < size; at += PT_TEXT_SLACK)
		memcpy(to + at, from + at, PT_TEXT_SLACK);
	out->used += size;
}

static struct op_error *put_instructions(struct listing *listing,
					 const struct op_pt_task *task,
					 const struct op_pt_step *run)
{
	const struct pt_text *text;

	OP_TRY(pt_text_of(&listing->texts, task, run->block, run->address,
			  &text));
	begin_lines(listing, run->time);
	for (size_t i = 0; i < run->count; i++) {
		trace_put_lead(&listing->out, &listing->lead);
		put_line(&listing->out, text, i);
	}
	return NULL;
}

static void put_gap(struct listing *listing, const struct op_pt_step *gap)
{
	struct trace_out *out = &listing->out;

	begin_lines(listing, OP_MAX(gap->time, listing->from->source.start));
	trace_put_lead(out, &listing->lead);
	trace_put_gap(out, op_pt_gap_reason(gap));
}

/* Without a block, it is outside the trace or in unknown code. */
static struct op_error *put_place(struct listing *listing,
				  const struct op_pt_task *task,
				  const struct departure *place)
{
	struct trace_out *out = &listing->out;
	const struct pt_text *text;

	if (place->block && place->block->count) {
		OP_TRY(pt_text_of(&listing->texts, task, place->block,
				  place->address, &text));
		put_line(out, text, place->number);
		return NULL;
	}
	if (place->address) {
		trace_put_hex(out, place->address, 0, ' ');
		trace_put_char(out, ' ');
	}
	trace_put_string(out, place->block ? "[unknown]" : "[not traced]");
	return NULL;
}

static struct op_error *put_branch(struct listing *listing,
				   const struct op_pt_task *task,
				   const struct departure *from,
				   const struct op_pt_step *to)
{
	struct trace_out *out = &listing->out;

	begin_lines(listing, to->time);
	trace_put_lead(out, &listing->lead);
	trace_put(out, from->kind, sizeof("interrupt"));
	OP_TRY(put_place(listing, task, from));
	trace_put_string(out, " => ");
	OP_TRY(put_place(listing, task,
			 &(struct departure){ .block = to->block,
					      .address = to->address }));
	trace_put_char(out, '\n');
	return NULL;
}

static struct departure departure_of(const struct op_pt_step *step)
{
	static const char *const kinds[] = {
		[OP_PT_EXIT_CONDITIONAL] = "jcc       ",
		[OP_PT_EXIT_JUMP] = "jump      ",
		[OP_PT_EXIT_CALL] = "call      ",
		[OP_PT_EXIT_RETURN] = "return    ",
		[OP_PT_EXIT_FAR_JUMP] = "jump      ",
		[OP_PT_EXIT_FAR_CALL] = "syscall   ",
		[OP_PT_EXIT_FAR_RETURN] = "sysret    ",
	};
	struct departure from = { .block = step->block,
				  .address = step->address };

	if (step->kind == OP_PT_BEGIN)
		return (struct departure){ .kind = "resume    " };
	if (step->kind == OP_PT_INTERRUPT)
		from.kind = "interrupt ";
	if (step->kind != OP_PT_RUN)
		return from;
	from.kind = kinds[op_pt_run_exit(step)];
	from.number = step->count - 1;
	if (op_pt_run_exit(step) == OP_PT_EXIT_CONDITIONAL)
		from.straight_on = op_pt_run_end(step);
	return from;
}

static struct op_error *follow_branch(struct listing *listing,
				      const struct op_pt_task *task,
				      const struct op_pt_step *step,
				      bool is_in_range, bool is_chosen)
{
	struct departure *from = &listing->departures[task->buffer];
	bool has_arrived = step->kind != OP_PT_BEGIN &&
			   (step->kind != OP_PT_GAP || step->block);

	if (from->kind && has_arrived && is_in_range &&
	    (is_chosen || from->was_chosen) &&
	    (!from->straight_on || from->straight_on != step->address))
		OP_TRY(put_branch(listing, task, from, step));
	*from = departure_of(step);
	from->was_chosen = is_chosen;
	return NULL;
}

/* Any gap but unknown code may hide a call of a chosen function. */
static struct op_error *follow_stack(struct listing *listing,
				     struct op_pt_thread *thread,
				     const struct op_pt_step *step,
				     bool *is_chosen)
{
	OP_TRY(op_pt_stacks_step(&listing->stacks, thread, step));
	*is_chosen =
		(step->kind == OP_PT_GAP && !step->block) ||
		(thread->frames.count && op_pt_innermost(thread)->is_chosen);
	return NULL;
}

static struct op_error *put_steps(void *context, const struct op_pt_task *task,
				  const struct op_pt_step *steps, size_t count)
{
	struct listing *listing = context;
	const struct trace_choice *choice = listing->from->choice;
	bool has_task =
		trace_choice_has_task(choice, (int32_t)task->tid, task->comm) &&
		(!choice->cpus.count ||
		 op_numbers_contain(&choice->cpus, task->cpu));
	struct op_pt_thread *thread = NULL;

	trace_lead_set_task(&listing->lead, task->comm, (int32_t)task->tid,
			    task->cpu);
	if (listing->from->chooses_functions)
		OP_TRY(op_pt_stacks_thread(&listing->stacks, task, &thread));
	for (const struct op_pt_step *step = steps; step < steps + count;
	     step++) {
		bool is_in_range = has_task && step->time >= choice->begin;
		bool is_chosen = true;

		if (thread)
			OP_TRY(follow_stack(listing, thread, step, &is_chosen));
		if (!listing->texts.wants_code)
			OP_TRY(follow_branch(listing, task, step, is_in_range,
					     is_chosen));
		if (!is_in_range || !is_chosen)
			continue;
		if (step->kind == OP_PT_RUN && listing->texts.wants_code)
			OP_TRY(put_instructions(listing, task, step));
		if (step->kind == OP_PT_GAP)
			put_gap(listing, step);
	}
	return trace_out_status(&listing->out);
}

static struct op_error *write_listing(const struct trace_report *report,
				      bool wants_code)
{
	const struct pt_source *from = (struct pt_source *)report->source;
	op_auto(listing) struct listing *listing = calloc(1, sizeof(*listing));

	if (!listing)
		return op_error_nomem();
	listing->from = from;
	listing->lead.report = listing->report = report;
	listing->out.file = report->out;
	listing->texts.trace = from->trace;
	listing->texts.wants_code = wants_code;
	listing->departures = calloc(op_pt_facts(from->trace)->buffer_count,
				     sizeof(struct departure));
	if (!listing->departures)
		return op_error_nomem();
	OP_TRY(op_pt_walk(from->trace,
			  &(struct op_pt_visitor){ put_steps, listing,
						   from->chooses_functions ?
							   INT64_MIN :
							   from->choice->begin,
						   from->choice->end }));
	if (!listing->has_lines)
		op_notify(
			report->notifier,
			"nothing ran in the chosen functions, tasks, CPUs and time");
	return trace_out_finish(&listing->out);
}

struct op_error *pt_write_instructions(const struct trace_report *report)
{
	return write_listing(report, true);
}

struct op_error *pt_write_branches(const struct trace_report *report)
{
	return write_listing(report, false);
}
