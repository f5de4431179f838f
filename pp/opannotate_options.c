#include "pp/opannotate_options.h"

#include "pp/pp_functions.h"

static struct {
	int source, assembly;
	char *output_dir, **search_dirs, **base_dirs;
	char **include_file, **exclude_file, *objdump_params;
} given;

static const struct poptOption table[] = {
	{ "source", 's', POPT_ARG_NONE, &given.source, 0,
	  "show the samples of each source line", NULL },
	{ "assembly", 'a', POPT_ARG_NONE, &given.assembly, 0,
	  "show the samples of each instruction; with -s, among its source",
	  NULL },
	{ "output-dir", 'o', POPT_ARG_STRING, &given.output_dir, 0,
	  "write a file for each source under this directory", "DIR" },
	OP_CLI_ALIAS("output", POPT_ARG_STRING, &given.output_dir),
	{ "search-dirs", 'd', POPT_ARG_ARGV, &given.search_dirs, 0,
	  "where to look for sources", "DIRS" },
	{ "base-dirs", 'b', POPT_ARG_ARGV, &given.base_dirs, 0,
	  "prefixes to take off the paths of sources first", "DIRS" },
	{ "include-file", 0, POPT_ARG_ARGV, &given.include_file, 0,
	  "show only these sources", "GLOBS" },
	{ "exclude-file", 0, POPT_ARG_ARGV, &given.exclude_file, 0,
	  "leave out these sources", "GLOBS" },
	{ "objdump-params", 0, POPT_ARG_STRING, &given.objdump_params, 0,
	  "objdump's -M intel, --show-raw-insn, -l and the like", "WORDS" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, pp_function_options, 0,
	  "Choosing functions:", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, pp_common_options, 0,
	  "Common options:", NULL },
	OP_CLI_HELP,
	OP_CLI_EXAMPLES("\n  opannotate --source ./mill"
			"\n  opannotate -as -i grind --objdump-params=-Mintel"),
	POPT_TABLEEND
};

enum objdump_flag {
	OBJDUMP_AS_EVER,
	OBJDUMP_OPTIONS_FOLLOW,
	OBJDUMP_RAW,
	OBJDUMP_NO_RAW,
	OBJDUMP_LINE_NUMBERS,
	OBJDUMP_SOURCE,
};

static const struct pp_word objdump_flags[] = {
	{ "-M", OBJDUMP_OPTIONS_FOLLOW },
	{ "--disassembler-options", OBJDUMP_OPTIONS_FOLLOW },
	{ "--show-raw-insn", OBJDUMP_RAW },
	{ "--no-show-raw-insn", OBJDUMP_NO_RAW },
	{ "-l", OBJDUMP_LINE_NUMBERS },
	{ "--line-numbers", OBJDUMP_LINE_NUMBERS },
	{ "-S", OBJDUMP_SOURCE },
	{ "--source", OBJDUMP_SOURCE },
	{ "-d", OBJDUMP_AS_EVER },
	{ "--disassemble", OBJDUMP_AS_EVER },
	{ "-w", OBJDUMP_AS_EVER },
	{ "--wide", OBJDUMP_AS_EVER },
	{ "-C", OBJDUMP_AS_EVER },
	{ "--demangle", OBJDUMP_AS_EVER },
};

static struct op_error *refuse_objdump_word(const char *word)
{
	return op_error_hint(
		op_error_new(
			OP_ERROR_USAGE,
			"--objdump-params: cannot honour \"%s\", since objdump is not run",
			word),
		"-M intel, --show-raw-insn, -l and -S work; see opannotate(1)");
}

/* Unlike our own words, objdump's differ by case: -s is not -S. */
static struct op_error *parse_objdump_flag(const char *word,
					   struct op_assembly_layout *layout,
					   bool *options_follow)
{
	for (size_t i = 0; i < OP_COUNT_OF(objdump_flags); i++) {
		uint32_t flag = objdump_flags[i].value;

		if (strcmp(word, objdump_flags[i].name) != 0)
			continue;
		*options_follow = flag == OBJDUMP_OPTIONS_FOLLOW;
		layout->source |= flag == OBJDUMP_SOURCE;
		layout->line_numbers |= flag == OBJDUMP_LINE_NUMBERS;
		if (flag == OBJDUMP_RAW || flag == OBJDUMP_NO_RAW)
			layout->code.raw_bytes = flag == OBJDUMP_RAW;
		return NULL;
	}
	return refuse_objdump_word(word);
}

static struct op_error *parse_objdump_params(char *rest,
					     struct op_assembly_layout *layout)
{
	bool options_follow = false, needs_option = false;

	for (char *word; (word = strtok_r(NULL, ", \t=", &rest));) {
		if (op_starts_with(word, "-M") && word[2]) {
			options_follow = true;
			word += 2;
		} else if (*word == '-' && !needs_option) {
			OP_TRY(parse_objdump_flag(word, layout,
						  &options_follow));
			needs_option = options_follow;
			continue;
		}
		if (!options_follow || !op_disassembler_knows(word))
			return refuse_objdump_word(word);
		OP_TRY(op_texts_add(&layout->code.options, "%s", word));
		needs_option = false;
	}
	return needs_option ?
		       op_error_new(
			       OP_ERROR_USAGE,
			       "--objdump-params: -M needs a value, such as intel") :
		       NULL;
}

static struct op_error *check_combination(void)
{
	const char *for_source = given.output_dir   ? "--output-dir" :
				 given.include_file ? "--include-file" :
				 given.exclude_file ? "--exclude-file" :
						      NULL;

	if (!given.source && !given.assembly)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "give --source, --assembly or both"),
			"see opannotate --help");
	if (given.assembly && for_source)
		return op_error_new(OP_ERROR_USAGE,
				    "%s cannot be used with --assembly",
				    for_source);
	if (given.objdump_params && !given.assembly)
		return op_error_new(OP_ERROR_USAGE,
				    "--objdump-params needs --assembly");
	if (given.base_dirs && !given.search_dirs)
		return op_error_new(OP_ERROR_USAGE,
				    "--base-dirs needs --search-dirs");
	return NULL;
}

static struct op_error *parse_sources(struct opannotate_options *options)
{
	struct op_source_search *search = &options->search;
	struct op_file_filter *filter = &options->filter;

	options->output_dir = given.output_dir;
	search->root = options->source.search.root;
	search->root_is_archive = options->source.search.root_is_archive;
	OP_TRY(op_texts_split_all(&search->search_dirs, given.search_dirs));
	OP_TRY(op_texts_split_all(&search->base_dirs, given.base_dirs));
	OP_TRY(op_texts_split_all(&filter->include, given.include_file));
	return op_texts_split_all(&filter->exclude, given.exclude_file);
}

struct op_error *opannotate_parse(int argc, const char **argv,
				  struct opannotate_options *options)
{
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);

	poptSetOtherOptionHelp(context, "-s|-a [OPTION...] [SPECIFICATION...]");
	OP_TRY(pp_source_parse(&options->source, context));
	OP_TRY(check_combination());
	OP_TRY(pp_functions_parse(&options->source.query, &options->report,
				  true));
	options->source.says_session_dir = true;
	options->report.level = OP_REPORT_DETAILS;
	options->assembly = given.assembly;
	options->layout.source = given.source;
	if (!given.assembly) {
		options->filter.threshold = options->report.threshold;
		options->report.threshold = 0;
	}
	if (given.objdump_params)
		OP_TRY(parse_objdump_params(given.objdump_params,
					    &options->layout));
	return parse_sources(options);
}

void opannotate_options_clear(struct opannotate_options *options)
{
	pp_source_clear(&options->source);
	op_texts_clear(&options->report.include_symbols);
	op_texts_clear(&options->report.exclude_symbols);
	op_texts_clear(&options->layout.code.options);
	op_texts_clear(&options->search.search_dirs);
	op_texts_clear(&options->search.base_dirs);
	op_texts_clear(&options->filter.include);
	op_texts_clear(&options->filter.exclude);
}
