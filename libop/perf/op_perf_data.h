/*
 * op_perf_data.h: reading what perf record wrote: a file, a pipe or a
 * directory, compressed or not, of any word size and byte order. The content
 * is untrusted. It is read and never mapped, and memory does not grow with its
 * size. No locking.
 */
#ifndef OP_PERF_DATA_H
#define OP_PERF_DATA_H
#include "libop/perf/op_record.h"
#include "libutil/op_table.h"

#define OP_PERF_KERNEL_PATH "[kernel.kallsyms]"

/** The aux_type of a header. */
enum {
	OP_PERF_AUX_INTEL_PT = 1
};

struct op_perf_event {
	struct perf_event_attr attr; /* in this host's byte order */
	char *name; /* NULL unless the file tells it */
};

struct op_perf_build_id {
	uint8_t bytes[OP_MAX_MAPPED_BUILD_ID]; /* the start of a longer one */
	uint32_t size; /* 0 if the path has had several */
};

/** How time stamps of the CPU turn into those of records. */
struct op_perf_time_conversion {
	uint64_t shift, multiplier, zero, cycles, mask;
	bool is_short; /* cycles and mask apply */
};

/**
 * What a recording says of itself; a text is NULL and a number 0 where it is
 * silent. A pipe tells these among its records, so they fill in as it is read.
 */
struct op_perf_header {
	OP_VECTOR(struct op_perf_event) events;
	char *host, *release, *machine, *cpu_model, *cpu_id, *command_line;
	uint64_t last_sample_time;
	bool big_endian;
	bool has_clock; /* then wall_offset turns times into the wall clock's */
	int64_t wall_offset;
	int64_t modified; /* since the epoch; 0 if it comes from a pipe */
	uint32_t owner; /* the uid of the file */
	bool is_stream; /* it can be read only once */
	struct op_perf_time_conversion time_conversion;
	/* Of hardware traces: an AUXTRACE_INFO's type, and its words. */
	uint32_t aux_type;
	OP_VECTOR(uint64_t) aux_info;
};

/** How far reading has come, and what it has met. */
struct op_perf_tally {
	uint64_t bytes, total_bytes; /* the total is 0 for a stream */
	uint64_t unknown_records;
	uint32_t first_unknown_type;
	uint64_t late_records; /* that came after later ones had been visited */
	uint64_t aux_buffers;
	bool was_killed; /* its recorder never completed the header */
	bool is_truncated;
};

/** A record of the kernel's. All of it is valid during the visit only. */
struct op_perf_item {
	struct op_saved_record saved;
	const struct perf_event_attr *attr;
	/*
	 * Its event is a position in the header's, and its time is on perf's
	 * clock, or 0 if perf made it up. An unknown cpu, pid or tid is
	 * OP_NONE.
	 */
	struct op_record record;
	struct op_sample_extras extras; /* if it is a sample */
};

/** A piece of a hardware trace. */
struct op_perf_aux {
	uint64_t file_offset, size; /* of its bytes in the file of the header */
	uint64_t trace_offset, reference;
	uint32_t index, tid, cpu;
};

struct op_perf_visitor {
	/** Gets the kernel's records in time order, and may change them. */
	struct op_error *(*record)(void *context, struct op_perf_item *item);
	/** Optional. Gets whole pieces of trace as they are met. */
	struct op_error *(*aux)(void *context, const struct op_perf_aux *aux);
	void *context;
};

struct op_perf_data;

/**
 * Read the header of @path, which is "-" for standard input. Fails with
 * OP_ERROR_DATA, naming it, if it is not perf's.
 */
struct op_error *op_perf_data_open(const char *path, struct op_perf_data **ret);
/** Another reader of the same, from its start. Not for a stream. */
struct op_error *op_perf_data_reopen(const struct op_perf_data *data,
				     struct op_perf_data **ret);
void op_perf_data_close(struct op_perf_data *data);
OP_DEFINE_DROP(perf_data, struct op_perf_data *, op_perf_data_close)

/** For messages. */
const char *op_perf_data_name(const struct op_perf_data *data);
/** Of the file with the header, which @data keeps. */
int op_perf_data_fd(const struct op_perf_data *data);
const struct op_perf_header *
op_perf_data_header(const struct op_perf_data *data);
const struct op_perf_tally *op_perf_data_tally(const struct op_perf_data *data);
/** The position of the event that has @id, or OP_NONE. */
uint32_t op_perf_data_event(struct op_perf_data *data, uint64_t id);
/** What perf found at @path once it had recorded, or NULL. */
const struct op_perf_build_id *op_perf_data_build_id(struct op_perf_data *data,
						     const char *path);

/**
 * Visit everything, once. An early end is no failure: see the tally. Fails with
 * OP_ERROR_DATA at damage beyond which no record can be found.
 */
struct op_error *op_perf_data_read(struct op_perf_data *data,
				   const struct op_perf_visitor *visitor);
#endif
