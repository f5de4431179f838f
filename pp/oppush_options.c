#include "pp/oppush_options.h"

#include "libop/db/op_session.h"
#include "libutil/op_cli.h"
#include "libutil/op_units.h"
#include "pp/pp_places.h"

enum {
	MOST_LABELS = 64,
	LONGEST_LABEL = 1024,
};

#define DEFAULT_INTERVAL "5m"

static struct {
	char *session_dir, *session, *interval, *cluster, *expire;
	char **labels;
	int init, history, follow, verbose;
} given;

static const struct poptOption table[] = {
	{ "session-dir", 0, POPT_ARG_STRING, &given.session_dir, 0,
	  PP_SESSION_DIR_HELP, "DIR" },
	{ "history", 0, POPT_ARG_NONE, &given.history, 0,
	  "send what the service recorded", NULL },
	{ "session", 0, POPT_ARG_STRING, &given.session, 0,
	  "send this saved session, rather than the current one", "NAME" },
	{ "label", 0, POPT_ARG_ARGV, &given.labels, 0,
	  "mark what is sent, for label: and --by=label:KEY; may repeat",
	  "KEY=VALUE" },
	{ "follow", 'f', POPT_ARG_NONE, &given.follow, 0,
	  "keep sending what is new", NULL },
	{ "interval", 0, POPT_ARG_STRING, &given.interval, 0,
	  "with --follow, wait this long between pushes (default " DEFAULT_INTERVAL
	  ")",
	  "TIME" },
	{ "verbose", 'V', POPT_ARG_NONE, &given.verbose, 0,
	  "with --follow, tell of each push", NULL },
	{ "init", 0, POPT_ARG_NONE, &given.init, 0, "create the tables", NULL },
	{ "cluster", 0, POPT_ARG_STRING, &given.cluster, 0,
	  "with --init, shard and replicate them over this cluster", "NAME" },
	{ "expire", 0, POPT_ARG_STRING, &given.expire, 0,
	  "delete the days that are older than this from the server", "AGE" },
	OP_CLI_HELP,
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, op_cli_no_options, 0,
	  "URL is http[s]://HOST:PORT[?database=NAME], or else $" PP_FLEET_URL
	  ".\n"
	  "$OPSCOPE_FLEET_CREDENTIALS names a file that holds USER:PASSWORD.",
	  NULL },
	OP_CLI_EXAMPLES(
		"\n  oppush --init https://db.example.com:8443"
		"\n  oppush --label=release=1.4 https://db.example.com:8443"
		"\n  oppush --history --follow --label=service=api https://db.example.com:8443"
		"\n  oppush --expire=30d https://db.example.com:8443"),
	POPT_TABLEEND
};

static struct op_error *misuse(const char *message)
{
	return op_error_hint(op_error_new(OP_ERROR_USAGE, "%s", message),
			     "see oppush --help");
}

static struct op_error *check_combination(void)
{
	bool sends = given.session_dir || given.history || given.session ||
		     given.labels || given.follow;

	if (given.init + !!given.expire + sends > 1)
		return misuse(
			"--init, --expire and sending a session each need a command of their own");
	if (given.cluster && !given.init)
		return misuse(
			"--cluster needs --init; the tables then know their cluster");
	if (given.interval && !given.follow)
		return misuse("--interval needs --follow");
	if ((given.session_dir && !*given.session_dir) ||
	    (given.session && !*given.session))
		return misuse("--session-dir and --session need a name");
	return NULL;
}

static struct op_error *add_label(struct op_push_labels *labels, char *word)
{
	char *sign = strchr(word, '=');

	if (strlen(word) > LONGEST_LABEL || labels->count == MOST_LABELS)
		return op_error_new(
			OP_ERROR_USAGE,
			"--label: at most %d, of at most %d bytes each",
			MOST_LABELS, LONGEST_LABEL);
	if (!sign || sign == word)
		return op_error_new(
			OP_ERROR_USAGE,
			"--label=%s is not KEY=VALUE, like --label=service=api",
			word);
	*sign = '\0';
	op_for_each (label, labels)
		if (!strcmp(label->key, word))
			return op_error_new(OP_ERROR_USAGE,
					    "--label: %s is given twice", word);
	return op_vector_push(labels, (struct op_label){ word, sign + 1 });
}

static struct op_error *read_duration(const char *option, const char *text,
				      int64_t least, int64_t *ret)
{
	struct op_error *err = op_parse_duration(text, ret);

	if (err)
		return op_error_wrap(err, "%s", option);
	if (*ret < least)
		return op_error_new(OP_ERROR_USAGE, "%s=%s is less than %s",
				    option, text, op_duration_text(least).text);
	return NULL;
}

static struct op_error *choose_session(struct oppush_options *options)
{
	const char *name = given.session ?: OP_CURRENT_SESSION;

	if (given.session_dir || given.history)
		options->session_dir =
			strdup(given.session_dir ?: OP_HISTORY_DIR);
	else
		options->session_dir = pp_default_session_dir();
	if (!options->session_dir)
		return op_error_nomem();
	options->session_path =
		op_format("%s/samples/%s", options->session_dir, name);
	return options->session_path ? NULL : op_error_nomem();
}

static struct op_error *choose_url(const char **words,
				   struct oppush_options *options)
{
	const char *url = words ? words[0] : getenv(PP_FLEET_URL);

	if (!url || !*url || (words && words[1]))
		return misuse(
			"name one server, like http://localhost:8123, here or in " PP_FLEET_URL);
	options->url = strdup(url);
	return options->url ? NULL : op_error_nomem();
}

static struct op_error *configure(const char **words,
				  struct oppush_options *options)
{
	OP_TRY(check_combination());
	options->init = given.init;
	options->history = given.history;
	options->follow = given.follow;
	options->verbose = given.verbose;
	options->cluster = given.cluster;
	options->session = given.session;
	for (char **label = given.labels; label && *label; label++)
		OP_TRY(add_label(&options->labels, *label));
	OP_TRY(read_duration("--interval", given.interval ?: DEFAULT_INTERVAL,
			     10 * OP_MILLISECOND, &options->interval));
	/* A bare 30 means seconds, and would delete nearly all. */
	if (given.expire)
		OP_TRY(read_duration("--expire", given.expire, OP_DAY,
				     &options->age));
	OP_TRY(choose_session(options));
	return choose_url(words, options);
}

struct op_error *oppush_read_options(int argc, const char **argv,
				     struct oppush_options *options)
{
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);

	poptSetOtherOptionHelp(context, "[OPTION...] [URL]");
	int code = poptGetNextOpt(context);

	if (code < -1)
		return op_cli_option_error(context, code);
	return configure(poptGetArgs(context), options);
}

void oppush_options_clear(struct oppush_options *options)
{
	free(options->url);
	free(options->session_dir);
	free(options->session_path);
	op_vector_clear(&options->labels);
}
