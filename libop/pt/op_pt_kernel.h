/*
 * op_pt_kernel.h: the kernel's code as a recording saved it at its start. What
 * was rewritten during the recording counts as unknown throughout.
 */
#ifndef OP_PT_KERNEL_H
#define OP_PT_KERNEL_H
#include "libop/perf/op_aux_code.h"

struct op_pt_range {
	uint64_t start, end;
};

/** A zeroed one is empty. */
struct op_pt_kernel {
	struct op_aux_code saved;
	OP_VECTOR(struct op_pt_range) rewritten; /* sorted once it is loaded */
};

/** Take note of @item if it tells of a change. */
struct op_error *op_pt_kernel_note(struct op_pt_kernel *kernel,
				   const struct op_perf_item *item);
/** Call this once @data has been read. */
struct op_error *op_pt_kernel_load(struct op_pt_kernel *kernel,
				   const struct op_perf_data *data);
/** Returns how many of the @size bytes are known. */
size_t op_pt_kernel_read(const struct op_pt_kernel *kernel, uint64_t address,
			 void *bytes, size_t size);
void op_pt_kernel_clear(struct op_pt_kernel *kernel);
#endif
