#include "libop/format/op_cells.h"

#include <inttypes.h>
#include <math.h>

#include "libop/query/op_elapsed.h"

/* Cells are many and printf() is slow, so digits are written by hand. */
static inline char *digits_before(char *end, uint64_t number, unsigned base,
				  int digits)
{
	do {
		*--end = "0123456789abcdef"[number % base];
		number /= base;
	} while (--digits > 0 || number);
	return end;
}

const char *op_decimal_text(uint64_t number, char text[OP_NUMBER_SIZE])
{
	text[OP_NUMBER_SIZE - 1] = 0;
	return digits_before(text + OP_NUMBER_SIZE - 1, number, 10, 1);
}

const char *op_hex_text(uint64_t number, int digits, char text[OP_NUMBER_SIZE])
{
	text[OP_NUMBER_SIZE - 1] = 0;
	return digits_before(text + OP_NUMBER_SIZE - 1, number, 16, digits);
}

const char *op_percent_text(double percent, char text[OP_NUMBER_SIZE])
{
	if (percent <= 0)
		return "      0";
	if (percent <= 0.001) {
		snprintf(text, OP_NUMBER_SIZE, "%7.1e", percent);
		return text;
	}
	long scaled = lrint(fmin(percent, 100) * 10000);

	if (scaled >= 1000000)
		return "100.000";
	memcpy(text, "  .    ", 8);
	digits_before(text + 2, scaled / 10000, 10, 1);
	digits_before(text + 7, scaled % 10000, 10, 4);
	return text;
}

void op_line_pad(struct op_line *line)
{
	static const char spaces[] = "                                ";
	const size_t chunk = sizeof(spaces) - 1;
	size_t left = line->padding;
	FILE *out = line->out;

	while (left > 8)
		left -= fwrite_unlocked(spaces, 1, OP_MIN(left, chunk), out) ?:
				left;
	for (; left; left--)
		putc_unlocked(' ', out);
	line->padding = 0;
}

void op_line_number(struct op_line *line, const char *text, size_t width)
{
	FILE *out = line->out;
	size_t length = 0;

	op_line_pad(line);
	for (; text[length]; length++)
		putc_unlocked(text[length], out);
	line->padding = length < width ? width - length : 1;
}

void op_line_cell(struct op_line *line, const char *text, size_t width)
{
	op_line_pad(line);
	size_t length = op_write_printable(line->out, text);

	line->padding = length < width ? width - length : 1;
}

void op_line_extend(struct op_line *line, const char *text)
{
	size_t length = op_write_printable(line->out, text);

	line->padding = length < line->padding ? line->padding - length : 1;
}

void op_line_end(struct op_line *line)
{
	putc_unlocked('\n', line->out);
	line->padding = 0;
}

uint64_t op_report_period(const struct op_report *report, uint32_t event)
{
	uint64_t period = report->profile->events.items[event].key.period;
	struct op_tally total = {};

	op_for_each (column, &report->columns.list)
		if (column->key.event == event)
			op_tally_add(&total, column->total);
	return period || !total.samples ? period : total.weight / total.samples;
}

static void write_or(FILE *out, const struct op_profile *profile,
		     op_string text, const char *fallback)
{
	op_write_printable(out,
			   text ? op_profile_text(profile, text) : fallback);
}

static void write_cpu(FILE *out, const struct op_profile *profile)
{
	const struct op_run *run =
		&profile->runs.items[profile->runs.count - 1];

	fputs("CPU: ", out);
	write_or(out, profile, run->cpu_model ?: run->machine, "unknown");
	if (run->cpu_mhz)
		fprintf(out, ", speed %" PRIu32 " MHz (estimated)",
			run->cpu_mhz);
	putc('\n', out);
}

static void write_event(FILE *out, const struct op_report *report,
			uint32_t position)
{
	const struct op_profile *profile = report->profile;
	const struct op_event_info *event = &profile->events.items[position];

	if (op_is_elapsed(profile)) {
		write_or(out, profile, event->description, "");
		putc('\n', out);
		return;
	}
	fputs("Counted ", out);
	write_or(out, profile, event->key.name, "unknown");
	fputs(" events (", out);
	write_or(out, profile, event->description ?: event->key.name,
		 "unknown");
	putc(')', out);
	if (!(report->selection->merge & OP_MERGE_UNIT_MASK)) {
		fprintf(out, " with a unit mask of 0x%02" PRIx32 " (",
			event->key.unit_mask);
		write_or(out, profile, event->mask_description,
			 event->key.unit_mask ? "multiple flags" :
						"No unit mask");
		putc(')', out);
	}
	fprintf(out, " count %" PRIu64 "\n",
		op_report_period(report, position));
}

/* What tells one column from the others, if not its event. */
struct axis_value {
	const char *tag, *sentence, *value;
};

static struct axis_value axis_value(const struct op_report *report,
				    const struct op_column *column,
				    char text[OP_NUMBER_SIZE])
{
	struct axis_value axis = {};
	uint32_t number = OP_NONE;

	if (report->columns.axes & OP_AXIS_CPU) {
		axis = (struct axis_value){ "cpu", "Samples on CPU", NULL };
		number = column->key.cpu;
	} else if (report->columns.axes & OP_AXIS_TID) {
		axis = (struct axis_value){ "tid",
					    "Processes with a thread ID of",
					    NULL };
		number = column->key.tid;
	} else if (report->columns.axes & OP_AXIS_TGID) {
		axis = (struct axis_value){
			"tgid", "Processes with a thread group ID of", NULL
		};
		number = column->key.tgid;
	}
	axis.value = number == OP_NONE ? "all" : op_decimal_text(number, text);
	return axis;
}

void op_write_header(FILE *out, const struct op_report *report)
{
	char text[OP_NUMBER_SIZE];

	write_cpu(out, report->profile);
	op_for_each (column, &report->columns.list) {
		struct axis_value axis = axis_value(report, column, text);

		if (!axis.tag || column == report->columns.list.items)
			write_event(out, report, column->key.event);
		if (axis.tag)
			fprintf(out, "%s %s\n", axis.sentence, axis.value);
	}
}

void op_column_label(const struct op_report *report,
		     const struct op_column *column, char *label, size_t size)
{
	const struct op_profile *profile = report->profile;
	char text[OP_NUMBER_SIZE];
	struct axis_value axis = axis_value(report, column, text);

	if (!axis.tag && op_is_elapsed(profile)) {
		snprintf(label, size, "%s",
			 op_profile_text(profile,
					 profile->events.items->key.name));
		return;
	}
	if (!axis.tag) {
		axis.tag = op_profile_text(
			profile,
			profile->events.items[column->key.event].key.name);
		axis.value = op_decimal_text(
			op_report_period(report, column->key.event), text);
	}
	if ((size_t)snprintf(label, size, "%s:%s", axis.tag, axis.value) >=
	    size)
		memcpy(label + size - sizeof("..."), "...", sizeof("..."));
}
