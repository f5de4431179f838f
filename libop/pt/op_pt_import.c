/* Runs are counted by block, and become instructions only at a flush. */
#include "libop/pt/op_pt_import.h"

#include "libop/collect/op_stacks.h"
#include "libop/pt/op_pt_stacks.h"
#include "libutil/op_time.h"

enum {
	MOST_TALLIES = 1 << 17
};

struct tally {
	struct {
		int64_t time;
		uint64_t block; /* its address in our memory */
		uint32_t count, caller, task, cpu;
	} key;
	struct op_pt_block *block;
	uint64_t runs;
	enum op_counter fate;
};

struct importer {
	const struct op_import_sink *sink;
	struct op_pt_trace *trace;
	struct op_pt_stacks stacks;
	OP_TABLE(struct tally) tallies;
	uint32_t flush; /* from 1 on; positions in the profile last as long */
	OP_VECTOR(struct op_pt_block *) noted; /* with their frames as a note */
	uint32_t cut_node;
	struct op_pt_task
		task; /* the last, and its row if that is not OP_NONE */
	uint32_t task_row;
	int64_t time, period_end; /* on perf's clock */
	int64_t wall_begin; /* of that period */
};

static void forget_profile(struct importer *importer)
{
	op_for_each (block, &importer->noted)
		free(op_take(&(*block)->note));
	op_vector_clear(&importer->noted);
	op_table_clear(&importer->tallies);
	importer->cut_node = importer->task_row = OP_NONE;
	importer->flush++;
}

static void op_drop_importer(struct importer *importer)
{
	forget_profile(importer);
	op_pt_stacks_clear(&importer->stacks);
	op_pt_close(importer->trace);
}

static struct op_error *add_node(struct op_profile *profile, uint32_t caller,
				 uint32_t frame, uint32_t *ret)
{
	const struct op_stack node = { { caller, frame } };

	return op_table_intern(&profile->stacks, &node, ret);
}

/* The frame of the byte at @offset, which is worked out once a flush. */
static struct op_error *find_frame(struct importer *importer,
				   struct op_pt_block *block, uint32_t offset,
				   uint32_t *ret)
{
	size_t size = block->size * sizeof(uint32_t);

	if (!block->note) {
		OP_TRY(op_vector_push(&importer->noted, block));
		block->note = malloc(size);
		if (!block->note)
			return op_error_nomem();
		memset(block->note, 0xff, size);
	}
	uint32_t *frame = (uint32_t *)block->note + offset;

	if (*frame == OP_NONE)
		OP_TRY(op_pt_add_frame(importer->trace, block, offset,
				       importer->sink->profile, frame));
	*ret = *frame;
	return NULL;
}

static struct op_error *find_root(struct importer *importer,
				  const struct op_pt_thread *thread,
				  uint32_t *ret)
{
	struct op_profile *profile = importer->sink->profile;
	uint32_t marker;

	if (!thread->is_whole && importer->cut_node == OP_NONE) {
		OP_TRY(op_location_add(profile, &op_truncation, &marker));
		OP_TRY(add_node(profile, OP_NONE, marker, &importer->cut_node));
	}
	*ret = thread->is_whole ? OP_NONE : importer->cut_node;
	return NULL;
}

/* Give each frame of @thread, as its note, the stack of its callers. */
static struct op_error *note_callers(struct importer *importer,
				     struct op_pt_thread *thread, size_t depth)
{
	struct op_pt_frame *frames = thread->frames.items;
	size_t known = depth;
	uint32_t site;

	while (known && frames[known - 1].note_flush != importer->flush)
		known--;
	for (size_t i = known; i < depth; i++) {
		if (i)
			OP_TRY(find_frame(importer, frames[i].site,
					  frames[i].site_offset, &site));
		OP_TRY(i ? add_node(importer->sink->profile, frames[i - 1].note,
				    site, &frames[i].note) :
			   find_root(importer, thread, &frames[i].note));
		frames[i].note_flush = importer->flush;
	}
	return NULL;
}

static struct op_error *add_task(struct importer *importer,
				 const struct op_pt_task *task)
{
	struct op_profile *profile = importer->sink->profile;
	struct op_task row = { { .tgid = task->pid, .tid = task->tid } };

	importer->task = *task;
	OP_TRY(op_pt_add_application(importer->trace, task, profile,
				     &row.key.application));
	OP_TRY(op_strings_intern(&profile->strings,
				 task->tid ? task->comm : "swapper",
				 &row.key.comm));
	return op_table_intern(&profile->tasks, &row, &importer->task_row);
}

static uint64_t *counters_of(const struct importer *importer)
{
	const struct op_import_sink *sink = importer->sink;

	return sink->profile->accounts.items[sink->event].counters;
}

static struct op_error *spread(struct importer *importer,
			       const struct tally *tally)
{
	struct op_profile *profile = importer->sink->profile;
	uint32_t event = importer->sink->event, frame;
	uint64_t *counters = counters_of(importer);
	uint64_t total = tally->runs * tally->key.count;
	struct op_count count = { .key = { tally->key.time, event,
					   tally->key.task, tally->key.cpu, 0 },
				  .samples = tally->runs,
				  .weight = tally->runs };

	for (size_t i = 0; i < tally->key.count; i++) {
		OP_TRY(find_frame(importer, tally->block,
				  tally->block->starts[i], &frame));
		OP_TRY(add_node(profile, tally->key.caller, frame,
				&count.key.stack));
		OP_TRY(op_profile_count(profile, &count));
	}
	counters[OP_RECEIVED] += total;
	counters[OP_RECEIVED_WEIGHT] += total;
	counters[OP_STORED] += total;
	counters[tally->fate] += total;
	return NULL;
}

static struct op_error *flush(struct importer *importer, bool is_last)
{
	const struct op_import_sink *sink = importer->sink;

	op_for_each (tally, &importer->tallies)
		OP_TRY(spread(importer, tally));
	forget_profile(importer);
	return sink->flush(sink->context, importer->time, is_last);
}

static void find_period(struct importer *importer, int64_t time)
{
	const struct op_import_sink *sink = importer->sink;
	int64_t wall = sink->wall_time(sink->context, time);
	int64_t resolution = sink->profile->resolution;

	importer->wall_begin = wall - wall % resolution;
	importer->period_end =
		op_time_after(time, resolution - wall % resolution);
}

static struct op_error *count_run(struct importer *importer,
				  struct op_pt_thread *thread,
				  const struct op_pt_step *run)
{
	size_t depth = OP_MIN(thread->frames.count, (size_t)OP_MAX_DEPTH);
	struct op_pt_frame *frame = &thread->frames.items[depth - 1];
	bool is_too_deep = depth < thread->frames.count;
	uint32_t caller, at;

	if (run->time >= importer->period_end)
		find_period(importer, run->time);
	if (frame->note_flush != importer->flush)
		OP_TRY(note_callers(importer, thread, depth));
	caller = frame->note;
	if (is_too_deep)
		OP_TRY(find_root(importer, &(struct op_pt_thread){}, &caller));
	const struct tally none = {
		.key = { importer->wall_begin, (uintptr_t)run->block,
			 run->count, caller, importer->task_row,
			 thread->task.cpu },
		.block = run->block,
		.fate = is_too_deep	 ? OP_STACKS_CUT_DEPTH :
			thread->is_whole ? OP_STACKS_WHOLE :
					   OP_STACKS_CUT_PROCESS,
	};

	OP_TRY(op_table_intern(&importer->tallies, &none, &at));
	importer->tallies.items[at].runs++;
	return NULL;
}

static struct op_error *count_steps(void *context,
				    const struct op_pt_task *task,
				    const struct op_pt_step *steps,
				    size_t count)
{
	struct importer *importer = context;
	struct op_pt_thread *thread;

	if (importer->tallies.count >= MOST_TALLIES)
		OP_TRY(flush(importer, false));
	if (importer->task_row == OP_NONE || task->tid != importer->task.tid ||
	    task->comm != importer->task.comm ||
	    task->space != importer->task.space)
		OP_TRY(add_task(importer, task));
	OP_TRY(op_pt_stacks_thread(&importer->stacks, task, &thread));
	for (const struct op_pt_step *step = steps; step < steps + count;
	     step++) {
		OP_TRY(op_pt_stacks_step(&importer->stacks, thread, step));
		if (step->kind == OP_PT_RUN)
			OP_TRY(count_run(importer, thread, step));
		else if (step->kind == OP_PT_GAP)
			counters_of(importer)[OP_THROTTLES]++;
	}
	importer->time = steps[count - 1].time;
	return NULL;
}

struct op_error *op_pt_import(const struct op_import_options *options,
			      const struct op_import_sink *sink)
{
	const struct op_pt_options wanted = { .search = &options->search };
	op_auto(importer) struct importer importer = { .sink = sink };
	const struct op_pt_visitor visitor = { count_steps, &importer,
					       INT64_MIN, INT64_MAX };

	forget_profile(&importer);
	OP_TRY(op_pt_open(options->path, &wanted, &importer.trace));
	OP_TRY(op_pt_start(importer.trace, &importer.time));
	OP_TRY(sink->start(sink->context, importer.time,
			   op_pt_facts(importer.trace)->cpu_count));
	OP_TRY(op_pt_walk(importer.trace, &visitor));
	op_pt_account(importer.trace, &options->notifier);
	return flush(&importer, true);
}
