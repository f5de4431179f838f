/* opannotate_options.h: opannotate's command line. */
#ifndef OPANNOTATE_OPTIONS_H
#define OPANNOTATE_OPTIONS_H
#include "libop/format/op_annotation_writers.h"
#include "pp/pp_common.h"

/** A zeroed one is empty. */
struct opannotate_options {
	struct pp_source source;
	struct op_report_options report;
	bool assembly;
	struct op_assembly_layout layout;
	struct op_source_search search;
	struct op_file_filter filter;
	const char *output_dir; /* or NULL */
};

struct op_error *opannotate_parse(int argc, const char **argv,
				  struct opannotate_options *options);
void opannotate_options_clear(struct opannotate_options *options);
#define op_drop_options opannotate_options_clear
#endif
