#include "libutil/op_choice.h"

#include <string.h>

#include "libutil/op_text.h"

struct op_error *op_choose_row(const char *what, const char *word,
			       const void *table, size_t row_size, size_t *ret)
{
	op_auto(free) char *choices = NULL;
	op_auto(texts) struct op_texts names = {};

	for (size_t i = 0;; i++) {
		const char *name;

		memcpy(&name, (const char *)table + i * row_size, sizeof(name));
		if (!name)
			break;
		if (!strcasecmp(name, word)) {
			*ret = i;
			return NULL;
		}
		OP_TRY(op_texts_add(&names, " %s", name));
	}
	OP_TRY(op_join(names.items, names.count, ',', &choices));
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "unknown %s \"%s\"", what, word),
		"choose from%s", choices);
}
