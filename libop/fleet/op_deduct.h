/*
 * op_deduct.h: what a merged segment has besides the batches on the server, if
 * its parts are gone. Sent whole, it would give those batches' samples the
 * labels of today.
 */
#ifndef OP_DEDUCT_H
#define OP_DEDUCT_H
#include "libop/fleet/op_round.h"

/**
 * Set *@has_other_labels to whether a live batch within @survey has. Only if
 * so, fill the zeroed @ret, whose first_flush stays 0 if there is no telling.
 */
struct op_error *op_deduct_batches(const struct op_round *round,
				   const struct op_survey *survey,
				   struct op_session_view_file *file,
				   bool *has_other_labels,
				   struct op_remainder *ret);
#endif
