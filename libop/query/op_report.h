/*
 * op_report.h: a selection summed into rows and columns, in order and with the
 * names to show. Writers only lay it out.
 */
#ifndef OP_REPORT_H
#define OP_REPORT_H
#include "libop/query/op_columns.h"
#include "libop/query/op_labels.h"
#include "libop/query/op_source_lines.h"

enum op_report_level {
	OP_REPORT_IMAGES, /* applications, and their images as children */
	OP_REPORT_SYMBOLS, /* functions */
	OP_REPORT_DETAILS, /* functions, and their addresses as children */
};

/** In the order in which unused keys break ties. */
enum op_sort_key {
	OP_SORT_SAMPLE,
	OP_SORT_IMAGE,
	OP_SORT_APP_NAME,
	OP_SORT_SYMBOL,
	OP_SORT_DEBUG,
	OP_SORT_VMA,
	OP_SORT_KEYS
};

struct op_report_options {
	enum op_report_level level;
	struct op_label_style style;
	struct op_texts include_symbols, exclude_symbols;
	double threshold; /* in percent */
	bool global_percent; /* children are shares of all, not of their row */
	struct op_numbers sort; /* of enum op_sort_key */
	bool reverse;
	bool debug_info; /* rows and addresses show their source lines */
	bool inlines; /* the profile went through op_expand_inlines() */
	/** The profile's. Needed for debug_info, OP_SORT_DEBUG and XML. */
	struct op_source_lines *lines;
};

struct op_row {
	struct {
		uint32_t application; /* an image */
		struct op_place place; /* of an application: its image alone */
	} __attribute__((packed, aligned(4))) key;
	const char *symbol; /* as it is shown; "" for an application */
	uint32_t function; /* or OP_NONE */
	uint32_t tallies; /* see op_row_tallies() */
	uint32_t first_child, child_count;
};

struct op_child {
	struct {
		uint32_t parent; /* the tallies of its row */
		uint32_t image;
		uint64_t address; /* 0 under an application */
	} key;
	uint32_t tallies;
};

/** Sets of one tally a column. */
OP_DEFINE_VECTOR(op_tallies, struct op_tally);

/** A zeroed one is empty. */
struct op_report {
	const struct op_selection *selection;
	const struct op_profile *profile; /* the selection's */
	const struct op_report_options *options;
	struct op_columns columns;
	struct op_labels labels;
	OP_TABLE(struct op_row) rows; /* that reach the threshold */
	OP_TABLE(struct op_child) children;
	struct op_tallies tallies;
	uint32_t tally_sets;
	/* By the tallies of a row or child; NULL if no option needs them. */
	struct op_source_place *places;
	/* While building: the latest row of each op_place_number(). */
	uint32_t *last_rows;
	bool several_applications; /* in any one column */
};

/**
 * Fill the empty @report, which the caller clears also after a failure. It
 * refers to @selection and @options. Fails with OP_ERROR_MISSING if the symbol
 * filters leave nothing.
 */
struct op_error *op_report_build(const struct op_selection *selection,
				 const struct op_report_options *options,
				 struct op_report *report);
void op_report_clear(struct op_report *report);
#define op_drop_report op_report_clear

static inline struct op_tally *op_tally_set(const struct op_report *report,
					    const struct op_tallies *tallies,
					    size_t set)
{
	return &tallies->items[set * report->columns.list.count];
}

/** One tally a column, for a row or a child. */
#define op_row_tallies(report, row) \
	op_tally_set(report, &(report)->tallies, (row)->tallies)

/** The path of @file, or its last part, as the options ask. */
const char *op_source_name(const struct op_report *report,
			   const struct op_source_file *file);

/** @address of @image as its ELF file has it. */
static inline uint64_t op_report_vma(const struct op_report *report,
				     uint32_t image, uint64_t address)
{
	return report->profile->images.items[image].link_base + address;
}

/** Where the function of @row starts; 0 if its bounds are unknown. */
static inline uint64_t op_row_vma(const struct op_report *report,
				  const struct op_row *row)
{
	return row->key.place.bounded ?
		       op_report_vma(report, row->key.place.image,
				     row->key.place.start) :
		       0;
}

/** What the children of @row are shares of, in @column. */
static inline struct op_tally op_child_total(const struct op_report *report,
					     const struct op_row *row,
					     size_t column)
{
	return report->options->global_percent ?
		       report->columns.list.items[column].total :
		       op_row_tallies(report, row)[column];
}

/** Whether an application's @child reaches the threshold. Addresses all do. */
bool op_child_is_shown(const struct op_report *report, const struct op_row *row,
		       const struct op_child *child);
#endif
