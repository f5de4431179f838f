/* optrace: record and show events in their order, rather than count them. */
#include <string.h>

#include "trace/commands.h"

static const struct {
	const char *name, *summary;
	trace_command *run;
} commands[] = {
	{ "list", "show the events, tracers and functions of this kernel",
	  trace_command_list },
	{ "record", "trace a command, some processes or the whole system",
	  trace_command_record },
	{ "start", "keep the latest events in memory: a flight recorder",
	  trace_command_start },
	{ "snapshot", "write the flight recorder's events to a file",
	  trace_command_snapshot },
	{ "stop", "end the flight recorder", trace_command_stop },
	{ "report", "show or convert a recording", trace_command_report },
	{},
};

static void print_help(void)
{
	puts("Usage: optrace COMMAND [OPTION...]\n");
	for (size_t i = 0; commands[i].name; i++)
		printf("  %-10s %s\n", commands[i].name, commands[i].summary);
	puts("\n'optrace COMMAND --help' lists a command's options.\n"
	     "\nExamples:"
	     "\n  sudo optrace record -e sched -F -c make"
	     "\n  sudo optrace report --summary=sched");
}

static void print_usage(void)
{
	fputs("Usage: optrace ", stdout);
	for (size_t i = 0; commands[i].name; i++)
		printf("%s%s", i ? "|" : "", commands[i].name);
	puts(" [OPTION...]\n        [-h|--help] [--usage] [-v|--version]");
}

/* popt's help begins with argv[0]. */
static struct op_error *run_command(size_t index, int argc, const char **argv,
				    int *status)
{
	static char name[32];

	snprintf(name, sizeof(name), "optrace %s", commands[index].name);
	argv[0] = name;
	return commands[index].run(argc, argv, status);
}

static struct op_error *run(int argc, const char **argv, int *status)
{
	const char *word = argc > 1 ? argv[1] : NULL;

	if (!word)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "no command was given"),
			"see optrace --help");
	for (size_t i = 0; commands[i].name; i++)
		if (!strcmp(word, commands[i].name))
			return run_command(i, argc - 1, argv + 1, status);
	if (!strcmp(word, "--version") || !strcmp(word, "-v"))
		op_cli_print_version();
	else if (!strcmp(word, "--help") || !strcmp(word, "-?") ||
		 !strcmp(word, "-h"))
		print_help();
	else if (!strcmp(word, "--usage"))
		print_usage();
	else
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "%s: unknown %s", word,
				     *word == '-' ? "option" : "command"),
			"see optrace --help");
	return NULL;
}

int main(int argc, const char **argv)
{
	int status = 0;

	op_cli_reserve_standard_descriptors();
	return op_cli_finish(run(argc, argv, &status)) ?: status;
}
