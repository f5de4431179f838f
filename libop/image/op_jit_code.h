/*
 * op_jit_code.h: which function a JIT compiler had at an address, and when. No
 * locking. A zeroed one is empty.
 */
#ifndef OP_JIT_CODE_H
#define OP_JIT_CODE_H
#include "libutil/op_table.h"

/** From first to last, both included, on CLOCK_MONOTONIC. */
struct op_span {
	int64_t first, last;
};

struct op_jit_function {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* its offset in names */
	struct op_span appeared; /* at some time within this */
};

struct op_jit_page {
	uint64_t key;
	uint32_t newest; /* a position in links */
};

struct op_jit_link {
	uint32_t function;
	uint32_t older; /* in the same page, or OP_NONE */
};

struct op_jit_code {
	OP_VECTOR(struct op_jit_function) functions; /* oldest first */
	struct op_buffer names;
	OP_TABLE(struct op_jit_page) pages;
	OP_VECTOR(struct op_jit_link) links;
	int64_t forgotten_until; /* what was where before this is not all known
				  */
	bool has_overflowed; /* even functions that still stood were forgotten
			      */
};

/** It takes the place of whatever it overlaps. One over 16 MiB is ignored. */
struct op_error *op_jit_code_add(struct op_jit_code *code, uint64_t start,
				 uint64_t size, const char *name,
				 struct op_span appeared);
void op_jit_code_clear(struct op_jit_code *code);
#define op_drop_jit_code op_jit_code_clear
size_t op_jit_code_bytes(const struct op_jit_code *code);
/**
 * Forget the functions that others have replaced, or all if the rest would take
 * more than @room bytes.
 */
struct op_error *op_jit_code_shrink(struct op_jit_code *code, size_t room);

enum op_jit_answer {
	OP_JIT_UNLISTED,
	OP_JIT_CERTAIN,
	OP_JIT_LISTED_LATER, /* one function, but maybe not listed by then */
	OP_JIT_AMBIGUOUS, /* the address was reused meanwhile, or may have been
			   */
};

/** What was at @address all through @when. @ret lasts until the next add. */
enum op_jit_answer op_jit_code_find(struct op_jit_code *code, uint64_t address,
				    struct op_span when,
				    const struct op_jit_function **ret);

static inline const char *op_jit_name(const struct op_jit_code *code,
				      const struct op_jit_function *function)
{
	return (const char *)code->names.items + function->name;
}
#endif
