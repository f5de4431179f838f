/* Putting the samples of a view beside a function's code. */
#include "pp/top/top_code.h"

#include "libutil/op_sort.h"

/* The samples whose innermost frame in the function has one address. */
struct hit {
	uint64_t key;
	struct op_tally self, total;
};

struct counting {
	struct top_view *view;
	/* For each stack, its innermost node in the function, or OP_NONE. */
	uint32_t *innermost;
	uint32_t some_node;
	OP_TABLE(struct hit) hits;
};

static void op_drop_counting(struct counting *counting)
{
	free(counting->innermost);
	op_table_clear(&counting->hits);
}

enum verdict {
	UNJUDGED,
	INSIDE,
	OUTSIDE
};

static struct op_error *find_nodes(struct counting *counting, uint64_t key)
{
	const struct op_profile *profile = &counting->view->selection.profile;
	op_auto(labels) struct op_labels labels = {};
	op_auto(free) uint8_t *verdicts =
		calloc(op_place_count(profile) + 1, 1);
	uint32_t *innermost =
		calloc(profile->stacks.count + 1, sizeof(uint32_t));

	counting->innermost = innermost;
	if (!verdicts || !innermost)
		return op_error_nomem();
	OP_TRY(op_labels_init(&labels, profile, (struct op_label_style){}));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct op_stack *node = &profile->stacks.items[i];
		const struct op_frame *frame =
			&profile->frames.items[node->key.frame];
		uint8_t *verdict = &verdicts[op_place_number(profile, frame)];

		if (*verdict == UNJUDGED) {
			struct op_place place = op_place_of(&labels, frame);
			uint64_t found =
				top_function_key(counting->view, place);

			*verdict = found == key ? INSIDE : OUTSIDE;
		}
		innermost[i] = node->key.caller == OP_NONE ?
				       OP_NONE :
				       innermost[node->key.caller];
		if (*verdict == INSIDE)
			counting->some_node = innermost[i] = i;
	}
	return NULL;
}

/* This leaves the view only the counts that were sampled in the function. */
static struct op_error *find_hits(struct counting *counting)
{
	struct op_profile *profile = &counting->view->selection.profile;
	size_t kept = 0;

	op_for_each (count, &profile->counts) {
		uint32_t node = counting->innermost[count->key.stack], at = 0;
		struct op_tally tally = { count->samples, count->weight };

		if (node == OP_NONE)
			continue;
		uint32_t frame = profile->stacks.items[node].key.frame;
		struct hit hit = {
			.key = profile->frames.items[frame].key.address
		};

		OP_TRY(op_table_intern(&counting->hits, &hit, &at));
		op_tally_add(&counting->hits.items[at].total, tally);
		if (node != count->key.stack)
			continue;
		op_tally_add(&counting->hits.items[at].self, tally);
		profile->counts.items[kept++] = *count;
	}
	profile->counts.count = kept;
	return NULL;
}

/* A sample lies at an instruction's start, and a caller within its call. */
static struct top_instruction *instruction_of(const struct top_code *code,
					      const struct hit *hit)
{
	size_t next = op_count_leading(i, code->instructions.count,
				       code->instructions.items[i].address <=
					       hit->key);

	if (!next)
		return NULL;
	struct top_instruction *found = &code->instructions.items[next - 1];

	return found->address == hit->key ||
			       (code->is_whole && !hit->self.samples) ?
		       found :
		       NULL;
}

static bool is_outdated(const struct top_code *code,
			const struct counting *counting)
{
	op_for_each (hit, &counting->hits)
		if (hit->self.samples && !instruction_of(code, hit))
			return true;
	return !code->instructions.count;
}

static void spread(struct top_code *code, const struct counting *counting)
{
	op_for_each (instruction, &code->instructions)
		instruction->self = instruction->total = (struct op_tally){};
	op_for_each (line, &code->lines)
		line->self = line->total = (struct op_tally){};
	code->whole = code->unplaced = (struct op_tally){};
	op_for_each (hit, &counting->hits) {
		struct top_instruction *found = instruction_of(code, hit);

		op_tally_add(&code->whole, hit->total);
		op_tally_add(found ? &found->total : &code->unplaced,
			     hit->total);
		if (!found)
			continue;
		op_tally_add(&found->self, hit->self);
		if (found->line == OP_NONE)
			continue;
		op_tally_add(&code->lines.items[found->line].self, hit->self);
		op_tally_add(&code->lines.items[found->line].total, hit->total);
	}
}

struct op_error *top_code_count(struct top_code *code, struct top_view *view,
				uint64_t key,
				const struct top_code_options *options)
{
	op_auto(counting) struct counting counting = { .view = view };

	OP_TRY(find_nodes(&counting, key));
	OP_TRY(find_hits(&counting));
	if (counting.hits.count && is_outdated(code, &counting)) {
		top_code_clear(code);
		OP_TRY(top_code_read(code, view, counting.some_node, options));
	}
	spread(code, &counting);
	return NULL;
}
