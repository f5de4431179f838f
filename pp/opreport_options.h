/* opreport_options.h: opreport's command line. */
#ifndef OPREPORT_OPTIONS_H
#define OPREPORT_OPTIONS_H
#include "libop/format/op_writers.h"
#include "libop/query/op_stack_filter.h"
#include "pp/pp_common.h"

enum opreport_format {
	OPREPORT_TEXT,
	OPREPORT_XML,
	OPREPORT_JSON,
	OPREPORT_CSV,
	OPREPORT_FOLDED,
};

/** What is made of the samples. */
enum opreport_shape {
	OPREPORT_FLAT,
	OPREPORT_STATS,
	OPREPORT_GRAPH,
	OPREPORT_TREE,
	OPREPORT_STACKS, /* each whole, as the format needs them */
};

/** A zeroed one is empty. */
struct opreport_options {
	struct pp_source source;
	struct op_report_options report;
	struct op_stack_filter filter;
	struct op_text_layout layout;
	struct op_xml_header xml;
	enum opreport_format format;
	enum opreport_shape shape;
	bool inverted;
	const char *output_file; /* or NULL */
};

struct op_error *opreport_parse(int argc, const char **argv,
				struct opreport_options *options);
void opreport_options_clear(struct opreport_options *options);
#define op_drop_options opreport_options_clear
#endif
