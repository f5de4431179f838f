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
static bool is_bare_on_x86(const unsigned char *code)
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

static bool is_arm64_sub_from_sp(uint32_t instruction)
{
	return (instruction & 0xffc003ff) == 0xd10003ff;
}

static enum op_hotspot_prologue prologue_on_arm64(const unsigned char *code)
{
	uint32_t words[3];

	memcpy(words, code, sizeof(words));
	/* A large frame: stp x29,x30,[sp,#-16]!; sub sp,sp,#N */
	if (words[0] == 0xa9bf7bfd && is_arm64_sub_from_sp(words[1]))
		return OP_HOTSPOT_BARE;
	/* sub sp,sp,#N; stp x29,x30,[sp,#N-16]; and then add x29,sp,#N-16 */
	uint32_t offset = (words[0] >> 10 & 0xfff) - 16;

	if (!is_arm64_sub_from_sp(words[0]) || offset >= 512 ||
	    words[1] != (0xa9007bfd | offset / 8 << 15))
		return OP_HOTSPOT_NO_PROLOGUE;
	return words[2] == (0x910003fd | offset << 10) ? OP_HOTSPOT_FRAMED :
							 OP_HOTSPOT_BARE;
}

/* Each is too long to stand by chance in the other CPU's code. */
enum op_hotspot_prologue op_hotspot_prologue(const unsigned char *code)
{
	if (is_bare_on_x86(code))
		return OP_HOTSPOT_BARE;
	return probes_and_pushes(code) ? OP_HOTSPOT_FRAMED :
					 prologue_on_arm64(code);
}

/* Whether to go on to the block before: this may be the middle of a method. */
static bool search(struct op_hotspot *hotspot, const struct op_code_view *code,
		   uint64_t block)
{
	unsigned char bytes[OP_CODE_BLOCK + PROLOGUE_SIZE];
	size_t size = op_code_read(code, block, bytes, sizeof(bytes));
	bool has_start = false;

	for (size_t at = 0; at + PROLOGUE_SIZE <= size; at++) {
		enum op_hotspot_prologue found =
			op_hotspot_prologue(bytes + at);

		hotspot->omits_frame_pointer |= found == OP_HOTSPOT_BARE;
		has_start |= found != OP_HOTSPOT_NO_PROLOGUE;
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
