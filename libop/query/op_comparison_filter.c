/* Pairing a comparison's functions, and choosing among them by any name. */
#include <fnmatch.h>

#include "libop/query/op_comparison.h"

/* One list of a filter. */
struct choice {
	const struct op_pairing *pairing;
	const struct op_labels *labels;
	const struct op_numbers *frames; /* one for each place */
	const struct op_texts *list;
	bool globs;
};

static bool chooses_text(const struct choice *choice, const char *text)
{
	op_for_each (item, choice->list)
		if (!strcmp(*item, text) ||
		    (choice->globs && !fnmatch(*item, text, 0)))
			return true;
	return false;
}

static struct op_error *chooses_place(const struct choice *choice,
				      const struct op_frame *frame, bool *ret)
{
	return (choice->globs ? op_place_matches : op_place_is_listed)(
		choice->labels, op_place_of(choice->labels, frame),
		choice->list, ret);
}

static struct op_error *add_name(const struct op_labels *labels,
				 const struct op_frame *frame,
				 struct op_texts *names)
{
	struct op_labels own = *labels;
	struct op_symbol_label symbol = { op_place_of(labels, frame), NULL };

	if (symbol.place.name)
		return op_texts_add(
			names, "%s",
			op_profile_text(labels->profile, symbol.place.name));
	own.blocks = (struct op_texts){};
	struct op_error *err =
		op_label_symbols(&own, &(struct op_symbol_labels){ &symbol, 1, 1 }) ?:
			op_texts_add(names, "%s", symbol.label);

	op_texts_clear(&own.blocks);
	return err;
}

/*
 * Set @wider to the list and the other names of the functions that it chooses,
 * or else "parse" would choose the old parse but not the new parse.isra.0.
 */
static struct op_error *widen(const struct choice *choice,
			      struct op_texts *wider)
{
	const struct op_pairing *pairing = choice->pairing;
	const struct op_profile *profile = choice->labels->profile;
	const struct op_numbers *frames = choice->frames;
	op_auto(free) bool *pairs = calloc(pairing->pairs.count + 1, 1);
	op_auto(free) bool *places = calloc(frames->count + 1, 1);

	if (!pairs || !places)
		return op_error_nomem();
	op_for_each (item, choice->list)
		OP_TRY(op_texts_add(wider, "%s", *item));
	for (size_t i = 0; i < pairing->pairs.count; i++)
		pairs[i] = chooses_text(
			choice,
			op_pair_text(pairing, pairing->pairs.items[i].symbol));
	for (size_t i = 0; i < frames->count; i++) {
		const struct op_frame *frame =
			&profile->frames.items[frames->items[i]];

		OP_TRY(chooses_place(choice, frame, &places[i]));
		pairs[op_pair_of(pairing, profile, frame)] |= places[i];
	}
	for (size_t i = 0; i < frames->count; i++) {
		const struct op_frame *frame =
			&profile->frames.items[frames->items[i]];

		if (!places[i] && pairs[op_pair_of(pairing, profile, frame)])
			OP_TRY(add_name(choice->labels, frame, wider));
	}
	return NULL;
}

static struct op_error *find_places(const struct op_profile *profile,
				    struct op_numbers *frames)
{
	op_auto(free) bool *seen = calloc(op_place_count(profile) + 1, 1);
	size_t kept = 0;

	if (!seen)
		return op_error_nomem();
	OP_TRY(op_used_frames(profile, true, frames));
	op_for_each (frame, frames) {
		uint32_t place = op_place_number(
			profile, &profile->frames.items[*frame]);

		if (!seen[place])
			frames->items[kept++] = *frame;
		seen[place] = true;
	}
	frames->count = kept;
	return NULL;
}

#define op_drop_filter op_stack_filter_clear

static struct op_error *filter_pairs(const struct op_pairing *pairing,
				     struct op_profile *profile,
				     const struct op_stack_filter *filter,
				     struct op_label_style style)
{
	op_auto(filter) struct op_stack_filter wider = {};
	op_auto(labels) struct op_labels labels = {};
	op_auto(vector) struct op_numbers frames = {};
	const struct {
		const struct op_texts *list;
		struct op_texts *wider;
		bool globs;
	} lists[] = {
		{ &filter->focus, &wider.focus, true },
		{ &filter->ignore, &wider.ignore, true },
		{ &filter->include, &wider.include, false },
		{ &filter->exclude, &wider.exclude, false },
	};

	for (size_t i = 0; i < OP_COUNT_OF(lists); i++) {
		const struct choice choice = { pairing, &labels, &frames,
					       lists[i].list, lists[i].globs };

		if (!choice.list->count)
			continue;
		if (!labels.profile)
			OP_TRY(op_labels_init(&labels, profile, style) ?:
				       find_places(profile, &frames));
		OP_TRY(widen(&choice, lists[i].wider));
	}
	return op_filter_stacks(profile, &wider, style);
}

struct op_error *op_comparison_pair(struct op_comparison *comparison,
				    struct op_profile *profile,
				    const struct op_stack_filter *filter,
				    struct op_label_style style)
{
	const struct op_numbers *trials = &comparison->trial_of_run;
	op_auto(free) uint8_t *sides = calloc(trials->count + 1, 1);

	if (!sides)
		return op_error_nomem();
	for (size_t i = 0; i < trials->count; i++)
		sides[i] = comparison->trials.items[trials->items[i]].side;
	OP_TRY(op_pair_functions(profile, sides, style, &comparison->notes,
				 &comparison->pairing));
	return filter_pairs(&comparison->pairing, profile, filter, style);
}
