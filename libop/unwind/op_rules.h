/*
 * op_rules.h: the unwind rules of one image, made as its code is sampled and
 * shared by all processes. They come from .eh_frame, Go's table, .debug_frame,
 * or else the code itself. No locking.
 */
#ifndef OP_RULES_H
#define OP_RULES_H
#include <elfutils/libdw.h>

#include "libop/image/op_image.h"
#include "libop/unwind/op_cpu.h"

/**
 * The rule at the ELF @address of @image, which has its symbols. With
 * @is_return that is the last byte of a call. @function is any number that the
 * addresses of one function share. Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_rules_find(struct op_image *image,
			       const struct op_search *search,
			       const struct op_cpu *cpu, uint64_t function,
			       uint64_t address, bool is_return,
			       struct op_rule *ret);

/** The ELF addresses that share one row of a table. */
struct op_extent {
	uint64_t start, end;
};

/**
 * Where a rule that was just found at @address holds as well, in calls and
 * elsewhere. Empty if no table says so.
 */
struct op_extent op_rules_extent(struct op_image *image, uint64_t function,
				 uint64_t address);

/** The row behind a general rule just found, or NULL; until the next call. */
struct op_error *op_rules_row(struct op_image *image,
			      const struct op_search *search, uint64_t address,
			      Dwarf_Frame **ret);
#endif
