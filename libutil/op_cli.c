#include "libutil/op_cli.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "libutil/op_choice.h"
#include "libutil/op_progress.h"
#include "libutil/op_text.h"

/* Built first and written at once, as two processes may share stderr. */
static void print_message(void *context, const char *message)
{
	op_auto(free) char *line = NULL;
	size_t size;
	FILE *out = open_memstream(&line, &size);

	(void)context;
	if (!out)
		return;
	op_progress_wipe();
	op_write_printable(out, message);
	if (!fclose(out))
		fprintf(stderr, "%s: %s\n", program_invocation_short_name,
			line);
}

const struct op_notifier op_cli_stderr = { print_message, NULL };

static void answer(poptContext context,
		   enum poptCallbackReason reason __attribute__((unused)),
		   const struct poptOption *option,
		   const char *value __attribute__((unused)),
		   const void *data __attribute__((unused)))
{
	if (!option->longName || !strcmp(option->longName, "help"))
		poptPrintHelp(context, stdout, 0);
	else if (!strcmp(option->longName, "usage"))
		poptPrintUsage(context, stdout, 0);
	else
		op_cli_print_version();
	exit(op_cli_finish(NULL));
}

#define HELP_OPTIONS(usage_letter, version_letter)                            \
	{                                                                     \
		{ NULL, 0, POPT_ARG_CALLBACK, answer, 0, NULL, NULL },        \
			{ "help",	    'h', POPT_ARG_NONE, NULL, 0,      \
			  "show this help", NULL },                           \
			{ NULL, '?', POPT_ARGFLAG_DOC_HIDDEN, NULL, 0,        \
			  NULL, NULL },                                       \
			{ "usage",                                            \
			  usage_letter,                                       \
			  POPT_ARG_NONE,                                      \
			  NULL,                                               \
			  0,                                                  \
			  "list the options briefly",                         \
			  NULL },                                             \
			{ "version", version_letter,	 POPT_ARG_NONE, NULL, \
			  0,	     "show the version", NULL },              \
			POPT_TABLEEND                                         \
	}

struct poptOption op_cli_help_options[] = HELP_OPTIONS(0, 'v');
struct poptOption op_cli_help_with_u[] = HELP_OPTIONS('u', 'v');
struct poptOption op_cli_help_without_v[] = HELP_OPTIONS(0, 0);
struct poptOption op_cli_no_options[] = { POPT_TABLEEND };

struct op_error *op_cli_option_error(poptContext context, int code)
{
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "%s: %s",
			     poptBadOption(context, 0), poptStrerror(code)),
		"see %s --help", basename(poptGetInvocationName(context)));
}

const char *op_cli_word_taken(poptContext context)
{
	/* The last that was read. No value that may be left out has a dash. */
	const char *word = poptBadOption(context, 0);

	return *word == '-' ? NULL : word;
}

/* There is one level of detail, but OProfile's words for it are accepted. */
static struct op_error *check_topic(const char *word)
{
	static const char *const topics[] = { "all",	 "arcs",    "bfd",
					      "convert", "debug",   "ext",
					      "level1",	 "misc",    "module",
					      "record",	 "samples", "sfile",
					      "stats",	 "xml",	    NULL };
	size_t at;
	struct op_error *err = op_choose("topic", word, topics, &at);

	return err ? op_error_wrap(err, "--verbose") : NULL;
}

struct op_error *op_cli_read_verbose(poptContext context, const char *list,
				     const char **stray)
{
	op_auto(texts) struct op_texts words = {};

	OP_TRY(op_texts_split(&words, list ?: ""));
	*stray = op_cli_word_taken(context);
	if (*stray && (!words.count || op_failed(check_topic(words.items[0]))))
		return NULL;
	*stray = NULL;
	op_for_each (word, &words)
		OP_TRY(check_topic(*word));
	return NULL;
}

struct op_error *op_cli_read_ranges(const char *option, const char *list,
				    uint32_t limit, struct op_numbers *numbers)
{
	struct op_error *err = op_parse_ranges(list, limit, numbers);

	if (!err && !list[strspn(list, ", ")])
		err = op_error_new(OP_ERROR_USAGE, "the list is empty");
	return err ? op_error_wrap(err, "%s", option) : NULL;
}

void op_cli_print_version(void)
{
	/* Scripts match "oprofile <version> compiled on". */
	printf("%s: oprofile %s compiled on %s %s (%s)\n",
	       program_invocation_name, PACKAGE_VERSION, __DATE__, __TIME__,
	       PACKAGE_NAME);
}

int op_cli_finish(struct op_error *err)
{
	if ((fflush(stdout) || ferror(stdout)) && !err)
		err = op_error_os(errno, "cannot write standard output");
	if (!err)
		return EXIT_SUCCESS;
	op_notify_error(&op_cli_stderr, err);
	return EXIT_FAILURE;
}

void op_cli_die_of_interrupt(void)
{
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	signal(SIGINT, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
	raise(SIGINT);
}

void op_cli_reserve_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	op_drop_fd(&fd);
}
