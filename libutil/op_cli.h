/* op_cli.h: what every program's main() shares. Only programs call this. */
#ifndef OP_CLI_H
#define OP_CLI_H
#include <popt.h>

#include "libutil/op_error.h"
#include "libutil/op_text.h"

OP_DEFINE_DROP(popt, poptContext, poptFreeContext)

extern struct poptOption op_cli_help_options[], op_cli_no_options[];
/** Where OProfile has -u for --usage, and where trace-cmd has its own -v. */
extern struct poptOption op_cli_help_with_u[], op_cli_help_without_v[];

/** Entries of popt tables. --help, --usage and --version end the program. */
#define OP_CLI_HELP_FROM(options)                            \
	{                                                    \
		NULL, 0, POPT_ARG_INCLUDE_TABLE, options, 0, \
			"Help options:", NULL                \
	}
#define OP_CLI_HELP OP_CLI_HELP_FROM(op_cli_help_options)
/** When poptGetNextOpt() returns @code, call op_cli_read_verbose(). */
#define OP_CLI_VERBOSE(code, help)                                             \
	{                                                                      \
		"verbose", 'V', POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, \
			code, help, "all"                                      \
	}
/** It comes last. Each of the @lines begins with a newline and two spaces. */
#define OP_CLI_EXAMPLES(lines)                                         \
	{                                                              \
		NULL, 0, POPT_ARG_INCLUDE_TABLE, op_cli_no_options, 0, \
			"Examples:" lines, NULL                        \
	}
/** The @name by which the other programs know an option. */
#define OP_CLI_ALIAS(name, type, variable)                                    \
	{                                                                     \
		name, 0, (type) | POPT_ARGFLAG_DOC_HIDDEN, variable, 0, NULL, \
			NULL                                                  \
	}

/** Prints "program: message" on stderr, with control characters escaped. */
extern const struct op_notifier op_cli_stderr;

/** The error for the result @code, below -1, of poptGetNextOpt(). */
OP_FAILS struct op_error *op_cli_option_error(poptContext context, int code);

/**
 * popt takes any next word for a value that may be left out. Just after such an
 * option, this is that element of argv, or NULL if it took none.
 */
const char *op_cli_word_taken(poptContext context);

/**
 * Check the value @list of --verbose, which may be NULL. If popt took a word
 * that is no list of topics, *@stray is that operand, and otherwise NULL.
 */
struct op_error *op_cli_read_verbose(poptContext context, const char *list,
				     const char **stray);

/** op_parse_ranges() for the value of @option, which must not be empty. */
struct op_error *op_cli_read_ranges(const char *option, const char *list,
				    uint32_t limit, struct op_numbers *numbers);

/** Print the line that --version asks for. */
void op_cli_print_version(void);

/**
 * The exit status for @err, which is printed and destroyed: 0 or 1. Standard
 * output is flushed, and a failure to write it counts as an error.
 */
int op_cli_finish(struct op_error *err);

/** A shell leaves its loop only if its child died of the SIGINT. */
void op_cli_die_of_interrupt(void);

/**
 * Call this first, so that no file of ours becomes a standard stream. A command
 * still finds closed what the caller had closed.
 */
void op_cli_reserve_standard_descriptors(void);
#endif
