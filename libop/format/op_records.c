#include "libop/format/op_records.h"

#include "libop/format/op_cells.h"
#include "libop/format/op_fields.h"
#include "libop/query/op_health.h"

static const char *const counter_names[OP_COUNTERS] = {
	[OP_RECEIVED] = "received",
	[OP_STORED] = "stored",
	[OP_FILTERED_IDLE] = "filtered_idle",
	[OP_FILTERED_PROCESS] = "filtered_process",
	[OP_FILTERED_IMAGE] = "filtered_image",
	[OP_DROPPED_DAMAGED] = "dropped_damaged",
	[OP_DROPPED_WRITE] = "dropped_write",
	[OP_LOST_SAMPLES] = "lost_samples",
	[OP_LOST_PROCESS_RECORDS] = "lost_process_records",
	[OP_THROTTLES] = "throttles",
	[OP_RECEIVED_WEIGHT] = "received_weight",
	[OP_EVENT_COUNT] = "event_count",
	[OP_TIME_ENABLED] = "time_enabled",
	[OP_TIME_RUNNING] = "time_running",
	[OP_TARGET_CPU_TIME] = "target_cpu_time",
	[OP_STACKS_WHOLE] = "stacks_whole",
	[OP_STACKS_CUT_COPY] = "stacks_cut_copy",
	[OP_STACKS_CUT_RULES] = "stacks_cut_rules",
	[OP_STACKS_CUT_INVALID] = "stacks_cut_invalid",
	[OP_STACKS_CUT_DEPTH] = "stacks_cut_depth",
	[OP_STACKS_CUT_PROCESS] = "stacks_cut_process",
	[OP_STACKS_IN_KERNEL] = "stacks_in_kernel",
	[OP_STACKS_CHECKED] = "stacks_checked",
	[OP_STACKS_DIFFERING] = "stacks_differing",
};

void op_write_plain_field(FILE *out, const struct op_field *field)
{
	char text[OP_NUMBER_SIZE];

	if (field->type == OP_FIELD_PERCENT) {
		fprintf(out, "%.6g", field->percent);
	} else if (field->type == OP_FIELD_FLAG) {
		fputs_unlocked(field->number ? "true" : "false", out);
	} else if (field->type == OP_FIELD_ADDRESS) {
		fputs_unlocked("0x", out);
		fputs_unlocked(op_hex_text(field->number, 1, text), out);
	} else {
		fputs_unlocked(op_decimal_text(field->number, text), out);
	}
}

void op_run_records(const struct op_selection *selection,
		    struct op_record_sink *sink)
{
	const struct op_profile *profile = &selection->profile;

	op_for_each (run, &profile->runs) {
		char begin[OP_TIME_TEXT_SIZE], end[OP_TIME_TEXT_SIZE];
		struct op_fields record = {};

		op_add_string(&record, "target", profile, run->target);
		op_add_string(&record, "unwinder", profile, run->unwinder);
		op_add_text(&record, "state",
			    op_run_state_name(op_run_state(selection, run)));
		op_add_text(&record, "begin", op_time_text(run->begin, begin));
		op_add_text(&record, "end", op_time_text(run->end, end));
		op_add_number(&record, "duration",
			      run->end > run->begin ?
				      (uint64_t)run->end - run->begin :
				      0);
		op_add_string(&record, "host", profile, run->host);
		op_add_string(&record, "kernel_release", profile,
			      run->kernel_release);
		op_add_string(&record, "machine", profile, run->machine);
		op_add_string(&record, "cpu_model", profile, run->cpu_model);
		op_add_id(&record, "cpu_mhz", run->cpu_mhz ?: OP_NONE);
		op_add_number(&record, "exit_status", op_run_exit_status(run));
		sink->write(sink, &record);
	}
}

static void add_counters(struct op_fields *record,
			 const struct op_account *account, int first, int end)
{
	for (int i = first; i < end; i++)
		op_add_number(record, counter_names[i], account->counters[i]);
}

void op_event_records(const struct op_profile *profile,
		      struct op_record_sink *sink)
{
	op_for_each (event, &profile->events) {
		struct op_account account = op_event_account(profile, event);
		uint32_t flags = event->key.flags;
		uint64_t gaps = op_event_is_traced(profile, event) ?
					account.counters[OP_THROTTLES] :
					0;
		struct op_fields record = {};

		account.counters[OP_THROTTLES] -= gaps;
		op_add_string(&record, "name", profile, event->key.name);
		op_add_string(&record, "description", profile,
			      event->description);
		op_add_field(&record, "period",
			     event->key.period ? OP_FIELD_NUMBER :
						 OP_FIELD_NULL,
			     event->key.period);
		op_add_id(&record, "frequency",
			  event->key.frequency ?: OP_NONE);
		op_add_number(&record, "unit_mask", event->key.unit_mask);
		op_add_field(&record, "kernel", OP_FIELD_FLAG,
			     flags & OP_EVENT_KERNEL);
		op_add_field(&record, "user", OP_FIELD_FLAG,
			     flags & OP_EVENT_USER);
		op_add_field(&record, "clock", OP_FIELD_FLAG,
			     flags & OP_EVENT_CLOCK);
		add_counters(&record, &account, 0, OP_STACKS_IN_KERNEL);
		op_add_percent(
			&record, "stacks_whole_percent",
			(struct op_tally){
				.samples = account.counters[OP_STACKS_WHOLE] },
			(struct op_tally){ .samples = op_stacks_recorded(
						   account.counters) });
		add_counters(&record, &account, OP_STACKS_IN_KERNEL,
			     OP_COUNTERS);
		op_add_number(&record, "trace_gaps", gaps);
		sink->write(sink, &record);
	}
}

static void add_image(struct op_fields *record,
		      const struct op_profile *profile,
		      const struct op_image_info *image)
{
	static const char *const kinds[OP_IMAGE_KINDS] = {
		[OP_IMAGE_FILE] = "file",
		[OP_IMAGE_FILE_OFFSETS] = "file",
		[OP_IMAGE_VDSO] = "vdso",
		[OP_IMAGE_KERNEL] = "kernel",
		[OP_IMAGE_MODULE] = "module",
		[OP_IMAGE_KERNEL_CODE] = "kernel code",
		[OP_IMAGE_ANONYMOUS] = "anonymous",
		[OP_IMAGE_JIT] = "jit",
		[OP_IMAGE_UNKNOWN] = "unknown",
		[OP_IMAGE_MARKER] = "marker",
	};

	op_add_string(record, "image", profile, image->key.path);
	op_add_string(record, "build_id", profile, image->key.id);
	op_add_text(record, "kind", kinds[image->key.kind]);
}

void op_unnamed_records(const struct op_profile *profile,
			const struct op_unnamed *unnamed,
			struct op_record_sink *sink)
{
	op_for_each (image, unnamed) {
		struct op_fields record = {};

		add_image(&record, profile,
			  &profile->images.items[image->image]);
		op_add_number(&record, "samples", image->samples);
		record.fields[record.count++] =
			(struct op_field){ "percent", OP_FIELD_PERCENT,
					   .percent = image->percent };
		op_add_text(&record, "reason", image->why->message);
		op_add_text(&record, "cure", image->why->hint);
		sink->write(sink, &record);
	}
}

static void add_column(struct op_fields *record, const struct op_report *report,
		       size_t position, struct op_tally tally)
{
	const struct op_profile *profile = report->profile;
	const struct op_column *column = &report->columns.list.items[position];

	op_add_number(record, "column", position);
	op_add_string(record, "event", profile,
		      profile->events.items[column->key.event].key.name);
	op_add_id(record, "tgid", column->key.tgid);
	op_add_id(record, "tid", column->key.tid);
	op_add_id(record, "cpu", column->key.cpu);
	op_add_number(record, "samples", tally.samples);
	op_add_number(record, "weight", tally.weight);
}

void op_column_records(const struct op_report *report,
		       struct op_record_sink *sink)
{
	for (size_t i = 0; i < report->columns.list.count; i++) {
		struct op_fields record = {};

		add_column(&record, report, i,
			   report->columns.list.items[i].total);
		op_add_number(&record, "event_index",
			      report->columns.list.items[i].key.event);
		sink->write(sink, &record);
	}
}

static void add_symbol(struct op_fields *record, const struct op_report *report,
		       const struct op_row *row)
{
	const struct op_profile *profile = report->profile;
	bool bounded = row->key.place.bounded;
	bool sized = bounded && !row->key.place.inlined;

	op_add_text(record, "symbol", row->symbol);
	op_add_string(record, "linkage_name", profile, row->key.place.name);
	op_add_field(record, "vma", bounded ? OP_FIELD_ADDRESS : OP_FIELD_NULL,
		     op_row_vma(report, row));
	op_add_field(record, "size", sized ? OP_FIELD_NUMBER : OP_FIELD_NULL,
		     sized ? profile->functions.items[row->function].key.size :
			     0);
}

void op_add_source(struct op_fields *record, const char *file, const char *line,
		   const struct op_report *report, uint32_t tallies)
{
	if (!report->options->debug_info)
		return;
	const struct op_source_place *place = &report->places[tallies];

	op_add_text(record, file, place->file ? place->file->path : NULL);
	op_add_id(record, line, place->line ?: OP_NONE);
}

void op_fill_share(struct op_fields *record, const struct op_report *report,
		   size_t column, struct op_tally tally)
{
	record->count = 0;
	add_column(record, report, column, tally);
	op_add_percent(record, "percent", tally,
		       report->columns.list.items[column].total);
}

void op_fill_row(struct op_fields *record, const struct op_report *report,
		 const struct op_row *row, const struct op_child *child,
		 size_t column, struct op_tally tally)
{
	const struct op_profile *profile = report->profile;
	const struct op_image_info *images = profile->images.items;
	uint32_t image = child ? child->key.image : row->key.place.image;

	op_fill_share(record, report, column, tally);
	op_add_string(record, "application", profile,
		      images[row->key.application].key.path);
	add_image(record, profile, &images[image]);
	if (report->options->level == OP_REPORT_IMAGES)
		return;
	add_symbol(record, report, row);
	if (child && report->options->level == OP_REPORT_DETAILS)
		op_add_field(record, "address", OP_FIELD_ADDRESS,
			     op_report_vma(report, image, child->key.address));
	op_add_source(record, "file", "line", report,
		      child ? child->tallies : row->tallies);
	if (report->options->inlines)
		op_add_field(record, "inlined", OP_FIELD_FLAG,
			     row->key.place.inlined);
}

void op_row_fields(const struct op_report *report, struct op_fields *record)
{
	op_fill_row(record, report, &(struct op_row){}, &(struct op_child){}, 0,
		    (struct op_tally){});
}

static void write_row(const struct op_report *report, const struct op_row *row,
		      const struct op_child *child, struct op_record_sink *sink)
{
	const struct op_tally *tallies = child ? op_row_tallies(report, child) :
						 op_row_tallies(report, row);
	struct op_fields record;

	for (size_t i = 0; i < report->columns.list.count; i++) {
		if (!tallies[i].samples)
			continue;
		op_fill_row(&record, report, row, child, i, tallies[i]);
		sink->write(sink, &record);
	}
}

void op_row_records(const struct op_report *report, struct op_record_sink *sink)
{
	op_for_each (row, &report->rows) {
		if (!row->child_count)
			write_row(report, row, NULL, sink);
		for (uint32_t i = 0; i < row->child_count; i++) {
			const struct op_child *child =
				&report->children.items[row->first_child + i];

			if (op_child_is_shown(report, row, child))
				write_row(report, row, child, sink);
		}
	}
}
