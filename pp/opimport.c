/* opimport: turn a recording of perf's, or an instruction trace, into a
 * session. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

#include "libop/collect/op_import.h"
#include "libop/db/op_session.h"
#include "libop/image/op_kernel_file.h"
#include "libop/pt/op_pt_import.h"
#include "libutil/op_cli.h"
#include "libutil/op_file.h"
#include "libutil/op_heap.h"
#include "libutil/op_units.h"
#include "pp/pp_places.h"

static struct {
	char *session_dir, *vmlinux, **image_path, *root, *resolution, *abi;
	char **debug_dirs;
	int append, by_thread, by_cpu, verbose;
} given;

static const struct poptOption table[] = {
	{ "session-dir", 'd', POPT_ARG_STRING, &given.session_dir, 0,
	  "write the session here (default ./" OP_LOCAL_SESSION_DIR ")",
	  "DIR" },
	{ "append", 'a', POPT_ARG_NONE, &given.append, 0,
	  "add to the current session, rather than start a new one", NULL },
	{ "resolution", 0, POPT_ARG_STRING, &given.resolution, 0,
	  "keep times this finely, down to 1ms (default 1s)", "TIME" },
	{ "separate-thread", 't', POPT_ARG_NONE, &given.by_thread, 0,
	  "have reports show each thread apart", NULL },
	{ "separate-cpu", 'c', POPT_ARG_NONE, &given.by_cpu, 0,
	  "have reports show each CPU apart", NULL },
	{ "vmlinux", 'k', POPT_ARG_STRING, &given.vmlinux, 0,
	  "the kernel that ran", "FILE" },
	{ "image-path", 'p', POPT_ARG_ARGV, &given.image_path, 0,
	  "trees to search for the binaries that ran", "DIRS" },
	{ "root", 'R', POPT_ARG_STRING, &given.root, 0,
	  "another file system root in which to find binaries", "DIR" },
	{ "debug-dir", 0, POPT_ARG_ARGV, &given.debug_dirs, 0,
	  "a tree laid out like /usr/lib/debug; may repeat", "DIR" },
	{ "abi", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &given.abi, 0,
	  NULL, NULL },
	{ "verbose", 'V', POPT_ARG_NONE, &given.verbose, 0,
	  "say which files are tried", NULL },
	OP_CLI_HELP,
	OP_CLI_EXAMPLES(
		"\n  opimport perf.data && opreport --symbols"
		"\n  opimport --append --session-dir=imported perf.data"),
	POPT_TABLEEND
};

static struct op_error *choose_search(struct op_search *search)
{
	if (given.verbose)
		search->verbose = op_cli_stderr;
	if (given.vmlinux) {
		OP_TRY(op_kernel_file_check(given.vmlinux, "", ""));
		op_auto(free) char *path = realpath(given.vmlinux, NULL);

		OP_TRY(op_texts_add(&search->files, "%s",
				    path ?: given.vmlinux));
	}
	OP_TRY(pp_add_places(given.image_path, given.debug_dirs, search));
	if (!given.root)
		return NULL;
	OP_TRY(op_require_directory("--root", given.root));
	search->root = realpath(given.root, NULL);
	return search->root ? NULL :
			      op_error_os(errno, "--root: %s", given.root);
}

static struct op_error *configure(const char **words,
				  struct op_import_options *options)
{
	if (given.abi)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"--abi: sessions are alike on every machine, and need no converting"),
			"copy the session directory, or use oparchive");
	if (!words || words[1])
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"name one perf.data file, or - for a pipe"),
			"see opimport --help");
	options->path = words[0];
	options->session_dir = given.session_dir ?: OP_LOCAL_SESSION_DIR;
	if (!*options->session_dir)
		return op_error_new(OP_ERROR_USAGE,
				    "--session-dir needs a directory");
	options->append = given.append;
	options->separation = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL |
			      (given.by_thread ? OP_SEPARATE_THREAD : 0) |
			      (given.by_cpu ? OP_SEPARATE_CPU : 0);
	if (given.resolution)
		OP_TRY(op_parse_resolution(given.resolution,
					   &options->resolution));
#ifdef HAVE_IPT
	options->count_trace = op_pt_import;
#endif
	return choose_search(&options->search);
}

static void do_nothing(int number)
{
	(void)number;
}

/* Ctrl-C is how perf record is ended, and it then writes the rest. */
static void outlast_first_interrupt(void)
{
	const struct sigaction once = { .sa_handler = do_nothing,
					.sa_flags = SA_RESETHAND | SA_RESTART };
	struct sigaction before;
	struct stat status;

	if (!fstat(STDIN_FILENO, &status) && S_ISFIFO(status.st_mode) &&
	    !sigaction(SIGINT, NULL, &before) && before.sa_handler == SIG_DFL)
		sigaction(SIGINT, &once, NULL);
}

static struct op_error *import(const char **words,
			       struct op_import_options *options)
{
	struct op_import_outcome outcome;
	char samples[40] = "", instructions[40] = "";

	OP_TRY(configure(words, options));
	if (options->path && !strcmp(options->path, "-"))
		outlast_first_interrupt();
	OP_TRY(op_import(options, &outcome));
	if (outcome.samples)
		snprintf(samples, sizeof(samples), "%" PRIu64 " sample%s%s",
			 outcome.samples, outcome.samples > 1 ? "s" : "",
			 outcome.instructions ? " and " : "");
	if (outcome.instructions)
		snprintf(instructions, sizeof(instructions),
			 "%" PRIu64 " instruction%s", outcome.instructions,
			 outcome.instructions > 1 ? "s" : "");
	op_notify(&op_cli_stderr, "imported %s%s into %s%s%s", samples,
		  instructions, options->session_dir,
		  outcome.time_basis ? "; their times rest on " : "",
		  outcome.time_basis ?: "");
	return NULL;
}

int main(int argc, const char **argv)
{
	op_cli_reserve_standard_descriptors();
	op_tune_heap(0);
	op_auto(popt) poptContext context =
		poptGetContext(NULL, argc, argv, table, 0);
	struct op_import_options options = { .notifier = op_cli_stderr };

	poptSetOtherOptionHelp(context, "[OPTION...] FILE");
	int code = poptGetNextOpt(context);

	if (code < -1)
		return op_cli_finish(op_cli_option_error(context, code));
	struct op_error *err = import(poptGetArgs(context), &options);

	op_search_clear(&options.search);
	return op_cli_finish(err);
}
