#include "daemon/ocount_output.h"

#include <inttypes.h>
#include <string.h>

#include "libutil/op_time.h"

enum {
	NAME_MARGIN = 8,
	PLACE_WIDTH = 10,
	COUNT_WIDTH = 25,
	GROUPED_SIZE = sizeof("18,446,744,073,709,551,615")
};

struct op_reading total_reading(const struct op_counters *counters,
				const struct op_reading *readings,
				size_t position)
{
	struct op_reading sum = {};

	for (size_t place = 0; place < counters->places.count; place++) {
		const struct op_reading *one =
			&readings[place * counters->events->count + position];

		sum.count += one->count;
		sum.enabled += one->enabled;
		sum.running += one->running;
	}
	return sum;
}

/* With commas whatever the locale, since scripts read it. */
static const char *grouped(uint64_t number, char text[GROUPED_SIZE])
{
	char *at = text + GROUPED_SIZE - 1;
	int digits = 0;

	*at = '\0';
	do {
		if (digits && digits % 3 == 0)
			*--at = ',';
		*--at = (char)('0' + number % 10);
		digits++;
	} while (number /= 10);
	return at;
}

static int name_width(const struct op_events *events)
{
	size_t longest = 0;

	op_for_each (event, events)
		longest = OP_MAX(longest, strlen(event->label));
	return (int)longest + NAME_MARGIN;
}

static void write_row(const struct count_output *output,
		      const struct op_event *event, uint32_t place,
		      struct op_reading reading)
{
	FILE *out = output->file;
	char text[GROUPED_SIZE];
	double percent = 100 * (double)reading.running /
			 (double)OP_MAX(reading.enabled, 1);

	if (output->brief) {
		if (output->separate)
			fprintf(out, "%u,", place);
		fprintf(out, "%s,%" PRIu64 ",%.2f\n", event->label,
			reading.count, percent);
		return;
	}
	fprintf(out, "\t%-*s", name_width(output->counters->events),
		event->label);
	if (output->separate)
		fprintf(out, "%-*u", PLACE_WIDTH, place);
	fprintf(out, "%-*s ", COUNT_WIDTH - 1, grouped(reading.count, text));
	if (reading.running)
		fprintf(out, "%.2f\n", percent);
	else
		fputs("Event not counted\n", out);
}

static void write_rows(const struct count_output *output,
		       const struct op_reading *readings)
{
	const struct op_counters *counters = output->counters;
	const struct op_events *events = counters->events;

	for (size_t i = 0; i < events->count; i++) {
		if (!output->separate) {
			write_row(output, &events->items[i], 0,
				  total_reading(counters, readings, i));
			continue;
		}
		for (size_t place = 0; place < counters->places.count; place++)
			write_row(output, &events->items[i],
				  counters->places.items[place],
				  readings[place * events->count + i]);
	}
}

static bool any_is_scaled(const struct op_counters *counters,
			  const struct op_reading *readings)
{
	const struct op_events *events = counters->events;

	for (size_t i = 0; i < counters->places.count * events->count; i++)
		if (op_reading_is_scaled(&events->items[i % events->count],
					 &readings[i]))
			return true;
	return false;
}

static void write_titles(const struct count_output *output,
			 const struct op_reading *readings)
{
	const struct op_counters *counters = output->counters;
	FILE *out = output->file;

	fprintf(out, "Event counts (%s) for ",
		any_is_scaled(counters, readings) ? "scaled" : "actual");
	op_write_printable(out, output->subject);
	fprintf(out, ":\n\t%-*s", name_width(counters->events), "Event");
	if (output->separate)
		fprintf(out, "%-*s", PLACE_WIDTH,
			counters->per_task ? "Task ID" : "CPU");
	fprintf(out, "%-*s%% time counted\n", COUNT_WIDTH, "Count");
}

static void write_duration(FILE *out, int64_t nanoseconds)
{
	int64_t tenths = (nanoseconds + OP_SECOND / 20) / (OP_SECOND / 10);
	int minutes = (int)(tenths / 600);

	fputs("Events were actively counted for ", out);
	if (minutes)
		fprintf(out, "%d minute%s and ", minutes,
			minutes > 1 ? "s" : "");
	if (nanoseconds < OP_SECOND)
		fprintf(out, "%" PRId64 " nanoseconds.\n", nanoseconds);
	else
		fprintf(out, "%.1f seconds.\n", (double)(tenths % 600) / 10);
}

void write_run(const struct count_output *output,
	       const struct op_reading *readings, int64_t nanoseconds)
{
	putc('\n', output->file);
	if (!output->brief) {
		write_duration(output->file, nanoseconds);
		write_titles(output, readings);
	}
	write_rows(output, readings);
}

void write_interval(const struct count_output *output,
		    const struct op_reading *readings)
{
	const char *lead = "Current time (seconds since epoch): ";

	if (output->brief)
		lead = output->counters->from_exec ? "timestamp," : "t:";
	fprintf(output->file, "\n%s%" PRId64 "\n", lead,
		op_now(CLOCK_REALTIME) / OP_SECOND);
	if (!output->brief)
		write_titles(output, readings);
	write_rows(output, readings);
}
