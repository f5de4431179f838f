/* A comparison as a table. */
#include <inttypes.h>
#include <math.h>

#include "libop/format/op_cells.h"
#include "libop/format/op_comparison_writers.h"
#include "libop/query/op_elapsed.h"

enum {
	COST_WIDTH = 10,
	CHANGE_WIDTH = 9,
	INTERVAL_WIDTH = 20,
	VERDICT_WIDTH = 8,
	IMAGE_WIDTH = 25,
};

/* Rows are many, and printf() is slow with fractions. Returns the end. */
static char *put_fixed(char *to, double value, int decimals)
{
	static const uint64_t scales[] = { 1, 10, 100 };
	uint64_t scaled = llrint(fmin(value, 1e15) * (double)scales[decimals]);
	char digits[OP_NUMBER_SIZE];

	to = stpcpy(to, op_decimal_text(scaled / scales[decimals], digits));
	if (!decimals)
		return to;
	scaled = scaled % scales[decimals] + scales[decimals];
	return stpcpy(stpcpy(to, "."), op_decimal_text(scaled, digits) + 1);
}

/* To three digits. */
static struct op_short_text cost_text(const struct op_comparison *comparison,
				      double cost)
{
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	static const char *const counts[] = {
		"", "k", "M", "G", "T", "P", NULL
	};
	const char *const *unit = comparison->is_time ? times : counts;
	struct op_short_text text = { "0" };

	if (!cost)
		return text;
	for (; cost >= 999.5 && unit[1]; unit++)
		cost /= 1000;
	stpcpy(put_fixed(text.text, cost, (cost < 9.995) + (cost < 99.95)),
	       *unit);
	return text;
}

static char *put_ratio(char *to, double ratio)
{
	double percent = fabs(100 * (ratio - 1));

	if (percent >= 1e7)
		return stpcpy(to, "+inf");
	*to++ = ratio < 1 ? '-' : '+';
	return stpcpy(put_fixed(to, percent, percent < 999.95), "%");
}

static struct op_short_text ratio_text(const struct op_change *change)
{
	struct op_short_text text;

	if (!change->cost[OP_OLD] != !change->cost[OP_NEW])
		stpcpy(text.text, change->cost[OP_OLD] ? "gone" : "new");
	else
		put_ratio(text.text, op_change_ratio(change));
	return text;
}

static struct op_short_text interval_text(const struct op_change *change)
{
	struct op_short_text text;

	put_ratio(stpcpy(put_ratio(text.text, change->low), " to "),
		  change->high);
	return text;
}

char *op_change_text(const struct op_comparison *comparison,
		     const struct op_change *change)
{
	double ratio = op_change_ratio(change);
	struct op_short_text times = {};

	if (ratio && isfinite(ratio))
		snprintf(times.text, sizeof(times.text), "%.2fx; ", ratio);
	return op_format("%s to %s, %s (%s%s)",
			 cost_text(comparison, change->cost[OP_OLD]).text,
			 cost_text(comparison, change->cost[OP_NEW]).text,
			 ratio_text(change).text, times.text,
			 interval_text(change).text);
}

static void write_trial(FILE *out, const struct op_comparison *comparison,
			const struct op_trial *trial)
{
	fputs(trial->side == OP_OLD ? "Old: " : "New: ", out);
	op_write_printable(out, trial->name);
	fprintf(out, ", %" PRIu64 " %s in %s", trial->samples,
		op_samples_word(comparison->profile),
		op_rough_duration_text(trial->recorded).text);
	if (comparison->basis == OP_PER_SECOND)
		fprintf(out, " (%s)", op_period_text(trial->covered).text);
	putc('\n', out);
}

static struct op_error *write_header(FILE *out,
				     const struct op_comparison *comparison)
{
	const struct op_profile *profile = comparison->profile;
	op_string event = profile->events.items[comparison->event].key.name;
	op_auto(free) char *whole =
		op_change_text(comparison, &comparison->whole);

	if (!whole)
		return op_error_nomem();
	op_for_each (trial, &comparison->trials)
		write_trial(out, comparison, trial);
	fputs("Cost: ", out);
	op_write_printable(out, op_profile_text(profile, event));
	fprintf(out, " %s per %s\n", comparison->is_time ? "time" : "events",
		comparison->basis == OP_PER_RUN ? "run" : "second recorded");
	fprintf(out, "Total: %s, %s\n", whole,
		comparison->whole.verdict ?
			op_verdict_name(comparison->whole.verdict) :
			"no change beyond noise");
	op_for_each (note, &comparison->notes) {
		fputs("Note: ", out);
		op_write_printable(out, *note);
		putc('\n', out);
	}
	return NULL;
}

static void put_titles(struct op_line *line, const char *old, const char *new)
{
	op_line_cell(line, old, COST_WIDTH);
	op_line_cell(line, new, COST_WIDTH);
	op_line_cell(line, "change", CHANGE_WIDTH);
	op_line_cell(line, "interval", INTERVAL_WIDTH);
	op_line_cell(line, "verdict", VERDICT_WIDTH);
}

static void put_change(struct op_line *line,
		       const struct op_comparison *comparison,
		       const struct op_change *change)
{
	bool seen = change->samples[OP_OLD] || change->samples[OP_NEW];

	for (int side = 0; side < OP_SIDES; side++)
		op_line_number(line,
			       cost_text(comparison, change->cost[side]).text,
			       COST_WIDTH);
	op_line_number(line, seen ? ratio_text(change).text : "-",
		       CHANGE_WIDTH);
	op_line_number(line, seen ? interval_text(change).text : "-",
		       INTERVAL_WIDTH);
	op_line_number(line, seen ? op_verdict_name(change->verdict) : "-",
		       VERDICT_WIDTH);
}

static void write_function(struct op_line *line,
			   const struct op_comparison *comparison,
			   const struct op_compared *function)
{
	const struct op_pairing *pairing = &comparison->pairing;
	const struct op_pair *pair = &pairing->pairs.items[function->pair];

	put_change(line, comparison, &function->self);
	if (comparison->has_stacks)
		put_change(line, comparison, &function->total);
	op_line_cell(line, op_pair_text(pairing, pair->image), IMAGE_WIDTH);
	op_line_cell(line, op_pair_text(pairing, pair->symbol), 0);
	if (pair->summed && pair->named)
		op_line_extend(line, " (several)");
	op_line_end(line);
}

struct op_error *op_write_comparison_text(FILE *out,
					  const struct op_document *document)
{
	const struct op_comparison *comparison = document->comparison;
	struct op_line line = { .out = out };

	if (!document->layout.no_header) {
		OP_TRY(write_header(out, comparison));
		put_titles(&line, "old self", "new self");
		if (comparison->has_stacks)
			put_titles(&line, "old total", "new total");
		op_line_cell(&line, "image name", IMAGE_WIDTH);
		op_line_cell(&line, "symbol name", 0);
		op_line_end(&line);
	}
	op_for_each (position, &comparison->shown)
		write_function(&line, comparison,
			       &comparison->functions.items[*position]);
	return NULL;
}
