/* top_options.h: optop's command line. */
#ifndef TOP_OPTIONS_H
#define TOP_OPTIONS_H
#include "libop/collect/op_recording.h"
#include "pp/pp_common.h"
#include "pp/top/top_code.h"

/** A zeroed one is empty. */
struct top_options {
	struct pp_source source;
	bool browses; /* a stored session, rather than record */
	struct op_recording_options recording;
	struct top_code_options code;
	struct op_label_style style;
	enum top_axis axis;
	int64_t window; /* or 0 for the default */
	bool everything, totals;
};

struct op_error *top_parse(int argc, const char **argv,
			   struct top_options *options);
void top_options_clear(struct top_options *options);
#define op_drop_options top_options_clear
#endif
