#include "libop/collect/op_moved_text.h"

#include <string.h>

#include "libutil/op_file.h"

bool op_is_moved_text(const struct op_code_view *code, uint64_t address,
		      const struct op_image *image, uint64_t offset)
{
	unsigned char running[OP_COMPARED_BLOCK], stored[OP_COMPARED_BLOCK];
	uint64_t block = offset - offset % OP_COMPARED_BLOCK;

	op_for_each (load, &image->loads) {
		if (!image->elf || !load->executable ||
		    offset - load->offset >= load->size)
			continue;
		uint64_t from = OP_MAX(block, load->offset);
		size_t size = OP_MIN(block + OP_COMPARED_BLOCK,
				     load->offset + load->size) -
			      from;

		return op_code_read(code, address - (offset - from), running,
				    size) == size &&
		       op_read_at(op_elf_fd(image->elf), stored, size, from) &&
		       !memcmp(running, stored, size);
	}
	return false;
}
