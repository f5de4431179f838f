/* Intel PT and the code that it follows, through each view of optrace report.
 */
#include "tests/fuzz/import.h"
#include "trace/commands.h"

static const char *const views[] = {
	"--insn",
	"--calls",
	"--branches",
	"--packets",
	"--format=html",
	"--format=chrome",
	"--summary=functions",
	"--time=+1us..",
	NULL /* opimport */
};

/* The view, the program that ran, and its perf.data. */
FUZZ_TARGET(pt)
{
	const char *view = views[op_read_uint(&in, 1) % OP_COUNT_OF(views)];
	const char *argv[] = { "optrace", view, "perf.data", NULL };
	int status = 0;

	fuzz_write("program", fuzz_take(&in));
	if (!view)
		return fuzz_import(in);
	fuzz_write("perf.data", in);
	return fuzz_accepts(trace_command_report(3, argv, &status));
}
