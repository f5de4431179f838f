/* op_unnamed.h: the images whose samples stay without a name, and why. */
#ifndef OP_UNNAMED_H
#define OP_UNNAMED_H
#include "libop/db/op_profile.h"
#include "libop/image/op_symbols.h"

struct op_unnamed_image {
	uint32_t image;
	uint64_t samples; /* that have no name */
	double percent; /* of all the profile's samples */
	struct op_error *why; /* with the cure as its hint */
};

/** By falling samples. A zeroed one is empty. */
OP_DEFINE_VECTOR(op_unnamed, struct op_unnamed_image);

void op_unnamed_clear(struct op_unnamed *unnamed);
#define op_drop_unnamed op_unnamed_clear

/** Anonymous ranges that are unnamed for one reason, however small each is. */
struct op_unnamed_ranges {
	uint32_t key; /* their problem, or if all are to be listed, the image */
	size_t count;
	struct op_unnamed_image sum; /* whose image has the most samples */
	uint64_t most;
};

/** Fills a list. Its ranges start zeroed. */
struct op_unnamed_tally {
	struct op_profile *profile;
	double listed_from; /* percent */
	struct op_unnamed *list;
	OP_TABLE(struct op_unnamed_ranges) ranges;
};

static inline void op_drop_unnamed_tally(struct op_unnamed_tally *tally)
{
	op_table_clear(&tally->ranges);
}

static inline bool op_unnamed_is_listed(const struct op_unnamed_tally *tally,
					struct op_unnamed_image rest)
{
	return rest.samples && rest.percent >= tally->listed_from;
}

/** @symbols, which may be NULL, tells where files were looked for. */
struct op_error *op_unnamed_add(struct op_unnamed_tally *tally,
				struct op_unnamed_image rest,
				const struct op_symbols *symbols);
struct op_error *op_unnamed_add_range(struct op_unnamed_tally *tally,
				      struct op_unnamed_image rest);
/** List the ranges too, and sort all. */
struct op_error *op_unnamed_finish(struct op_unnamed_tally *tally);
#endif
