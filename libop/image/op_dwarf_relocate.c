/* A module is not linked, so its DWARF holds no addresses or offsets yet. */
#include "libop/image/op_dwarf_file.h"

/* For code that is freed after loading, or whose place we cannot tell. */
#define ELSEWHERE 0xe0000000U

enum action {
	ABSOLUTE, /* the addend is in the place itself if the entry has none */
	ADD,
	SUBTRACT
};

static const struct kind {
	uint16_t machine, type;
	uint8_t size, action;
} kinds[] = {
	{ EM_X86_64, R_X86_64_32, 4, ABSOLUTE },
	{ EM_X86_64, R_X86_64_64, 8, ABSOLUTE },
	{ EM_AARCH64, R_AARCH64_ABS32, 4, ABSOLUTE },
	{ EM_AARCH64, R_AARCH64_ABS64, 8, ABSOLUTE },
	{ EM_ARM, R_ARM_ABS32, 4, ABSOLUTE },
	{ EM_386, R_386_32, 4, ABSOLUTE },
	{ EM_PPC64, R_PPC64_ADDR32, 4, ABSOLUTE },
	{ EM_PPC64, R_PPC64_ADDR64, 8, ABSOLUTE },
	{ EM_S390, R_390_32, 4, ABSOLUTE },
	{ EM_S390, R_390_64, 8, ABSOLUTE },
	{ EM_RISCV, R_RISCV_32, 4, ABSOLUTE },
	{ EM_RISCV, R_RISCV_64, 8, ABSOLUTE },
	{ EM_RISCV, R_RISCV_ADD16, 2, ADD },
	{ EM_RISCV, R_RISCV_ADD32, 4, ADD },
	{ EM_RISCV, R_RISCV_ADD64, 8, ADD },
	{ EM_RISCV, R_RISCV_SUB16, 2, SUBTRACT },
	{ EM_RISCV, R_RISCV_SUB32, 4, SUBTRACT },
	{ EM_RISCV, R_RISCV_SUB64, 8, SUBTRACT },
};

struct table {
	const struct op_dwarf_file *file;
	Elf_Data *entries, *symbols;
	bool has_addends;
};

static const struct kind *kind_of(uint16_t machine, uint32_t type)
{
	for (size_t i = 0; i < OP_COUNT_OF(kinds); i++)
		if (kinds[i].machine == machine && kinds[i].type == type)
			return &kinds[i];
	return NULL;
}

static uint64_t value_of(const struct op_dwarf_file *file,
			 const GElf_Sym *symbol)
{
	size_t number = symbol->st_shndx;

	if (number < file->code.count && file->code.items[number].size)
		return file->code.items[number].start + symbol->st_value;
	for (int i = 0; number && i < OP_DEBUG_SECTIONS; i++)
		if (file->sections[i].number == number)
			return symbol->st_value;
	return ELSEWHERE + symbol->st_value;
}

static bool read_entry(const struct table *table, int position, GElf_Rela *ret)
{
	GElf_Rel entry;

	if (table->has_addends)
		return gelf_getrela(table->entries, position, ret);
	if (!gelf_getrel(table->entries, position, &entry))
		return false;
	*ret = (GElf_Rela){ entry.r_offset, entry.r_info, 0 };
	return true;
}

static void patch(const struct table *table, const struct kind *kind,
		  uint64_t value, unsigned char *place)
{
	struct op_reader reader = op_reader_of(place, kind->size);

	if (kind->action == SUBTRACT)
		value = -value;
	if (kind->action != ABSOLUTE || !table->has_addends)
		value += op_dwarf_uint(table->file, &reader, kind->size);
	value = table->file->big_endian ?
			htobe64(value << (64 - 8 * kind->size)) :
			htole64(value);
	memcpy(place, &value, kind->size);
}

static bool apply(const struct table *table, const GElf_Rela *entry,
		  struct op_dwarf_bytes *bytes)
{
	uint32_t type = GELF_R_TYPE(entry->r_info);
	const struct kind *kind =
		kind_of(op_elf_header(table->file->elf)->e_machine, type);
	GElf_Sym symbol;

	if (!gelf_getsym(table->symbols, (int)GELF_R_SYM(entry->r_info),
			 &symbol))
		return false;
	if (!kind) /* type 0 does nothing, on every machine */
		return !type || GELF_ST_TYPE(symbol.st_info) == STT_TLS;
	if (entry->r_offset > bytes->size ||
	    kind->size > bytes->size - entry->r_offset)
		return false;
	patch(table, kind, value_of(table->file, &symbol) + entry->r_addend,
	      bytes->data + entry->r_offset);
	return true;
}

static Elf_Data *read_table(const struct op_elf *elf, size_t number,
			    GElf_Shdr *header)
{
	Elf_Scn *section = elf_getscn(op_elf_handle(elf), number);

	if (!section || !gelf_getshdr(section, header) ||
	    !op_elf_holds(elf, header->sh_offset, header->sh_size))
		return NULL;
	return elf_getdata(section, NULL);
}

static bool apply_all(const struct op_dwarf_file *file,
		      struct op_dwarf_bytes *bytes)
{
	struct table table = { .file = file };
	GElf_Shdr header;
	GElf_Rela entry;

	table.entries = read_table(file->elf, bytes->relocations, &header);
	if (!table.entries || header.sh_flags & SHF_COMPRESSED)
		return false;
	table.has_addends = header.sh_type == SHT_RELA;
	table.symbols = read_table(file->elf, header.sh_link, &header);
	for (int i = 0; read_entry(&table, i, &entry); i++)
		if (!apply(&table, &entry, bytes))
			return false;
	return true;
}

struct op_error *op_dwarf_relocate(const struct op_dwarf_file *file,
				   struct op_dwarf_bytes *bytes)
{
	if (apply_all(file, bytes))
		return NULL;
	return op_error_new(
		OP_ERROR_DATA,
		"the DWARF of %s has relocations that are damaged or of an unknown kind",
		op_elf_path(file->elf));
}
