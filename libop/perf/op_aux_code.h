/*
 * op_aux_code.h: the code that an instruction trace needs and that no file
 * holds: the kernel's, as it was patched, and the vdso. optrace saves it
 * between a perf.data's header and its records, where perf does not look;
 * perf record --kcore saves the kernel's in a directory. All is untrusted.
 */
#ifndef OP_AUX_CODE_H
#define OP_AUX_CODE_H
#include "libop/perf/op_perf_data.h"

#define OP_AUX_CODE_MAGIC "OPSCODE1"

struct op_file_section {
	uint64_t offset, size;
};

/** It follows the header of the file, in little-endian order. */
struct op_aux_code_index {
	char magic[8];
	struct op_file_section kcore, kallsyms, vdso;
};

enum {
	OP_AUX_CODE_INDEX_OFFSET = 104
};

struct op_kcore_range {
	uint64_t address, size;
	uint64_t offset; /* in the file */
};

/** Kernel memory, in an ELF core like /proc/kcore. A zeroed one is empty. */
struct op_kcore {
	int fd; /* which it owns, if it has ranges */
	OP_VECTOR(struct op_kcore_range) ranges; /* by address */
};

/** Read the core that is the part @place of @fd. It takes a copy of @fd. */
struct op_error *op_kcore_open(int fd, struct op_file_section place,
			       struct op_kcore *ret);
/** The range that holds @address, or NULL. */
const struct op_kcore_range *op_kcore_find(const struct op_kcore *kcore,
					   uint64_t address);
/** Returns how many of the @size bytes there were. Any thread may call it. */
size_t op_kcore_read(const struct op_kcore *kcore, uint64_t address, void *to,
		     size_t size);
void op_kcore_clear(struct op_kcore *kcore);
#define op_drop_kcore op_kcore_clear

/** Each part is empty if it was not saved. All date from the start. */
struct op_aux_code {
	struct op_kcore kernel;
	struct op_buffer kallsyms; /* the text of /proc/kallsyms */
	struct op_buffer vdso; /* of 64-bit processes, as an ELF file */
};

/** Fails with OP_ERROR_DATA if it is damaged. Clear @ret in any case. */
struct op_error *op_aux_code_load(const struct op_perf_data *data,
				  struct op_aux_code *ret);
void op_aux_code_clear(struct op_aux_code *code);
#define op_drop_aux_code op_aux_code_clear
#endif
