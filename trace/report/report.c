/* optrace report: read a trace, and write it in one of the formats. */
#include "trace/report/report.h"

#include "libutil/op_time.h"
#include "libutil/op_time_range.h"
#include "trace/commands.h"
#include "trace/pt/report.h"
#include "trace/report/dat_source.h"
#include "trace/report/filter.h"
#include "trace/report/output.h"

static bool needs_date(const struct op_moment *moment)
{
	return moment->kind == OP_MOMENT_FROM_NOW ||
	       moment->kind >= OP_MOMENT_CLOCK;
}

/* A time that was copied from a report stands for all that round to it. */
static void allow_for_rounding(const struct trace_options *options,
			       struct op_moment *moment)
{
	if (moment->kind == OP_MOMENT_EPOCH && moment->precision == 1000 &&
	    !options->style.nanoseconds)
		moment->time -= 500;
}

/* Its message would give the seconds since boot as dates in 1970. */
static struct op_error *backwards(struct op_error *err)
{
	op_error_destroy(err);
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "its end is not after its start"),
		"put the earlier time first; the end itself is left out");
}

/* No machine has been up for so long, so later times are dates. */
static bool is_date(int64_t time)
{
	return time >= 946684800 * OP_SECOND;
}

/* Moves a time of the trace's own clock, as it was typed, by @offset. */
static void shift(struct op_moment *moment, int64_t offset)
{
	if (moment->kind == OP_MOMENT_EPOCH && !is_date(moment->time))
		moment->time += offset;
}

/* Resolve @range in a clock that is ahead of the trace's by @offset. */
static struct op_error *resolve(struct op_time_range range,
				struct op_time_frame frame, int64_t offset,
				struct trace_choice *choice)
{
	shift(&range.from, offset);
	shift(&range.to, offset);
	frame.start += offset;
	frame.end = OP_MIN(frame.end, INT64_MAX - offset) + offset;
	OP_TRY(op_time_range_resolve(&range, &frame, &choice->begin,
				     &choice->end));
	if (choice->begin > INT64_MIN + offset)
		choice->begin -= offset;
	if (choice->end != INT64_MAX && choice->end > INT64_MIN + offset)
		choice->end -= offset;
	return NULL;
}

static struct op_error *choose_time(struct trace_options *options,
				    struct trace_source *source)
{
	struct op_time_frame frame = { .now = op_now(CLOCK_REALTIME),
				       .start = source->start };
	struct op_time_range range;

	OP_TRY(op_parse_time_range(options->time, &range));
	allow_for_rounding(options, &range.from);
	allow_for_rounding(options, &range.to);
	bool dated = needs_date(&range.from) || needs_date(&range.to);
	int64_t offset = dated && !is_date(source->start) && source->stream ?
				 source->stream->file.origin.wall_offset :
				 0;

	if (dated && !is_date(source->start + offset))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"this trace's clock does not tell the time of day"),
			"give seconds as the report shows them, or +5s..+8s from its start, or end-1s");
	if (dated || range.from.kind == OP_MOMENT_FROM_END ||
	    range.to.kind == OP_MOMENT_FROM_END)
		OP_TRY(source->find_end(source, &frame.end));
	struct op_error *err = resolve(range, frame, offset, &options->choice);

	return err && !dated ? backwards(err) : err;
}

struct op_error *trace_choose_time(struct trace_options *options,
				   struct trace_source *source)
{
	struct op_error *err =
		options->time ? choose_time(options, source) : NULL;

	return err ? op_error_wrap(err, "--time=%s", options->time) : NULL;
}

struct op_error *trace_write_report(const struct trace_options *options,
				    struct trace_source *source)
{
	op_auto(trace_output) struct trace_output output = {};
	struct trace_report report = { source,		NULL,
				       options->output, options->style,
				       &op_cli_stderr,	&options->choice };

	if (options->format->directory)
		return options->format->write(&report);
	if (options->output)
		OP_TRY(trace_output_open(options->output, source->fd, &output));
	report.out = output.file ?: stdout;
	OP_TRY(options->format->write(&report));
	if (output.file)
		return trace_output_finish(&output, options->output);
	fflush(stdout);
	return NULL;
}

static struct op_error *report_events(struct trace_options *options,
				      const char *path)
{
	op_auto(trace_stream) struct trace_stream *stream = NULL;
	op_auto(trace_filter) struct trace_filter *filter = NULL;

	OP_TRY(trace_stream_open(path, &stream));
	if (options->functions.count ||
	    (options->view && options->view != TRACE_VIEW_CALLS))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"%s holds events, and --insn, --branches, --packets and -g need an instruction trace",
				path),
			"record one with optrace record -e intel_pt//");
	struct trace_dat_source source =
		trace_dat_source(path, stream, &options->choice, NULL);

	OP_TRY(trace_choose_time(options, &source.source));
	if (options->rules.count)
		OP_TRY(trace_filter_create(&options->rules, &stream->types,
					   &filter));
	source.filter = filter;
	OP_TRY(trace_write_report(options, &source.source));
	if (source.refused_event && !source.passed_event)
		op_notify(
			&op_cli_stderr, "no event passes the filters%s",
			options->time ?
				"; in --time, a number is seconds as the report shows them, and +1s..+2s counts from the start" :
				"");
	trace_stream_account(stream, path, &op_cli_stderr);
	return NULL;
}

struct op_error *trace_command_report(int argc, const char **argv, int *status)
{
	op_auto(trace_options) struct trace_options options = {};

	(void)status;
	OP_TRY(trace_options_parse(argc, argv, &options));
	const char *path = options.input ?: "trace.dat";

	return pt_is_perf_data(path) ? pt_report(&options, path) :
				       report_events(&options, path);
}
