#include "pp/pp_common.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "libop/image/op_debuginfod.h"
#include "libop/query/op_elapsed.h"
#include "libutil/op_choice.h"
#include "libutil/op_file.h"
#include "pp/pp_places.h"

/* A table that others include can only point at static storage. */
static struct {
	char *session_dir, **image_path, *root;
	char **debug_dirs;
	int history, verbose;
} given;

struct poptOption pp_common_options[] = {
	{ "session-dir", 0, POPT_ARG_STRING, &given.session_dir, 0,
	  PP_SESSION_DIR_HELP, "DIR" },
	{ "history", 0, POPT_ARG_NONE, &given.history, 0,
	  "read what the service recorded; choose when with a word like time:-10m or time:03:12",
	  NULL },
	{ "image-path", 'p', POPT_ARG_ARGV, &given.image_path, 0,
	  "trees to search for missing binaries and modules", "DIRS" },
	{ "root", 'R', POPT_ARG_STRING, &given.root, 0,
	  "another file system root in which to find binaries", "DIR" },
	{ "debug-dir", 0, POPT_ARG_ARGV, &given.debug_dirs, 0,
	  "a tree laid out like /usr/lib/debug; may repeat", "DIR" },
	OP_CLI_VERBOSE('V', "say which files are read"),
	POPT_TABLEEND
};

struct op_error *pp_parse_word(const char *option, const char *word,
			       const struct pp_word *words, uint32_t *ret)
{
	size_t at;
	struct op_error *err = op_choose("value", word, words, &at);

	if (err)
		return op_error_wrap(err, "%s", option);
	*ret = words[at].value;
	return NULL;
}

struct op_error *pp_parse_words(const char *option, const char *list,
				const struct pp_word *words,
				struct op_numbers *values)
{
	op_auto(texts) struct op_texts parts = {};

	OP_TRY(op_texts_split(&parts, list ? list : ""));
	op_for_each (part, &parts) {
		uint32_t value = 0;

		OP_TRY(pp_parse_word(option, *part, words, &value));
		OP_TRY(op_vector_push(values, value));
	}
	return NULL;
}

struct op_error *pp_parse_flags(const char *option, const char *list,
				const struct pp_word *words, uint32_t *ret)
{
	op_auto(vector) struct op_numbers values = {};

	OP_TRY(pp_parse_words(option, list, words, &values));
	*ret = 0;
	op_for_each (value, &values)
		*ret |= *value;
	return NULL;
}

/* A file in the specification may hold the names of the image it chooses. */
static struct op_error *add_named_files(const struct op_spec *spec,
					struct op_texts *files)
{
	for (int tag = 0; tag < OP_IMAGE_TAGS; tag++)
		op_for_each (pattern, &spec->images[tag])
			if (pattern->id || pattern->is_kernel)
				OP_TRY(op_texts_add(files, "%s",
						    pattern->path));
	return NULL;
}

static void trim_slashes(char *path)
{
	for (size_t end = strlen(path); end && path[end - 1] == '/';)
		path[--end] = 0;
}

static bool is_our_root(const char *path)
{
	op_auto(free) char *real = realpath(path, NULL);

	return !real || !strcmp(real, "/");
}

static struct op_error *parse_search(const struct op_spec *spec,
				     struct op_search *search)
{
	const char *root = given.root ? given.root : spec->archive;

	OP_TRY(pp_add_places(given.image_path, given.debug_dirs, search));
	if (root) {
		OP_TRY(op_require_directory(given.root ? "--root" : "archive",
					    root));
		search->root = strdup(root);
		if (!search->root)
			return op_error_nomem();
		trim_slashes(search->root);
		/* Nothing would be out of reach of an archive that is "/". */
		search->root_is_archive = !given.root && !is_our_root(root);
	}
	search->tries_perf_cache = true;
	search->names_packages = true;
	OP_TRY(op_debuginfod_create(isatty(STDERR_FILENO) ? stderr : NULL,
				    &search->debuginfod));
	return add_named_files(spec, &search->files);
}

static struct op_error *choose_session_dir(struct pp_source *source)
{
	if (source->query.fleet && (given.history || given.session_dir))
		return op_error_new(OP_ERROR_USAGE,
				    "--fleet cannot be used with --%s",
				    given.history ? "history" : "session-dir");
	if (source->query.fleet)
		return NULL;
	if (given.session_dir && !*given.session_dir)
		return op_error_new(OP_ERROR_USAGE,
				    "--session-dir needs a directory");
	if (given.history && source->query.spec.archive)
		return op_error_new(OP_ERROR_USAGE,
				    "--history cannot be used with archive:");
	source->query.history = given.history;
	source->query.session_dir = given.session_dir	  ?:
					    given.history ? OP_HISTORY_DIR :
							    NULL;
	if (source->query.session_dir || source->query.spec.archive)
		return NULL;
	source->default_dir = pp_default_session_dir();
	source->query.session_dir = source->default_dir;
	return source->default_dir ? NULL : op_error_nomem();
}

static struct op_error *read_verbose(poptContext context,
				     struct op_texts *words)
{
	op_auto(free) char *topics = poptGetOptArg(context);
	const char *word;

	given.verbose = true;
	OP_TRY(op_cli_read_verbose(context, topics, &word));
	return word ? op_texts_add(words, "%s", word) : NULL;
}

struct op_error *pp_read_options(poptContext context, struct op_texts *words,
				 int *code)
{
	for (;;) {
		*code = poptGetNextOpt(context);
		if (*code < -1)
			return op_cli_option_error(context, *code);
		for (const char *word; (word = poptGetArg(context));)
			OP_TRY(op_texts_add(words, "%s", word));
		if (*code != 'V')
			return NULL;
		OP_TRY(read_verbose(context, words));
	}
}

struct op_error *pp_source_specify(struct pp_source *source,
				   const struct op_texts *words)
{
	source->query.notifier = op_cli_stderr;
	op_for_each (word, words)
		OP_TRY(op_spec_add(&source->query.spec, *word));
	if (given.verbose)
		source->verbose = source->search.verbose = op_cli_stderr;
	OP_TRY(parse_search(&source->query.spec, &source->search));
	return choose_session_dir(source);
}

struct op_error *pp_source_parse(struct pp_source *source, poptContext context)
{
	op_auto(texts) struct op_texts words = {};
	int code;

	OP_TRY(pp_read_options(context, &words, &code));
	return pp_source_specify(source, &words);
}

void pp_source_clear(struct pp_source *source)
{
	op_spec_clear(&source->query.spec);
	op_debuginfod_destroy(op_take(&source->search.debuginfod));
	op_search_clear(&source->search);
	free(op_take(&source->default_dir));
}

struct op_error *pp_source_read(struct pp_source *source,
				struct op_selection *selection)
{
	if (source->default_dir && !source->says_nothing) {
		fputs("Using ", stderr);
		op_write_printable(stderr, source->default_dir);
		fputs(source->says_session_dir ?
			      "/samples/ for session-dir\n" :
			      "/samples/ for samples directory.\n",
		      stderr);
	}
	source->query.shows_progress = source->search.shows_progress = true;
	OP_TRY(op_query_run(&source->query, selection));
	op_for_each (path, &selection->sessions)
		op_notify(&source->verbose, "read session %s", *path);
	return NULL;
}

struct op_error *pp_source_name(const struct pp_source *source,
				struct op_selection *selection,
				struct op_unnamed *unnamed)
{
	const struct op_naming naming = { &source->search,
					  OP_PERCENT_THAT_MATTERS,
					  source->verbose };

	OP_TRY(op_name_frames(&selection->profile, &naming, unnamed));
	op_for_each (image, unnamed)
		op_notify(&op_cli_stderr,
			  "%" PRIu64 " %s (%.1f%%) have no name: %s%s%s",
			  image->samples, op_samples_word(&selection->profile),
			  image->percent, image->why->message,
			  image->why->hint ? "; " : "",
			  image->why->hint ? image->why->hint : "");
	return NULL;
}
