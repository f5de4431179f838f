/* trace.dat and the filters, through every output of optrace report. */
#include "tests/fuzz/fuzz.h"
#include "trace/commands.h"

static const char *const outputs[] = {
	"--format=text",    "--raw",
	"--latency",	    "--no-plugins",
	"--format=json",    "--format=graph",
	"--format=html",    "--format=chrome",
	"--summary=sched",  "--summary=functions",
	"--time=end-1ms..",
};

/* The output, a line that is a filter unless it is empty, and the file. */
FUZZ_TARGET(trace)
{
	const char *output =
		outputs[op_read_uint(&in, 1) % OP_COUNT_OF(outputs)];
	op_auto(free) char *filter = fuzz_text(fuzz_cut(&in, "\n"));
	const char *argv[] = { "optrace", output, "--filter", filter, NULL };
	int argc = *filter ? 4 : 2, status = 0;

	argv[argc] = NULL;
	fuzz_write("trace.dat", in);
	return fuzz_accepts(trace_command_report(argc, argv, &status));
}
