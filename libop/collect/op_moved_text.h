/*
 * op_moved_text.h: a file's code that was copied to anonymous memory in its own
 * place, as huge-page loaders do. It is the file's only where the bytes agree.
 */
#ifndef OP_MOVED_TEXT_H
#define OP_MOVED_TEXT_H
#include "libop/collect/op_live_code.h"
#include "libop/image/op_image.h"

enum {
	OP_COMPARED_BLOCK = 4096
};

/**
 * Whether the block around @address in the process's @code equals the code of
 * @image around the file offset @offset.
 */
bool op_is_moved_text(const struct op_code_view *code, uint64_t address,
		      const struct op_image *image, uint64_t offset);
#endif
