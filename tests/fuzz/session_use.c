/* What a decoder lets through must be safe for all that reads it later. */
#include "libutil/op_file.h"
#include "pp/opreport_compare.h"
#include "pp/opreport_given.h"
#include "tests/fuzz/session.h"

static const char *const command_lines[][5] = {
	{ NULL },
	{ "--symbols", "--debug-info" },
	{ "--details", "--accumulated" },
	{ "--callgraph" },
	{ "--tree", "--wall" },
	{ "--inverted", "--inline" },
	{ "--symbols", "--off-cpu" },
	{ "--stats" },
	{ "--by=time" },
	{ "--by=unit,comm", "--symbols" },
	{ "--by=cpu,tgid", "--format=csv" },
	{ "--symbols", "time:start+1s..end-1s" },
	{ "--format=xml", "--details" },
	{ "--format=json", "--callgraph" },
	{ "--format=json", "--stats" },
	{ "--format=folded" },
	{ "--format=pprof" },
	{ "--format=callgrind" },
	{ "--format=html" },
	{ "--compare", "time:..start+1s", "time:start+1s.." },
};
const unsigned int fuzz_session_uses = OP_COUNT_OF(command_lines) + 1;

/* popt leaves its strings to a program that would exit. */
static void forget_options(void)
{
	free(opreport_given.by);
	free(opreport_given.format);
	opreport_given = (struct opreport_given){};
}

static struct op_error *report(const char *const *words, bool *is_damaged)
{
	op_auto(options) struct opreport_options options = {};
	op_auto(findings) struct opreport_findings findings = {};
	const char *argv[OP_COUNT_OF(*command_lines) + 1] = { "opreport" };
	int argc = 1;

	while (*words)
		argv[argc++] = *words++;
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

bool fuzz_use_session(unsigned int choice)
{
	bool is_damaged = false;

	choice %= fuzz_session_uses;
	if (choice == OP_COUNT_OF(command_lines)) {
		fuzz_record_on();
		choice = 0;
	}
	bool succeeds =
		fuzz_accepts(report(command_lines[choice], &is_damaged));

	forget_options();
	return succeeds && !is_damaged;
}

void fuzz_new_session(void)
{
	fuzz_remove(FUZZ_SESSION);
	fuzz_must(op_make_directories(FUZZ_SESSION, 0700));
}

void fuzz_add_file(struct op_manifest_entry entry, struct op_buffer file)
{
	op_auto(free) char *path =
		op_format(FUZZ_SESSION "/%s", op_segment_name(&entry).text);

	fuzz_write(path, op_reader_of(file.items, file.count));
}
