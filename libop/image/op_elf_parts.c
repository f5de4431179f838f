#include "libop/image/op_elf_parts.h"

#include <string.h>

#include "libutil/op_file.h"
#include "libutil/op_text.h"

bool op_elf_holds(const struct op_elf *elf, uint64_t offset, uint64_t size)
{
	uint64_t file_size = op_elf_status(elf)->st_size;

	return offset <= file_size && size <= file_size - offset;
}

struct op_elf_load op_elf_load_from(const struct op_elf *elf, uint64_t address)
{
	size_t count;
	const struct op_elf_load *loads = op_elf_loads(elf, &count);

	for (const struct op_elf_load *load = loads; count--; load++) {
		uint64_t skipped = address - load->address;

		if (skipped < load->size &&
		    op_elf_holds(elf, load->offset, load->size))
			return (struct op_elf_load){ load->offset + skipped,
						     load->size - skipped,
						     address,
						     load->executable };
	}
	return (struct op_elf_load){};
}

bool op_elf_is_code(const struct op_elf *elf, uint64_t address, uint64_t size)
{
	struct op_elf_load rest = op_elf_load_from(elf, address);

	return rest.executable && size && size <= rest.size;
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

bool op_elf_has_sections(const struct op_elf *elf)
{
	return elf_nextscn(op_elf_handle(elf), NULL);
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

bool op_section_is_plt(const struct op_elf *elf, const GElf_Shdr *header)
{
	if (!op_section_is_code(header))
		return false;
	const char *name = op_elf_section_name(elf, header);

	return !strcmp(name, ".plt") || !strcmp(name, ".iplt") ||
	       op_starts_with(name, ".plt.");
}

bool op_elf_is_debug_file(const struct op_elf *elf)
{
	GElf_Shdr header;

	return op_elf_find_section(elf, ".text", &header) &&
	       header.sh_type == SHT_NOBITS;
}

/* Which of the two descriptors libdw reads depends on its version. */
bool op_section_point_at(Elf_Scn *section, const void *bytes, size_t size)
{
	Elf_Data *raw = elf_rawdata(section, NULL);
	Elf_Data *converted = elf_getdata(section, NULL);

	if (!raw || !converted)
		return false;
	raw->d_buf = converted->d_buf = (void *)bytes;
	raw->d_size = converted->d_size = size;
	return true;
}
