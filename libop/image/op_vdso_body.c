#include "libop/image/op_vdso_body.h"

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_snapshot.h"

enum {
	CALL = 0xe8,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
	MAX_ENTRY_SIZE = 16,
};

/*
 * Where the bytes at @address lead if they are a branch, else 0. Every byte is
 * tried as an instruction, so a mistake only withholds a name. Short
 * conditional jumps are left out: compilers keep those within a function.
 */
static uint64_t branch_target(struct op_reader code, uint64_t address)
{
	const unsigned char *first = code.at;
	uint64_t opcode = op_read_uint(&code, 1);
	int64_t distance;

	if (opcode == SHORT_JUMP)
		distance = (int64_t)(op_read_uint(&code, 1) ^ 0x80) - 0x80;
	else if (opcode == CALL || opcode == JUMP ||
		 (opcode == 0x0f && op_read_uint(&code, 1) >> 4 == 8))
		distance = (int32_t)op_read_uint(&code, 4);
	else
		return 0;
	return code.failed ? 0 : address + (code.at - first) + distance;
}

uint64_t op_vdso_only_jump_to(struct op_elf *vdso, uint64_t start,
			      uint64_t size)
{
	op_auto(snapshot) struct op_snapshot text = { .file = vdso };
	uint64_t found = 0;
	GElf_Shdr header;

	if (op_elf_header(vdso)->e_machine != EM_X86_64 ||
	    !op_elf_find_section(vdso, ".text", &header) ||
	    header.sh_size > OP_SNAPSHOT_SMALL ||
	    !op_snapshot_take(&text, header.sh_addr, header.sh_size))
		return 0;
	for (uint64_t at = 0; at < text.size; at++) {
		uint64_t address = text.address + at;
		uint64_t target = branch_target(
			op_reader_of(text.copy + at, text.size - at), address);

		if (address - start < size || target - start >= size)
			continue;
		if (found || target != start)
			return 0;
		found = address;
	}
	return found;
}

static void skip(struct op_reader *code, const char *instructions)
{
	size_t size = strlen(instructions);

	if (size <= op_reader_left(code) &&
	    !memcmp(code->at, instructions, size))
		op_read_bytes(code, size);
}

bool op_vdso_only_jumps(struct op_elf *vdso, uint64_t start, uint64_t size)
{
	const struct op_snapshot file = { .file = vdso };
	unsigned char bytes[MAX_ENTRY_SIZE];

	if (size > sizeof(bytes) ||
	    op_snapshot_read(&file, start, bytes, size) != size)
		return false;
	struct op_reader code = op_reader_of(bytes, size);

	skip(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	skip(&code, "\x55\x48\x89\xe5\x5d"); /* a frame, set up and left */
	uint64_t opcode = op_read_uint(&code, 1);

	return (opcode == JUMP && op_reader_left(&code) == 4) ||
	       (opcode == SHORT_JUMP && op_reader_left(&code) == 1);
}
