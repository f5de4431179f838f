/* op_xml_document.h: what the parts of the XML writer share. */
#ifndef OP_XML_DOCUMENT_H
#define OP_XML_DOCUMENT_H
#include "libop/format/op_xml.h"
#include "libop/format/op_xml_plan.h"

struct op_xml_document {
	FILE *out;
	const struct op_report *report;
	const struct op_call_graph *graph; /* or NULL */
	struct op_xml_plan plan;
	bool has_classes;
	/* For each row, how many details the symbols so far have referred to.
	 */
	uint32_t *details;
};

static inline void op_xml_put(const struct op_xml_document *document,
			      const char *markup)
{
	fputs_unlocked(markup, document->out);
}

static inline uint32_t op_xml_id(const struct op_xml_document *document,
				 const struct op_row *row)
{
	return row - document->report->rows.items;
}

/** A count element for each class in which @thread has some of @tallies. */
void op_xml_counts(const struct op_xml_document *document,
		   const struct op_tally *tallies, uint32_t thread);
/** Address @number of @entry's row; NULL if its thread has no samples there. */
const struct op_child *op_xml_detail(const struct op_xml_document *document,
				     const struct op_xml_entry *entry,
				     uint32_t number);

/** The binaries or processes, down to their symbols. */
void op_xml_write_entries(const struct op_xml_document *document);
/** The tables of symbols and, with details, of addresses and code. */
struct op_error *op_xml_write_tables(const struct op_xml_document *document);
#endif
