#include "libop/query/op_row_order.h"

struct ordering {
	const struct op_report *report;
	enum op_sort_key keys[OP_SORT_KEYS];
	size_t count;
};

static int falling(const struct op_tally *a, const struct op_tally *b)
{
	return OP_COMPARE(b->weight, a->weight) ?:
		       OP_COMPARE(b->samples, a->samples);
}

static int compare_images(const struct op_report *report, uint32_t a,
			  uint32_t b)
{
	return OP_COMPARE(report->labels.images[a].rank,
			  report->labels.images[b].rank);
}

/* What has no place comes last. */
static int compare_places(const struct op_report *report,
			  const struct op_source_place *a,
			  const struct op_source_place *b)
{
	if (!a->file || !b->file)
		return OP_COMPARE(!a->file, !b->file);
	return strcmp(op_source_name(report, a->file), op_source_name(report, b->file)) ?:
		       strcmp(a->file->path, b->file->path) ?:
		       OP_COMPARE(a->line, b->line);
}

static int compare_by(const struct op_report *report, enum op_sort_key key,
		      const struct op_row *a, const struct op_row *b)
{
	switch (key) {
	case OP_SORT_SAMPLE:
		return falling(op_row_tallies(report, a),
			       op_row_tallies(report, b));
	case OP_SORT_IMAGE:
		return compare_images(report, a->key.place.image,
				      b->key.place.image);
	case OP_SORT_APP_NAME:
		return compare_images(report, a->key.application,
				      b->key.application);
	case OP_SORT_SYMBOL:
		return strcmp(a->symbol, b->symbol);
	case OP_SORT_VMA:
		return OP_COMPARE(op_row_vma(report, a), op_row_vma(report, b));
	default:
		return report->places ?
			       compare_places(report,
					      &report->places[a->tallies],
					      &report->places[b->tallies]) :
			       0;
	}
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct ordering *ordering = context;
	int order = 0;

	for (size_t i = 0; !order && i < ordering->count; i++)
		order = compare_by(ordering->report, ordering->keys[i], a, b);
	return ordering->report->options->reverse ? -order : order;
}

static void add_key(struct ordering *ordering, enum op_sort_key key)
{
	for (size_t i = 0; i < ordering->count; i++)
		if (ordering->keys[i] == key)
			return;
	ordering->keys[ordering->count++] = key;
}

void op_order_rows(struct op_report *report)
{
	struct ordering ordering = { .report = report };

	if (report->options->level != OP_REPORT_IMAGES)
		op_for_each (key, &report->options->sort)
			add_key(&ordering, *key);
	for (enum op_sort_key key = 0; key < OP_SORT_KEYS; key++)
		add_key(&ordering, key);
	if (report->rows.count)
		qsort_r(report->rows.items, report->rows.count,
			sizeof(struct op_row), compare_rows, &ordering);
}

static int compare_children(const void *left, const void *right, void *context)
{
	const struct op_report *report = context;
	const struct op_child *a = left, *b = right;

	if (a->key.parent != b->key.parent)
		return OP_COMPARE(a->key.parent, b->key.parent);
	if (report->options->level == OP_REPORT_DETAILS)
		return OP_COMPARE(
			op_report_vma(report, a->key.image, a->key.address),
			op_report_vma(report, b->key.image, b->key.address));
	int order =
		falling(op_row_tallies(report, a), op_row_tallies(report, b)) ?:
			compare_images(report, a->key.image, b->key.image);

	return report->options->reverse ? -order : order;
}

void op_order_children(struct op_report *report)
{
	size_t next = 0;

	if (!report->children.count)
		return;
	qsort_r(report->children.items, report->children.count,
		sizeof(struct op_child), compare_children, report);
	op_for_each (row, &report->rows) {
		row->first_child = next;
		while (next < report->children.count &&
		       report->children.items[next].key.parent == row->tallies)
			next++;
		row->child_count = next - row->first_child;
	}
}
