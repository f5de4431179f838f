/* op_gmon.h: the samples of one binary and one event as gprof's gmon.out. */
#ifndef OP_GMON_H
#define OP_GMON_H
#include "libop/query/op_locations.h"

struct op_gmon_request {
	const struct op_locations *locations; /* of one event */
	uint32_t image; /* the principal that holds every sample */
	/* The file with its symbols, whose word size and byte order are used.
	 */
	const struct op_elf *elf;
	double threshold; /* in percent; smaller functions are left out */
};

/** What gprof would credit to the wrong function, and so is left out. */
struct op_gmon_omission {
	uint64_t samples;
	const char *example; /* the label of the function that has most */
};

/**
 * Replace @file with the content of gmon.out. Fails with OP_ERROR_DATA if an
 * address has more samples than gprof can add up.
 */
struct op_error *op_gmon_build(const struct op_gmon_request *request,
			       struct op_buffer *file,
			       struct op_gmon_omission *ret);
#endif
