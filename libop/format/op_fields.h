/* op_fields.h: filling in records. Serves the functions of op_records.h. */
#ifndef OP_FIELDS_H
#define OP_FIELDS_H
#include "libop/format/op_records.h"

static inline void op_add_field(struct op_fields *record, const char *name,
				enum op_field_type type, uint64_t number)
{
	record->fields[record->count++] =
		(struct op_field){ name, type, .number = number };
}

static inline void op_add_number(struct op_fields *record, const char *name,
				 uint64_t number)
{
	op_add_field(record, name, OP_FIELD_NUMBER, number);
}

/** Null if @number is OP_NONE. */
static inline void op_add_id(struct op_fields *record, const char *name,
			     uint32_t number)
{
	op_add_field(record, name,
		     number == OP_NONE ? OP_FIELD_NULL : OP_FIELD_NUMBER,
		     number);
}

/** Null if @text is empty. */
static inline void op_add_text(struct op_fields *record, const char *name,
			       const char *text)
{
	record->fields[record->count++] = (struct op_field){
		name, text && *text ? OP_FIELD_TEXT : OP_FIELD_NULL,
		.text = text
	};
}

static inline void op_add_string(struct op_fields *record, const char *name,
				 const struct op_profile *profile,
				 op_string string)
{
	op_add_text(record, name, op_profile_text(profile, string));
}

/** Null if @whole is nothing. */
static inline void op_add_percent(struct op_fields *record, const char *name,
				  struct op_tally part, struct op_tally whole)
{
	record->fields[record->count++] = (struct op_field){
		name, whole.samples ? OP_FIELD_PERCENT : OP_FIELD_NULL,
		.percent = op_percent(part, whole)
	};
}

/** With debug_info, the source line of the row or child that has @tallies. */
void op_add_source(struct op_fields *record, const char *file, const char *line,
		   const struct op_report *report, uint32_t tallies);
/** Start @record anew with @column, and @tally as a share of it. */
void op_fill_share(struct op_fields *record, const struct op_report *report,
		   size_t column, struct op_tally tally);
/** Likewise, and go on with @row and its @child, which may be NULL. */
void op_fill_row(struct op_fields *record, const struct op_report *report,
		 const struct op_row *row, const struct op_child *child,
		 size_t column, struct op_tally tally);
#endif
