#include "trace/pt/report.h"

#include "libutil/op_cli.h"
#include "libutil/op_file.h"
#include "trace/report/report.h"

bool pt_is_perf_data(const char *path)
{
	op_auto(fd) int fd = op_open_regular(AT_FDCWD, path);
	op_auto(free) char *inner = op_format("%s/data", path);
	char magic[8];

	if (fd < 0 && inner)
		fd = op_open_regular(AT_FDCWD, inner);
	return fd >= 0 && op_read_at(fd, magic, sizeof(magic), 0) &&
	       (!memcmp(magic, "PERFILE2", sizeof(magic)) ||
		!memcmp(magic, "2ELIFREP", sizeof(magic)));
}

#ifdef HAVE_IPT
#include "trace/pt/packets.h"
#include "trace/pt/source.h"
#include "trace/report/output.h"

static struct op_error *choose_format(struct trace_options *options)
{
	static const struct trace_format listings[] = {
		{ .name = "insn", .write = pt_write_instructions },
		{ .name = "branches", .write = pt_write_branches },
	};
	trace_writer *write = options->format->write;

	if (options->rules.count)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"an instruction trace has no events for -e and -F to choose"),
			"narrow it with -g, --pid, --comm, --cpu or --time");
	if (options->view == TRACE_VIEW_INSTRUCTIONS ||
	    options->view == TRACE_VIEW_BRANCHES)
		options->format =
			&listings[options->view == TRACE_VIEW_BRANCHES];
	else if (write == trace_write_text)
		return trace_find_format("graph", &options->format);
	else if (write != trace_write_graph && write != trace_write_html &&
		 write != trace_write_chrome &&
		 write != trace_write_function_summary)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"an instruction trace cannot be shown as %s",
				options->format->name),
			"choose --insn, --calls, --branches, --packets, --summary=functions, --format=html or --format=chrome");
	return NULL;
}

static struct op_error *check_facts(const struct trace_options *options,
				    const struct trace_source *source)
{
	trace_writer *write = options->format->write;

	if (source->lacks_cpus && options->choice.cpus.count)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"--cpu: %s has a trace for each thread, and does not tell their CPUs",
				source->path),
			"choose with --pid, or record without --per-thread");
	if (!source->lacks_times ||
	    (!options->time &&
	     (write == trace_write_graph || write == pt_write_branches ||
	      write == pt_write_instructions)))
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "%s was recorded without times",
			     source->path),
		"record with intel_pt/tsc=1/, or count its instructions with opimport");
}

static void tell_of_file(const struct op_perf_data *data)
{
	const struct op_perf_tally *tally = op_perf_data_tally(data);

	if (tally->was_killed || tally->is_truncated)
		op_notify(&op_cli_stderr, "%s is %s; showing what it holds",
			  op_perf_data_name(data),
			  tally->was_killed ? "unfinished" : "truncated");
}

static struct op_error *report_packets(const struct trace_options *options,
				       const char *path)
{
	const struct trace_choice *choice = &options->choice;
	op_auto(trace_output) struct trace_output output = {};
	op_auto(perf_data) struct op_perf_data *data = NULL;

	if (options->time || options->functions.count || options->rules.count ||
	    choice->cpus.count || choice->tids.count || choice->comms.count)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "--packets shows the whole trace"),
			"to choose a part, use --insn, --calls or --branches");
	OP_TRY(op_perf_data_open(path, &data));
	if (options->output)
		OP_TRY(trace_output_open(options->output, op_perf_data_fd(data),
					 &output));
	OP_TRY(pt_print_packets(data, output.file ?: stdout));
	return output.file ? trace_output_finish(&output, options->output) :
			     NULL;
}

struct op_error *pt_report(struct trace_options *options, const char *path)
{
	const struct op_pt_options wanted = { &options->search,
					      &options->functions };
	op_auto(pt_trace) struct op_pt_trace *trace = NULL;

	if (options->view == TRACE_VIEW_PACKETS)
		return report_packets(options, path);
	OP_TRY(choose_format(options));
	OP_TRY(op_pt_open(path, &wanted, &trace));
	struct pt_source source = {
		.trace = trace,
		.choice = &options->choice,
		.chooses_functions = options->functions.count,
		.wants_recursion = options->summary_name,
	};

	options->style.nanoseconds = true;
	OP_TRY(pt_source_describe(&source, path));
	OP_TRY(check_facts(options, &source.source));
	OP_TRY(trace_choose_time(options, &source.source));
	struct op_error *err = trace_write_report(options, &source.source);

	tell_of_file(op_pt_facts(trace)->data);
	op_pt_account(trace, &op_cli_stderr);
	return err;
}
#else
struct op_error *pt_report(struct trace_options *options, const char *path)
{
	(void)options;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "%s: this build cannot decode Intel PT", path),
		"build opscope with libipt; for perf's samples, use opimport");
}
#endif
