/* binary.h: what the targets that take an ELF file share. */
#ifndef FUZZ_BINARY_H
#define FUZZ_BINARY_H
#include "libop/image/op_elf.h"
#include "tests/fuzz/fuzz.h"

enum {
	FUZZ_ADDRESSES = 96
};

/** NULL if @in is not ELF. */
struct op_elf *fuzz_elf(struct op_reader in);
/** The @number-th of FUZZ_ADDRESSES that are spread over the code of @elf. */
uint64_t fuzz_address(const struct op_elf *elf, uint64_t number);
#endif
