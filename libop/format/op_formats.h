/*
 * op_formats.h: opreport's output formats. A format is one op_write_*.c, which
 * defines a struct op_output_format, and its entry in op_formats.c.
 */
#ifndef OP_FORMATS_H
#define OP_FORMATS_H
#include "libop/format/op_writers.h"
#include "libop/query/op_comparison.h"

/** How a report was asked for. Each text but the title may be NULL. */
struct op_command {
	char *title, *session, *image_path;
	const char *include_symbols, *exclude_symbols, *merge;
	bool exclude_dependent;
};

/** All that a format may show. */
struct op_document {
	const struct op_command *command;
	const struct op_selection *selection;
	const struct op_unnamed *unnamed;
	struct op_view_request request;
	struct op_text_layout layout;
	/*
	 * With --by, else NULL. Then only stacks have a view: for other shapes,
	 * use op_view_each_group().
	 */
	const struct op_groups *groups;
	struct op_view view;
	/* With --compare, else NULL. The selection holds both sides; no view.
	 */
	const struct op_comparison *comparison;
	struct op_texts remarks; /* see OP_FORMAT_REMARKS */
};

/** Whether each of its groups has a report of its own. */
static inline bool op_has_sections(const struct op_document *document)
{
	return document->groups && document->request.shape != OP_SHAPE_GROUPS &&
	       document->request.shape != OP_SHAPE_STACKS;
}

enum op_format_trait {
	OP_FORMAT_SYMBOLS = 1 << 0, /* is always by function */
	OP_FORMAT_FULL_PATHS = 1 << 1,
	OP_FORMAT_ONE_AXIS = 1 << 2, /* its columns differ in only one thing */
	OP_FORMAT_OWN_ORDER = 1 << 3, /* ignores --sort */
	/* Holds the notes on time and on missing names, in place of stderr. */
	OP_FORMAT_REMARKS = 1 << 4,
	/* Its header, unless left out, has the notes of a timed report. */
	OP_FORMAT_TELLS_TIME = 1 << 5,
	OP_FORMAT_BINARY = 1 << 6, /* is not written to a terminal */
	OP_FORMAT_PAGE = 1 << 7, /* holds only so much: see op_thinning.h */
};

struct op_output_format {
	const char *name;
	enum op_shape shape; /* unless an option asks for another */
	uint32_t keep; /* dimensions that it needs, besides its shape's */
	uint32_t traits; /* of enum op_format_trait */
	/* Options that it cannot honour, shapes among them. Ends with NULL. */
	const char *const *refuses;
	/** The caller checks @out for errors. */
	struct op_error *(*write)(FILE *out,
				  const struct op_document *document);
	/** The same for a document with a comparison; NULL if it cannot. */
	struct op_error *(*write_comparison)(
		FILE *out, const struct op_document *document);
};

/** Fails with OP_ERROR_USAGE, and lists the formats, for an unknown @name. */
struct op_error *op_find_format(const char *name,
				const struct op_output_format **ret);
#endif
