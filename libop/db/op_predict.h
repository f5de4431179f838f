/*
 * op_predict.h: what a field is expected to hold, judging only by what a
 * decoder has read before it. Columns store the difference from that.
 */
#ifndef OP_PREDICT_H
#define OP_PREDICT_H
#include "libop/db/op_schema.h"

/** Follows one column from its first row to its last. */
struct op_predictor {
	const struct op_profile *profile;
	uint64_t previous;
	/* OP_CODING_CALLEE: the last callee of no frame, then of each frame. */
	uint32_t *callees;
};

static inline struct op_error *
op_predictor_start(struct op_predictor *predictor,
		   const struct op_profile *profile, enum op_coding coding)
{
	*predictor = (struct op_predictor){ .profile = profile };
	if (coding != OP_CODING_CALLEE)
		return NULL;
	predictor->callees =
		calloc(profile->frames.count + 1, sizeof(uint32_t));
	return predictor->callees ? NULL : op_error_nomem();
}

static inline void op_drop_predictor(struct op_predictor *predictor)
{
	free(predictor->callees);
}

OP_INLINE uint32_t *op_last_callee(const struct op_predictor *predictor,
				   size_t row)
{
	const struct op_stack *stacks = predictor->profile->stacks.items;
	uint32_t caller = stacks[row].key.caller;

	return predictor->callees +
	       (caller == OP_NONE ? 0 : stacks[caller].key.frame + 1);
}

OP_INLINE uint64_t op_predict_address(const struct op_predictor *predictor,
				      size_t row)
{
	const struct op_frame *frames = predictor->profile->frames.items;
	uint32_t function = frames[row].key.function;

	if (function == OP_NONE ||
	    (row && function == frames[row - 1].key.function))
		return predictor->previous;
	return predictor->profile->functions.items[function].key.start;
}

OP_INLINE uint64_t op_predict_weight(const struct op_profile *profile,
				     size_t row)
{
	const struct op_count *count = &profile->counts.items[row];
	const struct op_event_info *event =
		&profile->events.items[count->key.event];

	return count->samples * event->key.period;
}

OP_INLINE uint64_t op_predict(const struct op_predictor *predictor,
			      enum op_coding coding, size_t row)
{
	const struct op_profile *profile = predictor->profile;

	switch (coding) {
	case OP_CODING_START:
		return predictor->previous +
		       (row ? profile->functions.items[row - 1].key.size : 0);
	case OP_CODING_ADDRESS:
		return op_predict_address(predictor, row);
	case OP_CODING_CALLEE:
		return *op_last_callee(predictor, row);
	case OP_CODING_WEIGHT:
		return op_predict_weight(profile, row);
	default:
		return predictor->previous;
	}
}

/** Tell @predictor what @row did hold. */
OP_INLINE void op_predictor_learn(struct op_predictor *predictor,
				  enum op_coding coding, size_t row,
				  uint64_t value)
{
	predictor->previous = value;
	if (coding == OP_CODING_CALLEE)
		*op_last_callee(predictor, row) = value;
}
#endif
