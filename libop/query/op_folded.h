/* op_folded.h: samples by thread name and the names on their stacks. */
#ifndef OP_FOLDED_H
#define OP_FOLDED_H
#include "libop/query/op_groups.h"

/** Stacks that read alike are one, whatever their images. */
struct op_folded_node {
	struct {
		uint32_t parent; /* a lower position, or OP_NONE */
		op_string name; /* in names */
	} key;
	struct op_tally own;
};

/** A zeroed one is empty. */
struct op_folded {
	OP_TABLE(struct op_folded_node) nodes;
	struct op_strings names;
	struct op_tally total;
};

/**
 * Fill the empty @folded, which the caller clears also after a failure, from a
 * @profile with callers and thread names. Fails with OP_ERROR_USAGE if it has
 * samples of several events, which cannot be added.
 */
struct op_error *op_fold(const struct op_profile *profile,
			 struct op_label_style style, struct op_folded *folded);
/** The same, under the labels of the profile's @groups, unless that is NULL. */
struct op_error *op_fold_groups(const struct op_profile *profile,
				const struct op_groups *groups,
				struct op_label_style style,
				struct op_folded *folded);
void op_folded_clear(struct op_folded *folded);
#endif
