/*
 * op_strtab.h: an ELF string table. A small one is copied, so that its names
 * outlive the file's content; a large one is read a name at a time.
 */
#ifndef OP_STRTAB_H
#define OP_STRTAB_H
#include "libop/image/op_elf.h"
#include "libutil/op_vector.h"

struct op_strtab {
	uint64_t offset, size;
	char *copy; /* or else: */
	struct op_elf *file;
};

/** The bytes must lie within @elf. Clear @strtab also after a failure. */
struct op_error *op_strtab_open(struct op_strtab *strtab, struct op_elf *elf,
				uint64_t offset, uint64_t size);
void op_strtab_clear(struct op_strtab *strtab);

/**
 * The text at @name, which may lie in @scratch; NULL if it cannot be read.
 * Trust it only if op_strtab_stale() is false afterwards.
 */
const char *op_strtab_get(const struct op_strtab *strtab, uint32_t name,
			  struct op_buffer *scratch);
bool op_strtab_stale(const struct op_strtab *strtab);
#endif
