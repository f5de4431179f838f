#include "libop/collect/op_hotspot.h"

enum {
	PROLOGUE_SIZE = 16,
	MAX_METHOD_BLOCKS = 64
};

bool op_hotspot_runs_in(const struct op_process *process)
{
	/* After an upgrade, " (deleted)" may follow. */
	op_for_each (mapping, &process->maps)
		if (strstr(mapping->backing->path, "/" OP_HOTSPOT_LIBRARY))
			return true;
	return false;
}

/* mov %eax,-N(%rsp), which probes the stack; push %rbp */
static bool probes_and_pushes(const unsigned char *code)
{
	return !memcmp(code, "\x89\x84\x24\x00", 4) &&
	       !memcmp(code + 6, "\xff\x55", 2);
}

/* The mov %rsp,%rbp is missing that -XX:+PreserveFramePointer adds. */
static bool is_bare_prologue(const unsigned char *code)
{
	if (probes_and_pushes(code)) /* and then sub $N,%rsp */
		return !memcmp(code + 8, "\x48\x83\xec", 3) ||
		       !memcmp(code + 8, "\x48\x81\xec", 3);
	/* A small leaf: sub $N,%rsp; mov %rbp,N-8(%rsp) */
	return !memcmp(code, "\x48\x81\xec", 3) &&
	       !memcmp(code + 4, "\0\0\0\x48\x89\x6c\x24", 7) &&
	       code[11] == code[3] - 8 &&
	       memcmp(code + 12, "\x48\x8b\xec", 3) != 0;
}

/* Whether to go on to the block before: this may be the middle of a method. */
static bool search(struct op_hotspot *hotspot, const struct op_code_view *code,
		   uint64_t block)
{
	unsigned char bytes[OP_CODE_BLOCK + PROLOGUE_SIZE];
	size_t size = op_code_read(code, block, bytes, sizeof(bytes));
	bool has_start = false;

	for (size_t at = 0; at + PROLOGUE_SIZE <= size; at++) {
		hotspot->omits_frame_pointer |= is_bare_prologue(bytes + at);
		has_start |= probes_and_pushes(bytes + at);
	}
	hotspot->met_prologue |= has_start;
	return size && !has_start && !hotspot->omits_frame_pointer;
}

struct op_error *op_hotspot_examine(struct op_hotspot *hotspot,
				    const struct op_code_view *code,
				    uint64_t address)
{
	struct op_hotspot_block block = { address - address % OP_CODE_BLOCK };

	if (hotspot->omits_frame_pointer)
		return NULL;
	if (!hotspot->met_prologue)
		hotspot->met_unreadable =
			!op_code_read(code, address, &(char){ 0 }, 1);
	for (int i = 0; i < MAX_METHOD_BLOCKS &&
			!op_table_find(&hotspot->searched, &block.key);
	     i++, block.key -= OP_CODE_BLOCK) {
		OP_TRY(op_vector_push(&hotspot->searched, block));
		/* A start in the first block may be the next method's. */
		if (!search(hotspot, code, block.key) && i)
			break;
	}
	return NULL;
}

void op_hotspot_forget_code(struct op_hotspot *hotspot)
{
	op_table_clear(&hotspot->searched);
}

/* Of "call rel32" or "mov $imm,%reg", if @opcode begins one. */
static size_t operand_size(unsigned char before, unsigned char opcode)
{
	if (opcode == 0xe8)
		return 4;
	if ((opcode & 0xf8) != 0xb8)
		return 0;
	return (before & 0xfe) == 0x48 ? 8 : 4;
}

/* Without decoding, a few other bytes go too, but the same ones each time. */
void op_hotspot_blank_operands(unsigned char *code, size_t size)
{
	for (size_t at = 1; at < size; at++)
		memset(code + at + 1, 0,
		       OP_MIN(operand_size(code[at - 1], code[at]),
			      size - at - 1));
}
