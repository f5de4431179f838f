/* What a decoder lets through must be safe for all that reads it later. */
#include "libutil/op_file.h"
#include "tests/fuzz/report.h"
#include "tests/fuzz/session.h"

static const char *const command_lines[][FUZZ_WORDS] = {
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

bool fuzz_use_session(unsigned int choice)
{
	choice %= fuzz_session_uses;
	if (choice == OP_COUNT_OF(command_lines)) {
		fuzz_record_on();
		choice = 0;
	}
	return fuzz_report(NULL, command_lines[choice]);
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
