/* op_comparison_notes.h: what a reader must know to trust a comparison. */
#ifndef OP_COMPARISON_NOTES_H
#define OP_COMPARISON_NOTES_H
#include "libop/query/op_comparison.h"

/** Add to the notes of @comparison, which made tests of @functions. */
struct op_error *op_add_comparison_notes(struct op_comparison *comparison,
					 size_t functions);
#endif
