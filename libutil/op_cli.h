/* op_cli.h: what every program's main() shares. Only programs call this. */
#ifndef OP_CLI_H
#define OP_CLI_H
#include <popt.h>

#include "libutil/op_error.h"

OP_DEFINE_DROP(popt, poptContext, poptFreeContext)

extern struct poptOption op_cli_help_options[], op_cli_no_options[];

/** Entries of popt tables. With the first, --help ends the program. */
#define OP_CLI_HELP                                                      \
	{                                                                \
		NULL, 0, POPT_ARG_INCLUDE_TABLE, op_cli_help_options, 0, \
			"Help options:", NULL                            \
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
