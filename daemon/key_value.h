/* key_value.h: files of "key = value" lines, however an editor saved them. */
#ifndef KEY_VALUE_H
#define KEY_VALUE_H
#include "libutil/op_text.h"

/** @value is without its quotes, comment and outer spaces; it may be cut up. */
typedef struct op_error *key_value_handler(void *context, unsigned line,
					   const char *key, char *value);

/**
 * Hand each pair in @file, which ends with a NUL and is cut up, to @handler. A
 * key is made of letters, digits, '_' and '-'. An error begins with its line.
 */
struct op_error *key_value_parse(struct op_buffer *file,
				 key_value_handler *handler, void *context);

/** @text without the spaces around it, which are cut off in place. */
char *trim(char *text);
#endif
