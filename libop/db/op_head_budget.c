#include "libop/db/op_head_budget.h"

#include <unistd.h>

#include "libutil/op_memory_limit.h"

enum {
	/* This leaves a service without a large program under 50 MB. */
	ORDINARY_BUDGET = 5 << 20,
	MIN_LIMIT = 8 << 20,
	MAX_LIMIT = 128 << 20,
	/* The machine's memory is for others, but our cgroup's is for us. */
	MACHINE_PER_LIMIT = 64,
	CGROUP_PER_LIMIT = 8,
	BUDGET_PER_LARGE_IMAGE = 4,
	FRAMES_PER_REPEAT = 4,
};

struct op_head_budget op_head_budget_here(void)
{
	uint64_t machine =
		(uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	uint64_t share = OP_MIN(machine / MACHINE_PER_LIMIT,
				op_cgroup_memory_limit("") / CGROUP_PER_LIMIT);

	return (struct op_head_budget){
		ORDINARY_BUDGET, OP_MIN(OP_MAX(share, MIN_LIMIT), MAX_LIMIT)
	};
}

/* What a merged head has of one image. */
struct code {
	uint64_t bytes;
	uint64_t frames, frames_in_inputs;
};

/*
 * A file has only so much code, so if it is still in use, its names are bound
 * to repeat, however little two short volumes share. A large one's also do in
 * its next build. Code that is made at run time has no end, and must show it.
 */
static bool lasts(const struct code *code, enum op_image_kind kind,
		  struct op_head_budget budget)
{
	uint64_t repeats = code->frames_in_inputs - code->frames;

	if (kind == OP_IMAGE_JIT || kind == OP_IMAGE_ANONYMOUS ||
	    kind == OP_IMAGE_UNKNOWN)
		return repeats >= code->frames / FRAMES_PER_REPEAT;
	return repeats ||
	       code->bytes >= budget.ordinary / BUDGET_PER_LARGE_IMAGE;
}

static void measure_images(const struct op_volume_merge *merge,
			   struct code *codes)
{
	const struct op_profile *head = &merge->head;

	op_for_each (function, &head->functions)
		codes[function->key.image].bytes +=
			sizeof(*function) +
			strlen(op_profile_text(head, function->key.name));
	op_for_each (frame, &head->frames) {
		codes[frame->key.image].bytes += sizeof(*frame);
		codes[frame->key.image].frames++;
	}
	for (size_t i = 0; i < merge->count; i++) {
		const uint32_t *rows = merge->maps[i].rows[OP_FRAMES];

		for (size_t at = 0; at < merge->volumes[i].frames; at++)
			codes[head->frames.items[rows[at]].key.image]
				.frames_in_inputs++;
	}
}

struct op_error *op_lasting_bytes(const struct op_volume_merge *merge,
				  struct op_head_budget budget, uint64_t *ret)
{
	const struct op_profile *head = &merge->head;
	op_auto(free) struct code *codes =
		calloc(head->images.count + 1, sizeof(*codes));

	if (!codes)
		return op_error_nomem();
	measure_images(merge, codes);
	*ret = 0;
	for (size_t i = 0; i < head->images.count; i++)
		if (merge->count == 1 ||
		    lasts(&codes[i], head->images.items[i].key.kind, budget))
			*ret += codes[i].bytes;
	return NULL;
}
