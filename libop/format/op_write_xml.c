/* OProfile's XML, in version 3.1 of its schema. */
#include "libop/format/op_cells.h"
#include "libop/format/op_comparison_writers.h"
#include "libop/format/op_formats.h"
#include "libop/format/op_xml_document.h"

static void op_drop_xml_document(struct op_xml_document *document)
{
	op_xml_plan_clear(&document->plan);
	free(document->details);
}

static void write_flag(FILE *out, const char *name, bool flag)
{
	op_xml_text(out, name, flag ? "true" : NULL);
}

static void write_profile_tag(const struct op_xml_document *document,
			      const struct op_command *header)
{
	const struct op_profile *profile = document->report->profile;
	const struct op_run *run =
		&profile->runs.items[profile->runs.count - 1];
	FILE *out = document->out;
	uint64_t cpus = 0;

	op_xml_put(document, "<profile schemaversion=\"3.1\"");
	op_xml_name(out, "cputype", op_profile_text(profile, run->machine));
	op_xml_name(out, "processor", op_profile_text(profile, run->cpu_model));
	op_for_each (class, &document->plan.classes)
		if (class->key.cpu != OP_NONE)
			cpus = OP_MAX(cpus, class->key.cpu + UINT64_C(1));
	if (cpus)
		op_xml_number(out, "separatedcpus", cpus);
	op_xml_number(out, "mhz", run->cpu_mhz);
	op_xml_text(out, "title", header->title);
	op_xml_put(document, ">\n");
}

static void write_remarks(FILE *out, const struct op_texts *remarks)
{
	op_for_each (remark, remarks)
		op_xml_remark(out, *remark);
}

static void write_options(const struct op_xml_document *document,
			  const struct op_command *header)
{
	const struct op_report_options *options = document->report->options;
	FILE *out = document->out;

	op_xml_put(document, "<options");
	op_xml_text(out, "session", header->session);
	write_flag(out, "debuginfo", options->debug_info);
	write_flag(out, "details", options->level == OP_REPORT_DETAILS);
	write_flag(out, "excludedependent", header->exclude_dependent);
	op_xml_text(out, "excludesymbols", header->exclude_symbols);
	op_xml_text(out, "includesymbols", header->include_symbols);
	op_xml_text(out, "imagepath", header->image_path);
	op_xml_text(out, "merge", header->merge);
	op_xml_put(document, "/>\n");
}

static void write_setup(const struct op_xml_document *document)
{
	const struct op_profile *profile = document->report->profile;
	const struct op_numbers *events = &document->plan.events;
	FILE *out = document->out;

	op_xml_put(document, "<setup>\n");
	op_for_each (position, events) {
		const struct op_event_info *event =
			&profile->events.items[*position];

		op_xml_put(document, "<eventsetup");
		op_xml_number(out, "id", position - events->items);
		op_xml_text(out, "eventname",
			    op_profile_text(profile, event->key.name));
		op_xml_number(out, "unitmask", event->key.unit_mask);
		op_xml_number(out, "setupcount",
			      op_report_period(document->report, *position));
		op_xml_put(document, "/>\n");
	}
	op_xml_put(document, "</setup>\n");
}

static uint32_t mask_of(const struct op_xml_document *document,
			const struct op_xml_class *class)
{
	return document->report->profile->events.items[class->key.event]
		.key.unit_mask;
}

static void write_classes(const struct op_xml_document *document)
{
	const struct op_xml_plan *plan = &document->plan;
	FILE *out = document->out;

	op_xml_put(document, "<classes>\n");
	op_for_each (class, &plan->classes) {
		fprintf(out, "<class name=\"c%td\"",
			class - plan->classes.items);
		if (class->key.cpu != OP_NONE)
			op_xml_number(out, "cpu", class->key.cpu);
		if (plan->events.count > 1)
			op_xml_number(out, "event",
				      op_xml_event_id(plan, class->key.event));
		if (mask_of(document, class))
			op_xml_number(out, "mask", mask_of(document, class));
		op_xml_put(document, "/>\n");
	}
	op_xml_put(document, "</classes>\n");
}

static struct op_error *write_profile(FILE *out, const struct op_view *view,
				      const struct op_command *header,
				      const struct op_texts *remarks)
{
	const struct op_report *report = view->report;
	op_auto(xml_document) struct op_xml_document document = {
		.out = out,
		.report = report,
		.graph = view->graph,
		.details = calloc(report->rows.count + 1, sizeof(uint32_t)),
	};

	if (!document.details)
		return op_error_nomem();
	OP_TRY(op_xml_plan_build(view, &document.plan));
	document.has_classes = document.plan.classes.count > 1 ||
			       mask_of(&document, document.plan.classes.items);
	write_profile_tag(&document, header);
	write_remarks(out, remarks);
	write_options(&document, header);
	write_setup(&document);
	if (document.has_classes)
		write_classes(&document);
	op_xml_write_entries(&document);
	OP_TRY(op_xml_write_tables(&document));
	op_xml_put(&document, "</profile>\n");
	return NULL;
}

struct sections {
	FILE *out;
	const struct op_document *document;
};

static struct op_error *write_section(void *context,
				      const struct op_group *group,
				      const struct op_view *view)
{
	const struct sections *sections = context;
	const struct op_groups *groups = sections->document->groups;
	FILE *out = sections->out;

	fputs("<group", out);
	for (size_t i = 0; i < groups->by.count; i++)
		op_xml_text(out, groups->by.keys[i]->name,
			    op_group_exact(groups, group, i));
	fputs(">\n", out);
	OP_TRY(write_profile(out, view, sections->document->command,
			     &(struct op_texts){}));
	fputs("</group>\n", out);
	return NULL;
}

/* The schema knows no groups, so each gets a whole profile that obeys it. */
static struct op_error *write_document(FILE *out,
				       const struct op_document *document)
{
	fputs("<?xml version=\"1.0\" ?>\n", out);
	if (!document->groups)
		return write_profile(out, &document->view, document->command,
				     &document->remarks);
	fputs("<groups>\n", out);
	write_remarks(out, &document->remarks);
	OP_TRY(op_view_each_group(document->groups, &document->request,
				  write_section,
				  &(struct sections){ out, document }));
	fputs("</groups>\n", out);
	return NULL;
}

/* Eclipse takes any output on stderr for a failure, hence the remarks. */
const struct op_output_format op_xml_format = {
	.name = "xml",
	.traits = OP_FORMAT_SYMBOLS | OP_FORMAT_FULL_PATHS |
		  OP_FORMAT_OWN_ORDER | OP_FORMAT_REMARKS,
	.refuses = (const char *const[]){ "--inverted", "--tree", "--stats",
					  "--accumulated", "--global-percent",
					  NULL },
	.write = write_document,
	.write_comparison = op_write_comparison_xml,
};
