#include "libop/format/op_records.h"

#include "libop/format/op_cells.h"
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

static void add(struct op_fields *record, const char *name,
		enum op_field_type type, uint64_t number)
{
	record->fields[record->count++] =
		(struct op_field){ name, type, .number = number };
}

static void add_number(struct op_fields *record, const char *name,
		       uint64_t number)
{
	add(record, name, OP_FIELD_NUMBER, number);
}

/* Null if @number is OP_NONE. */
static void add_id(struct op_fields *record, const char *name, uint32_t number)
{
	add(record, name, number == OP_NONE ? OP_FIELD_NULL : OP_FIELD_NUMBER,
	    number);
}

/* Null if @text is empty. */
static void add_text(struct op_fields *record, const char *name,
		     const char *text)
{
	record->fields[record->count++] = (struct op_field){
		name, text && *text ? OP_FIELD_TEXT : OP_FIELD_NULL,
		.text = text
	};
}

static void add_string(struct op_fields *record, const char *name,
		       const struct op_profile *profile, op_string string)
{
	add_text(record, name, op_profile_text(profile, string));
}

static void add_percent(struct op_fields *record, double percent)
{
	record->fields[record->count++] =
		(struct op_field){ "percent", OP_FIELD_PERCENT,
				   .percent = percent };
}

void op_run_records(const struct op_selection *selection,
		    struct op_record_sink *sink)
{
	const struct op_profile *profile = &selection->profile;

	op_for_each (run, &profile->runs) {
		char begin[OP_TIME_TEXT_SIZE], end[OP_TIME_TEXT_SIZE];
		struct op_fields record = {};

		add_string(&record, "target", profile, run->target);
		add_text(&record, "state",
			 op_run_state_name(op_run_state(selection, run)));
		add_text(&record, "begin", op_time_text(run->begin, begin));
		add_text(&record, "end", op_time_text(run->end, end));
		add_number(&record, "duration",
			   run->end > run->begin ?
				   (uint64_t)run->end - run->begin :
				   0);
		add_string(&record, "host", profile, run->host);
		add_string(&record, "kernel_release", profile,
			   run->kernel_release);
		add_string(&record, "machine", profile, run->machine);
		add_string(&record, "cpu_model", profile, run->cpu_model);
		add_id(&record, "cpu_mhz", run->cpu_mhz ?: OP_NONE);
		sink->write(sink, &record);
	}
}

void op_event_records(const struct op_profile *profile,
		      struct op_record_sink *sink)
{
	op_for_each (event, &profile->events) {
		struct op_account account = op_event_account(profile, event);
		uint32_t flags = event->key.flags;
		struct op_fields record = {};

		add_string(&record, "name", profile, event->key.name);
		add_string(&record, "description", profile, event->description);
		add(&record, "period",
		    event->key.period ? OP_FIELD_NUMBER : OP_FIELD_NULL,
		    event->key.period);
		add_id(&record, "frequency", event->key.frequency ?: OP_NONE);
		add_number(&record, "unit_mask", event->key.unit_mask);
		add(&record, "kernel", OP_FIELD_FLAG, flags & OP_EVENT_KERNEL);
		add(&record, "user", OP_FIELD_FLAG, flags & OP_EVENT_USER);
		add(&record, "clock", OP_FIELD_FLAG, flags & OP_EVENT_CLOCK);
		for (int i = 0; i < OP_COUNTERS; i++)
			add_number(&record, counter_names[i],
				   account.counters[i]);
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

	add_string(record, "image", profile, image->key.path);
	add_string(record, "build_id", profile, image->key.id);
	add_text(record, "kind", kinds[image->key.kind]);
}

void op_unnamed_records(const struct op_profile *profile,
			const struct op_unnamed *unnamed,
			struct op_record_sink *sink)
{
	op_for_each (image, unnamed) {
		struct op_fields record = {};

		add_image(&record, profile,
			  &profile->images.items[image->image]);
		add_number(&record, "samples", image->samples);
		add_percent(&record, image->percent);
		add_text(&record, "reason", image->why->message);
		add_text(&record, "cure", image->why->hint);
		sink->write(sink, &record);
	}
}

static void add_column(struct op_fields *record, const struct op_report *report,
		       size_t position, struct op_tally tally)
{
	const struct op_profile *profile = report->profile;
	const struct op_column *column = &report->columns.list.items[position];

	add_number(record, "column", position);
	add_string(record, "event", profile,
		   profile->events.items[column->key.event].key.name);
	add_id(record, "tgid", column->key.tgid);
	add_id(record, "tid", column->key.tid);
	add_id(record, "cpu", column->key.cpu);
	add_number(record, "samples", tally.samples);
	add_number(record, "weight", tally.weight);
}

void op_column_records(const struct op_report *report,
		       struct op_record_sink *sink)
{
	for (size_t i = 0; i < report->columns.list.count; i++) {
		struct op_fields record = {};

		add_column(&record, report, i,
			   report->columns.list.items[i].total);
		add_number(&record, "event_index",
			   report->columns.list.items[i].key.event);
		sink->write(sink, &record);
	}
}

static void add_symbol(struct op_fields *record, const struct op_report *report,
		       const struct op_row *row)
{
	const struct op_profile *profile = report->profile;
	bool bounded = row->key.place.bounded;

	add_text(record, "symbol", row->symbol);
	add_string(record, "linkage_name", profile, row->key.place.name);
	add(record, "vma", bounded ? OP_FIELD_ADDRESS : OP_FIELD_NULL,
	    op_row_vma(report, row));
	add(record, "size", bounded ? OP_FIELD_NUMBER : OP_FIELD_NULL,
	    bounded ? profile->functions.items[row->function].key.size : 0);
}

/* @child stands for the row itself in a report without children. */
static void fill_row(struct op_fields *record, const struct op_report *report,
		     const struct op_row *row, const struct op_child *child,
		     size_t column, struct op_tally tally)
{
	const struct op_profile *profile = report->profile;
	const struct op_image_info *images = profile->images.items;

	record->count = 0;
	add_column(record, report, column, tally);
	add_percent(
		record,
		op_percent(tally, report->columns.list.items[column].total));
	add_string(record, "application", profile,
		   images[row->key.application].key.path);
	add_image(record, profile, &images[child->key.image]);
	if (report->options->level != OP_REPORT_IMAGES)
		add_symbol(record, report, row);
	if (report->options->level == OP_REPORT_DETAILS)
		add(record, "address", OP_FIELD_ADDRESS,
		    op_report_vma(report, child->key.image,
				  child->key.address));
}

void op_row_fields(const struct op_report *report, struct op_fields *record)
{
	fill_row(record, report, &(struct op_row){}, &(struct op_child){}, 0,
		 (struct op_tally){});
}

static void write_row(const struct op_report *report, const struct op_row *row,
		      const struct op_child *child, struct op_record_sink *sink)
{
	const struct op_tally *tallies = op_row_tallies(report, child);
	struct op_fields record;

	for (size_t i = 0; i < report->columns.list.count; i++) {
		if (!tallies[i].samples)
			continue;
		fill_row(&record, report, row, child, i, tallies[i]);
		sink->write(sink, &record);
	}
}

void op_row_records(const struct op_report *report, struct op_record_sink *sink)
{
	op_for_each (row, &report->rows) {
		struct op_child itself = { .key.image = row->key.place.image,
					   .tallies = row->tallies };

		if (!row->child_count)
			write_row(report, row, &itself, sink);
		for (uint32_t i = 0; i < row->child_count; i++) {
			const struct op_child *child =
				&report->children.items[row->first_child + i];

			if (op_child_is_shown(report, row, child))
				write_row(report, row, child, sink);
		}
	}
}
