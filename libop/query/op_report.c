#include "libop/query/op_report.h"

#include "libop/query/op_report_steps.h"
#include "libop/query/op_row_order.h"
#include "libop/query/op_row_source.h"

struct op_error *op_tallies_extend(const struct op_report *report,
				   struct op_tallies *tallies, size_t sets)
{
	size_t count = sets * report->columns.list.count;

	if (count <= tallies->count)
		return NULL;
	OP_TRY(op_vector_reserve(tallies, count - tallies->count));
	while (tallies->count < count)
		tallies->items[tallies->count++] = (struct op_tally){};
	return NULL;
}

/* Make sure that each row and child has its tallies. */
static struct op_error *add_tallies(struct op_report *report)
{
	report->tally_sets = report->rows.count + report->children.count;
	return op_tallies_extend(report, &report->tallies, report->tally_sets);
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
		.tallies = report->tally_sets,
	};

	if (report->options->level != OP_REPORT_IMAGES) {
		row.key.place = op_place_of(&report->labels, frame);
		row.function = frame->key.function;
	}
	OP_TRY(op_table_intern(&report->rows, &row, position));
	return add_tallies(report);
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
		.tallies = report->tally_sets,
	};
	uint32_t position = 0;

	OP_TRY(op_table_intern(&report->children, &child, &position));
	*ret = &report->children.items[position];
	return add_tallies(report);
}

struct op_error *op_report_find_row(struct op_report *report,
				    const struct op_count *count,
				    const struct op_frame *frame, uint32_t *ret)
{
	uint32_t owner = application_of(report, count, frame->key.image);
	uint32_t application = report->labels.images[owner].principal;
	uint32_t *last =
		&report->last_rows[op_place_number(report->profile, frame)];

	if (*last == OP_NONE ||
	    report->rows.items[*last].key.application != application)
		OP_TRY(find_row(report, application, frame, last));
	*ret = *last;
	return NULL;
}

static struct op_error *add_count(struct op_report *report,
				  const struct op_count *count)
{
	const struct op_frame *frame = op_count_frame(report->profile, count);
	uint32_t column = op_count_column(report, count), position = 0;
	struct op_tally tally = op_count_tally(count);
	struct op_child *child;

	OP_TRY(op_report_find_row(report, count, frame, &position));
	const struct op_row *row = &report->rows.items[position];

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
	size_t places = op_place_count(profile);

	report->last_rows = calloc(places + 1, sizeof(uint32_t));
	if (!report->last_rows)
		return op_error_nomem();
	for (size_t i = 0; i < places; i++)
		report->last_rows[i] = OP_NONE;
	/* Most functions have one row: make room once, and rehash nothing. */
	if (report->options->level != OP_REPORT_IMAGES) {
		size_t rows = OP_MIN(places, profile->counts.count);

		OP_TRY(op_vector_reserve(&report->rows, rows));
		if (!op_index_reserve(&report->rows.index, rows))
			return op_error_nomem();
	}
	op_for_each (count, &profile->counts)
		OP_TRY(add_count(report, count));
	return NULL;
}

struct op_error *op_report_begin(const struct op_selection *selection,
				 const struct op_report_options *options,
				 struct op_report *report)
{
	report->selection = selection;
	report->profile = &selection->profile;
	report->options = options;
	OP_TRY(op_labels_init(&report->labels, report->profile,
			      options->style));
	OP_TRY(op_columns_find(selection, &report->columns));
	return sum_counts(report);
}

/* The column, and all that application_of() takes from a count. */
static uint64_t group_of(const void *context, const struct op_count *count)
{
	const struct op_report *report = context;
	const struct op_profile *profile = report->profile;
	const struct op_task *task = &profile->tasks.items[count->key.task];
	uint32_t separation = profile->runs.items[task->key.run].separation &
			      (OP_SEPARATE_LIB | OP_SEPARATE_KERNEL);
	uint32_t owner =
		separation && !(report->selection->merge & OP_MERGE_LIB) ?
			task->key.application << 2 | separation :
			0;

	return (uint64_t)op_count_column(report, count) << 32 | owner;
}

struct op_error *op_report_start_walk(const struct op_report *report,
				      struct op_stack_walk *walk)
{
	return op_stack_walk_start(walk, report->profile, group_of, report);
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
		bool chosen;

		OP_TRY(op_place_is_chosen(&report->labels, row->key.place,
					  include, exclude, &chosen));
		if (chosen)
			report->rows.items[kept++] = *row;
	}
	report->rows.count = kept;
	return kept ? NULL : op_no_symbol_matches();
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

void op_report_sum_columns(struct op_report *report)
{
	for (size_t i = 0; i < report->columns.list.count; i++)
		sum_column(report, i);
}

bool op_report_reaches(const struct op_report *report,
		       const struct op_tally *tallies)
{
	for (size_t i = 0; i < report->columns.list.count; i++)
		if (op_percent(tallies[i],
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
		if (op_report_reaches(report, op_row_tallies(report, row)))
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

static struct op_error *present_rows(struct op_report *report)
{
	if (report->options->level != OP_REPORT_IMAGES) {
		OP_TRY(label_symbols(report));
		if (op_needs_places(report->options))
			OP_TRY(op_place_rows(report));
	}
	op_order_rows(report);
	return NULL;
}

struct op_error *op_report_build(const struct op_selection *selection,
				 const struct op_report_options *options,
				 struct op_report *report)
{
	OP_TRY(op_report_begin(selection, options, report));
	op_table_reindex(&report->rows);
	op_table_reindex(&report->children);
	OP_TRY(label_images(report));
	op_order_children(report);
	OP_TRY(filter_symbols(report));
	op_report_sum_columns(report);
	apply_threshold(report);
	return present_rows(report);
}

struct op_error *op_report_end(struct op_report *report, const bool *kept,
			       uint32_t **positions)
{
	struct op_row *rows = report->rows.items;
	size_t count = 0;

	*positions = calloc(report->tally_sets + 1, sizeof(uint32_t));
	if (!*positions)
		return op_error_nomem();
	op_table_reindex(&report->rows);
	OP_TRY(label_images(report));
	for (size_t i = 0; i < report->rows.count; i++) {
		(*positions)[i] = OP_NONE;
		if (!kept[i])
			continue;
		rows[count++] = rows[i];
		report->several_applications |=
			rows[i].key.application != rows->key.application;
	}
	report->rows.count = count;
	OP_TRY(present_rows(report));
	for (size_t i = 0; i < count; i++)
		(*positions)[rows[i].tallies] = i;
	return NULL;
}

void op_report_clear(struct op_report *report)
{
	op_columns_clear(&report->columns);
	op_labels_clear(&report->labels);
	op_table_clear(&report->rows);
	op_table_clear(&report->children);
	op_vector_clear(&report->tallies);
	free(op_take(&report->places));
	free(op_take(&report->last_rows));
}
