/* op_lasting_names.h: the part of a name that stays from build to build. */
#ifndef OP_LASTING_NAMES_H
#define OP_LASTING_NAMES_H
#include "libop/db/op_profile.h"

/**
 * Cut from @symbol what compilers add to copies and parts, such as ".isra.0",
 * and a symbol version. In a language with @dotted_names, such as Go,
 * "main.cold" is a function of its own. Returns whether anything was cut.
 */
bool op_cut_symbol(char *symbol, bool dotted_names);
/**
 * The name of @image without directory, version, hash or process id, or NULL
 * without memory. The caller frees it.
 */
char *op_image_stem(const struct op_profile *profile,
		    const struct op_image_info *image);
#endif
