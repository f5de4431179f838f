#include "libop/format/op_records.h"
#include "libop/format/op_writers.h"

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

void op_write_csv(FILE *out, const struct op_view *view, bool no_header)
{
	struct op_record_sink sink = { write_line, out, true };
	struct op_fields titles;

	/* Written here, as the threshold may have left no row. */
	if (view->graph)
		op_arc_fields(view->graph, &titles);
	else if (view->tree)
		op_branch_fields(view->tree, &titles);
	else
		op_row_fields(view->report, &titles);
	if (!no_header)
		write_titles(out, &titles);
	if (view->graph)
		op_arc_records(view->graph, &sink);
	else if (view->tree)
		op_branch_records(view->tree, &sink);
	else
		op_row_records(view->report, &sink);
}

void op_write_csv_stats(FILE *out, const struct op_selection *selection,
			bool no_header)
{
	struct op_record_sink sink = { write_line, out, no_header };

	op_event_records(&selection->profile, &sink);
}
