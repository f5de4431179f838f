/* op_text.h: numbers and lists as users type them, and text safe to show. */
#ifndef OP_TEXT_H
#define OP_TEXT_H
#include <stdbool.h>
#include <stdint.h>

#include "libutil/op_vector.h"

/** Owns its texts. A zeroed one is empty. */
OP_DEFINE_VECTOR(op_texts, char *);
OP_DEFINE_VECTOR(op_numbers, uint32_t);

OP_PRINTF(2)
struct op_error *op_texts_add(struct op_texts *texts, const char *format, ...);
/** Add the non-empty parts of a comma list, in which "\," is a comma. */
struct op_error *op_texts_split(struct op_texts *texts, const char *list);
/** The same for each of @lists, as popt keeps them; it may be NULL. */
struct op_error *op_texts_split_all(struct op_texts *texts, char *const *lists);
/** @count @words with the character @between them; NULL if there are none. */
struct op_error *op_join(char *const *words, size_t count, char between,
			 char **ret);
bool op_texts_contain(const struct op_texts *texts, const char *text);
void op_texts_clear(struct op_texts *texts);
#define op_drop_texts op_texts_clear

static inline bool op_numbers_contain(const struct op_numbers *numbers,
				      uint32_t number)
{
	op_for_each (item, numbers)
		if (*item == number)
			return true;
	return false;
}

/** asprintf() that returns its result, or NULL without memory. */
OP_PRINTF(1) char *op_format(const char *format, ...);

static inline bool op_starts_with(const char *text, const char *prefix)
{
	return !__builtin_strncmp(text, prefix, __builtin_strlen(prefix));
}

/** All of @text as an unsigned number; @base as for strtoull(). */
bool op_parse_number(const char *text, int base, uint64_t *ret);
/** The kernel gives no task this id or a higher one. */
#define OP_PID_LIMIT (1U << 22)
enum {
	OP_MOST_LISTED = 16384 /* numbers in one list */
};
/** Add the numbers of a list such as "0,2-5", each below @limit, once each. */
struct op_error *op_parse_ranges(const char *list, uint32_t limit,
				 struct op_numbers *numbers);

/** The length of the valid UTF-8 character at @text, or 0. */
size_t op_utf8_length(const char *text);
/**
 * Write @text with each byte of a control character or of invalid UTF-8 as
 * \xHH, so that it cannot steer a terminal. Returns the bytes written.
 */
size_t op_write_printable(FILE *out, const char *text);
#endif
