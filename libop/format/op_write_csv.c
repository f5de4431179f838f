#include "libop/format/op_comparison_records.h"
#include "libop/format/op_formats.h"
#include "libop/format/op_records.h"

/* Spreadsheets run a cell that starts like this, even in quotes. */
static bool reads_as_formula(const char *text)
{
	const char *first = text + strspn(text, " ");

	return *first && strchr("=+-@", *first);
}

static void write_doubling_quotes(FILE *out, const char *text)
{
	while (*text) {
		char character[5] = {};
		size_t length = op_utf8_length(text) ?: 1;

		memcpy(character, text, length);
		op_write_printable(out, *text == '"' ? "\"\"" : character);
		text += length;
	}
}

/* Always quoted, since some readers also split at semicolons or spaces. */
static void write_string(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	if (reads_as_formula(text))
		putc_unlocked('\'', out);
	if (!strchr(text, '"'))
		op_write_printable(out, text);
	else
		write_doubling_quotes(out, text);
	putc_unlocked('"', out);
}

static void write_titles(FILE *out, const struct op_fields *record)
{
	for (size_t i = 0; i < record->count; i++)
		fprintf(out, "%s%c", record->fields[i].name,
			i + 1 < record->count ? ',' : '\n');
}

static void write_line(struct op_record_sink *sink,
		       const struct op_fields *record)
{
	if (!sink->started)
		write_titles(sink->out, record);
	sink->started = true;
	for (size_t i = 0; i < record->count; i++) {
		const struct op_field *field = &record->fields[i];

		if (field->type == OP_FIELD_TEXT)
			write_string(sink->out, field->text);
		else if (field->type != OP_FIELD_NULL)
			op_write_plain_field(sink->out, field);
		putc_unlocked(i + 1 < record->count ? ',' : '\n', sink->out);
	}
}

/* The lines of a view, each of which ends with its group, if any. */
struct lines {
	struct op_record_sink sink;
	const struct op_groups *groups;
	const struct op_group *group;
	bool titled;
};

static void write_line_of_group(struct op_record_sink *sink,
				const struct op_fields *record)
{
	const struct lines *lines = (const struct lines *)sink;
	struct op_fields longer = *record;

	op_add_group(&longer, lines->groups, lines->group);
	write_line(sink, &longer);
}

/* Written ahead, as the threshold may leave no row. */
static void write_view_titles(const struct lines *lines,
			      const struct op_view *view)
{
	struct op_fields titles;

	if (view->graph)
		op_arc_fields(view->graph, &titles);
	else if (view->tree)
		op_branch_fields(view->tree, &titles);
	else
		op_row_fields(view->report, &titles);
	if (lines->groups)
		op_add_group(&titles, lines->groups, NULL);
	write_titles(lines->sink.out, &titles);
}

/* The arcs of a graph, the branches of a tree, or else the rows. */
static struct op_error *write_view(void *context, const struct op_group *group,
				   const struct op_view *view)
{
	struct lines *lines = context;

	if (!lines->titled)
		write_view_titles(lines, view);
	lines->titled = true;
	lines->group = group;
	if (view->graph)
		op_arc_records(view->graph, &lines->sink);
	else if (view->tree)
		op_branch_records(view->tree, &lines->sink);
	else
		op_row_records(view->report, &lines->sink);
	return NULL;
}

static void write_groups(FILE *out, const struct op_groups *groups,
			 bool no_header)
{
	struct op_record_sink sink = { write_line, out, true };
	struct op_fields titles;

	op_group_fields(groups, &titles);
	if (!no_header)
		write_titles(out, &titles);
	op_group_records(groups, false, &sink);
}

static struct op_error *write_document(FILE *out,
				       const struct op_document *document)
{
	const struct op_groups *groups = document->groups;
	bool no_header = document->layout.no_header;
	struct lines lines = {
		.sink = { groups ? write_line_of_group : write_line, out,
			  true },
		.groups = groups,
		.titled = no_header,
	};

	if (op_has_sections(document))
		return op_view_each_group(groups, &document->request,
					  write_view, &lines);
	if (document->view.report)
		return write_view(&lines, NULL, &document->view);
	if (groups)
		write_groups(out, groups, no_header);
	else
		op_event_records(
			&document->selection->profile,
			&(struct op_record_sink){ write_line, out, no_header });
	return NULL;
}

static struct op_error *write_comparison(FILE *out,
					 const struct op_document *document)
{
	const struct op_comparison *comparison = document->comparison;
	struct op_record_sink sink = { write_line, out,
				       document->layout.no_header };

	op_whole_record(comparison, &sink);
	op_compared_records(comparison, &sink);
	return NULL;
}

const struct op_output_format op_csv_format = {
	.name = "csv",
	.write = write_document,
	.write_comparison = write_comparison,
};
