/* op_event_syntax.h: the fields of an event as users write it. */
#ifndef OP_EVENT_SYNTAX_H
#define OP_EVENT_SYNTAX_H
#include "libutil/op_text.h"

struct op_event_fields {
	char *name; /* ends with ":MASK" if the unit mask was given by name */
	uint64_t count; /* 0 if none was given */
	uint32_t unit_mask; /* likewise */
	bool modes_given, kernel, user;
	const char *mask_text; /* within the text, if a number was given */
};

/** Add each event of @list. Commas between slashes do not split. */
struct op_error *op_event_list_split(struct op_texts *events, const char *list);

/**
 * Read name[:count[:unitmask[:kernel[:user]]]]. The name may hold colons: it
 * reaches to the first field that is a number. The caller frees it. Without
 * @has_count, the count is no field.
 */
struct op_error *op_event_fields_parse(const char *text, bool has_count,
				       struct op_event_fields *ret);

/** Where letters such as ":upp", or "u" after a slash, end @name; else its NUL.
 */
char *op_event_modifiers(char *name);
#endif
