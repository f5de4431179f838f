#include "libop/query/op_stack_filter.h"

#include "libop/query/op_health.h"
#include "libop/query/op_images.h"

enum verdict {
	JUDGED = 1 << 0,
	FOCUSED = 1 << 1,
	IGNORED = 1 << 2,
	CHOSEN = 1 << 3, /* as the sampled frame */
};

void op_stack_filter_clear(struct op_stack_filter *filter)
{
	op_texts_clear(&filter->focus);
	op_texts_clear(&filter->ignore);
	op_texts_clear(&filter->include);
	op_texts_clear(&filter->exclude);
}

static struct op_error *judge_place(const struct op_labels *labels,
				    const struct op_stack_filter *filter,
				    struct op_place place, uint8_t *ret)
{
	bool focused = true, ignored, chosen;

	if (filter->focus.count)
		OP_TRY(op_place_matches(labels, place, &filter->focus,
					&focused));
	OP_TRY(op_place_matches(labels, place, &filter->ignore, &ignored));
	OP_TRY(op_place_is_chosen(labels, place, &filter->include,
				  &filter->exclude, &chosen));
	*ret = JUDGED | (focused ? FOCUSED : 0) | (ignored ? IGNORED : 0) |
	       (chosen ? CHOSEN : 0);
	return NULL;
}

/* Each function is judged once, and each stack inherits from its caller. */
static struct op_error *judge_stacks(const struct op_labels *labels,
				     const struct op_stack_filter *filter,
				     uint8_t *verdicts)
{
	const struct op_profile *profile = labels->profile;
	op_auto(free) uint8_t *places = calloc(op_place_count(profile), 1);
	op_auto(vector) struct op_numbers used = {};

	if (!places)
		return op_error_nomem();
	OP_TRY(op_used_frames(profile, true, &used));
	op_for_each (position, &used) {
		const struct op_frame *frame =
			&profile->frames.items[*position];
		uint8_t *verdict = &places[op_place_number(profile, frame)];

		if (!*verdict)
			OP_TRY(judge_place(labels, filter,
					   op_place_of(labels, frame),
					   verdict));
	}
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct op_stack *stack = &profile->stacks.items[i];

		verdicts[i] = places[op_place_number(
			profile, &profile->frames.items[stack->key.frame])];
		if (stack->key.caller != OP_NONE)
			verdicts[i] |= verdicts[stack->key.caller] &
				       (FOCUSED | IGNORED);
	}
	return NULL;
}

static struct op_error *explain_no_match(const struct op_stack_filter *filter)
{
	if (!filter->focus.count && !filter->ignore.count)
		return op_no_symbol_matches();
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "no samples are left by --focus and --ignore"),
		"a glob must match a whole name as opreport --tree shows it: try '*name*'");
}

struct op_error *op_filter_stacks(struct op_profile *profile,
				  const struct op_stack_filter *filter,
				  struct op_label_style style)
{
	if (!filter->focus.count && !filter->ignore.count &&
	    !filter->include.count && !filter->exclude.count)
		return NULL;
	op_auto(labels) struct op_labels labels = {};
	op_auto(free) uint8_t *verdicts = calloc(profile->stacks.count + 1, 1);
	size_t kept = 0;

	if (!verdicts)
		return op_error_nomem();
	OP_TRY(op_labels_init(&labels, profile, style));
	OP_TRY(judge_stacks(&labels, filter, verdicts));
	op_for_each (count, &profile->counts)
		if (verdicts[count->key.stack] == (JUDGED | FOCUSED | CHOSEN))
			profile->counts.items[kept++] = *count;
	profile->counts.count = kept;
	op_table_reindex(&profile->counts);
	return kept ? NULL : explain_no_match(filter);
}

bool op_has_stacks(const struct op_profile *profile)
{
	op_for_each (account, &profile->accounts)
		if (op_stacks_recorded(account->counters))
			return true;
	op_for_each (stack, &profile->stacks)
		if (stack->key.caller != OP_NONE)
			return true;
	return false;
}
