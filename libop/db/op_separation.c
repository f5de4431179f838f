#include "libop/db/op_separation.h"

#include "libutil/op_choice.h"
#include "libutil/op_text.h"

static const struct {
	const char *word;
	uint32_t flags;
} separations[] = {
	{ "none", 0 },
	{ "lib", OP_SEPARATE_LIB },
	{ "library", OP_SEPARATE_LIB },
	{ "kernel", OP_SEPARATE_KERNEL | OP_SEPARATE_LIB },
	{ "thread", OP_SEPARATE_THREAD },
	{ "cpu", OP_SEPARATE_CPU },
	{ "all", OP_SEPARATE_LIB | OP_SEPARATE_KERNEL | OP_SEPARATE_THREAD |
			 OP_SEPARATE_CPU },
	{},
};

struct op_error *op_parse_separation(const char *list, uint32_t *ret)
{
	op_auto(texts) struct op_texts words = {};

	OP_TRY(op_texts_split(&words, list ?: ""));
	*ret = 0;
	op_for_each (word, &words) {
		size_t at;

		OP_TRY(op_choose("value", *word, separations, &at));
		*ret = at ? *ret | separations[at].flags : 0;
	}
	return NULL;
}
