#include "libop/image/op_minidebug.h"

#include <string.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_unpack.h"

enum {
	MAX_UNPACKED_MIB = 256
};

static struct op_error *open_section(struct op_elf *binary,
				     const GElf_Shdr *section,
				     struct op_elf **ret)
{
	const struct op_packed packed = { OP_PACKED_XZ, op_elf_fd(binary),
					  section->sh_offset,
					  section->sh_size };
	op_auto(elf) struct op_elf *elf = NULL;
	op_auto(fd) int fd = -1;

	OP_TRY(op_unpack(&packed, MAX_UNPACKED_MIB, &fd));
	if (op_elf_changed(binary))
		return op_error_new(OP_ERROR_DATA,
				    "the file changed while it was read");
	OP_TRY(op_elf_open(op_take_fd(&fd), op_elf_path(binary), &elf));
	const char *id = op_elf_build_id(elf), *own = op_elf_build_id(binary);

	if (*id && *own && strcmp(id, own) != 0)
		return op_error_new(OP_ERROR_DATA,
				    "it has the build-id %s, not %s", id, own);
	*ret = op_take(&elf);
	return NULL;
}

struct op_error *op_minidebug_open(struct op_elf *binary, struct op_elf **ret)
{
	GElf_Shdr section;

	*ret = NULL;
	if (!op_elf_find_section(binary, ".gnu_debugdata", &section))
		return NULL;
	struct op_error *err = open_section(binary, &section, ret);

	return err ? op_error_wrap(err, "the MiniDebugInfo of %s",
				   op_elf_path(binary)) :
		     NULL;
}
