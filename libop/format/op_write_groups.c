/* The groups of --by, as text. */
#include <inttypes.h>
#include <math.h>

#include "libop/format/op_cells.h"
#include "libop/format/op_writers.h"
#include "libop/query/op_elapsed.h"

enum {
	SAMPLES_WIDTH = 9,
	PERCENT_WIDTH = 9,
	CPUS_WIDTH = 7,
	THREADS_WIDTH = 9,
	BAR_LENGTH = 30
};

struct table {
	struct op_line line;
	const struct op_groups *groups;
	size_t samples_width, key_widths[OP_MOST_KEYS];
	double longest_bar; /* 0 for no bars */
};

static bool counts_time(const struct op_report *whole,
			const struct op_column *column)
{
	return whole->profile->events.items[column->key.event].key.flags &
	       OP_EVENT_CLOCK;
}

/* What a second of time in each second comes to. */
static const char *rate_word(const struct op_report *whole)
{
	return op_is_elapsed(whole->profile) ? "threads" : "CPUs";
}

static size_t rate_width(const struct op_report *whole)
{
	return op_is_elapsed(whole->profile) ? THREADS_WIDTH : CPUS_WIDTH;
}

/* By the rate, so that a slice that was recorded in part is not dwarfed. */
static double bar_of(const struct op_groups *groups,
		     const struct op_group *group)
{
	int64_t time = op_recorded_time(&groups->whole.selection->coverage,
					group->period);

	return time > 0 ? group->share / (double)OP_MAX(time, OP_SECOND) : 0;
}

static void measure(struct table *table)
{
	const struct op_groups *groups = table->groups;
	bool is_series = groups->by.count == 1 && groups->by.keys[0]->ordered;
	char text[OP_NUMBER_SIZE];

	table->samples_width = SAMPLES_WIDTH;
	op_for_each (column, &groups->whole.columns.list)
		table->samples_width = OP_MAX(
			table->samples_width,
			strlen(op_decimal_text(column->total.samples, text)) +
				1);
	for (size_t i = 0; i < groups->by.count; i++)
		table->key_widths[i] = strlen(groups->by.keys[i]->name) + 2;
	op_for_each (group, &groups->list) {
		if (!op_group_is_shown(groups, group))
			continue;
		for (size_t i = 0; i < groups->by.count; i++)
			table->key_widths[i] = OP_MAX(
				table->key_widths[i],
				strlen(op_group_label(groups, group, i)) + 2);
		if (is_series)
			table->longest_bar = OP_MAX(table->longest_bar,
						    bar_of(groups, group));
	}
}

static void write_titles(struct table *table)
{
	const struct op_groups *groups = table->groups;

	op_for_each (column, &groups->whole.columns.list) {
		op_line_cell(&table->line,
			     op_samples_word(groups->whole.profile),
			     table->samples_width);
		op_line_cell(&table->line, "%", PERCENT_WIDTH);
		if (counts_time(&groups->whole, column))
			op_line_cell(&table->line, rate_word(&groups->whole),
				     rate_width(&groups->whole));
	}
	for (size_t i = 0; i < groups->by.count; i++)
		op_line_cell(&table->line, groups->by.keys[i]->name,
			     table->key_widths[i]);
	op_line_end(&table->line);
}

static void put_counts(struct table *table, const struct op_group *group,
		       size_t position)
{
	const struct op_report *whole = &table->groups->whole;
	const struct op_column *column = &whole->columns.list.items[position];
	struct op_tally own = op_row_tallies(whole, group)[position];
	double cpus = op_group_cpus(table->groups, group, position);
	char text[OP_NUMBER_SIZE];

	op_line_number(&table->line, op_decimal_text(own.samples, text),
		       table->samples_width);
	op_line_number(&table->line,
		       op_percent_text(op_percent(own, column->total), text),
		       PERCENT_WIDTH);
	if (!counts_time(whole, column))
		return;
	snprintf(text, sizeof(text), "%.2f", cpus);
	op_line_number(&table->line, cpus < 0 ? "-" : text, rate_width(whole));
}

static void put_bar(struct table *table, const struct op_group *group)
{
	double share = bar_of(table->groups, group) / table->longest_bar;
	char bar[BAR_LENGTH + 1] = "";

	memset(bar, '#', share > 0 ? lrint(fmin(share, 1) * BAR_LENGTH) : 0);
	if (*bar)
		op_line_number(&table->line, bar, 0);
}

/* Say how much of a slice of time lies in gaps, if any does. */
static void put_gap(struct op_line *line, const struct op_groups *groups,
		    const struct op_group *group)
{
	const struct op_coverage *coverage = &groups->whole.selection->coverage;
	int64_t lacking = op_period_length(op_period_overlap(
				  group->period, coverage->covered)) -
			  op_recorded_time(coverage, group->period);
	char text[128];

	if (!lacking || op_grouping_find(&groups->by, OP_DIMENSION_TIME) < 0)
		return;
	snprintf(text, sizeof(text), "(gap: %s not recorded)",
		 op_rough_duration_text(lacking).text);
	op_line_cell(line, text, 0);
}

static void write_row(struct table *table, const struct op_group *group)
{
	const struct op_groups *groups = table->groups;

	for (size_t i = 0; i < groups->whole.columns.list.count; i++)
		put_counts(table, group, i);
	for (size_t i = 0; i < groups->by.count; i++)
		op_line_cell(&table->line, op_group_label(groups, group, i),
			     table->key_widths[i]);
	if (table->longest_bar > 0)
		put_bar(table, group);
	put_gap(&table->line, groups, group);
	op_line_end(&table->line);
}

void op_write_groups(FILE *out, const struct op_groups *groups,
		     struct op_text_layout layout)
{
	struct table table = { .line.out = out, .groups = groups };

	measure(&table);
	if (!layout.no_header) {
		op_write_header(out, &groups->whole);
		write_titles(&table);
	}
	op_for_each (group, &groups->list)
		if (op_group_is_shown(groups, group))
			write_row(&table, group);
}

void op_write_group_heading(FILE *out, const struct op_groups *groups,
			    const struct op_group *group)
{
	const struct op_report *whole = &groups->whole;
	struct op_line line = { out, 1 };

	fputs("\n== ", out);
	for (size_t i = 0; i < groups->by.count; i++) {
		fputs(i ? ", " : "", out);
		op_write_printable(out, op_group_label(groups, group, i));
	}
	for (size_t i = 0; i < whole->columns.list.count; i++) {
		struct op_tally own = op_row_tallies(whole, group)[i];
		double cpus = op_group_cpus(groups, group, i);

		fprintf(out, "%s%" PRIu64 " %s, %.2f%%", i ? "; " : ": ",
			own.samples, op_samples_word(groups->whole.profile),
			op_percent(own, whole->columns.list.items[i].total));
		if (cpus >= 0)
			fprintf(out, ", %.2f %s", cpus,
				rate_word(&groups->whole));
	}
	put_gap(&line, groups, group);
	op_line_end(&line);
}
