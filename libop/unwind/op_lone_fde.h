/*
 * op_lone_fde.h: one FDE of .eh_frame and its CIE, as a small ELF file in
 * memory. Given a real file, libdw reads the whole section, keeps every FDE
 * that it has met, and without a well-placed index meets them all.
 */
#ifndef OP_LONE_FDE_H
#define OP_LONE_FDE_H
#include <libelf.h>

#include "libop/image/op_eh_frame.h"
#include "libutil/op_vector.h"

/**
 * NULL if @fde, of @frames, is unreadable or over 256 KiB. The result lies in
 * @scratch, and the caller ends it with elf_end().
 */
Elf *op_lone_fde(const struct op_eh_frame *frames, const struct op_fde *fde,
		 struct op_buffer *scratch);
/** False if the FDE in @scratch certainly lacks the CFI @instruction. */
bool op_lone_fde_may_hold(const struct op_buffer *scratch,
			  unsigned char instruction);
#endif
