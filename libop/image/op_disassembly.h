/*
 * op_disassembly.h: the instructions in one binary, a stretch at a time.
 * Addresses are the file's; a module's are relative to its text.
 */
#ifndef OP_DISASSEMBLY_H
#define OP_DISASSEMBLY_H
#include "libop/image/op_disassembler.h"
#include "libop/image/op_elf.h"

struct op_disassembly;

/**
 * Holds @binary. @symbols_path, which may be NULL, is its debug file. Fails as
 * op_disassembler_open() does.
 */
struct op_error *op_disassembly_open(struct op_elf *binary,
				     const char *symbols_path,
				     const struct op_texts *options,
				     struct op_disassembly **ret);
void op_disassembly_close(struct op_disassembly *disassembly);
OP_DEFINE_DROP(disassembly, struct op_disassembly *, op_disassembly_close)

/** Whether its addresses have 64 bits. */
bool op_disassembly_is_wide(const struct op_disassembly *disassembly);

/**
 * Read up to @size bytes from @address, where an instruction starts. *@ret
 * lasts until the next call. Fails with OP_ERROR_DATA if the file has no code
 * there or has changed.
 */
struct op_error *op_disassembly_load(struct op_disassembly *disassembly,
				     uint64_t address, uint64_t size,
				     struct op_code_span *ret);

/**
 * Decode at @address, in the loaded stretch. Go through it in rising order:
 * without mapping symbols, a literal pool is known by the loads before it.
 * @has_run says that it was executed, so that it cannot be data.
 */
void op_disassembly_decode(struct op_disassembly *disassembly, uint64_t address,
			   bool has_run, struct op_instruction *ret);
/** Give the bytes from @address as data, in one piece that ends by @end. */
void op_disassembly_data(struct op_disassembly *disassembly, uint64_t address,
			 uint64_t end, struct op_instruction *ret);

/** What an instruction refers to, once the loader has done its work. */
struct op_reference {
	bool has_address; /* false if only the loader knows it */
	uint64_t address;
	const char *symbol; /* mangled, from a relocation; or NULL */
	int64_t offset; /* from that symbol */
	bool is_slot; /* the address holds a pointer to that symbol */
	bool is_page; /* only its upper bits are given, so it has no name */
};

/** For @instruction at @address, which has a target. */
struct op_reference
op_disassembly_target(const struct op_disassembly *disassembly,
		      uint64_t address,
		      const struct op_instruction *instruction);
#endif
