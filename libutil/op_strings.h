/* op_strings.h: a pool in which each text has one number. Zeroed is empty. */
#ifndef OP_STRINGS_H
#define OP_STRINGS_H
#include "libutil/op_table.h"

/** Equal numbers mean equal texts within one pool. 0 is always "". */
typedef uint32_t op_string;

struct op_strings {
	struct op_buffer text; /* each ended by a NUL */
	OP_VECTOR(uint32_t) starts; /* of string number i + 1 */
	struct op_index index; /* built at the first op_strings_intern() */
};

/** @text must not lie in the pool. NULL counts as "". */
struct op_error *op_strings_intern(struct op_strings *pool, const char *text,
				   op_string *ret);
/** Add @length bytes without a NUL that the pool is known not to hold yet. */
struct op_error *op_strings_append(struct op_strings *pool, const char *text,
				   size_t length, op_string *ret);
void op_strings_clear(struct op_strings *pool);

/** Valid until the pool grows. */
static inline const char *op_strings_get(const struct op_strings *pool,
					 op_string string)
{
	if (!string)
		return "";
	return (const char *)pool->text.items + pool->starts.items[string - 1];
}
#endif
