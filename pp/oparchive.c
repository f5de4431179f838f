/* oparchive: a session with the files that it needs, for another machine. */
#include "pp/oparchive.h"

#include <inttypes.h>

static struct {
	char *output_directory, **search_dirs, **base_dirs;
	int list_files, exclude_dependent, source;
} given;

static const struct poptOption options[] = {
	{ "output-directory", 'o', POPT_ARG_STRING, &given.output_directory, 0,
	  "make the archive here; it must be new or empty", "DIR" },
	OP_CLI_ALIAS("output", POPT_ARG_STRING, &given.output_directory),
	{ "list-files", 'l', POPT_ARG_NONE, &given.list_files, 0,
	  "only list what would be copied", NULL },
	{ "exclude-dependent", 'x', POPT_ARG_NONE, &given.exclude_dependent, 0,
	  "leave out an application's libraries and kernel samples", NULL },
	{ "source", 's', POPT_ARG_NONE, &given.source, 0,
	  "also take the source files", NULL },
	{ "search-dirs", 'd', POPT_ARG_ARGV, &given.search_dirs, 0,
	  "where to look for sources", "DIRS" },
	{ "base-dirs", 'b', POPT_ARG_ARGV, &given.base_dirs, 0,
	  "where the sources were when they were compiled", "DIRS" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, pp_common_options, 0,
	  "Common options:", NULL },
	OP_CLI_HELP,
	OP_CLI_EXAMPLES(
		"\n  oparchive --source -o spike && opannotate -s archive:spike"
		"\n  oparchive --list-files"),
	POPT_TABLEEND
};

static void op_drop_source_search(struct op_source_search *search)
{
	op_texts_clear(&search->search_dirs);
	op_texts_clear(&search->base_dirs);
}

static struct op_error *parse(struct pp_source *source,
			      struct op_source_search *sources)
{
	if (!given.output_directory && !given.list_files)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "no --output-directory is given"),
			"run oparchive -o DIR, or list the files with -l");
	if (given.search_dirs && !given.source)
		return op_error_new(OP_ERROR_USAGE,
				    "--search-dirs needs --source");
	if (given.base_dirs && !given.search_dirs)
		return op_error_new(OP_ERROR_USAGE,
				    "--base-dirs needs --search-dirs");
	source->says_session_dir = true;
	source->query.exclude_dependent = given.exclude_dependent;
	source->query.keep = OP_DIMENSION_CALLERS;
	source->query.merge = OP_MERGE_CPU | OP_MERGE_TID | OP_MERGE_TGID;
	sources->root = source->search.root;
	sources->root_is_archive = source->search.root_is_archive;
	OP_TRY(op_texts_split_all(&sources->search_dirs, given.search_dirs));
	return op_texts_split_all(&sources->base_dirs, given.base_dirs);
}

/* A recorder may have added samples, of new files too, before we copied. */
static struct op_error *read_copy(const struct archive *archive,
				  const struct op_query *original,
				  struct op_selection *selection)
{
	struct op_query query = { .keep = original->keep,
				  .merge = original->merge,
				  .time_kind = original->time_kind,
				  .shows_progress = true };
	op_auto(texts) struct op_texts names = {};

	op_for_each (path, &selection->sessions)
		OP_TRY(op_texts_add(&names,
				    "/proc/self/fd/%d" OP_DEFAULT_SESSION_DIR
				    "/samples/%s",
				    archive->top, basename(*path)));
	query.spec.texts[OP_TAG_SESSION] = names;
	op_selection_clear(selection);
	return op_query_run(&query, selection);
}

static void tell_result(const struct archive *archive,
			const struct op_selection *selection)
{
	const char *session = basename(selection->sessions.items[0]);
	bool is_default = !strcmp(session, OP_CURRENT_SESSION);
	uint64_t samples = 0;

	op_for_each (count, &selection->profile.counts)
		samples += count->samples;
	op_notify(
		&op_cli_stderr,
		"archived %" PRIu64
		" samples and %zu files (%.1f MB); read them with opreport archive:%s%s%s",
		samples, archive->files, (double)archive->bytes / 1e6,
		archive->path,
		is_default ? "" : " session:", is_default ? "" : session);
}

static struct op_error *fill(struct archive *archive, struct pp_source *source,
			     const struct op_source_search *sources)
{
	op_auto(selection) struct op_selection selection = {};
	op_auto(unnamed) struct op_unnamed unnamed = {};
	const struct op_naming naming = { &source->search, 100,
					  source->verbose };

	source->query.time_kind = OP_TIME_AS_STORED;
	OP_TRY(pp_source_read(source, &selection));
	OP_TRY(op_query_require_samples(&source->query, &selection));
	OP_TRY(archive_sessions(archive, &source->query, &selection));
	if (archive->top >= 0 && selection.summary.being_written)
		OP_TRY(read_copy(archive, &source->query, &selection));
	OP_TRY(op_name_frames(&selection.profile, &naming, &unnamed));
	OP_TRY(archive_images(archive, &selection.profile, &source->search,
			      given.source ? sources : NULL));
	archive->is_complete = true;
	if (archive->top >= 0)
		tell_result(archive, &selection);
	return NULL;
}

static struct op_error *run(int argc, const char **argv)
{
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, options, 0);
	op_auto(source) struct pp_source source = {};
	op_auto(source_search) struct op_source_search sources = {};
	op_auto(archive) struct archive archive = { .top = -1 };

	poptSetOtherOptionHelp(context, "[OPTION...] [SPECIFICATION...]");
	OP_TRY(pp_source_parse(&source, context));
	OP_TRY(parse(&source, &sources));
	if (!given.list_files)
		OP_TRY(archive_create(&archive, given.output_directory));
	return fill(&archive, &source, &sources);
}

int main(int argc, const char **argv)
{
	op_cli_reserve_standard_descriptors();
	return op_cli_finish(run(argc, argv));
}
