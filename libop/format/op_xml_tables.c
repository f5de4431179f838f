/* The tables at the end of the XML, to which its symbols refer. */
#include "libop/format/op_xml_document.h"
#include "libop/query/op_row_source.h"

/* The file is left out if it is that of the row with the tallies @parent. */
static void write_source(const struct op_xml_document *document,
			 uint32_t tallies, uint32_t parent)
{
	const struct op_source_place *places = document->report->places;

	if (!document->report->options->debug_info || !places[tallies].file)
		return;
	if (parent == OP_NONE || places[parent].file != places[tallies].file)
		op_xml_text(document->out, "file", places[tallies].file->path);
	op_xml_number(document->out, "line", places[tallies].line);
}

static void write_symbol_table(const struct op_xml_document *document)
{
	op_xml_put(document, "<symboltable>\n");
	op_for_each (row, &document->report->rows) {
		op_xml_put(document, "<symboldata");
		op_xml_number(document->out, "id", op_xml_id(document, row));
		op_xml_text(document->out, "name",
			    *row->symbol ? row->symbol : "unknown");
		write_source(document, row->tallies, OP_NONE);
		if (row->key.place.bounded)
			op_xml_address(document->out, "startingaddr",
				       op_row_vma(document->report, row));
		op_xml_put(document, "/>\n");
	}
	op_xml_put(document, "</symboltable>\n");
}

/* Write those of @entry, with ids from *@next on. */
static void write_details(const struct op_xml_document *document,
			  const struct op_xml_entry *entry, uint32_t *next)
{
	const struct op_report *report = document->report;

	for (uint32_t i = 0; i < entry->row->child_count; i++) {
		const struct op_child *child =
			op_xml_detail(document, entry, i);

		if (!child)
			continue;
		op_xml_put(document, "<detaildata");
		op_xml_number(document->out, "id", (*next)++);
		op_xml_address(document->out, "vmaoffset",
			       op_report_vma(report, child->key.image,
					     child->key.address));
		write_source(document, child->tallies, entry->row->tallies);
		op_xml_put(document, ">\n");
		op_xml_counts(document, op_row_tallies(report, child),
			      entry->thread);
		op_xml_put(document, "</detaildata>\n");
	}
}

static struct op_error *
write_detail_table(const struct op_xml_document *document)
{
	const struct op_xml_entry *entries = document->plan.entries.items;
	size_t count = document->plan.entries.count;
	op_auto(free) struct op_sort_entry *by_row =
		calloc(count + 1, sizeof(*by_row));

	if (!by_row)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++)
		by_row[i] = (struct op_sort_entry){
			op_xml_id(document, entries[i].row), i
		};
	OP_TRY(op_sort(by_row, count));
	op_xml_put(document, "<detailtable>\n");
	for (size_t i = 0; i < count;) {
		uint32_t id = by_row[i].key, next = 0;

		op_xml_put(document, "<symboldetails");
		op_xml_number(document->out, "id", id);
		op_xml_put(document, ">\n");
		for (; i < count && by_row[i].key == id; i++)
			write_details(document, &entries[by_row[i].item],
				      &next);
		op_xml_put(document, "</symboldetails>\n");
	}
	op_xml_put(document, "</detailtable>\n");
	return NULL;
}

static struct op_error *
write_bytes_table(const struct op_xml_document *document)
{
	static const char digits[] = "0123456789ABCDEF";
	op_auto(vector) struct op_buffer code = {};
	bool started = false;

	op_for_each (row, &document->report->rows) {
		OP_TRY(op_row_code(document->report, row, &code));
		if (!code.count)
			continue;
		op_xml_put(document,
			   started ? "<bytes" : "<bytestable>\n<bytes");
		started = true;
		op_xml_number(document->out, "id", op_xml_id(document, row));
		op_xml_put(document, ">");
		op_for_each (byte, &code) {
			putc_unlocked(digits[*byte >> 4], document->out);
			putc_unlocked(digits[*byte & 15], document->out);
		}
		op_xml_put(document, "</bytes>\n");
	}
	if (started)
		op_xml_put(document, "</bytestable>\n");
	return NULL;
}

struct op_error *op_xml_write_tables(const struct op_xml_document *document)
{
	write_symbol_table(document);
	if (document->report->options->level != OP_REPORT_DETAILS)
		return NULL;
	OP_TRY(write_detail_table(document));
	return write_bytes_table(document);
}
