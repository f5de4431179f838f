#include "libop/collect/op_stacks.h"

#include "libop/collect/op_user_chain.h"
#include "libop/collect/op_user_stack.h"

const struct op_location op_truncation = {
	.image = { .kind = OP_IMAGE_MARKER,
		   .path = "[truncated]",
		   .names = OP_NAMES_COMPLETE },
	.function = { 0, 1, "[truncated]" },
};

void op_stacks_clear(struct op_stacks *stacks)
{
	op_vector_clear(&stacks->walked);
	op_vector_clear(&stacks->alone);
	for (size_t i = 0; i < OP_COUNT_OF(stacks->recent); i++) {
		op_vector_clear(&stacks->recent[i].frames);
		op_vector_clear(&stacks->recent[i].nodes);
	}
}

static const char *name_of(const struct op_profile *profile, uint32_t frame)
{
	uint32_t function = profile->frames.items[frame].key.function;

	return function == OP_NONE ?
		       "" :
		       op_profile_text(
			       profile,
			       profile->functions.items[function].key.name);
}

/* The frame below such a function was interrupted, and made no call. */
static bool is_interrupt_entry(const char *name)
{
	return op_starts_with(name, "asm_exc_") ||
	       op_starts_with(name, "asm_sysvec_") ||
	       !strcmp(name, "asm_common_interrupt") ||
	       op_starts_with(name, "el1h_64_") || !strcmp(name, "__irq_svc") ||
	       !strcmp(name, "__dabt_svc");
}

/* Here a task has given up its old user stack, and has no new one yet. */
static bool has_left_user_space(const struct op_stacks *stacks)
{
	op_for_each (frame, &stacks->walked) {
		const char *name = name_of(stacks->frames->profile, *frame);

		/* arm64's chains leave out the caller of a leaf function. */
		if (!strcmp(name, "do_exit") ||
		    !strcmp(name, "do_group_exit") ||
		    !strcmp(name, "load_elf_binary"))
			return true;
	}
	return false;
}

static struct op_error *add_kernel_callers(struct op_stacks *stacks,
					   const struct op_record *record,
					   enum op_walk_end *end)
{
	const struct op_sample_record *sample = &record->sample;
	const struct op_profile *profile = stacks->frames->profile;
	struct op_numbers *walked = &stacks->walked;
	size_t addresses = 0;
	uint32_t frame;

	for (uint32_t i = 0; i < sample->chain_length; i++) {
		uint64_t address = sample->chain[i];

		/* Marks of context, and then the sampled address itself. */
		if (address >= (uint64_t)PERF_CONTEXT_MAX || !addresses++)
			continue;
		if (walked->count >= stacks->max_depth) {
			*end = OP_WALK_TOO_DEEP;
			return NULL;
		}
		bool made_call = !is_interrupt_entry(
			name_of(profile, walked->items[walked->count - 1]));

		OP_TRY(op_frames_in_kernel(stacks->frames, address - made_call,
					   record->time, &frame));
		OP_TRY(op_vector_push(walked, frame));
	}
	if (!addresses)
		*end = OP_WALK_NO_RULE;
	else if (addresses >= sample->max_chain_length)
		*end = OP_WALK_TOO_DEEP;
	return NULL;
}

/* A precise event tells an address a little before that of the registers. */
static struct op_error *start_with(struct op_stacks *stacks, uint32_t frame,
				   enum op_walk_end *end)
{
	const struct op_frame *frames = stacks->frames->profile->frames.items;
	struct op_numbers *walked = &stacks->walked;

	if (walked->count && frames[walked->items[0]].key.function !=
				     frames[frame].key.function) {
		walked->count = 0;
		*end = OP_WALK_INVALID;
	}
	if (!walked->count)
		return op_vector_push(walked, frame);
	walked->items[0] = frame;
	return NULL;
}

static struct op_error *walk(struct op_stacks *stacks,
			     const struct op_process *process,
			     const struct op_record *record, uint32_t frame,
			     struct op_user_walk *how)
{
	const struct op_sample_record *sample = &record->sample;
	enum op_walk_end *end = &how->end;
	bool is_kernel_thread = !sample->registers && !sample->user_chain &&
				!process->maps.count &&
				process->known_since != INT64_MAX;

	*end = OP_WALK_WHOLE;
	stacks->walked.count = 0;
	if (sample->in_kernel) {
		OP_TRY(op_vector_push(&stacks->walked, frame));
		OP_TRY(add_kernel_callers(stacks, record, end));
		if (*end != OP_WALK_WHOLE || is_kernel_thread ||
		    has_left_user_space(stacks))
			return NULL;
	}
	*end = OP_WALK_NO_PROCESS;
	if (sample->user_chain)
		OP_TRY(op_user_chain_walk(stacks->frames, process, record,
					  stacks->max_depth, &stacks->walked,
					  end));
	else if (!sample->in_guest && record->time >= process->known_since)
		OP_TRY(op_user_stack_walk(stacks->frames, process, record,
					  stacks->max_depth, &stacks->walked,
					  how));
	if (sample->in_kernel)
		return NULL;
	return start_with(stacks, frame, end);
}

static struct op_error *mark_as_cut(struct op_stacks *stacks)
{
	uint32_t frame;

	OP_TRY(op_location_add(stacks->frames->profile, &op_truncation,
			       &frame));
	return op_vector_push(&stacks->walked, frame);
}

static struct op_error *add_nodes(struct op_stacks *stacks,
				  struct op_recent_stack *recent, uint32_t *ret)
{
	struct op_profile *profile = stacks->frames->profile;
	const struct op_numbers *walked = &stacks->walked;
	const uint32_t *outermost = &walked->items[walked->count - 1];
	size_t depth = 0;

	while (depth < OP_MIN(walked->count, recent->frames.count) &&
	       recent->frames.items[depth] == *(outermost - depth))
		depth++;
	recent->frames.count = recent->nodes.count = depth;
	for (*ret = depth ? recent->nodes.items[depth - 1] : OP_NONE;
	     depth < walked->count; depth++) {
		const struct op_stack node = { { *ret, *(outermost - depth) } };

		OP_TRY(op_table_intern(&profile->stacks, &node, ret));
		OP_TRY(op_vector_push(&recent->nodes, *ret));
		OP_TRY(op_vector_push(&recent->frames, node.key.frame));
	}
	return NULL;
}

static struct op_error *add_alone(struct op_stacks *stacks, uint32_t frame,
				  uint32_t *ret)
{
	struct op_profile *profile = stacks->frames->profile;

	while (stacks->alone.count <= frame)
		OP_TRY(op_vector_push(&stacks->alone, OP_NONE));
	if (stacks->alone.items[frame] == OP_NONE) {
		OP_TRY(op_vector_push(&profile->stacks,
				      (struct op_stack){ { OP_NONE, frame } }));
		stacks->alone.items[frame] = profile->stacks.count - 1;
	}
	*ret = stacks->alone.items[frame];
	return NULL;
}

struct op_error *op_stacks_add(struct op_stacks *stacks,
			       const struct op_process *process,
			       const struct op_record *record, uint32_t frame,
			       uint64_t *counters, uint32_t *ret)
{
	static const enum op_counter fates[] = {
		[OP_WALK_WHOLE] = OP_STACKS_WHOLE,
		[OP_WALK_BEYOND_COPY] = OP_STACKS_CUT_COPY,
		[OP_WALK_NO_RULE] = OP_STACKS_CUT_RULES,
		[OP_WALK_INVALID] = OP_STACKS_CUT_INVALID,
		[OP_WALK_TOO_DEEP] = OP_STACKS_CUT_DEPTH,
		[OP_WALK_NO_PROCESS] = OP_STACKS_CUT_PROCESS,
	};
	struct op_user_walk how = {};

	if (stacks->flush != stacks->frames->flush)
		op_stacks_clear(stacks);
	stacks->flush = stacks->frames->flush;
	if (!stacks->max_depth)
		return add_alone(stacks, frame, ret);
	OP_TRY(walk(stacks, process, record, frame, &how));
	if (how.end != OP_WALK_WHOLE)
		OP_TRY(mark_as_cut(stacks));
	counters[fates[how.end]]++;
	counters[OP_STACKS_IN_KERNEL] += how.needed_no_copy;
	counters[OP_STACKS_CHECKED] += how.was_checked;
	counters[OP_STACKS_DIFFERING] += how.differs;
	return add_nodes(
		stacks,
		&stacks->recent[record->cpu % OP_COUNT_OF(stacks->recent)],
		ret);
}
