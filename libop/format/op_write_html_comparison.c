/* The page of a comparison. Its scripts begin in page/comparison.js. */
#include "libop/format/op_write_html_page.h"
#include "libop/format/op_write_html_parts.h"
#include "libop/query/op_comparison.h"
#include "libutil/op_sort.h"

OP_PAGE_FILE(comparison_body, "comparison.html");
OP_PAGE_FILE(changes, "changes.js");
OP_PAGE_FILE(comparison, "comparison.js");

/* Of the stacks that end at one node. */
struct cost {
	double mean[OP_SIDES];
	double variance; /* of their difference, from sampling */
};

/* The function of pair i is at position i + 1, after the root. */
static struct op_error *name_pairs(const struct op_comparison *comparison,
				   struct op_html_stacks *stacks)
{
	const struct op_pairing *pairing = &comparison->pairing;
	const struct op_profile *profile = comparison->profile;

	op_for_each (pair, &pairing->pairs) {
		struct op_html_function function = {
			.name = op_pair_text(pairing, pair->symbol),
			.image = op_pair_text(pairing, pair->image),
			.kind = op_html_kind_of(
				profile, &profile->frames.items[pair->frame]),
			.identity = pair - pairing->pairs.items,
		};

		OP_TRY(op_vector_push(&stacks->functions, function));
	}
	for (size_t i = 0; i < op_place_count(profile); i++)
		stacks->function_of_place[i] = pairing->of_place[i] + 1;
	return NULL;
}

static void add_change(struct op_html_table *table, uint32_t function,
		       const struct op_change *change)
{
	op_html_number(table, function);
	op_html_real(table, change->cost[OP_OLD]);
	op_html_real(table, change->cost[OP_NEW]);
	op_html_real(table, change->low);
	op_html_real(table, change->high);
	op_html_number(table, change->verdict);
}

/* The change of the whole is that of function 0, the root. */
static void add_changes(const struct op_comparison *comparison,
			const struct op_html_stacks *stacks,
			struct op_html_data *data)
{
	static const char columns[] = "fn old. new. low. high. verdict";
	struct op_html_table *self = op_html_table(data, "self", columns);
	struct op_html_table *total = op_html_table(data, "total", columns);

	add_change(self, 0, &comparison->whole);
	add_change(total, 0, &comparison->whole);
	op_for_each (function, &comparison->functions) {
		uint32_t row = stacks->functions.items[function->pair + 1].row;

		add_change(self, row, &function->self);
		add_change(total, row,
			   comparison->has_stacks ? &function->total :
						    &function->self);
	}
}

static void add_count(const struct op_comparison *comparison,
		      const struct op_count *count, struct cost *sum)
{
	double cost = op_count_cost(comparison, count);

	sum->mean[op_count_trial(comparison, count)->side] += cost;
	sum->variance += cost * cost / (double)OP_MAX(count->samples, 1);
}

static struct op_error *add_costs(const struct op_comparison *comparison,
				  const struct op_html_stacks *stacks,
				  struct op_html_data *data)
{
	struct op_html_table *table =
		op_html_table(data, "costs", "advance old. new. variance.");
	const struct op_count *counts = comparison->profile->counts.items;
	size_t count = comparison->profile->counts.count;
	op_auto(free) struct op_sort_entry *order = NULL;

	OP_TRY(op_sort_positions(stacks->node_of_count,
				 sizeof(*stacks->node_of_count), count,
				 &order));
	for (size_t i = 0, node = 0; i < count;) {
		struct cost sum = {};

		op_html_number(table, order[i].key - node);
		for (node = order[i].key; i < count && order[i].key == node;
		     i++)
			add_count(comparison, &counts[order[i].item], &sum);
		op_html_real(table, sum.mean[OP_OLD]);
		op_html_real(table, sum.mean[OP_NEW]);
		op_html_real(table, sum.variance);
	}
	return NULL;
}

static void describe(const struct op_document *document,
		     struct op_html_data *data)
{
	const struct op_comparison *comparison = document->comparison;
	const struct op_profile *profile = comparison->profile;
	op_string event = profile->events.items[comparison->event].key.name;
	struct op_html_table *about = op_html_table(
		data, "about", "event$ isTime perSecond hasStacks inverted");
	struct op_html_table *trials =
		op_html_table(data, "trials", "name$ side samples");
	struct op_html_table *notes = op_html_table(data, "notes", "text$");

	op_html_text(about, op_profile_text(profile, event));
	op_html_number(about, comparison->is_time);
	op_html_number(about, comparison->basis == OP_PER_SECOND);
	op_html_number(about, comparison->has_stacks);
	op_html_number(about, document->request.inverted);
	op_for_each (trial, &comparison->trials) {
		op_html_text(trials, trial->name);
		op_html_number(trials, trial->side);
		op_html_number(trials, trial->samples);
	}
	op_for_each (note, &comparison->notes)
		op_html_text(notes, *note);
}

struct op_error *op_write_html_comparison(FILE *out,
					  const struct op_document *document)
{
	static const char *const scripts[] = {
		op_page_stacks,	    op_page_flame, op_page_flame_panel,
		op_page_table,	    op_page_calls, op_page_changes,
		op_page_comparison, NULL
	};
	const struct op_comparison *comparison = document->comparison;
	op_auto(html_data) struct op_html_data data = {};
	op_auto(html_stacks) struct op_html_stacks stacks = {};

	OP_TRY(op_html_stacks_start(&stacks, comparison->profile));
	OP_TRY(name_pairs(comparison, &stacks));
	OP_TRY(op_html_stacks_add(&stacks, &data));
	OP_TRY(add_costs(comparison, &stacks, &data));
	add_changes(comparison, &stacks, &data);
	describe(document, &data);
	return op_write_html_page(out, op_page_comparison_body, scripts, &data);
}
