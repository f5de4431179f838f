#include "libop/image/op_disassembly_marks.h"

#include <string.h>

#include "libop/image/op_elf_parts.h"

struct symbols {
	const struct op_elf *elf;
	const struct op_code_sections *sections;
	Elf_Data *data;
	size_t strings; /* a section number */
};

static Elf_Data *section_items(const struct op_elf *elf,
			       const GElf_Shdr *header, Elf_Type type)
{
	return op_elf_chunk(elf, header->sh_offset, header->sh_size, type);
}

/* Read the table in section @number, unless @symbols has it already. */
static bool read_symbols(struct symbols *symbols, size_t number)
{
	Elf_Scn *section = elf_getscn(op_elf_handle(symbols->elf), number);
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return false;
	if (!symbols->data || symbols->strings != header.sh_link)
		symbols->data = section_items(symbols->elf, &header, ELF_T_SYM);
	symbols->strings = header.sh_link;
	return symbols->data;
}

static const char *name_of(const struct symbols *symbols,
			   const GElf_Sym *symbol)
{
	return elf_strptr(op_elf_handle(symbols->elf), symbols->strings, symbol->st_name) ?:
		       "";
}

static const struct op_code_section *code_at(const struct symbols *symbols,
					     size_t number)
{
	if (number >= symbols->sections->count ||
	    !symbols->sections->items[number].size)
		return NULL;
	return &symbols->sections->items[number];
}

static struct op_error *add(struct op_sort_entries *entries, uint64_t address,
			    uint32_t item)
{
	return op_vector_push(entries, (struct op_sort_entry){ address, item });
}

static struct op_error *add_decoding(struct op_marks *marks,
				     const struct symbols *symbols,
				     const GElf_Sym *symbol)
{
	const struct op_code_section *code = code_at(symbols, symbol->st_shndx);

	if (!code)
		return NULL;
	uint64_t address = code->bias + symbol->st_value;

	if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC &&
	    op_elf_header(symbols->elf)->e_machine == EM_ARM)
		return add(&marks->functions, address & ~UINT64_C(1),
			   address & 1 ? OP_DECODE_THUMB : OP_DECODE_CODE);
	if (GELF_ST_TYPE(symbol->st_info) != STT_NOTYPE)
		return NULL;
	const char *name = name_of(symbols, symbol);

	if (name[0] != '$' || !name[1] || !strchr("atxd", name[1]) ||
	    (name[2] && name[2] != '.'))
		return NULL;
	return add(&marks->mappings, address,
		   name[1] == 't' ? OP_DECODE_THUMB :
		   name[1] == 'd' ? OP_DECODE_DATA :
				    OP_DECODE_CODE);
}

struct op_error *op_marks_add_decodings(struct op_marks *marks,
					const struct op_elf *elf)
{
	op_auto(vector) struct op_code_sections sections = {};
	struct symbols symbols = { .elf = elf, .sections = &sections };
	GElf_Sym symbol;

	OP_TRY(op_elf_place_code(elf, &sections));
	for (size_t number = 1; number < sections.count; number++) {
		if (!read_symbols(&symbols, number))
			continue;
		for (int i = 0; gelf_getsym(symbols.data, i, &symbol); i++)
			OP_TRY(add_decoding(marks, &symbols, &symbol));
	}
	OP_TRY(op_sort(marks->functions.items, marks->functions.count));
	return op_sort(marks->mappings.items, marks->mappings.count);
}

static bool get_relocation(Elf_Data *data, int position, GElf_Rela *ret)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, position, ret);
	if (!gelf_getrel(data, position, &plain))
		return false;
	*ret = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

/* @code is the section of a module that @data applies to, or NULL. */
static struct op_error *add_relocations(struct op_marks *marks,
					const struct symbols *symbols,
					Elf_Data *data,
					const struct op_code_section *code)
{
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; get_relocation(data, i, &entry); i++) {
		int number = (int)GELF_R_SYM(entry.r_info);

		if (!number || !gelf_getsym(symbols->data, number, &symbol))
			continue;
		const struct op_code_section *home =
			code ? code_at(symbols, symbol.st_shndx) : NULL;
		struct op_relocation relocation = {
			.symbol = name_of(symbols, &symbol),
			.addend = entry.r_addend,
			.has_addend = data->d_type == ELF_T_RELA,
			.is_placed = home != NULL,
			.address = home ? home->bias + symbol.st_value : 0,
		};

		OP_TRY(add(&marks->relocated,
			   entry.r_offset + (code ? code->bias : 0),
			   marks->relocations.count));
		OP_TRY(op_vector_push(&marks->relocations, relocation));
	}
	return NULL;
}

struct op_error *op_marks_add_relocations(struct op_marks *marks,
					  const struct op_elf *elf)
{
	op_auto(vector) struct op_code_sections sections = {};
	struct symbols symbols = { .elf = elf, .sections = &sections };
	bool is_module = op_elf_header(elf)->e_type == ET_REL;
	GElf_Shdr header;

	OP_TRY(op_elf_place_code(elf, &sections));
	for (Elf_Scn *at = NULL; op_elf_next_section(elf, &at, &header);) {
		const struct op_code_section *code =
			is_module ? code_at(&symbols, header.sh_info) : NULL;

		if ((header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
		    (is_module ? !code : !(header.sh_flags & SHF_ALLOC)) ||
		    !read_symbols(&symbols, header.sh_link))
			continue;
		Elf_Data *data = section_items(
			elf, &header,
			header.sh_type == SHT_RELA ? ELF_T_RELA : ELF_T_REL);

		if (data)
			OP_TRY(add_relocations(marks, &symbols, data, code));
	}
	return op_sort(marks->relocated.items, marks->relocated.count);
}

void op_marks_clear(struct op_marks *marks)
{
	op_vector_clear(&marks->mappings);
	op_vector_clear(&marks->functions);
	op_vector_clear(&marks->relocated);
	op_vector_clear(&marks->relocations);
}

const struct op_relocation *op_marks_relocation(const struct op_marks *marks,
						uint64_t *address,
						uint64_t size)
{
	const struct op_sort_entries *places = &marks->relocated;
	size_t after = op_sorted_after(places->items, places->count,
				       *address + size - 1);

	if (!after || places->items[after - 1].key < *address)
		return NULL;
	*address = places->items[after - 1].key;
	return &marks->relocations.items[places->items[after - 1].item];
}
