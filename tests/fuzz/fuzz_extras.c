/* Small parsers, and those whose input is several files or has a wrapping. */
#include <sys/stat.h>

#include "libop/perf/op_perf_data.h"
#include "tests/fuzz/extras.h"
#include "tests/fuzz/import.h"

#define DIRECTORY "threads"
#define NEXT_FILE "<data>"

enum {
	MAX_THREADS = 8
};

/* The file of dwz, and then an input of the target elf that may link to it. */
static bool feed_dwz(struct op_reader in)
{
	fuzz_write("common.debug", fuzz_cut(&in, "<.dwz>"));
	return fuzz_find("elf")(in);
}

/* As perf record --threads leaves it. */
static void write_directory(struct op_reader in)
{
	char path[32];

	fuzz_remove(DIRECTORY);
	fuzz_assert(!mkdir(DIRECTORY, 0700));
	fuzz_write(DIRECTORY "/data", fuzz_cut(&in, NEXT_FILE));
	for (int i = 0; i < MAX_THREADS && op_reader_left(&in); i++) {
		snprintf(path, sizeof(path), DIRECTORY "/data.%d", i);
		fuzz_write(path, fuzz_cut(&in, NEXT_FILE));
	}
}

static struct op_error *count_record(void *context, struct op_perf_item *item)
{
	(void)item;
	++*(size_t *)context;
	return NULL;
}

/* An import reads it more than once, and must meet the same each time. */
static bool feed_directory(struct op_reader in)
{
	size_t count = 0, recount = 0;
	struct op_perf_visitor visitor = { .record = count_record,
					   .context = &count };
	op_auto(perf_data) struct op_perf_data *data = NULL, *twin = NULL;

	write_directory(in);
	if (!fuzz_accepts(op_perf_data_open(DIRECTORY, &data)) ||
	    !fuzz_accepts(op_perf_data_read(data, &visitor)))
		return false;
	visitor.context = &recount;
	fuzz_must(op_perf_data_reopen(data, &twin));
	fuzz_must(op_perf_data_read(twin, &visitor));
	fuzz_assert(count == recount);
	return count;
}

static bool feed_imported_directory(struct op_reader in)
{
	write_directory(in);
	return fuzz_import_path(DIRECTORY);
}

#ifndef HAVE_CURL
bool fuzz_http(struct op_reader in)
{
	(void)in;
	return true;
}
#endif

FUZZ_TARGET(extras)
{
	return fuzz_pick(in, fuzz_module, fuzz_packed_here, fuzz_boot_image,
			 feed_dwz, feed_directory, feed_imported_directory,
			 fuzz_rings, fuzz_http);
}
