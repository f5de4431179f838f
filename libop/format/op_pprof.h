/* op_pprof.h: what the parts of the pprof format share. */
#ifndef OP_PPROF_H
#define OP_PPROF_H
#include "libop/format/op_protobuf.h"
#include "libop/query/op_locations.h"

/** The fields of the message Profile in pprof's profile.proto. */
enum op_pprof_field {
	OP_PPROF_SAMPLE_TYPE = 1,
	OP_PPROF_SAMPLE = 2,
	OP_PPROF_MAPPING = 3,
	OP_PPROF_LOCATION = 4,
	OP_PPROF_FUNCTION = 5,
	OP_PPROF_STRING = 6,
	OP_PPROF_TIME = 9,
	OP_PPROF_DURATION = 10,
	OP_PPROF_PERIOD_TYPE = 11,
	OP_PPROF_PERIOD = 12,
	OP_PPROF_DEFAULT_SAMPLE_TYPE = 14,
};

struct op_pprof {
	struct op_proto proto;
	struct op_locations locations; /* an id is a position plus one */
	struct op_strings strings;
};

/** The number of @text in the string table. A failure is noted in proto. */
static inline op_string op_pprof_string(struct op_pprof *pprof,
					const char *text)
{
	op_string string = 0;

	pprof->proto.failed |=
		op_failed(op_strings_intern(&pprof->strings, text, &string));
	return string;
}

static inline void op_pprof_text(struct op_pprof *pprof, unsigned int field,
				 const char *text)
{
	op_proto_number(&pprof->proto, field, op_pprof_string(pprof, text));
}

/** Write the mappings, the locations and the functions. */
struct op_error *op_pprof_write_code(struct op_pprof *pprof,
				     const struct op_report_options *options);
#endif
