/* op_naming.h: names for what the recorder left unnamed, or else the reason. */
#ifndef OP_NAMING_H
#define OP_NAMING_H
#include "libop/query/op_unnamed.h"

/** An image with this share of the samples is worth a message or a download. */
#define OP_PERCENT_THAT_MATTERS 1.0

struct op_naming {
	const struct op_search *search;
	/** Images with a smaller share unnamed, in percent, are not listed. */
	double listed_from;
	struct op_notifier verbose; /* hears which file named which image */
};

/**
 * Name the frames of @profile that have no name, from other images of the same
 * build and from files that have appeared since. What stays unnamed is added to
 * @unnamed. Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_name_frames(struct op_profile *profile,
				const struct op_naming *naming,
				struct op_unnamed *unnamed);
#endif
