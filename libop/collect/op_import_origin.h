/* op_import_origin.h: where and when a recording of perf's was made. */
#ifndef OP_IMPORT_ORIGIN_H
#define OP_IMPORT_ORIGIN_H
#include <sys/stat.h>

#include "libop/perf/op_perf_data.h"

/** Set the first two, and zero the rest. */
struct op_origin {
	struct op_perf_data *data;
	const struct op_perf_header *header;
	uint64_t kernel_address; /* near its start; 0 unless a record tells */

	/* From op_origin_settle() on. */
	bool is_here, is_this_boot;
	bool is_exact; /* times are right to a few milliseconds */
	const char *time_basis; /* in words, unless the file has the clock */
	int64_t wall_offset; /* from perf's clock to the wall clock */
	/* From the collector's to the wall clock. In this boot it is monotonic.
	 */
	int64_t replay_offset;
	int64_t begin; /* the first sample, by the wall clock */
};

/** Decide, given the first sample's event and its @time on perf's clock. */
struct op_error *op_origin_settle(struct op_origin *origin,
				  const struct perf_event_attr *attr,
				  int64_t time);
/** From perf's clock to the collector's: above 0, and far from overflow. */
int64_t op_origin_time(const struct op_origin *origin, int64_t time);
/** When the recording had ended at the latest, by the wall clock. */
int64_t op_origin_end(const struct op_origin *origin);

/** Not in /proc, which is about whichever process has that pid today. */
bool op_may_look_at(const char *path);
/** Whether the open file @fd has the inode that @identity tells of. */
bool op_has_inode(int fd, const struct op_file_identity *identity);
#endif
