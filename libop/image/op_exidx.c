#include "libop/image/op_exidx.h"

#include "libop/image/op_elf_parts.h"
#include "libutil/op_sort.h"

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

/* The entry after the one for @address; 0 if it has none. */
static size_t find_next(struct op_exidx *exidx, uint64_t address)
{
	const struct op_snapshot *table = &exidx->table;

	op_exidx_load(exidx);
	size_t count = table->size / ENTRY_SIZE;
	size_t next = op_count_leading(i, count, start_of(table, i) <= address);

	return next && !is_filler(table, next - 1) ? next : 0;
}

bool op_exidx_find(struct op_exidx *exidx, uint64_t address,
		   struct op_symbol *ret)
{
	const struct op_snapshot *table = &exidx->table;
	size_t next = find_next(exidx, address);
	size_t count = table->size / ENTRY_SIZE;

	if (!next)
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

/* The low @count bytes of @word, highest first. */
static size_t unpack(uint32_t word, size_t count, unsigned char *bytes)
{
	for (size_t i = 0; i < count; i++)
		bytes[i] = word >> 8 * (count - 1 - i);
	return count;
}

size_t op_exidx_instructions(struct op_exidx *exidx, uint64_t address,
			     unsigned char bytes[OP_EXIDX_MAX_BYTES])
{
	const struct op_snapshot *table = &exidx->table;
	size_t next = find_next(exidx, address);

	if (!next)
		return 0;
	uint32_t at = table->address + next * ENTRY_SIZE - 4;
	uint32_t word = op_snapshot_number(table, at, 4);

	/* A long entry lies in .ARM.extab, maybe after a personality routine.
	 */
	if (!(word >> 31))
		word = op_snapshot_number(table,
					  at += (int32_t)(word << 1) >> 1, 4);
	bool has_routine = !(word >> 31);

	if (has_routine)
		word = op_snapshot_number(table, at += 4, 4);
	bool is_short = !has_routine && word >> 24 == 0x80;
	size_t more = is_short ? 0 : word >> (has_routine ? 24 : 16) & 0xff;
	size_t count = unpack(word, has_routine || is_short ? 3 : 2, bytes);

	if (!word || count + 4 * more > OP_EXIDX_MAX_BYTES)
		return 0;
	while (more--)
		count += unpack(op_snapshot_number(table, at += 4, 4), 4,
				bytes + count);
	return count;
}
