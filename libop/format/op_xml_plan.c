#include "libop/format/op_xml_plan.h"

uint32_t op_xml_event_id(const struct op_xml_plan *plan, uint32_t event)
{
	uint32_t id = 0;

	while (id < plan->events.count && plan->events.items[id] != event)
		id++;
	return id;
}

/* Set *@ret to where the position of @column belongs in the plan's columns. */
static struct op_error *add_column(struct op_xml_plan *plan,
				   const struct op_column *column, size_t *ret)
{
	struct op_xml_class class = { { column->key.cpu, column->key.event } };
	struct op_xml_thread thread = { { column->key.tgid, column->key.tid } };
	uint32_t class_number = 0, thread_number = 0;

	plan->by_thread |= column->key.tgid != OP_NONE;
	if (op_xml_event_id(plan, column->key.event) == plan->events.count)
		OP_TRY(op_vector_push(&plan->events, column->key.event));
	OP_TRY(op_table_intern(&plan->classes, &class, &class_number));
	OP_TRY(op_table_intern(&plan->threads, &thread, &thread_number));
	*ret = thread_number * plan->classes.count + class_number;
	return NULL;
}

static struct op_error *place_columns(struct op_xml_plan *plan)
{
	const struct op_columns *columns = &plan->report->columns;
	size_t cell = 0;

	op_for_each (column, &columns->list)
		OP_TRY(add_column(plan, column, &cell));
	size_t cells = plan->threads.count * plan->classes.count;

	plan->columns = calloc(cells + 1, sizeof(uint32_t));
	if (!plan->columns)
		return op_error_nomem();
	for (size_t i = 0; i < cells; i++)
		plan->columns[i] = OP_NONE;
	for (size_t i = 0; i < columns->list.count; i++) {
		OP_TRY(add_column(plan, &columns->list.items[i], &cell));
		plan->columns[cell] = i;
	}
	return NULL;
}

bool op_xml_has_samples(const struct op_xml_plan *plan,
			const struct op_tally *tallies, uint32_t thread)
{
	for (size_t i = 0; i < plan->classes.count; i++)
		if (op_xml_samples(plan, tallies, thread, i))
			return true;
	return false;
}

static struct op_error *add_entries(struct op_xml_plan *plan,
				    const struct op_call_graph *graph,
				    const struct op_row *row)
{
	if (graph && !graph->listed[row->tallies])
		return NULL;
	const struct op_tally *tallies =
		graph ? op_row_totals(graph, row) :
			op_row_tallies(plan->report, row);

	for (size_t i = 0; i < plan->threads.count; i++)
		if (op_xml_has_samples(plan, tallies, i))
			OP_TRY(op_vector_push(&plan->entries,
					      (struct op_xml_entry){ row, i }));
	return NULL;
}

struct ordering {
	const struct op_xml_plan *plan;
	const uint64_t *samples; /* under each application */
};

static uint32_t image_order(const struct op_report *report,
			    const struct op_row *row)
{
	return row->key.place.image == row->key.application ?
		       0 :
		       1 + report->labels.images[row->key.place.image].rank;
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct op_xml_plan *plan = ordering->plan;
	const struct op_xml_entry *a = left, *b = right;
	const struct op_xml_thread *threads = plan->threads.items;
	uint32_t a_owner = a->row->key.application;
	uint32_t b_owner = b->row->key.application;
	int order = OP_COMPARE(threads[a->thread].key.tgid,
			       threads[b->thread].key.tgid);

	order = order ?:
			OP_COMPARE(ordering->samples[b_owner],
				   ordering->samples[a_owner]);
	order = order ?: OP_COMPARE(a_owner, b_owner);
	order = order ?:
			OP_COMPARE(threads[a->thread].key.tid,
				   threads[b->thread].key.tid);
	order = order ?:
			OP_COMPARE(image_order(plan->report, a->row),
				   image_order(plan->report, b->row));
	return order ?: OP_COMPARE(a->row, b->row);
}

struct op_error *op_xml_plan_build(const struct op_view *view,
				   struct op_xml_plan *plan)
{
	const struct op_report *report = view->report;
	op_auto(free) uint64_t *samples =
		calloc(report->profile->images.count, sizeof(*samples));

	if (!samples)
		return op_error_nomem();
	plan->report = report;
	OP_TRY(place_columns(plan));
	op_for_each (row, &report->rows) {
		for (size_t i = 0; i < report->columns.list.count; i++)
			samples[row->key.application] +=
				op_row_tallies(report, row)[i].samples;
		OP_TRY(add_entries(plan, view->graph, row));
	}
	if (plan->entries.count)
		qsort_r(plan->entries.items, plan->entries.count,
			sizeof(struct op_xml_entry), compare_entries,
			&(struct ordering){ plan, samples });
	return NULL;
}

void op_xml_plan_clear(struct op_xml_plan *plan)
{
	op_table_clear(&plan->classes);
	op_table_clear(&plan->threads);
	op_vector_clear(&plan->events);
	free(op_take(&plan->columns));
	op_vector_clear(&plan->entries);
}
