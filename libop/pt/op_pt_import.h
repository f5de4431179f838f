/* op_pt_import.h: a trace as a profile in which each instruction is a sample.
 */
#ifndef OP_PT_IMPORT_H
#define OP_PT_IMPORT_H
#include "libop/collect/op_import.h"

/** Serves as count_trace in struct op_import_options. */
struct op_error *op_pt_import(const struct op_import_options *options,
			      const struct op_import_sink *sink);
#endif
