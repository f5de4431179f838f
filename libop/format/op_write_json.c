#include <inttypes.h>

#include "libop/format/op_comparison_records.h"
#include "libop/format/op_formats.h"
#include "libop/format/op_records.h"

/* Raised only when a field goes or changes its meaning. */
#define SCHEMA_VERSION "1"

/* Write the character at @text, which is not plain, and return its length. */
static size_t write_special(FILE *out, const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = op_utf8_length(text);

	if (!length)
		fprintf(out, "\\\\x%02x", bytes[0]);
	else if (*text == '"' || *text == '\\')
		fprintf(out, "\\%c", *text);
	else if (length == 1 || (bytes[0] == 0xc2 && bytes[1] < 0xa0))
		fprintf(out, "\\u%04x", bytes[length - 1]);
	else
		fwrite_unlocked(text, 1, length, out);
	return length ?: 1;
}

static bool is_plain(unsigned char byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

static void write_string(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	while (*text) {
		size_t span = 0;

		while (is_plain(text[span]))
			span++;
		fwrite_unlocked(text, 1, span, out);
		text += span;
		if (*text)
			text += write_special(out, text);
	}
	putc_unlocked('"', out);
}

static void write_strings(FILE *out, const struct op_texts *texts)
{
	op_for_each (text, texts) {
		fputs(text == texts->items ? "" : ", ", out);
		write_string(out, *text);
	}
}

static void write_value(FILE *out, const struct op_field *field)
{
	if (field->type == OP_FIELD_NULL) {
		fputs_unlocked("null", out);
	} else if (field->type == OP_FIELD_TEXT) {
		write_string(out, field->text);
	} else if (field->type == OP_FIELD_ADDRESS) {
		putc_unlocked('"', out);
		op_write_plain_field(out, field);
		putc_unlocked('"', out);
	} else {
		op_write_plain_field(out, field);
	}
}

static void write_members(struct op_record_sink *sink,
			  const struct op_fields *record)
{
	FILE *out = sink->out;

	for (size_t i = 0; i < record->count; i++) {
		fputs_unlocked(i ? ", \"" : "\"", out);
		fputs_unlocked(record->fields[i].name, out);
		fputs_unlocked("\": ", out);
		write_value(out, &record->fields[i]);
	}
}

static void open_object(struct op_record_sink *sink,
			const struct op_fields *record)
{
	fputs_unlocked(sink->started ? ",\n  {" : "\n  {", sink->out);
	sink->started = true;
	write_members(sink, record);
}

static void write_object(struct op_record_sink *sink,
			 const struct op_fields *record)
{
	open_object(sink, record);
	putc_unlocked('}', sink->out);
}

/* End the array before, and return @sink ready for the one called @name. */
static struct op_record_sink *next_array(struct op_record_sink *sink,
					 const char *name)
{
	fprintf(sink->out, "],\n \"%s\": [", name);
	sink->started = false;
	return sink;
}

/* The array of columns is open. */
static void write_view(struct op_record_sink *sink, const struct op_view *view)
{
	op_column_records(view->report, sink);
	if (view->graph) {
		op_block_records(view->graph, next_array(sink, "rows"));
		op_arc_records(view->graph, next_array(sink, "arcs"));
	} else if (view->tree) {
		op_branch_records(view->tree, next_array(sink, "tree"));
	} else {
		op_row_records(view->report, next_array(sink, "rows"));
	}
}

struct sections {
	struct op_record_sink *sink;
	const struct op_groups *groups;
};

static struct op_error *write_section(void *context,
				      const struct op_group *group,
				      const struct op_view *view)
{
	const struct sections *sections = context;
	FILE *out = sections->sink->out;
	struct op_fields record = {};

	op_add_group(&record, sections->groups, group);
	open_object(sections->sink, &record);
	fputs(",\n \"columns\": [", out);
	write_view(&(struct op_record_sink){ write_object, out, false }, view);
	fputs("]}", out);
	return NULL;
}

static struct op_error *write_groups(struct op_record_sink *sink,
				     const struct op_document *document)
{
	const struct op_groups *groups = document->groups;
	bool has_sections = op_has_sections(document);

	op_column_records(&groups->whole, next_array(sink, "columns"));
	op_group_records(groups, has_sections, next_array(sink, "groups"));
	if (!has_sections)
		return NULL;
	return op_view_each_group(
		groups, &document->request, write_section,
		&(struct sections){ next_array(sink, "reports"), groups });
}

/* All up to the end of the first array, which stays open. */
static void write_opening(FILE *out, const struct op_selection *selection)
{
	const struct op_session_summary *summary = &selection->summary;

	fprintf(out,
		"{\"version\": " SCHEMA_VERSION ", \"segments\": %" PRIu32
		", \"bytes\": %" PRIu64 ", \"damaged_segments\": %" PRIu32
		", \"damaged_samples\": %" PRIu64 ",\n \"time\": {",
		summary->segments, summary->bytes, summary->damaged_segments,
		summary->damaged_samples);
	op_time_record(&selection->coverage,
		       &(struct op_record_sink){ write_members, out, false });
	fputs("},\n \"sessions\": [", out);
	write_strings(out, &selection->sessions);
}

static struct op_error *write_document(FILE *out,
				       const struct op_document *document)
{
	const struct op_selection *selection = document->selection;
	struct op_record_sink sink = { .write = write_object, .out = out };

	write_opening(out, selection);
	op_gap_records(&selection->coverage, next_array(&sink, "gaps"));
	op_run_records(selection, next_array(&sink, "runs"));
	op_event_records(&selection->profile, next_array(&sink, "events"));
	op_unnamed_records(&selection->profile, document->unnamed,
			   next_array(&sink, "unnamed"));
	if (document->groups)
		OP_TRY(write_groups(&sink, document));
	else if (document->view.report)
		write_view(next_array(&sink, "columns"), &document->view);
	fputs("]}\n", out);
	return NULL;
}

static struct op_error *write_comparison(FILE *out,
					 const struct op_document *document)
{
	const struct op_comparison *comparison = document->comparison;
	struct op_record_sink members = { .write = write_members, .out = out };
	struct op_record_sink sink = { .write = write_object, .out = out };

	fputs("{\"version\": " SCHEMA_VERSION ", ", out);
	op_comparison_record(comparison, &members);
	fputs(",\n \"total\": {", out);
	op_whole_record(comparison, &members);
	fputs("},\n \"notes\": [", out);
	write_strings(out, &comparison->notes);
	op_trial_records(comparison, next_array(&sink, "runs"));
	op_unnamed_records(comparison->profile, document->unnamed,
			   next_array(&sink, "unnamed"));
	op_compared_records(comparison, next_array(&sink, "rows"));
	fputs("]}\n", out);
	return NULL;
}

const struct op_output_format op_json_format = {
	.name = "json",
	.write = write_document,
	.write_comparison = write_comparison,
};
