#include "libop/image/op_elf_layout.h"

#include <string.h>

#include "libop/image/op_elf_parts.h"
#include "libutil/op_text.h"

enum {
	MAX_SYMBOLS = 1 << 26,
	MAX_DYNAMIC_SIZE = 1 << 20,
	MAX_HASH_CHAIN = 1 << 12,
};

static struct op_error *damaged(const struct op_elf *elf, const char *part)
{
	return op_error_new(OP_ERROR_DATA,
			    "%s is damaged or cut short: cannot read its %s",
			    op_elf_path(elf), part);
}

static struct op_error *no_table(const struct op_elf *elf)
{
	return op_error_new(OP_ERROR_MISSING, "%s is stripped",
			    op_elf_path(elf));
}

static size_t size_in_file(const struct op_elf *elf, Elf_Type type)
{
	return gelf_fsize(op_elf_handle(elf), type, 1, EV_CURRENT);
}

static struct op_error *check_place(const struct op_elf *elf,
				    const struct op_symtab_place *place)
{
	if (place->count > MAX_SYMBOLS ||
	    !op_elf_holds(elf, place->symbols,
			  place->count * size_in_file(elf, ELF_T_SYM)) ||
	    !op_elf_holds(elf, place->strings, place->strings_size))
		return damaged(elf, "symbol table");
	return NULL;
}

static struct op_error *place_of_section(const struct op_elf *elf,
					 const GElf_Shdr *symbols,
					 struct op_symtab_place *ret)
{
	Elf_Scn *link = elf_getscn(op_elf_handle(elf), symbols->sh_link);
	GElf_Shdr strings;

	if (!link || !gelf_getshdr(link, &strings) ||
	    strings.sh_type != SHT_STRTAB ||
	    (symbols->sh_flags | strings.sh_flags) & SHF_COMPRESSED ||
	    symbols->sh_entsize != size_in_file(elf, ELF_T_SYM))
		return damaged(elf, "symbol table");
	*ret = (struct op_symtab_place){ symbols->sh_offset,
					 symbols->sh_size / symbols->sh_entsize,
					 strings.sh_offset, strings.sh_size };
	return check_place(elf, ret);
}

/* The value of @tag in the dynamic segment, or 0. */
static uint64_t dynamic_value(Elf_Data *dynamic, int64_t tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

/* The file offset of the address under @tag, or 0. */
static uint64_t dynamic_offset(const struct op_elf *elf, Elf_Data *dynamic,
			       int64_t tag)
{
	uint64_t address = dynamic_value(dynamic, tag);
	size_t count;
	const struct op_elf_load *loads = op_elf_loads(elf, &count);

	for (size_t i = 0; address && i < count; i++)
		if (address - loads[i].address < loads[i].size)
			return loads[i].offset + (address - loads[i].address);
	return 0;
}

static const uint32_t *read_words(const struct op_elf *elf, uint64_t offset,
				  uint64_t count)
{
	Elf_Data *data = op_elf_chunk(elf, offset, count * 4, ELF_T_WORD);

	return data ? data->d_buf : NULL;
}

/* The last symbol ends the chain that starts last. 0 if that is unreadable. */
static uint64_t count_by_gnu_hash(const struct op_elf *elf, uint64_t offset)
{
	const uint32_t *header = read_words(elf, offset, 4);
	if (!header || header[0] > MAX_SYMBOLS)
		return 0;
	uint64_t bucket_count = header[0], first_hashed = header[1], last = 0;
	uint64_t at = offset + 16 +
		      (uint64_t)header[2] * size_in_file(elf, ELF_T_ADDR);
	const uint32_t *buckets = read_words(elf, at, bucket_count);

	for (size_t i = 0; buckets && i < bucket_count; i++)
		last = OP_MAX(last, buckets[i]);
	if (last < first_hashed)
		return 0;
	at += 4 * (bucket_count + last - first_hashed);
	for (uint64_t i = 0; i < MAX_HASH_CHAIN; i++) {
		const uint32_t *hash = read_words(elf, at + 4 * i, 1);

		if (!hash || *hash & 1)
			return hash ? last + i + 1 : 0;
	}
	return 0;
}

/* Only the hash tables tell how many dynamic symbols there are. */
static uint64_t count_dynamic(const struct op_elf *elf, Elf_Data *dynamic)
{
	uint64_t offset = dynamic_offset(elf, dynamic, DT_GNU_HASH);

	if (offset)
		return count_by_gnu_hash(elf, offset);
	offset = dynamic_offset(elf, dynamic, DT_HASH);
	const uint32_t *header = offset ? read_words(elf, offset, 2) : NULL;

	return header ? header[1] : 0;
}

static struct op_error *place_by_segment(const struct op_elf *elf,
					 struct op_symtab_place *ret)
{
	GElf_Phdr segment;

	if (!op_elf_find_segment(elf, PT_DYNAMIC, &segment) ||
	    segment.p_filesz > MAX_DYNAMIC_SIZE)
		return no_table(elf);
	Elf_Data *dynamic = op_elf_chunk(elf, segment.p_offset,
					 segment.p_filesz, ELF_T_DYN);
	if (!dynamic)
		return damaged(elf, "dynamic segment");
	*ret = (struct op_symtab_place){
		.symbols = dynamic_offset(elf, dynamic, DT_SYMTAB),
		.count = count_dynamic(elf, dynamic),
		.strings = dynamic_offset(elf, dynamic, DT_STRTAB),
		.strings_size = dynamic_value(dynamic, DT_STRSZ),
	};
	if (!ret->symbols || !ret->strings)
		return no_table(elf);
	return check_place(elf, ret);
}

struct op_error *op_elf_find_symtab(const struct op_elf *elf, uint32_t type,
				    struct op_symtab_place *ret)
{
	bool has_sections = false;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     op_elf_next_section(elf, &section, &header); has_sections = true)
		if (header.sh_type == type)
			return place_of_section(elf, &header, ret);
	if (!has_sections && type == SHT_DYNSYM)
		return place_by_segment(elf, ret);
	if (!has_sections && op_elf_header(elf)->e_shoff)
		return damaged(elf, "section headers");
	return no_table(elf);
}

/* Whether the room that the loader gives this section is not in the file. */
static bool size_is_up_to_loader(const char *name)
{
	return op_starts_with(name, ".exit") || strstr(name, ".plt") ||
	       strstr(name, ".stubs") || !strcmp(name, ".got") ||
	       !strcmp(name, ".text.ftrace_trampoline");
}

/*
 * The loader packs a module's code in the order of the section headers, and
 * keeps .init sections elsewhere. *@next is UINT64_MAX once we lose track.
 */
static struct op_code_section place_in_module(const struct op_elf *elf,
					      const GElf_Shdr *header,
					      uint64_t *next)
{
	const char *name = op_elf_section_name(elf, header);
	uint64_t alignment = OP_MAX(header->sh_addralign, 1);

	if (op_starts_with(name, ".init"))
		return (struct op_code_section){};
	if (*next > UINT32_MAX || (header->sh_size | alignment) > UINT32_MAX ||
	    !*name || size_is_up_to_loader(name)) {
		*next = UINT64_MAX;
		return (struct op_code_section){};
	}
	uint64_t start = (*next + alignment - 1) / alignment * alignment;

	*next = start + header->sh_size;
	return (struct op_code_section){ start, header->sh_size, start };
}

struct op_error *op_elf_place_code(const struct op_elf *elf,
				   struct op_code_sections *sections)
{
	bool is_module = op_elf_header(elf)->e_type == ET_REL;
	uint64_t next = 0;
	GElf_Shdr header;

	OP_TRY(op_vector_push(sections, (struct op_code_section){}));
	for (Elf_Scn *section = NULL;
	     op_elf_next_section(elf, &section, &header);) {
		struct op_code_section code = {};

		if (op_section_is_code(&header) && is_module)
			code = place_in_module(elf, &header, &next);
		else if (op_section_is_code(&header))
			code = (struct op_code_section){ header.sh_addr,
							 header.sh_size, 0 };
		OP_TRY(op_vector_push(sections, code));
	}
	return NULL;
}

/*
 * prelink and "objcopy --change-addresses" move code and keep the build-id, so
 * a debug file can have the old addresses. If the code was rewritten instead,
 * its size tells, and the debug file does not describe it.
 */
static struct op_code_section place_in_program(const struct op_elf *elf,
					       const GElf_Shdr *header,
					       const struct op_elf *binary)
{
	GElf_Shdr run;

	if (op_section_is_plt(elf, header))
		return (struct op_code_section){};
	if (!binary || !op_elf_find_section(
			       binary, op_elf_section_name(elf, header), &run))
		run = *header;
	if (run.sh_size != header->sh_size)
		return (struct op_code_section){};
	return (struct op_code_section){ run.sh_addr, run.sh_size,
					 run.sh_addr - header->sh_addr };
}

/* Then sections are not matched by name, which is slow if there are many. */
static bool same_text(const struct op_elf *a, const struct op_elf *b)
{
	GElf_Shdr in_a, in_b;

	return !op_elf_find_section(a, ".text", &in_a) ||
	       !op_elf_find_section(b, ".text", &in_b) ||
	       (in_a.sh_addr == in_b.sh_addr && in_a.sh_size == in_b.sh_size);
}

void op_elf_follow_binary(const struct op_elf *elf, const struct op_elf *binary,
			  struct op_code_sections *sections)
{
	GElf_Shdr header;

	if (op_elf_header(elf)->e_type == ET_REL)
		return;
	if (binary && same_text(elf, binary))
		binary = NULL;
	for (Elf_Scn *section = NULL;
	     op_elf_next_section(elf, &section, &header);)
		if (op_section_is_code(&header) &&
		    elf_ndxscn(section) < sections->count)
			sections->items[elf_ndxscn(section)] =
				place_in_program(elf, &header, binary);
}
