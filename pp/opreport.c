/* opreport: where the samples of a session fell, by binary or by function. */
#include <errno.h>

#include "libop/format/op_comparison_writers.h"
#include "libutil/op_heap.h"
#include "pp/opreport_compare.h"

static struct op_error *write_document(FILE *out,
				       const struct opreport_options *options,
				       const struct opreport_findings *findings)
{
	static char buffer[64 * 1024];

	setvbuf(out, buffer, _IOFBF, sizeof(buffer));
	if (options->diffs_shares)
		return op_write_share_diff(out, &findings->diff,
					   options->layout);
	if (findings->document.comparison)
		return options->format->write_comparison(out,
							 &findings->document);
	return options->format->write(out, &findings->document);
}

/* Opened last, so that a query that fails leaves an older report alone. */
static struct op_error *write_file(const struct opreport_options *options,
				   const struct opreport_findings *findings)
{
	const char *path = options->output_file;
	op_auto(file) FILE *out = fopen(path, "we");

	if (!out)
		return op_error_os(errno, "cannot create %s", path);
	OP_TRY(write_document(out, options, findings));
	if (fflush(out) || ferror(out) || fclose(op_take(&out)))
		return op_error_os(errno, "cannot write %s", path);
	return NULL;
}

static struct op_error *run(int argc, const char **argv, bool *regressed)
{
	op_auto(options) struct opreport_options options = {};
	op_auto(findings) struct opreport_findings findings = {};

	OP_TRY(opreport_parse(argc, argv, &options));
	OP_TRY(opreport_find(&options, &findings));
	OP_TRY(options.output_file ?
		       write_file(&options, &findings) :
		       write_document(stdout, &options, &findings));
	*regressed = op_comparison_fails(&findings.comparison);
	/* In a log, the gate's answer should come last. */
	if (*regressed && !fflush(stdout))
		return opreport_tell_gate(&findings.comparison);
	return opreport_conclude(&options, &findings);
}

int main(int argc, const char **argv)
{
	op_tune_heap(1 << 20);
	bool regressed = false;
	int status = op_cli_finish(run(argc, argv, &regressed));

	return !status && regressed ? OPREPORT_EXIT_REGRESSION : status;
}
