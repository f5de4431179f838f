/* op_choice.h: finding the word that a user typed in a table of them. */
#ifndef OP_CHOICE_H
#define OP_CHOICE_H
#include <stddef.h>

#include "libutil/op_error.h"

/**
 * The position of @word, in any letter case, among the rows of @table. Each
 * begins with its name, and one without a name ends them. The error for an
 * unknown @what lists the choices.
 */
#define op_choose(what, word, table, ret) \
	op_choose_row(what, word, table, sizeof(*(table)), ret)
struct op_error *op_choose_row(const char *what, const char *word,
			       const void *table, size_t row_size, size_t *ret);
#endif
