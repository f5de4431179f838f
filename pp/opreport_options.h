/* opreport_options.h: opreport's command line. */
#ifndef OPREPORT_OPTIONS_H
#define OPREPORT_OPTIONS_H
#include "libop/format/op_writers.h"
#include "pp/pp_common.h"

enum opreport_format {
	OPREPORT_TEXT,
	OPREPORT_JSON,
	OPREPORT_CSV
};

/** A zeroed one is empty. */
struct opreport_options {
	struct pp_source source;
	struct op_report_options report;
	struct op_text_layout layout;
	enum opreport_format format;
	bool stats;
	const char *output_file; /* or NULL */
};

struct op_error *opreport_parse(int argc, const char **argv,
				struct opreport_options *options);
void opreport_options_clear(struct opreport_options *options);
#define op_drop_options opreport_options_clear
#endif
