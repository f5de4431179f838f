#include "pp/top/top_forget.h"

#include "libop/query/op_images.h"

enum {
	/* How much rarer a count must be to lose the next thing. */
	STEP = 4,
	MAX_ROUNDS = 31,
};

struct stand_ins {
	op_string name;
	uint32_t stack;
};

static struct op_error *add_stand_ins(struct op_profile *profile,
				      struct stand_ins *ret)
{
	OP_TRY(op_strings_intern(&profile->strings, TOP_FORGOTTEN, &ret->name));
	struct op_image_info image = { .key = { .kind = OP_IMAGE_MARKER,
						.path = ret->name },
				       .names = OP_NAMES_COMPLETE };
	struct op_function function = { { .name = ret->name, .size = 1 } };
	struct op_frame frame = {};
	struct op_stack stack = { { .caller = OP_NONE } };

	OP_TRY(op_table_intern(&profile->images, &image, &function.key.image));
	frame.key.image = function.key.image;
	OP_TRY(op_table_intern(&profile->functions, &function,
			       &frame.key.function));
	OP_TRY(op_table_intern(&profile->frames, &frame, &stack.key.frame));
	return op_table_intern(&profile->stacks, &stack, &ret->stack);
}

static struct op_error *blur(struct op_profile *profile,
			     struct stand_ins stand_ins, uint64_t rare,
			     struct op_count *count)
{
	struct op_stack stack = profile->stacks.items[count->key.stack];
	struct op_task task = { { profile->tasks.items[count->key.task].key.run,
				  OP_NONE, OP_NONE, OP_NONE, stand_ins.name,
				  stand_ins.name } };

	if (count->samples <= rare && stack.key.caller != OP_NONE) {
		stack.key.caller = stand_ins.stack;
		OP_TRY(op_table_intern(&profile->stacks, &stack,
				       &count->key.stack));
	}
	if (count->samples <= rare / STEP)
		OP_TRY(op_table_intern(&profile->tasks, &task,
				       &count->key.task));
	if (count->samples <= rare / STEP / STEP)
		count->key.stack = stand_ins.stack;
	return NULL;
}

static struct op_error *forget_rare(struct op_profile *profile, uint64_t rare)
{
	op_auto(profile) struct op_profile smaller = {};
	struct stand_ins stand_ins = {};

	OP_TRY(add_stand_ins(profile, &stand_ins));
	op_for_each (count, &profile->counts)
		OP_TRY(blur(profile, stand_ins, rare, count));
	OP_TRY(op_profile_merge(&smaller, profile, 0));
	op_profile_clear(profile);
	*profile = smaller;
	smaller = (struct op_profile){};
	return NULL;
}

struct op_error *top_forget(struct op_profile *profile, uint64_t bytes)
{
	uint64_t rare = 1;

	/* A merge keeps every function with a ticket, used or not. */
	OP_TRY(op_profile_redeem(profile));
	op_for_each (function, &profile->functions)
		function->key.ticket = 0;
	op_table_reindex(&profile->functions);
	for (int round = 0;
	     round < MAX_ROUNDS && op_profile_bytes(profile) > bytes;
	     round++, rare *= STEP)
		OP_TRY(forget_rare(profile, rare));
	return NULL;
}
