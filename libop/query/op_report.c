#include "libop/query/op_report.h"

#include "libop/query/op_images.h"
#include "libop/query/op_row_order.h"

/* Make sure that the row or child number @tallies has its zeroed tallies. */
static struct op_error *add_tallies(struct op_report *report, uint32_t tallies)
{
	size_t width = report->columns.list.count;

	if (tallies * width < report->tallies.count)
		return NULL;
	OP_TRY(op_vector_reserve(&report->tallies, width));
	memset(report->tallies.items + report->tallies.count, 0,
	       width * sizeof(struct op_tally));
	report->tallies.count += width;
	return NULL;
}

static uint32_t next_tallies(const struct op_report *report)
{
	return report->rows.count + report->children.count;
}

static uint32_t application_of(const struct op_report *report,
			       const struct op_count *count, uint32_t image)
{
	const struct op_profile *profile = report->profile;
	const struct op_task *task = &profile->tasks.items[count->key.task];

	if (report->selection->merge & OP_MERGE_LIB)
		return image;
	return op_owning_image(profile, task, image,
			       profile->runs.items[task->key.run].separation);
}

/* Set *@position to the row of @frame under @application. */
static struct op_error *find_row(struct op_report *report, uint32_t application,
				 const struct op_frame *frame,
				 uint32_t *position)
{
	struct op_row row = {
		.key = { application, { .image = application } },
		.symbol = "",
		.function = OP_NONE,
		.tallies = next_tallies(report),
	};

	if (report->options->level != OP_REPORT_IMAGES) {
		row.key.place = op_place_of(&report->labels, frame);
		row.function = frame->key.function;
	}
	OP_TRY(op_table_intern(&report->rows, &row, position));
	return add_tallies(report, report->rows.items[*position].tallies);
}

static struct op_error *find_child(struct op_report *report,
				   const struct op_row *row,
				   const struct op_frame *frame,
				   struct op_child **ret)
{
	bool details = report->options->level == OP_REPORT_DETAILS;
	struct op_child child = {
		.key = { row->tallies,
			 report->labels.images[frame->key.image].principal,
			 details ? frame->key.address : 0 },
		.tallies = next_tallies(report),
	};
	uint32_t position = 0;

	OP_TRY(op_table_intern(&report->children, &child, &position));
	*ret = &report->children.items[position];
	return add_tallies(report, (*ret)->tallies);
}

/*
 * @last_rows holds the latest row of each image and then of each function,
 * which saves most counts a look-up.
 */
static struct op_error *add_count(struct op_report *report,
				  const struct op_count *count, uint32_t column,
				  uint32_t *last_rows)
{
	const struct op_profile *profile = report->profile;
	const struct op_frame *frame = op_count_frame(profile, count);
	uint32_t owner = application_of(report, count, frame->key.image);
	uint32_t application = report->labels.images[owner].principal;
	uint32_t *last =
		&last_rows[frame->key.function == OP_NONE ?
				   frame->key.image :
				   profile->images.count + frame->key.function];
	struct op_tally tally = { count->samples, count->weight };
	struct op_child *child;

	if (*last == OP_NONE ||
	    report->rows.items[*last].key.application != application)
		OP_TRY(find_row(report, application, frame, last));
	const struct op_row *row = &report->rows.items[*last];

	op_tally_add(&op_row_tallies(report, row)[column], tally);
	if (report->options->level == OP_REPORT_SYMBOLS)
		return NULL;
	OP_TRY(find_child(report, row, frame, &child));
	op_tally_add(&op_row_tallies(report, child)[column], tally);
	return NULL;
}

static struct op_error *sum_counts(struct op_report *report)
{
	const struct op_profile *profile = report->profile;
	size_t places = profile->images.count + profile->functions.count;
	op_auto(free) uint32_t *last_rows =
		calloc(places + 1, sizeof(uint32_t));

	if (!last_rows)
		return op_error_nomem();
	for (size_t i = 0; i < places; i++)
		last_rows[i] = OP_NONE;
	/* Most functions have one row: make room once, and rehash nothing. */
	if (report->options->level != OP_REPORT_IMAGES) {
		OP_TRY(op_vector_reserve(&report->rows, places));
		if (!op_index_reserve(&report->rows.index, places))
			return op_error_nomem();
	}
	for (size_t i = 0; i < profile->counts.count; i++)
		OP_TRY(add_count(report, &profile->counts.items[i],
				 report->columns.of_count[i], last_rows));
	return NULL;
}

static struct op_error *label_images(struct op_report *report)
{
	struct op_labels *labels = &report->labels;

	op_for_each (row, &report->rows) {
		labels->images[row->key.application].shown = true;
		labels->images[row->key.place.image].shown = true;
	}
	op_for_each (child, &report->children)
		labels->images[child->key.image].shown = true;
	return op_label_images(labels);
}

static struct op_error *filter_symbols(struct op_report *report)
{
	const struct op_texts *include = &report->options->include_symbols;
	const struct op_texts *exclude = &report->options->exclude_symbols;
	size_t kept = 0;

	if (!include->count && !exclude->count)
		return NULL;
	op_for_each (row, &report->rows) {
		bool included = true, excluded = false;

		if (include->count)
			OP_TRY(op_place_is_listed(&report->labels,
						  row->key.place, include,
						  &included));
		if (exclude->count)
			OP_TRY(op_place_is_listed(&report->labels,
						  row->key.place, exclude,
						  &excluded));
		if (included && !excluded)
			report->rows.items[kept++] = *row;
	}
	report->rows.count = kept;
	if (kept)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "no samples match the symbol filters"),
		"give whole names as opreport -l shows them, with \\, for a comma");
}

static void sum_column(struct op_report *report, size_t column)
{
	uint32_t application = OP_NONE;

	op_for_each (row, &report->rows) {
		struct op_tally tally = op_row_tallies(report, row)[column];

		if (!tally.samples)
			continue;
		op_tally_add(&report->columns.list.items[column].total, tally);
		if (application != OP_NONE &&
		    application != row->key.application)
			report->several_applications = true;
		application = row->key.application;
	}
}

static bool row_is_shown(const struct op_report *report,
			 const struct op_row *row)
{
	for (size_t i = 0; i < report->columns.list.count; i++)
		if (op_percent(op_row_tallies(report, row)[i],
			       report->columns.list.items[i].total) >=
		    report->options->threshold)
			return true;
	return false;
}

bool op_child_is_shown(const struct op_report *report, const struct op_row *row,
		       const struct op_child *child)
{
	if (report->options->level != OP_REPORT_IMAGES)
		return true;
	for (size_t i = 0; i < report->columns.list.count; i++)
		if (op_percent(op_row_tallies(report, child)[i],
			       op_child_total(report, row, i)) >=
		    report->options->threshold)
			return true;
	return false;
}

static void apply_threshold(struct op_report *report)
{
	size_t kept = 0;

	op_for_each (row, &report->rows)
		if (row_is_shown(report, row))
			report->rows.items[kept++] = *row;
	report->rows.count = kept;
}

static struct op_error *label_symbols(struct op_report *report)
{
	op_auto(vector) struct op_symbol_labels symbols = {};

	OP_TRY(op_vector_reserve(&symbols, report->rows.count));
	op_for_each (row, &report->rows)
		symbols.items[symbols.count++] =
			(struct op_symbol_label){ .place = row->key.place };
	OP_TRY(op_label_symbols(&report->labels, &symbols));
	for (size_t i = 0; i < symbols.count; i++)
		report->rows.items[i].symbol = symbols.items[i].label;
	return NULL;
}

struct op_error *op_report_build(const struct op_selection *selection,
				 const struct op_report_options *options,
				 struct op_report *report)
{
	report->selection = selection;
	report->profile = &selection->profile;
	report->options = options;
	OP_TRY(op_labels_init(&report->labels, report->profile,
			      options->style));
	OP_TRY(op_columns_find(selection, &report->columns));
	OP_TRY(sum_counts(report));
	op_table_reindex(&report->rows);
	op_table_reindex(&report->children);
	OP_TRY(label_images(report));
	op_order_children(report);
	OP_TRY(filter_symbols(report));
	for (size_t i = 0; i < report->columns.list.count; i++)
		sum_column(report, i);
	apply_threshold(report);
	if (options->level != OP_REPORT_IMAGES)
		OP_TRY(label_symbols(report));
	op_order_rows(report);
	return NULL;
}

void op_report_clear(struct op_report *report)
{
	op_columns_clear(&report->columns);
	op_labels_clear(&report->labels);
	op_table_clear(&report->rows);
	op_table_clear(&report->children);
	op_vector_clear(&report->tallies);
}
