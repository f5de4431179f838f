#include "libop/db/op_separation.h"

#include <strings.h>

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
};

static struct op_error *add_word(const char *word, uint32_t *flags)
{
	for (size_t i = 0; i < OP_COUNT_OF(separations); i++)
		if (!strcasecmp(word, separations[i].word)) {
			*flags = i ? *flags | separations[i].flags : 0;
			return NULL;
		}
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "unknown word \"%s\"", word),
		"choose from none, lib, kernel, thread, cpu and all");
}

struct op_error *op_parse_separation(const char *list, uint32_t *ret)
{
	op_auto(texts) struct op_texts words = {};

	OP_TRY(op_texts_split(&words, list ?: ""));
	*ret = 0;
	op_for_each (word, &words)
		OP_TRY(add_word(*word, ret));
	return NULL;
}
