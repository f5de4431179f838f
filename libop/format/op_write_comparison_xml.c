/* OProfile's schema has no comparisons, so each record is one element. */
#include "libop/format/op_comparison_records.h"
#include "libop/format/op_comparison_writers.h"
#include "libop/format/op_xml.h"

struct elements {
	struct op_record_sink sink;
	const char *opening, *ending;
};

static void write_element(struct op_record_sink *sink,
			  const struct op_fields *record)
{
	const struct elements *elements = (const struct elements *)sink;

	fputs_unlocked(elements->opening, sink->out);
	for (size_t i = 0; i < record->count; i++) {
		const struct op_field *field = &record->fields[i];

		if (field->type == OP_FIELD_TEXT) {
			op_xml_text(sink->out, field->name, field->text);
		} else if (field->type != OP_FIELD_NULL) {
			fprintf(sink->out, " %s=\"", field->name);
			op_write_plain_field(sink->out, field);
			putc_unlocked('"', sink->out);
		}
	}
	fputs_unlocked(elements->ending, sink->out);
}

static struct op_record_sink *next(struct elements *elements,
				   const char *opening)
{
	elements->opening = opening;
	elements->ending = "/>\n";
	return &elements->sink;
}

struct op_error *op_write_comparison_xml(FILE *out,
					 const struct op_document *document)
{
	const struct op_comparison *comparison = document->comparison;
	struct elements elements = { { write_element, out, false },
				     "<comparison",
				     ">\n" };

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
	op_for_each (remark, &document->remarks)
		op_xml_remark(out, *remark);
	op_comparison_record(comparison, &elements.sink);
	op_for_each (note, &comparison->notes) {
		fputs("<note", out);
		op_xml_text(out, "text", *note);
		fputs("/>\n", out);
	}
	op_trial_records(comparison, next(&elements, "<run"));
	op_whole_record(comparison, next(&elements, "<total"));
	op_compared_records(comparison, next(&elements, "<row"));
	fputs("</comparison>\n", out);
	return NULL;
}
