/* dat_input.h: reading the headers of a trace.dat; for the dat_ files only. */
#ifndef TRACE_REPORT_DAT_INPUT_H
#define TRACE_REPORT_DAT_INPUT_H
#include "trace/report/dat.h"

/** A place in the file or in memory. Once it has failed, reads give 0 or "". */
struct dat_input {
	struct dat_file *file;
	const unsigned char *memory; /* NULL for the file itself */
	uint64_t at, end;
	bool failed;
};

static inline struct dat_input dat_input_at(struct dat_file *file, uint64_t at)
{
	return (struct dat_input){ .file = file, .at = at, .end = file->size };
}

/** Count @size bytes of memory against the limit on the header as a whole. */
bool dat_may_take(struct dat_file *file, uint64_t size);

bool dat_read(struct dat_input *in, void *data, size_t size);
uint64_t dat_read_number(struct dat_input *in, size_t size);
/** @size bytes and a NUL, which the file owns; NULL on failure. */
char *dat_read_text(struct dat_input *in, uint64_t size);
/** A short text that ends with a NUL, which the file owns. */
const char *dat_read_name(struct dat_input *in);
/** Step over @size bytes, and return an input of just those. */
struct dat_input dat_read_part(struct dat_input *in, uint64_t size);

/** Ids of version 7's sections, and of the options that point to them. */
enum dat_section_id {
	DAT_OPTIONS = 0,
	DAT_BUFFER = 3,
	DAT_HEADERS = 16,
	DAT_FTRACE_FORMATS,
	DAT_EVENT_FORMATS,
	DAT_KALLSYMS,
	DAT_PRINTK,
	DAT_CMDLINES,
	DAT_LATENCY_TEXT,
};

/** Read one of the parts DAT_HEADERS to DAT_CMDLINES. */
struct op_error *dat_read_description(struct dat_input *in, unsigned id);
/** Take in an option that means the same in both versions; ignore others. */
struct op_error *dat_read_option(struct dat_input *in, unsigned id);
/** Take the clock that is in brackets in a copy of trace_clock. */
void dat_choose_clock(struct dat_file *file, char *list);
struct op_error *dat_add_ring(struct dat_file *file, struct dat_ring ring);
/** For a failure of @in while reading @what. */
OP_FAILS struct op_error *dat_bad(const struct dat_input *in, const char *what);
OP_FAILS struct op_error *dat_holds_text(void);

/** Find the rings in @in, a section of data that no option describes. */
struct op_error *dat_salvage_rings(struct dat_input in, bool compressed);

/** What follows the page size. */
struct op_error *dat_read_version6(struct dat_input *in);
struct op_error *dat_read_version7(struct dat_input *in);
#endif
