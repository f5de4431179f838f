/* pprof's profile.proto, gzipped. Each event has two values: samples, weight.
 */
#include "libop/db/op_period.h"
#include "libop/format/op_formats.h"
#include "libop/format/op_pprof.h"

enum {
	TYPE_NAME = 1,
	TYPE_UNIT,
};

enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL,
};

enum {
	LABEL_KEY = 1,
	LABEL_TEXT,
	LABEL_NUMBER,
	LABEL_UNIT,
};

/* The counts that pprof cannot tell apart. */
struct sample {
	struct {
		uint32_t stack, column, tgid;
		op_string comm, cgroup;
	} key;
	struct op_tally tally;
};

struct samples {
	OP_TABLE(struct sample) list;
};

static void op_drop_samples(struct samples *samples)
{
	op_table_clear(&samples->list);
}

static void op_drop_pprof(struct op_pprof *pprof)
{
	op_drop_proto(&pprof->proto);
	op_locations_clear(&pprof->locations);
	op_strings_clear(&pprof->strings);
}

static void write_type(struct op_pprof *pprof, unsigned int field,
		       const char *name, const char *unit)
{
	size_t opened = op_proto_open(&pprof->proto, field);

	op_pprof_text(pprof, TYPE_NAME, name);
	op_pprof_text(pprof, TYPE_UNIT, unit);
	op_proto_close(&pprof->proto, opened);
}

/* Servers that take profiles know CPU time by the names that Go gives it. */
static struct op_error *write_event(struct op_pprof *pprof,
				    const struct op_located_event *event)
{
	bool alone = pprof->locations.events.count == 1;
	const char *name = alone && event->is_clock ? "cpu" : event->name;
	const char *unit = event->is_clock ? "nanoseconds" : "count";
	op_auto(free) char *samples = op_format("%s_samples", name);

	if (!samples)
		return op_error_nomem();
	write_type(pprof, OP_PPROF_SAMPLE_TYPE, alone ? "samples" : samples,
		   "count");
	write_type(pprof, OP_PPROF_SAMPLE_TYPE, name, unit);
	if (event != pprof->locations.events.items)
		return NULL;
	write_type(pprof, OP_PPROF_PERIOD_TYPE, name, unit);
	op_proto_number(&pprof->proto, OP_PPROF_PERIOD,
			event->total.weight / OP_MAX(event->total.samples, 1));
	op_pprof_text(pprof, OP_PPROF_DEFAULT_SAMPLE_TYPE, name);
	return NULL;
}

static void write_time(struct op_pprof *pprof)
{
	struct op_period period = OP_NO_TIME;

	op_for_each (run, &pprof->locations.profile->runs)
		op_period_join(&period,
			       (struct op_period){ run->begin, run->end });
	period = op_period_or_zero(period);
	op_proto_number(&pprof->proto, OP_PPROF_TIME, period.begin);
	op_proto_number(&pprof->proto, OP_PPROF_DURATION,
			op_time_between(period.begin, period.end));
}

static void write_text_label(struct op_pprof *pprof, const char *key,
			     op_string text)
{
	if (!text)
		return;
	size_t opened = op_proto_open(&pprof->proto, SAMPLE_LABEL);

	op_pprof_text(pprof, LABEL_KEY, key);
	op_pprof_text(pprof, LABEL_TEXT,
		      op_profile_text(pprof->locations.profile, text));
	op_proto_close(&pprof->proto, opened);
}

static void write_number_label(struct op_pprof *pprof, const char *key,
			       uint32_t number)
{
	if (number == OP_NONE)
		return;
	op_string name = op_pprof_string(pprof, key);
	size_t opened = op_proto_open(&pprof->proto, SAMPLE_LABEL);

	op_proto_number(&pprof->proto, LABEL_KEY, name);
	op_proto_number(&pprof->proto, LABEL_NUMBER, number);
	/* pprof assumes this unit, but drops a 0 that comes without one. */
	if (!number)
		op_proto_number(&pprof->proto, LABEL_UNIT, name);
	op_proto_close(&pprof->proto, opened);
}

static void write_stack(struct op_pprof *pprof, uint32_t stack)
{
	const struct op_locations *locations = &pprof->locations;
	const struct op_stack *stacks = locations->profile->stacks.items;
	size_t opened = op_proto_open(&pprof->proto, SAMPLE_LOCATIONS);

	for (; stack != OP_NONE; stack = stacks[stack].key.caller)
		op_proto_varint(&pprof->proto,
				op_location_of_stack(locations, stack) + 1);
	op_proto_close(&pprof->proto, opened);
}

static void write_values(struct op_pprof *pprof, const struct sample *sample)
{
	const struct op_locations *locations = &pprof->locations;
	uint32_t own = locations->event_of_column.items[sample->key.column];
	size_t opened = op_proto_open(&pprof->proto, SAMPLE_VALUES);

	for (size_t i = 0; i < locations->events.count; i++) {
		struct op_tally tally =
			i == own ? sample->tally : (struct op_tally){};

		op_proto_varint(&pprof->proto, tally.samples);
		op_proto_varint(&pprof->proto, tally.weight);
	}
	op_proto_close(&pprof->proto, opened);
}

static void write_sample(struct op_pprof *pprof, const struct sample *sample)
{
	const struct op_column *column =
		&pprof->locations.columns.list.items[sample->key.column];
	size_t opened = op_proto_open(&pprof->proto, OP_PPROF_SAMPLE);

	write_stack(pprof, sample->key.stack);
	write_values(pprof, sample);
	write_text_label(pprof, "comm", sample->key.comm);
	write_text_label(pprof, "cgroup", sample->key.cgroup);
	write_number_label(pprof, "tgid", sample->key.tgid);
	write_number_label(pprof, "tid", column->key.tid);
	write_number_label(pprof, "cpu", column->key.cpu);
	op_proto_close(&pprof->proto, opened);
}

static struct op_error *write_samples(struct op_pprof *pprof, bool with_tgid)
{
	const struct op_profile *profile = pprof->locations.profile;
	op_auto(samples) struct samples samples = {};

	op_for_each (count, &profile->counts) {
		const struct op_task *task =
			&profile->tasks.items[count->key.task];
		struct sample sample = {
			.key = { count->key.stack,
				 op_column_of_count(&pprof->locations, count),
				 with_tgid ? task->key.tgid : OP_NONE,
				 task->key.comm, task->key.cgroup }
		};
		uint32_t row = 0;

		OP_TRY(op_table_intern(&samples.list, &sample, &row));
		op_tally_add(
			&samples.list.items[row].tally,
			(struct op_tally){ count->samples, count->weight });
	}
	op_for_each (sample, &samples.list)
		write_sample(pprof, sample);
	return NULL;
}

/* A string must be UTF-8, and pprof prints it on a terminal as it is. */
static struct op_error *write_strings(struct op_pprof *pprof)
{
	op_auto(free) char *text = NULL;
	size_t size = 0;
	op_auto(file) FILE *spelling = open_memstream(&text, &size);

	if (!spelling)
		return op_error_nomem();
	for (size_t i = 0; i <= pprof->strings.starts.count; i++) {
		size_t opened = op_proto_open(&pprof->proto, OP_PPROF_STRING);

		if (fseeko(spelling, 0, SEEK_SET))
			return op_error_nomem();
		op_write_printable(spelling,
				   op_strings_get(&pprof->strings, i));
		if (fflush(spelling) || ferror(spelling))
			return op_error_nomem();
		op_proto_bytes(&pprof->proto, text, size);
		op_proto_close(&pprof->proto, opened);
	}
	return NULL;
}

static struct op_error *write_document(FILE *out,
				       const struct op_document *document)
{
	const struct op_selection *selection = document->selection;
	const struct op_report_options *options = document->request.options;
	op_auto(pprof) struct op_pprof pprof = {};

	OP_TRY(op_locations_find(selection, options, &pprof.locations));
	OP_TRY(op_proto_start(&pprof.proto, out));
	op_for_each (event, &pprof.locations.events)
		OP_TRY(write_event(&pprof, event));
	write_time(&pprof);
	OP_TRY(write_samples(&pprof, !(selection->merge & OP_MERGE_TGID)));
	OP_TRY(op_pprof_write_code(&pprof, options));
	OP_TRY(write_strings(&pprof));
	return op_proto_finish(&pprof.proto);
}

const struct op_output_format op_pprof_format = {
	.name = "pprof",
	.shape = OP_SHAPE_SAMPLES,
	.keep = OP_DIMENSION_COMM | OP_DIMENSION_TGID | OP_DIMENSION_CGROUP,
	.traits = OP_FORMAT_SYMBOLS | OP_FORMAT_OWN_ORDER | OP_FORMAT_BINARY,
	.refuses = (const char *const[]){ "--inverted", "--tree", "--stats",
					  "--by", "--threshold",
					  "--accumulated", NULL },
	.write = write_document,
};
