/* main.c: pt-truth's command line. */
#include <string.h>

#include "libutil/op_cli.h"
#include "tests/pt/truth.h"

/* Static, since they live until the program ends. */
static struct options options = { .turn = 700,
				  .psb_bytes = 2048,
				  .piece_bytes = 1 << 20 };
static struct run run;
static struct recording recording;
static const char *output = "perf.data", *truth_path, *timing = "cyc";

static const struct poptOption table[] = {
	{ "output", 'o', POPT_ARG_STRING, &output, 0, "the recording", "FILE" },
	{ "truth", 0, POPT_ARG_STRING, &truth_path, 0,
	  "write a struct fact for each instruction", "FILE" },
	{ "whole", 0, POPT_ARG_NONE, &options.whole, 0,
	  "start at exec, not at the first int3", NULL },
	{ "cpus", 0, POPT_ARG_INT, &options.cpus, 0,
	  "a trace for each of N CPUs, not for each thread", "N" },
	{ "task-switches", 0, POPT_ARG_NONE, &options.task_switches, 0,
	  "tell of switches as to a user without privilege", NULL },
	{ "turn", 0, POPT_ARG_INT, &options.turn, 0,
	  "let a thread run N instructions at a time", "N" },
	{ "timing", 0, POPT_ARG_STRING, &timing, 0, "the finest time packets",
	  "none|tsc|mtc|cyc" },
	{ "noretcomp", 0, POPT_ARG_NONE, &options.no_return_compression, 0,
	  "give every return its address", NULL },
	{ "psb-bytes", 0, POPT_ARG_INT, &options.psb_bytes, 0,
	  "between synchronisation points", "N" },
	{ "piece-bytes", 0, POPT_ARG_INT, &options.piece_bytes, 0,
	  "in each AUXTRACE record", "N" },
	{ "snapshots", 0, POPT_ARG_NONE, &options.snapshots, 0,
	  "let the pieces overlap", NULL },
	{ "signal-at", 0, POPT_ARG_LONG, &options.signal_at, 0,
	  "interrupt with SIGUSR1 after N instructions", "N" },
	{ "overflow-at", 0, POPT_ARG_LONG, &options.overflow_at, 0,
	  "overflow at the first indirect call after N instructions", "N" },
	{ "instructions", 0, POPT_ARG_LONG, &options.instructions, 0,
	  "repeat the last marked round until there are N", "N" },
	POPT_AUTOHELP POPT_TABLEEND
};

static enum timing timing_named(const char *name)
{
	static const char *const names[] = { "none", "tsc", "mtc", "cyc" };

	for (size_t i = 0; i < OP_COUNT_OF(names); i++)
		if (!strcmp(name, names[i]))
			return i;
	errx(EXIT_FAILURE, "there is no timing '%s'", name);
}

static FILE *create(const char *path)
{
	FILE *file = fopen(path, "we");

	if (!file)
		err(EXIT_FAILURE, "%s", path);
	return file;
}

static void finish(FILE *file)
{
	if (file && (ferror(file) || fclose(file)))
		err(EXIT_FAILURE, "cannot write");
}

int main(int argc, const char **argv)
{
	op_auto(popt) poptContext context = poptGetContext(
		NULL, argc, argv, table, POPT_CONTEXT_POSIXMEHARDER);
	int code = poptGetNextOpt(context);

	if (code < -1)
		must(op_cli_option_error(context, code));
	if (!poptPeekArg(context))
		errx(EXIT_FAILURE, "give a command; see --help");
	options.timing = timing_named(timing);
	single_step(poptGetArgs(context), &options, &run);
	FILE *truth = truth_path ? create(truth_path) : NULL;
	FILE *data = create(output);

	play(&run, &options, truth, &recording);
	write_perf_data(&run, &recording, &options, data);
	finish(truth);
	finish(data);
	return 0;
}
