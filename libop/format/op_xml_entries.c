/* The part of the XML that holds the counts of functions. */
#include "libop/format/op_cells.h"
#include "libop/format/op_xml_document.h"

static void write_count(const struct op_xml_document *document, size_t class,
			uint64_t samples)
{
	char text[OP_NUMBER_SIZE];

	op_xml_put(document, "<count");
	if (document->has_classes) {
		op_xml_put(document, " class=\"c");
		op_xml_put(document, op_decimal_text(class, text));
		op_xml_put(document, "\"");
	}
	op_xml_put(document, ">");
	op_xml_put(document, op_decimal_text(samples, text));
	op_xml_put(document, "</count>\n");
}

void op_xml_counts(const struct op_xml_document *document,
		   const struct op_tally *tallies, uint32_t thread)
{
	for (size_t i = 0; i < document->plan.classes.count; i++) {
		uint64_t samples =
			op_xml_samples(&document->plan, tallies, thread, i);

		if (samples)
			write_count(document, i, samples);
	}
}

const struct op_child *op_xml_detail(const struct op_xml_document *document,
				     const struct op_xml_entry *entry,
				     uint32_t number)
{
	const struct op_report *report = document->report;
	const struct op_child *child =
		&report->children.items[entry->row->first_child + number];

	return op_xml_has_samples(&document->plan,
				  op_row_tallies(report, child),
				  entry->thread) ?
		       child :
		       NULL;
}

/* Builds of one path differ in their labels. */
static void write_image_name(const struct op_xml_document *document,
			     uint32_t image)
{
	const char *label = op_image_label(&document->report->labels, image);

	op_xml_text(document->out, "name", *label ? label : "unknown");
	op_xml_put(document, ">\n");
}

static const struct op_row *far_end(const struct op_xml_document *document,
				    const struct op_arc *arc, bool callers)
{
	bool own = arc->key.callee == OP_NONE;

	return &document->report->rows.items[callers || own ? arc->key.caller :
							      arc->key.callee];
}

/* The schema allows symbols or modules on a side, but not both. */
static bool needs_modules(const struct op_xml_document *document,
			  const struct op_row *row, struct op_arcs arcs,
			  bool callers)
{
	for (size_t i = 0; i < arcs.count; i++)
		if (far_end(document,
			    &document->graph->arcs.items[arcs.items[i].item],
			    callers)
			    ->key.place.image != row->key.place.image)
			return true;
	return false;
}

static void write_side(const struct op_xml_document *document,
		       const struct op_xml_entry *entry, bool callers)
{
	const struct op_call_graph *graph = document->graph;
	struct op_arcs arcs = callers ? op_callers(graph, entry->row) :
					op_callees(graph, entry->row);
	bool modules = needs_modules(document, entry->row, arcs, callers);

	op_xml_put(document, callers ? "<callers>\n" : "<callees>\n");
	for (size_t i = 0; i < arcs.count; i++) {
		const struct op_arc *arc =
			&graph->arcs.items[arcs.items[i].item];
		const struct op_tally *tallies = op_arc_tallies(graph, arc);
		const struct op_row *other = far_end(document, arc, callers);
		bool own = arc->key.callee == OP_NONE;

		if (!own && !op_xml_has_samples(&document->plan, tallies,
						entry->thread))
			continue;
		if (modules) {
			op_xml_put(document, "<module");
			write_image_name(document, other->key.place.image);
		}
		op_xml_put(document, "<symbol");
		op_xml_number(document->out, "idref",
			      op_xml_id(document, other));
		op_xml_put(document, own ? " self=\"true\">\n" : ">\n");
		op_xml_counts(document, tallies, entry->thread);
		op_xml_put(document,
			   modules ? "</symbol>\n</module>\n" : "</symbol>\n");
	}
	op_xml_put(document, callers ? "</callers>\n" : "</callees>\n");
}

static void write_symbol(const struct op_xml_document *document,
			 const struct op_xml_entry *entry)
{
	uint32_t id = op_xml_id(document, entry->row);
	uint32_t *details = &document->details[id];

	op_xml_put(document, "<symbol");
	op_xml_number(document->out, "idref", id);
	if (entry->row->child_count) {
		op_xml_number(document->out, "detaillo", *details);
		for (uint32_t i = 0; i < entry->row->child_count; i++)
			*details += op_xml_detail(document, entry, i) != NULL;
		op_xml_number(document->out, "detailhi", *details - 1);
	}
	op_xml_put(document, ">\n");
	if (document->graph) {
		write_side(document, entry, true);
		write_side(document, entry, false);
	}
	op_xml_counts(document, op_row_tallies(document->report, entry->row),
		      entry->thread);
	op_xml_put(document, "</symbol>\n");
}

/* The elements that hold symbols, outermost first. */
enum nesting {
	APPLICATION,
	THREAD,
	MODULE,
	NESTINGS
};

/* Where the element that starts with the entry at @first ends. */
static size_t end_of(const struct op_xml_plan *plan, size_t first,
		     enum nesting nesting)
{
	const struct op_xml_entry *a = &plan->entries.items[first], *b = a;
	const struct op_xml_entry *end =
		plan->entries.items + plan->entries.count;
	const struct op_xml_thread *threads = plan->threads.items;

	while (b < end &&
	       threads[a->thread].key.tgid == threads[b->thread].key.tgid &&
	       a->row->key.application == b->row->key.application &&
	       (nesting < THREAD || a->thread == b->thread) &&
	       (nesting < MODULE ||
		a->row->key.place.image == b->row->key.place.image))
		b++;
	return b - plan->entries.items;
}

/* Callers alone have no samples, yet most of these elements need a count. */
static void write_sums(const struct op_xml_document *document, size_t first,
		       size_t end)
{
	const struct op_xml_plan *plan = &document->plan;
	bool written = false;

	for (size_t class = 0; class < plan->classes.count; class ++) {
		uint64_t sum = 0;

		for (size_t i = first; i < end; i++)
			sum += op_xml_samples(
				plan,
				op_row_tallies(document->report,
					       plan->entries.items[i].row),
				plan->entries.items[i].thread, class);
		if (sum)
			write_count(document, class, sum);
		written |= sum != 0;
	}
	if (!written)
		write_count(document, 0, 0);
}

/* Write the start tag for @entry, and return the end tag; NULL if none. */
static const char *open_element(const struct op_xml_document *document,
				const struct op_xml_entry *entry,
				enum nesting nesting)
{
	const struct op_xml_thread *thread =
		&document->plan.threads.items[entry->thread];
	uint32_t application = entry->row->key.application;
	uint32_t image = entry->row->key.place.image;
	bool by_thread = document->plan.by_thread;

	if (nesting == APPLICATION) {
		if (by_thread)
			fprintf(document->out, "<process pid=\"%d\"",
				(int)thread->key.tgid);
		else
			op_xml_put(document, "<binary");
		write_image_name(document, application);
		return by_thread ? "</process>\n" : "</binary>\n";
	}
	if (nesting == THREAD && by_thread) {
		fprintf(document->out, "<thread tid=\"%d\">\n",
			(int)(thread->key.tid == OP_NONE ? thread->key.tgid :
							   thread->key.tid));
		return "</thread>\n";
	}
	if (nesting == THREAD || (!by_thread && image == application))
		return NULL;
	op_xml_put(document, "<module");
	write_image_name(document, image);
	return "</module>\n";
}

void op_xml_write_entries(const struct op_xml_document *document)
{
	const struct op_xml_plan *plan = &document->plan;
	const char *end_tags[NESTINGS] = {};
	size_t ends[NESTINGS] = {};

	for (size_t i = 0; i < plan->entries.count; i++) {
		const struct op_xml_entry *entry = &plan->entries.items[i];

		for (int level = 0; level < NESTINGS; level++) {
			if (ends[level] != i)
				continue;
			ends[level] = end_of(plan, i, level);
			end_tags[level] = open_element(document, entry, level);
			if (end_tags[level])
				write_sums(document, i, ends[level]);
		}
		write_symbol(document, entry);
		for (int level = NESTINGS; level--;)
			if (ends[level] == i + 1 && end_tags[level])
				op_xml_put(document, end_tags[level]);
	}
}
