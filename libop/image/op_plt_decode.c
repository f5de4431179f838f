#include "libop/image/op_plt_decode.h"

#include <elf.h>

enum {
	X86_ALIGNMENT = 8
};

struct decoder {
	struct op_reader code;
	const unsigned char *first;
	uint64_t address; /* of first */
	uint32_t taken; /* the instruction that take() last matched */
};

static uint64_t here(const struct decoder *decoder)
{
	return decoder->address + (decoder->code.at - decoder->first);
}

/* Step over @size bytes if, as a little-endian number, they match. */
static bool take_bits(struct decoder *decoder, size_t size, uint32_t mask,
		      uint32_t bits)
{
	struct op_reader ahead = decoder->code;
	uint32_t value = op_read_uint(&ahead, size);

	if (ahead.failed || (value & mask) != bits)
		return false;
	decoder->code = ahead;
	decoder->taken = value;
	return true;
}

static bool take(struct decoder *decoder, size_t size, uint32_t bits)
{
	return take_bits(decoder, size, UINT32_MAX, bits);
}

static bool decode_x86(struct decoder *decoder, bool wide,
		       struct op_stub_code *stub)
{
	take(decoder, 4, wide ? 0xfa1e0ff3 : 0xfb1e0ff3); /* endbr */
	/* mold: mov $index, %r11d or %ecx */
	if (wide ? take(decoder, 2, 0xbb41) : take(decoder, 1, 0xb9))
		op_read_bytes(&decoder->code, 4);
	take(decoder, 1, 0xf2); /* bnd */
	stub->from_got = !wide && take(decoder, 2, 0xa3ff); /* jmp *x(%ebx) */
	if (!stub->from_got && !take(decoder, 2, 0x25ff)) /* jmp *x */
		return false;
	uint32_t operand = op_read_uint(&decoder->code, 4);

	stub->slot = wide ? here(decoder) + (int32_t)operand : operand;
	if (take(decoder, 1, 0x68)) /* for lazy binding: push $index; jmp */
		op_read_bytes(&decoder->code, 9);
	return true;
}

static bool decode_arm64(struct decoder *decoder, struct op_stub_code *stub)
{
	take(decoder, 4, 0xd503245f); /* bti c */
	uint64_t page = here(decoder) & ~UINT64_C(0xfff);

	if (!take_bits(decoder, 4, 0x9f00001f, 0x90000010)) /* adrp x16 */
		return false;
	uint32_t pages =
		(decoder->taken >> 3 & 0x1ffffc) | (decoder->taken >> 29 & 3);

	page += (int64_t)(int32_t)(pages << 11) * 2;
	if (!take_bits(decoder, 4, 0xffc003ff, 0xf9400211)) /* ldr x17, [x16] */
		return false;
	stub->slot = page + (decoder->taken >> 7 & 0x7ff8);
	take_bits(decoder, 4, 0xffc003ff, 0x91000210); /* add x16, x16 */
	take(decoder, 4, 0xd503219f); /* autia1716 */
	return take(decoder, 4, 0xd61f0220); /* br x17 */
}

/* Eight bits, rotated right by twice the four bits above them. */
static uint32_t arm_immediate(uint32_t instruction)
{
	uint32_t value = instruction & 0xff, shift = instruction >> 7 & 0x1e;

	return value >> shift | value << (-shift & 31);
}

static bool decode_arm(struct decoder *decoder, struct op_stub_code *stub)
{
	take_bits(decoder, 4, 0xffff, 0x4778); /* for Thumb callers: bx pc */
	uint32_t pc = here(decoder) + 8;

	/* ldr ip, [pc, #4]; add ip, ip, pc; ldr pc, [ip]; .word */
	if (take(decoder, 4, 0xe59fc004)) {
		if (!take(decoder, 4, 0xe08cc00f) ||
		    !take(decoder, 4, 0xe59cf000))
			return false;
		stub->slot =
			(uint32_t)(pc + 4 + op_read_uint(&decoder->code, 4));
		return true;
	}
	if (!take_bits(decoder, 4, 0xfffff000, 0xe28fc000)) /* add ip, pc */
		return false;
	uint32_t slot = pc + arm_immediate(decoder->taken);

	for (int i = 0; i < 2; i++)
		if (take_bits(decoder, 4, 0xfffff000, 0xe28cc000)) /* add ip */
			slot += arm_immediate(decoder->taken);
	if (!take_bits(decoder, 4, 0xfffff000, 0xe5bcf000)) /* ldr pc, [ip]! */
		return false;
	stub->slot = slot + (decoder->taken & 0xfff);
	return true;
}

static bool is_x86(uint16_t machine)
{
	return machine == EM_X86_64 || machine == EM_386;
}

size_t op_stub_alignment(uint16_t machine)
{
	return is_x86(machine) ? X86_ALIGNMENT : 4;
}

bool op_stub_decode(uint16_t machine, struct op_reader code, uint64_t address,
		    struct op_stub_code *ret)
{
	struct decoder decoder = { code, code.at, address, 0 };
	struct op_stub_code stub = {};
	bool found = false;

	if (is_x86(machine))
		found = decode_x86(&decoder, machine == EM_X86_64, &stub);
	else if (machine == EM_AARCH64)
		found = decode_arm64(&decoder, &stub);
	else if (machine == EM_ARM)
		found = decode_arm(&decoder, &stub);
	if (!found || decoder.code.failed)
		return false;
	stub.size = here(&decoder) - address;
	stub.size += -stub.size % op_stub_alignment(machine);
	*ret = stub;
	return true;
}
