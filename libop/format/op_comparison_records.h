/* op_comparison_records.h: a comparison as records: see op_records.h. */
#ifndef OP_COMPARISON_RECORDS_H
#define OP_COMPARISON_RECORDS_H
#include "libop/format/op_records.h"
#include "libop/query/op_comparison.h"

/** What was compared, and the gate's answer. */
void op_comparison_record(const struct op_comparison *comparison,
			  struct op_record_sink *sink);
void op_trial_records(const struct op_comparison *comparison,
		      struct op_record_sink *sink);
/** All samples together, with the fields of a function that has no name. */
void op_whole_record(const struct op_comparison *comparison,
		     struct op_record_sink *sink);
void op_compared_records(const struct op_comparison *comparison,
			 struct op_record_sink *sink);
#endif
