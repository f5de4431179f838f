#include "libop/collect/op_user_stack.h"

#include "libop/collect/op_walk_sites.h"

static const struct op_cpu *cpu_of(const struct op_past *past, uint64_t abi)
{
	if (!past)
		return op_cpu_of_host(abi);
	if (abi == PERF_SAMPLE_REGS_ABI_64)
		return past->wide_cpu;
	return abi == PERF_SAMPLE_REGS_ABI_32 ? past->narrow_cpu : NULL;
}

/* NULL if there is none, or if its size is not the one that it states. */
static const struct op_kernel_walk *walk_in(const struct op_walk_sites *sites)
{
	const struct op_sample_record *sample = &sites->record->sample;
	const struct op_kernel_walk *begun = sample->handed.walk;

	if (!begun || sample->handed.walk_size < sizeof(*begun) ||
	    (sample->handed.walk_size - sizeof(*begun)) / sizeof(uint64_t) !=
		    begun->count)
		return NULL;
	return begun;
}

static struct op_walk_trail *trail_of(const struct op_walk_sites *sites)
{
	struct op_frames *frames = sites->frames;

	return &frames->trails[sites->record->tid %
			       OP_COUNT_OF(frames->trails)];
}

static void teach_mappings(const struct op_walk_sites *sites,
			   const struct op_walk *walk)
{
	const struct op_lessons *lessons = sites->frames->lessons;
	const struct op_kernel_walk *begun = walk->begun;

	if (walk->was_misled || sites->marked_mapping ||
	    (begun->end == OP_KERNEL_WALK_NEEDS_MAPPING && sites->met_missed &&
	     !op_knows_mapping(lessons, begun->space, sites->missed - 1)))
		op_teach_space(lessons, begun->space,
			       &sites->sighting.process->maps,
			       sites->record->time);
}

static void teach_what_to_copy(const struct op_lessons *lessons,
			       const struct op_walk *walk, enum op_walk_end end)
{
	const struct op_kernel_walk *begun = walk->begun;

	/* A gap that the walk did not pass was no frame's any more. */
	if (begun->skipped_frame && end == OP_WALK_BEYOND_COPY &&
	    walk->large_frame.start != begun->skipped_frame)
		op_forget_large_frames(lessons, begun->space,
				       begun->skipped_frame, 1);
	if (begun->ends_at_root && end == OP_WALK_BEYOND_COPY)
		op_distrust_roots(lessons, begun->space);
	if (walk->large_frame.size)
		op_teach_large_frame(lessons, begun->space, walk->large_frame);
}

/* A 32-bit process is never taught, so its walks begin with nothing. */
static struct op_error *finish_walk(struct op_walk_sites *sites,
				    struct op_walk walk,
				    struct op_numbers *walked,
				    enum op_walk_end *end)
{
	const struct op_handed_walk *handed = &sites->record->sample.handed;
	bool is_native = walk.cpu->convention.word_size == sizeof(uint64_t);

	walk.stack = (struct op_stack_view){ handed->stack, 0, handed->pieces,
					     handed->piece_count };
	walk.trail = handed->piece_count ? trail_of(sites) : NULL;
	if (is_native && walk.begun->end >= OP_KERNEL_WALK_NEEDS_RULE)
		sites->missed = walk.begun->count ? walk.begun->registers.pc :
						    walk.registers.pc;
	OP_TRY(op_walk(&walk, walked, end));
	if (!is_native)
		return NULL;
	teach_mappings(sites, &walk);
	teach_what_to_copy(sites->frames->lessons, &walk, *end);
	return NULL;
}

static struct op_error *walk_copy(struct op_walk_sites *sites,
				  struct op_walk walk,
				  struct op_numbers *walked,
				  enum op_walk_end *end)
{
	static const struct op_stack_copy no_copy = {};
	const struct op_record *record = sites->record;

	walk.begun = NULL;
	walk.stack = (struct op_stack_view){
		record->sample.stack ? record->sample.stack : &no_copy,
		walk.registers.values[walk.cpu->convention.sp], NULL, 0
	};
	walk.trail = trail_of(sites);
	return op_walk(&walk, walked, end);
}

/* Either may have been cut for reasons of its own, but neither may differ. */
static struct op_error *compare_with_copy(struct op_walk_sites *sites,
					  struct op_walk walk,
					  const struct op_numbers *walked,
					  size_t first,
					  struct op_user_walk *ret)
{
	op_auto(vector) struct op_numbers copied = {};
	size_t count = walked->count - first;
	enum op_walk_end end;

	walk.max_frames -= first;
	OP_TRY(walk_copy(sites, walk, &copied, &end));
	bool may_be_shorter = end == OP_WALK_BEYOND_COPY;
	bool may_be_longer = ret->end == OP_WALK_BEYOND_COPY ||
			     ret->end == OP_WALK_NO_PROCESS;

	ret->was_checked = true;
	ret->differs = (copied.count < count && !may_be_shorter) ||
		       (copied.count > count && !may_be_longer);
	for (size_t i = 0; i < OP_MIN(count, copied.count); i++)
		ret->differs |= copied.items[i] != walked->items[first + i];
	return NULL;
}

struct op_error *
op_user_stack_walk(struct op_frames *frames, const struct op_process *process,
		   const struct op_record *record, uint32_t max_depth,
		   struct op_numbers *walked, struct op_user_walk *ret)
{
	const struct op_sample_record *sample = &record->sample;
	struct op_walk_sites sites = {
		.frames = frames,
		.record = record,
		.cpu = cpu_of(frames->images.broker->past, sample->abi),

		.sighting = { process, record->tid, NULL, 0 }
	};
	struct op_walk_host host;
	struct op_walk walk = { .host = &host,
				.cpu = sites.cpu,
				.begun = walk_in(&sites),
				.in_kernel = sample->in_kernel,
				.max_frames = max_depth };
	size_t first = walked->count;

	if (!walk.cpu || !sample->registers)
		return NULL;
	OP_TRY(op_walk_sites_host(&sites, &host));
	op_cpu_load(walk.cpu, sample->registers, sample->register_mask,
		    &walk.registers);
	if (!walk.begun)
		return walk_copy(&sites, walk, walked, &ret->end);
	OP_TRY(finish_walk(&sites, walk, walked, &ret->end));
	ret->needed_no_copy = walk.begun->end < OP_KERNEL_WALK_NEEDS_RULE;
	return sample->stack && sample->stack->size ?
		       compare_with_copy(&sites, walk, walked, first, ret) :
		       NULL;
}
