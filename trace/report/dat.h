/*
 * dat.h: what a trace.dat of version 6 or 7 says besides its events, and where
 * those lie. libtracecmd is not used for this: it trusts the sizes in a file,
 * refuses one that is cut short, and parses every symbol and format up front.
 */
#ifndef TRACE_REPORT_DAT_H
#define TRACE_REPORT_DAT_H
#include "libutil/op_text.h"
#include "trace/report/event.h"
#include "trace/report/origin.h"

enum {
	TRACE_MOST_CPUS = 8192,
	TRACE_LARGEST_PAGE = 1 << 20,
	/* Each ring holds a page or a chunk, and all are read side by side. */
	TRACE_ROOM_FOR_RINGS = 512 << 20,
};

enum dat_compression {
	DAT_PLAIN,
	DAT_ZSTD,
	DAT_ZLIB
};

/** The pages of one CPU in one instance. */
struct dat_ring {
	const char *instance;
	uint32_t cpu, page_size;
	uint64_t offset, size;
	bool compressed;
};

/** The kernel's counts for one such ring when the recording ended. */
struct dat_statistics {
	const char *instance;
	uint32_t cpu;
	uint64_t overwritten, dropped, kept;
};

struct dat_format {
	const char *system;
	char *text;
};

struct dat_file {
	int fd;
	uint64_t size;
	bool big_endian;
	enum dat_compression compression;
	uint32_t long_size; /* the kernel's */
	uint32_t page_size, cpu_count;
	char *header_page, *kallsyms, *printk, *cmdlines; /* or NULL */
	const char *clock, *uname;
	struct trace_origin origin;
	int64_t time_offset;
	uint32_t tsc_multiplier, tsc_shift;
	OP_VECTOR(struct dat_format) formats;
	OP_VECTOR(struct dat_ring) rings;
	OP_VECTOR(struct dat_statistics) statistics;
	bool truncated;
	bool cpus_guessed; /* the table of rings was cut off */
	uint64_t header_bytes; /* see dat_may_take() */
	struct op_texts texts; /* owns all of the above */
};

/** The caller closes @file, also after a failure. */
struct op_error *dat_open(const char *path, struct dat_file *file);
void dat_close(struct dat_file *file);

/** Whether @packed unpacks to exactly @size bytes. */
bool dat_unpack(const struct dat_file *file, struct trace_bytes packed,
		void *data, size_t size);
#endif
