#include "tests/fuzz/report.h"

#include "pp/opreport_compare.h"
#include "pp/opreport_given.h"

static struct op_error *report(const char **argv, bool *is_damaged)
{
	op_auto(options) struct opreport_options options = {};
	op_auto(findings) struct opreport_findings findings = {};
	int argc = 0;

	while (argv[argc])
		argc++;
	fuzz_must(opreport_parse(argc, argv, &options));
	options.source.search.names_packages = false;
	OP_TRY(opreport_find(&options, &findings));
	*is_damaged = findings.selection.summary.damaged_segments;
	OP_TRY((findings.document.comparison ?
			options.format->write_comparison :
			options.format->write)(fuzz_sink(),
					       &findings.document));
	return opreport_conclude(&options, &findings);
}

bool fuzz_report(const char *source, const char *const words[FUZZ_WORDS])
{
	const char *argv[FUZZ_WORDS + 3] = { "opreport", source };
	bool is_damaged = false;

	memcpy(&argv[source ? 2 : 1], words, FUZZ_WORDS * sizeof(*words));
	bool succeeds = fuzz_accepts(report(argv, &is_damaged));

	/* popt leaves its strings to a program that would exit. */
	free(opreport_given.by);
	free(opreport_given.fleet);
	free(opreport_given.format);
	opreport_given = (struct opreport_given){};
	return succeeds && !is_damaged;
}
