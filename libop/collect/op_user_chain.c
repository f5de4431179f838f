#include "libop/collect/op_user_chain.h"

bool op_starts_a_thread(const char *name)
{
	static const char *const names[] = {
		"__libc_start_call_main",
		"__libc_start_main",
		"_start",
		"_dl_start_user",
		"_dl_start",
		"main",
		"start_thread",
		"__clone",
		"__clone3",
		"clone",
		"clone3",
		"runtime.goexit",
		"runtime.goexit.abi0",
		"runtime.mstart.abi0",
		"runtime.rt0_go.abi0",
	};

	for (size_t i = 0; i < OP_COUNT_OF(names); i++)
		if (*name == *names[i] && !strcmp(name, names[i]))
			return true;
	return false;
}

static bool starts_a_thread(const struct op_profile *profile, uint32_t frame)
{
	uint32_t function = profile->frames.items[frame].key.function;

	return function != OP_NONE &&
	       op_starts_a_thread(op_profile_text(
		       profile, profile->functions.items[function].key.name));
}

/*
 * A chain ends alike at the last frame and at code without a frame pointer, so
 * only names tell the two apart. The caller of main() often has none.
 */
static bool is_whole(const struct op_profile *profile,
		     const struct op_numbers *walked, size_t first)
{
	for (size_t i = walked->count; i-- > first && walked->count - i <= 2;)
		if (starts_a_thread(profile, walked->items[i]))
			return true;
	return false;
}

struct op_error *
op_user_chain_walk(struct op_frames *frames, const struct op_process *process,
		   const struct op_record *record, uint32_t max_depth,
		   struct op_numbers *walked, enum op_walk_end *end)
{
	const struct op_sample_record *sample = &record->sample;
	struct op_sighting sighting = { process, record->tid, NULL, 0 };
	size_t first = walked->count;
	struct op_site *site;
	uint32_t frame;

	for (uint32_t i = 0;
	     i < sample->user_chain_length && walked->count < max_depth; i++) {
		OP_TRY(op_frames_find(frames, &sighting,
				      sample->user_chain[i] - (i > 0),
				      record->time, i > 0, &site, &frame));
		/* What was taken for a frame pointer was some other value. */
		if (!sighting.backing)
			break;
		OP_TRY(op_vector_push(walked, frame));
	}
	if (is_whole(frames->profile, walked, first))
		*end = OP_WALK_WHOLE;
	else if (walked->count >= OP_MIN(max_depth, sample->max_chain_length))
		*end = OP_WALK_TOO_DEEP;
	else
		*end = OP_WALK_NO_RULE;
	return NULL;
}
