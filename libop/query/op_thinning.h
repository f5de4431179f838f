/* op_thinning.h: keeps the profile behind a page within what a page can hold.
 */
#ifndef OP_THINNING_H
#define OP_THINNING_H
#include "libop/db/op_profile.h"

struct op_page_limits {
	size_t counts; /* beyond which times get coarser */
	size_t stacks; /* nodes, beyond which there is no page */
};

#define OP_PAGE_LIMITS ((struct op_page_limits){ 2000000, 5000000 })

/**
 * Call it as @profile grows. Its resolution rises in round steps, but always
 * leaves several. Fails with OP_ERROR_USAGE if there are too many stacks.
 */
struct op_error *op_thin_out(struct op_profile *profile,
			     struct op_page_limits limits);
#endif
