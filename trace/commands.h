/* commands.h: optrace's subcommands. Each gets "optrace NAME" as @argv[0]. */
#ifndef TRACE_COMMANDS_H
#define TRACE_COMMANDS_H
#include "libutil/op_cli.h"

/** @status, which starts as 0, is the exit status unless there is an error. */
typedef struct op_error *trace_command(int argc, const char **argv,
				       int *status);

trace_command trace_command_list, trace_command_record, trace_command_start,
	trace_command_snapshot, trace_command_stop;

trace_command trace_command_report;
#endif
