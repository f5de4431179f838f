/* op_demangle.h: C++ and Rust names as their authors wrote them. */
#ifndef OP_DEMANGLE_H
#define OP_DEMANGLE_H
#include <stdbool.h>

#include "libutil/op_vector.h"

enum op_demangling {
	OP_DEMANGLE_NONE,
	OP_DEMANGLE_NORMAL,
	OP_DEMANGLE_SMART, /* also shortens the C++ library's templates */
	OP_DEMANGLE_VERBOSE, /* keeps Rust's hashes, to tell instances apart */
};

/**
 * The readable form of @name. It lies in @scratch, which the caller reuses and
 * frees, or is @name itself if that is not mangled or memory runs out.
 */
const char *op_demangle(const char *name, enum op_demangling style,
			struct op_buffer *scratch);
/** Whether @glob fits @symbol, or its readable @name with or without
 * parameters. */
bool op_function_matches(const char *glob, const char *symbol,
			 const char *name);
#endif
