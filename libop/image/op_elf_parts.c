#include "libop/image/op_elf_parts.h"

#include <string.h>

#include "libutil/op_file.h"

bool op_elf_holds(const struct op_elf *elf, uint64_t offset, uint64_t size)
{
	uint64_t file_size = op_elf_status(elf)->st_size;

	return offset <= file_size && size <= file_size - offset;
}

Elf_Data *op_elf_chunk(const struct op_elf *elf, uint64_t offset, uint64_t size,
		       Elf_Type type)
{
	if (!size || size > INT32_MAX || !op_elf_holds(elf, offset, size))
		return NULL;
	return elf_getdata_rawchunk(op_elf_handle(elf), (int64_t)offset, size,
				    type);
}

bool op_elf_read(const struct op_elf *elf, uint64_t offset, Elf_Type type,
		 void *data, size_t size)
{
	Elf_Data items = { .d_buf = data,
			   .d_type = type,
			   .d_size = size,
			   .d_version = EV_CURRENT };

	return op_read_at(op_elf_fd(elf), data, size, offset) &&
	       gelf_xlatetom(op_elf_handle(elf), &items, &items,
			     op_elf_header(elf)->e_ident[EI_DATA]);
}

bool op_elf_next_section(const struct op_elf *elf, Elf_Scn **section,
			 GElf_Shdr *header)
{
	*section = elf_nextscn(op_elf_handle(elf), *section);
	return *section && gelf_getshdr(*section, header);
}

const char *op_elf_section_name(const struct op_elf *elf,
				const GElf_Shdr *header)
{
	Elf *handle = op_elf_handle(elf);
	size_t names;

	if (elf_getshdrstrndx(handle, &names) < 0)
		return "";
	const char *name = elf_strptr(handle, names, header->sh_name);

	return name ? name : "";
}

bool op_elf_find_section(const struct op_elf *elf, const char *name,
			 GElf_Shdr *ret)
{
	for (Elf_Scn *section = NULL; op_elf_next_section(elf, &section, ret);)
		if (!strcmp(op_elf_section_name(elf, ret), name))
			return true;
	return false;
}

bool op_elf_find_segment(const struct op_elf *elf, uint32_t type,
			 GElf_Phdr *ret)
{
	for (int i = 0; gelf_getphdr(op_elf_handle(elf), i, ret); i++)
		if (ret->p_type == type)
			return true;
	return false;
}

bool op_elf_is_debug_file(const struct op_elf *elf)
{
	GElf_Shdr header;

	return op_elf_find_section(elf, ".text", &header) &&
	       header.sh_type == SHT_NOBITS;
}
