/* op_perf_data_private.h: what the files behind op_perf_data.h share. */
#ifndef OP_PERF_DATA_PRIVATE_H
#define OP_PERF_DATA_PRIVATE_H
#include "libop/perf/op_perf_data.h"
#include "libop/perf/op_perf_data_stream.h"

enum op_perf_feature {
	OP_FEATURE_BUILD_ID = 2,
	OP_FEATURE_HOSTNAME = 3,
	OP_FEATURE_OSRELEASE = 4,
	OP_FEATURE_ARCH = 6,
	OP_FEATURE_CPUDESC = 8,
	OP_FEATURE_CPUID = 9,
	OP_FEATURE_CMDLINE = 11,
	OP_FEATURE_EVENT_DESC = 12,
	OP_FEATURE_SAMPLE_TIME = 21,
	OP_FEATURE_DIR_FORMAT = 24,
	OP_FEATURE_CLOCK_DATA = 29,
};

struct op_perf_id {
	uint64_t key;
	uint32_t event;
};

struct op_perf_path {
	struct {
		uint64_t low, high;
	} key; /* a hash of it */
	struct op_perf_build_id id;
};

struct op_perf_data {
	char *name;
	int fd;
	int directory; /* or -1 */
	struct op_perf_header header;
	struct op_perf_tally tally;
	OP_TABLE(struct op_perf_id) ids;
	OP_TABLE(struct op_perf_path) build_ids;
	struct op_perf_chunks chunks;
	/* The first is that of fd; perf record --threads adds one for each CPU.
	 */
	OP_VECTOR(struct op_perf_stream) streams;
};

/** Add the event whose perf_event_attr is @attr and whose samples have @ids. */
struct op_error *op_perf_add_event(struct op_perf_data *data,
				   struct op_fields attr, struct op_fields ids);
bool op_perf_feature_is_wanted(uint64_t feature);
/** These two take what they can from damaged input. */
struct op_error *op_perf_take_feature(struct op_perf_data *data,
				      uint64_t feature, struct op_fields in);
/** Take in a record that perf itself wrote, if it adds to the header. */
struct op_error *op_perf_take_description(struct op_perf_data *data,
					  const struct op_saved_record *record);
/** Take in the names that perf gave to events until Linux 3.11. */
struct op_error *op_perf_take_event_types(struct op_perf_data *data,
					  struct op_fields in);
#endif
