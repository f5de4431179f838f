/* op_image_files.h: going back from a recorded image to its files. */
#ifndef OP_IMAGE_FILES_H
#define OP_IMAGE_FILES_H
#include "libop/db/op_profile.h"
#include "libop/image/op_symbols.h"

/** Whether a file could be proved to be of the build of @image. */
bool op_image_may_have_files(const struct op_image_info *image);
/**
 * Whether @image is on OP_PERCENT_THAT_MATTERS of the stacks. With @unnamed,
 * only its code that has no name counts.
 */
bool op_image_matters(const struct op_profile *profile,
		      const struct op_image_info *image, bool unnamed);
/**
 * op_symbols_open() for @image, also at the other paths from which its build
 * ran, and from debuginfod if many of its samples lack names. The caller closes
 * *@best, also after a failure.
 */
struct op_error *op_image_open_symbols(const struct op_profile *profile,
				       const struct op_image_info *image,
				       const struct op_search *search,
				       struct op_symbols **best);
#endif
