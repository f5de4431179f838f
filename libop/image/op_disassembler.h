/*
 * op_disassembler.h: machine code as objdump spells it, for any host. Programs
 * that use it link with DISASSEMBLER_LIBS. The library beneath keeps global
 * state, so only one thread may decode at a time.
 */
#ifndef OP_DISASSEMBLER_H
#define OP_DISASSEMBLER_H
#include <elf.h>

#include "libutil/op_text.h"

/** How bytes are to be read. */
enum op_decoding {
	OP_DECODE_CODE, /* on 32-bit ARM, the ARM instruction set */
	OP_DECODE_THUMB,
	OP_DECODE_DATA,
};

/** Bytes that lie at an address. */
struct op_code_span {
	const uint8_t *bytes;
	uint64_t address;
	size_t size;
};

struct op_instruction {
	uint32_t size; /* at least 1 */
	bool is_code; /* rather than data, or bytes that mean nothing */
	/* An address that it branches to or loads from, if target_end > 0. */
	uint64_t target;
	uint32_t target_begin, target_end; /* where text spells that address */
	uint32_t length; /* of text */
	char text[256];
};

struct op_disassembler;

/** Whether @option is one of objdump's -M options that we pass on. */
bool op_disassembler_knows(const char *option);

/**
 * For the CPU and byte order that @header states. Those of @options that are
 * meant for another CPU are ignored. Fails with OP_ERROR_MISSING, and the cure,
 * if this build cannot decode that CPU.
 */
struct op_error *op_disassembler_open(const Elf64_Ehdr *header,
				      const struct op_texts *options,
				      struct op_disassembler **ret);
void op_disassembler_close(struct op_disassembler *disassembler);
OP_DEFINE_DROP(disassembler, struct op_disassembler *, op_disassembler_close)

/**
 * Decode what starts at @address, which lies in @code. What does not end within
 * @code is given as data.
 */
void op_disassemble(struct op_disassembler *disassembler,
		    struct op_code_span code, uint64_t address,
		    enum op_decoding decoding, struct op_instruction *ret);
#endif
