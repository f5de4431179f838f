/*
 * op_records.h: reports as flat records with named fields, which JSON and CSV
 * both write. opreport(1) documents the fields, and scripts rely on them.
 */
#ifndef OP_RECORDS_H
#define OP_RECORDS_H
#include "libop/query/op_naming.h"
#include "libop/query/op_view.h"

enum op_field_type {
	OP_FIELD_NULL,
	OP_FIELD_TEXT,
	OP_FIELD_NUMBER,
	OP_FIELD_ADDRESS, /* a text in hex, as doubles cannot hold 64 bits */
	OP_FIELD_PERCENT,
	OP_FIELD_FLAG,
};

struct op_field {
	const char *name;
	enum op_field_type type;
	union {
		const char *text;
		uint64_t number;
		double percent;
	};
};

struct op_fields {
	struct op_field fields[48];
	size_t count;
};

/** Gets records, which last only for the call. */
struct op_record_sink {
	void (*write)(struct op_record_sink *sink,
		      const struct op_fields *record);
	FILE *out;
	bool started; /* for the use of write */
};

/** Write a field that is neither text nor null, as both formats spell it. */
void op_write_plain_field(FILE *out, const struct op_field *field);

void op_run_records(const struct op_selection *selection,
		    struct op_record_sink *sink);
void op_event_records(const struct op_profile *profile,
		      struct op_record_sink *sink);
void op_unnamed_records(const struct op_profile *profile,
			const struct op_unnamed *unnamed,
			struct op_record_sink *sink);
void op_column_records(const struct op_report *report,
		       struct op_record_sink *sink);
/** One for each finest row in each column in which it has samples. */
void op_row_records(const struct op_report *report,
		    struct op_record_sink *sink);
/** A record with the fields of @report's rows and no values. */
void op_row_fields(const struct op_report *report, struct op_fields *record);

/** As op_row_records(), for the listed functions and with their totals. */
void op_block_records(const struct op_call_graph *graph,
		      struct op_record_sink *sink);
void op_arc_records(const struct op_call_graph *graph,
		    struct op_record_sink *sink);
void op_arc_fields(const struct op_call_graph *graph, struct op_fields *record);
void op_branch_records(const struct op_call_tree *tree,
		       struct op_record_sink *sink);
void op_branch_fields(const struct op_call_tree *tree,
		      struct op_fields *record);

void op_time_record(const struct op_coverage *coverage,
		    struct op_record_sink *sink);
void op_gap_records(const struct op_coverage *coverage,
		    struct op_record_sink *sink);
/** One in each column for @all groups, or those that reach the threshold. */
void op_group_records(const struct op_groups *groups, bool all,
		      struct op_record_sink *sink);
void op_group_fields(const struct op_groups *groups, struct op_fields *record);
/** End @record with the number and keys of @group; all null if that is NULL. */
void op_add_group(struct op_fields *record, const struct op_groups *groups,
		  const struct op_group *group);
#endif
