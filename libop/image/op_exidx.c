#include "libop/image/op_exidx.h"

#include "libop/image/op_elf_parts.h"

enum {
	ENTRY_SIZE = 8,
	CANNOT_UNWIND = 1,
};

void op_exidx_load(struct op_exidx *exidx)
{
	const struct op_elf *elf = exidx->table.file;
	GElf_Phdr segment;

	if (!exidx->loaded && op_elf_header(elf)->e_machine == EM_ARM &&
	    op_elf_find_segment(elf, PT_ARM_EXIDX, &segment))
		op_snapshot_take(&exidx->table, segment.p_vaddr,
				 segment.p_filesz);
	exidx->loaded = true;
}

/* An entry begins with a signed distance of 31 bits to its function. */
static uint32_t start_of(const struct op_snapshot *table, size_t entry)
{
	uint64_t at = table->address + entry * ENTRY_SIZE;
	uint32_t word = op_snapshot_number(table, at, 4);

	return (at + ((int32_t)(word << 1) >> 1)) & ~1U;
}

/* Such an entry stands for all the code up to the next one, however much. */
static bool is_filler(const struct op_snapshot *table, size_t entry)
{
	return op_snapshot_number(table,
				  table->address + entry * ENTRY_SIZE + 4,
				  4) == CANNOT_UNWIND;
}

bool op_exidx_find(struct op_exidx *exidx, uint64_t address,
		   struct op_symbol *ret)
{
	const struct op_snapshot *table = &exidx->table;
	size_t next = 0;

	op_exidx_load(exidx);
	size_t count = table->size / ENTRY_SIZE;

	for (size_t high = count; next < high;) {
		size_t middle = next + (high - next) / 2;

		if (start_of(table, middle) <= address)
			next = middle + 1;
		else
			high = middle;
	}
	if (!next || is_filler(table, next - 1))
		return false;
	uint64_t start = start_of(table, next - 1);
	uint64_t size = next < count ?
				start_of(table, next) - start :
				op_elf_load_from(table->file, start).size;

	if (address - start >= size ||
	    !op_elf_is_code(table->file, start, size))
		return false;
	*ret = (struct op_symbol){ start, size, "" };
	return true;
}
