/*
 * Version 7 keeps its table of CPUs after their data, so a truncated file has
 * none. The data itself shows where one CPU's ends and the next one's begins.
 */
#include "trace/report/dat_input.h"

/* Each CPU has a count of chunks, the chunks, and padding to the next page. */
static uint64_t end_of_chunks(struct dat_input in)
{
	for (uint32_t left = dat_read_number(&in, 4); left && !in.failed;
	     left--) {
		uint64_t size = dat_read_number(&in, 4);

		in.failed |= !size;
		dat_read_part(&in, 4 + size);
	}
	return in.failed ? in.end : in.at;
}

/* Each page begins with its time, which only goes back for another CPU. */
static uint64_t end_of_pages(struct dat_input in)
{
	uint64_t page = in.at;

	for (uint64_t last = 0;; page += in.file->page_size) {
		in.at = page;
		uint64_t time = dat_read_number(&in, 8);

		if (in.failed || time < last)
			return OP_MIN(page, in.end);
		last = time;
	}
}

/* The kernel's statistics, if they came first, say which CPUs had events. */
static void identify(const struct dat_file *file, struct dat_ring *ring)
{
	size_t before = file->rings.count;

	op_for_each (entry, &file->statistics)
		if (entry->kept && entry->cpu < TRACE_MOST_CPUS && !before--) {
			ring->instance = entry->instance;
			ring->cpu = entry->cpu;
			return;
		}
}

struct op_error *dat_salvage_rings(struct dat_input in, bool compressed)
{
	struct dat_file *file = in.file;

	for (uint32_t cpu = 0; cpu < TRACE_MOST_CPUS; cpu++) {
		in.at += -in.at & (file->page_size - 1);
		if (in.at >= in.end)
			break;
		uint64_t end =
			compressed ? end_of_chunks(in) : end_of_pages(in);
		struct dat_ring ring = { "",	cpu,	     file->page_size,
					 in.at, end - in.at, compressed };

		if (!ring.size)
			break;
		identify(file, &ring);
		OP_TRY(dat_add_ring(file, ring));
		file->cpus_guessed = file->truncated = true;
		in.at = end;
	}
	return NULL;
}
