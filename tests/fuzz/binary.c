#include "tests/fuzz/binary.h"

struct op_elf *fuzz_elf(struct op_reader in)
{
	struct op_elf *elf = NULL;

	return fuzz_accepts(op_elf_open(fuzz_file(in), "/binary", &elf)) ? elf :
									   NULL;
}

uint64_t fuzz_address(const struct op_elf *elf, uint64_t number)
{
	size_t count;
	const struct op_elf_load *loads = op_elf_loads(elf, &count);

	number %= FUZZ_ADDRESSES;
	for (size_t i = 0; i < count; i++)
		if (loads[i].executable)
			return loads[i].address +
			       loads[i].size * number / FUZZ_ADDRESSES;
	/* A module's are relative to its text. */
	return 4 * number;
}
