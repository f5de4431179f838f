#include "libop/query/op_inlines.h"

#include "libop/query/op_images.h"

struct inlined {
	struct {
		uint32_t image; /* a principal */
		op_string name;
	} key;
	uint32_t function;
	uint64_t samples; /* at the address that stands for it */
};

struct expansion {
	struct op_profile *profile;
	OP_TABLE(struct inlined) functions;
	struct op_numbers principals; /* of each image */
	uint64_t *samples; /* of each of the recorded frames */
	/* The new frames, outermost first, and where each old one's begin. */
	struct op_numbers frames, starts;
};

static void op_drop_expansion(struct expansion *expansion)
{
	op_table_clear(&expansion->functions);
	op_vector_clear(&expansion->principals);
	free(expansion->samples);
	op_vector_clear(&expansion->frames);
	op_vector_clear(&expansion->starts);
}

static struct op_error *prepare(struct expansion *expansion)
{
	const struct op_profile *profile = expansion->profile;

	expansion->samples = calloc(profile->frames.count, sizeof(uint64_t));
	if (!expansion->samples)
		return op_error_nomem();
	op_for_each (count, &profile->counts)
		expansion->samples[op_count_frame(profile, count) -
				   profile->frames.items] += count->samples;
	for (size_t i = 0; i < profile->images.count; i++)
		OP_TRY(op_vector_push(&expansion->principals,
				      op_image_principal(profile, i)));
	return NULL;
}

/* Make *@frame, which has @samples of its own, one of the inlined @name. */
static struct op_error *move_into(struct expansion *expansion, const char *name,
				  uint64_t samples, struct op_frame *frame)
{
	struct op_profile *profile = expansion->profile;
	struct inlined fresh = {
		.key.image = expansion->principals.items[frame->key.image],
		.function = profile->functions.count,
	};
	uint32_t position = 0;

	OP_TRY(op_strings_intern(&profile->strings, name, &fresh.key.name));
	OP_TRY(op_table_intern(&expansion->functions, &fresh, &position));
	struct inlined *inlined = &expansion->functions.items[position];
	struct op_function function = { { frame->key.image, fresh.key.name,
					  frame->key.address, OP_INLINED_SIZE,
					  0 } };

	if (inlined->function == profile->functions.count)
		OP_TRY(op_vector_push(&profile->functions, function));
	if (samples > inlined->samples) {
		inlined->samples = samples;
		profile->functions.items[inlined->function] = function;
	}
	frame->key.function = inlined->function;
	return NULL;
}

/* The last place of @chain is the function that the symbol table names. */
static struct op_error *expand_frame(struct expansion *expansion,
				     uint32_t outer,
				     struct op_source_chain chain)
{
	struct op_profile *profile = expansion->profile;

	for (uint32_t i = chain.count ? chain.count - 1 : 0; i--;) {
		const char *name = chain.places[i].function;
		struct op_frame frame = profile->frames.items[outer];
		uint32_t position = 0;

		if (!name || !*name)
			continue;
		OP_TRY(move_into(expansion, name,
				 i ? 0 : expansion->samples[outer], &frame));
		OP_TRY(op_table_intern(&profile->frames, &frame, &position));
		OP_TRY(op_vector_push(&expansion->frames, position));
	}
	return op_vector_push(&expansion->starts, expansion->frames.count);
}

/* A rolled-up caller has its function's start in place of its call's address.
 */
static bool hides_its_call(const struct op_profile *profile, uint32_t position)
{
	const struct op_frame *frame = &profile->frames.items[position];

	return profile->merged_away & OP_DIMENSION_CALL_SITES &&
	       frame->key.function != OP_NONE &&
	       frame->key.address ==
		       profile->functions.items[frame->key.function].key.start;
}

/* Where an old stack went: as the one that was sampled, and as a caller. */
struct moved {
	uint32_t sampled, calling;
};

/* Add @stack and the frames inlined in it. */
static struct op_error *add_stack(struct expansion *expansion,
				  struct op_stack stack, struct moved *ret)
{
	typeof(expansion->profile->stacks) *stacks =
		&expansion->profile->stacks;
	const uint32_t *start = &expansion->starts.items[stack.key.frame];
	uint32_t outer = stacks->count;
	bool hidden = hides_its_call(expansion->profile, stack.key.frame);

	OP_TRY(op_vector_push(stacks, stack));
	for (uint32_t i = start[0]; i < start[1]; i++) {
		stack.key.caller = stacks->count - 1;
		stack.key.frame = expansion->frames.items[i];
		OP_TRY(op_vector_push(stacks, stack));
	}
	ret->sampled = stacks->count - 1;
	ret->calling = hidden ? outer : ret->sampled;
	return NULL;
}

static struct op_error *rebuild_stacks(struct expansion *expansion)
{
	struct op_profile *profile = expansion->profile;
	op_auto(profile) struct op_profile old = { .stacks = profile->stacks };
	op_auto(free) struct moved *moved =
		calloc(old.stacks.count, sizeof(*moved));

	memset(&profile->stacks, 0, sizeof(profile->stacks));
	if (!moved)
		return op_error_nomem();
	for (size_t i = 0; i < old.stacks.count; i++) {
		struct op_stack stack = old.stacks.items[i];

		if (stack.key.caller != OP_NONE)
			stack.key.caller = moved[stack.key.caller].calling;
		OP_TRY(add_stack(expansion, stack, &moved[i]));
	}
	op_for_each (count, &profile->counts)
		count->key.stack = moved[count->key.stack].sampled;
	op_table_reindex(&profile->counts);
	return NULL;
}

struct op_error *op_expand_inlines(struct op_profile *profile,
				   struct op_source_lines *lines)
{
	op_auto(expansion) struct expansion expansion = { .profile = profile };
	op_auto(free) struct op_source_chain *chains = NULL;
	size_t recorded = profile->frames.count;

	if (!profile->counts.count)
		return NULL;
	OP_TRY(op_source_lines_of_frames(lines, OP_LINES_AND_INLINES, true,
					 &chains));
	OP_TRY(prepare(&expansion));
	OP_TRY(op_vector_push(&expansion.starts, 0));
	op_table_reindex(&profile->functions);
	for (size_t i = 0; i < recorded; i++)
		OP_TRY(expand_frame(&expansion, i, chains[i]));
	return expansion.frames.count ? rebuild_stacks(&expansion) : NULL;
}
