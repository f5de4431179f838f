#include "tests/fuzz/import.h"

#include "libop/db/op_session.h"
#include "libop/pt/op_pt_import.h"

static struct op_error *skip(void *context, struct op_profile *segment)
{
	(void)context, (void)segment;
	return NULL;
}

bool fuzz_import_path(const char *path)
{
	struct op_import_options options = { .path = path,
					     .session_dir = "imported" };
	const struct op_session_reader reader = { .visit = skip };
	struct op_import_outcome outcome;
	struct op_session_summary summary;

#ifdef HAVE_IPT
	options.count_trace = op_pt_import;
#endif
	if (!fuzz_accepts(op_import(&options, &outcome)))
		return false;
	fuzz_must(
		op_session_read("imported/samples/current", &reader, &summary));
	fuzz_assert(!summary.damaged_segments);
	return true;
}

bool fuzz_import(struct op_reader in)
{
	fuzz_write("perf.data", in);
	return fuzz_import_path("perf.data");
}
