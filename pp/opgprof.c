/* opgprof: the samples of one binary as a gmon.out for gprof. */
#include <errno.h>
#include <inttypes.h>

#include "libop/format/op_gmon.h"
#include "libop/image/op_archive.h"
#include "libop/query/op_coverage_notes.h"
#include "libop/query/op_health.h"
#include "pp/pp_functions.h"

static char *output_filename;

static const struct poptOption options[] = {
	{ "output-filename", 'o', POPT_ARG_STRING, &output_filename, 0,
	  "write to this file (default: gmon.out)", "FILE" },
	OP_CLI_ALIAS("output", POPT_ARG_STRING, &output_filename),
	{ "threshold", 't', POPT_ARG_STRING, &pp_functions.threshold, 0,
	  "leave out functions with a smaller share", "PERCENT" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, pp_common_options, 0,
	  "Common options:", NULL },
	OP_CLI_HELP,
	OP_CLI_EXAMPLES("\n  opgprof ./mill && gprof -b ./mill gmon.out"),
	POPT_TABLEEND
};

static struct op_error *require_one_event(const struct op_locations *locations)
{
	const struct op_located_event *events = locations->events.items;

	if (locations->events.count == 1)
		return NULL;
	return op_error_hint(op_error_new(OP_ERROR_USAGE,
					  "gprof cannot show both %s and %s",
					  events[0].name, events[1].name),
			     "choose one with event: or count:");
}

static struct op_error *find_only_image(const struct op_locations *locations,
					uint32_t *ret)
{
	const struct op_profile *profile = locations->profile;
	op_auto(free) uint64_t *samples =
		calloc(profile->images.count, sizeof(*samples));
	uint32_t most = 0;
	size_t images = 0;

	if (!samples)
		return op_error_nomem();
	op_for_each (count, &profile->counts) {
		uint32_t image = op_count_frame(profile, count)->key.image;

		image = locations->labels.images[image].principal;
		images += !samples[image];
		samples[image] += count->samples;
		most = samples[image] > samples[most] ? image : most;
	}
	*ret = most;
	if (images <= 1)
		return NULL;
	return op_error_hint(
		op_error_new(
			OP_ERROR_USAGE,
			"gprof shows one build of one binary, but the samples lie in %zu",
			images),
		"name one, such as %s; tell its builds apart with time: or session:",
		op_profile_text(profile, profile->images.items[most].key.path));
}

/* gprof will need the same file. */
static struct op_error *open_symbols(struct op_source_lines *lines,
				     uint32_t image, struct op_elf **ret)
{
	const struct op_profile *profile = lines->profile;
	struct op_symbols *symbols = NULL;

	OP_TRY(op_source_lines_symbols(lines, image, &symbols));
	if (!symbols)
		return op_error_hint(
			op_error_new(
				OP_ERROR_MISSING,
				"%s has no file for gprof to read",
				op_profile_text(
					profile,
					profile->images.items[image].key.path)),
			"use opreport --format=callgrind or pprof");
	if (op_symbols_source(symbols) != OP_SOURCE_COMPLETE)
		return op_symbols_explain_missing(
			symbols, "has no symbol table, which gprof needs");
	return op_symbols_open_names(symbols, ret);
}

static struct op_error *write_file(const struct op_buffer *content)
{
	const char *path = output_filename ?: "gmon.out";
	op_auto(file) FILE *out = fopen(path, "we");

	if (!out)
		return op_error_os(errno, "cannot create %s", path);
	if (isatty(fileno(out)))
		return op_error_new(
			OP_ERROR_USAGE,
			"%s is a terminal, and the output is binary", path);
	if (fwrite(content->items, content->count, 1, out) != 1 ||
	    fclose(op_take(&out)))
		return op_error_os(errno, "cannot write %s", path);
	return NULL;
}

static struct op_error *convert(const struct op_selection *selection,
				const struct op_report_options *report,
				const struct op_search *search)
{
	op_auto(locations) struct op_locations locations = {};
	op_auto(source_lines) struct op_source_lines lines = {
		.profile = &selection->profile, .search = search
	};
	op_auto(elf) struct op_elf *elf = NULL;
	op_auto(vector) struct op_buffer content = {};
	struct op_gmon_request request = { .locations = &locations,
					   .threshold = report->threshold };
	struct op_gmon_omission omitted = {};

	OP_TRY(op_locations_find(selection, report, &locations));
	OP_TRY(require_one_event(&locations));
	OP_TRY(find_only_image(&locations, &request.image));
	OP_TRY(open_symbols(&lines, request.image, &elf));
	request.elf = elf;
	OP_TRY(op_gmon_build(&request, &content, &omitted));
	if (omitted.samples)
		op_notify(
			&op_cli_stderr,
			"left out %" PRIu64 " of %" PRIu64
			" samples, in code such as %s that gprof would take for the function before it; opreport --format=callgrind keeps them",
			omitted.samples, locations.events.items->total.samples,
			omitted.example);
	return write_file(&content);
}

static struct op_error *run(int argc, const char **argv)
{
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, options, 0);
	op_auto(source) struct pp_source source = {};
	op_auto(selection) struct op_selection selection = {};
	op_auto(unnamed) struct op_unnamed unnamed = {};
	struct op_report_options report = {};
	struct op_query *query = &source.query;

	poptSetOtherOptionHelp(context, "[OPTION...] [SPECIFICATION...]");
	OP_TRY(pp_source_parse(&source, context));
	OP_TRY(pp_functions_parse(query, &report, false));
	/* Without separation, a program's name leaves its libraries out. */
	query->override_separation = true;
	query->shows_progress = true;
	query->merge = OP_MERGE_ALL;
	query->keep = OP_DIMENSION_CALLERS;
	OP_TRY(op_query_run(query, &selection));
	OP_TRY(op_query_require_samples(query, &selection));
	op_health_notify(query, &selection);
	OP_TRY(op_coverage_notify(&selection.coverage, &op_cli_stderr));
	OP_TRY(pp_source_name(&source, &selection, &unnamed));
	return convert(&selection, &report, &source.search);
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(argc, argv));
}
