/* Which symbols of an ELF table stand for code, and how far each reaches. */
#include <errno.h>
#include <string.h>

#include "libop/image/op_elf_layout.h"
#include "libop/image/op_elf_parts.h"
#include "libop/image/op_fde.h"
#include "libop/image/op_symtab.h"

enum {
	CHUNK_SYMBOLS = 2048,
	MAX_SEARCHED = 256, /* sections; linked files have some 40 */
	MAX_PADDING = 63, /* between two functions */
};

struct reader {
	struct op_elf *elf, *binary;
	enum op_symtab_kind kind;
	struct op_symtab *table;
	struct op_code_sections sections;
	struct op_fdes fdes;
	uint64_t address_mask; /* takes the instruction set out of a function */

	bool among_hidden; /* the last STT_FILE symbol had no name */
	bool has_source_files, has_static_code, has_stext;
	bool labels_reach;
};

static void op_drop_reader(struct reader *reader)
{
	op_vector_clear(&reader->sections);
	op_fdes_clear(&reader->fdes);
	op_symtab_close(reader->table);
}

static const char *name_of(struct reader *reader, uint32_t name)
{
	struct op_symtab *table = reader->table;

	return op_strtab_get(&table->strings, name, &table->scratch) ?: "";
}

static enum op_rank rank_by_binding(const Elf64_Sym *symbol)
{
	int binding = ELF64_ST_BIND(symbol->st_info);

	if (binding == STB_LOCAL)
		return OP_RANK_LOCAL;
	return binding == STB_WEAK ? OP_RANK_WEAK : OP_RANK_GLOBAL;
}

static enum op_rank rank_of(const Elf64_Sym *symbol)
{
	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		return OP_RANK_RESOLVER;
	return rank_by_binding(symbol);
}

/* "objcopy -R" renumbers the sections and leaves .dynsym as it was. */
static const struct op_code_section *section_around(const struct reader *reader,
						    uint64_t address)
{
	for (size_t i = 0; i < OP_MIN(reader->sections.count, MAX_SEARCHED);
	     i++) {
		const struct op_code_section *section =
			&reader->sections.items[i];

		if (address - section->start < section->size)
			return section;
	}
	return NULL;
}

static const struct op_code_section *section_of(const struct reader *reader,
						const Elf64_Sym *symbol)
{
	static const struct op_code_section nowhere = {};
	static const struct op_code_section anywhere = { .size = UINT64_MAX };
	size_t index = symbol->st_shndx;

	if (index == SHN_UNDEF || index >= SHN_LORESERVE)
		return &nowhere;
	if (reader->kind == OP_SYMTAB_DYNAMIC && reader->sections.count > 1)
		return section_around(reader, symbol->st_value) ?: &nowhere;
	if (index < reader->sections.count)
		return &reader->sections.items[index];
	/* Without section headers, only its type shows a symbol to be code. */
	if (reader->sections.count == 1 &&
	    ELF64_ST_TYPE(symbol->st_info) != STT_NOTYPE)
		return &anywhere;
	return &nowhere;
}

static void add_if_code(struct reader *reader, const Elf64_Sym *symbol)
{
	const struct op_code_section *section = section_of(reader, symbol);
	int type = ELF64_ST_TYPE(symbol->st_info);
	bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
	uint64_t start = section->bias + symbol->st_value;

	if (is_function)
		start &= reader->address_mask;
	if (start - section->start >= section->size || !symbol->st_name ||
	    !(is_function || type == STT_NOTYPE || type == STT_OBJECT))
		return;
	uint64_t room = OP_MIN(section->size - (start - section->start),
			       OP_RANGE_MAX_SIZE);
	struct op_range range = {
		.name = symbol->st_name,
		.size = symbol->st_size ? OP_MIN(symbol->st_size, room) : room,
		.kind = symbol->st_size ? OP_RANGE_FUNCTION : OP_RANGE_LABEL,
		.rank = rank_of(symbol),
	};

	if (type == STT_OBJECT)
		range.kind = OP_RANGE_BOUNDARY;
	op_functions_add(&reader->table->functions, start, range);
	if (type != STT_GNU_IFUNC)
		return;
	range.rank = rank_by_binding(symbol);
	op_error_destroy(
		op_vector_push(&reader->table->ifuncs,
			       (struct op_indexed_function){ start, range }));
}

/*
 * Static code is listed after the name of its source file. Hidden functions,
 * which the linker makes local, survive stripping that static ones do not, and
 * follow an empty name.
 */
static void look_for_static_code(struct reader *reader, const Elf64_Sym *symbol)
{
	int type = ELF64_ST_TYPE(symbol->st_info);

	if (type == STT_FILE) {
		reader->among_hidden = !symbol->st_name;
		reader->has_source_files |= !reader->among_hidden;
	} else if (!reader->among_hidden && rank_of(symbol) == OP_RANK_LOCAL &&
		   ELF64_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT &&
		   section_of(reader, symbol)->size && type != STT_SECTION) {
		reader->has_static_code =
			op_is_function_name(name_of(reader, symbol->st_name));
	}
}

static void look_for_stext(struct reader *reader, const Elf64_Sym *symbol)
{
	/* Few symbols pass these tests, so few names are read. */
	bool is_marker = ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE &&
			 rank_of(symbol) != OP_RANK_LOCAL;

	if ((is_marker ||
	     symbol->st_value == section_of(reader, symbol)->start) &&
	    symbol->st_shndx != SHN_UNDEF &&
	    !strcmp(name_of(reader, symbol->st_name), "_stext")) {
		reader->table->stext = symbol->st_value;
		reader->has_stext = true;
	}
}

static void take_symbol(struct reader *reader, const Elf64_Sym *symbol)
{
	if (!reader->has_static_code)
		look_for_static_code(reader, symbol);
	if (reader->kind == OP_SYMTAB_KERNEL && !reader->has_stext)
		look_for_stext(reader, symbol);
	add_if_code(reader, symbol);
}

static Elf64_Sym symbol_at(const void *chunk, size_t i, bool wide)
{
	if (wide)
		return ((const Elf64_Sym *)chunk)[i];
	const Elf32_Sym *narrow = (const Elf32_Sym *)chunk + i;

	return (Elf64_Sym){ narrow->st_name,  narrow->st_info,
			    narrow->st_other, narrow->st_shndx,
			    narrow->st_value, narrow->st_size };
}

/* In chunks, since libelf would keep the whole table in memory. */
static struct op_error *read_symbols(struct reader *reader,
				     const struct op_symtab_place *place)
{
	bool wide = op_elf_header(reader->elf)->e_ident[EI_CLASS] == ELFCLASS64;
	size_t size = wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	op_auto(free) void *chunk = malloc(CHUNK_SYMBOLS * size);

	if (!chunk)
		return op_error_nomem();
	for (uint64_t done = 0; done < place->count; done += CHUNK_SYMBOLS) {
		size_t count = OP_MIN(place->count - done, CHUNK_SYMBOLS);

		OP_TRY(op_functions_reserve(&reader->table->functions, count));
		if (!op_elf_read(reader->elf, place->symbols + done * size,
				 ELF_T_SYM, chunk, count * size))
			return op_error_os(errno, "cannot read %s",
					   op_elf_path(reader->elf));
		for (size_t i = 0; i < count; i++) {
			Elf64_Sym symbol = symbol_at(chunk, i, wide);

			take_symbol(reader, &symbol);
		}
	}
	return NULL;
}

static bool is_excerpt(const struct reader *reader)
{
	return reader->kind == OP_SYMTAB_DYNAMIC ||
	       reader->kind == OP_SYMTAB_MINI;
}

static bool shows_a_compiler(const struct op_elf *elf)
{
	static const char *const traces[] = { ".comment", ".eh_frame",
					      ".ARM.exidx" };
	GElf_Shdr header;

	for (size_t i = 0; i < OP_COUNT_OF(traces); i++)
		if (op_elf_find_section(elf, traces[i], &header) &&
		    header.sh_size)
			return true;
	return false;
}

/*
 * "strip -x" and "strip -K" leave a .symtab without the static functions, whose
 * code a label would then swallow. A program that no compiler had a part in
 * may never have had any.
 */
static bool kept_local_symbols(const struct reader *reader)
{
	if (is_excerpt(reader))
		return false;
	return reader->has_static_code ||
	       (!reader->has_source_files && !shows_a_compiler(reader->elf));
}

/* The frame of a signal trampoline starts a byte before its code. */
static bool names_all_frames(struct reader *reader, uint64_t at, uint64_t end)
{
	while ((at = op_fdes_start_after(&reader->fdes, at)) < end)
		if (!op_functions_find(&reader->table->functions, at) &&
		    !op_functions_find(&reader->table->functions, at + 1))
			return false;
	return true;
}

static bool is_complete(struct reader *reader)
{
	const struct op_functions *functions = &reader->table->functions;
	GElf_Shdr text;

	if (is_excerpt(reader) || !functions->count)
		return false;
	if ((reader->labels_reach && reader->has_source_files) ||
	    !op_elf_find_section(reader->elf, ".text", &text))
		return reader->labels_reach;
	if (reader->binary && op_elf_has_sections(reader->binary) &&
	    !op_elf_find_section(reader->binary, ".text", &text))
		return false;
	uint64_t end = text.sh_addr + text.sh_size;

	/* "strip -g" drops the files' names and keeps every function; -K, few.
	 */
	if (reader->labels_reach)
		return names_all_frames(reader, text.sh_addr, end);
	return op_functions_widest_gap(functions, text.sh_addr, end) <=
	       MAX_PADDING;
}

/* Even a complete table lacks the static functions of a stripped object file.
 */
static uint64_t label_reach(void *context,
			    const struct op_indexed_function *label)
{
	struct reader *reader = context;

	if (!reader->labels_reach ||
	    !op_is_function_name(name_of(reader, label->range.name)))
		return 0;
	return op_fdes_start_after(&reader->fdes, label->start) - label->start;
}

static struct op_error *read_table(struct reader *reader,
				   const struct op_symtab_place *place)
{
	struct op_symtab *table = reader->table;
	struct op_label_filter labels = { label_reach, reader };

	OP_TRY(op_elf_place_code(reader->elf, &reader->sections));
	op_elf_follow_binary(reader->elf, reader->binary, &reader->sections);
	OP_TRY(op_strtab_open(&table->strings, reader->elf, place->strings,
			      place->strings_size));
	OP_TRY(read_symbols(reader, place));
	if (reader->kind == OP_SYMTAB_KERNEL && !reader->has_stext)
		return op_error_new(OP_ERROR_DATA,
				    "%s has no _stext to place its symbols by",
				    table->path);
	reader->labels_reach = kept_local_symbols(reader);
	OP_TRY(op_functions_finish(&table->functions, labels));
	table->complete = is_complete(reader);
	if (op_elf_changed(reader->elf))
		return op_error_new(OP_ERROR_DATA,
				    "%s changed while it was read",
				    table->path);
	return NULL;
}

struct op_error *op_symtab_open(struct op_elf *elf, struct op_elf *binary,
				enum op_symtab_kind kind,
				struct op_symtab **ret)
{
	struct op_symtab_place place;
	bool has_thumb = op_elf_header(elf)->e_machine == EM_ARM;

	OP_TRY(op_elf_find_symtab(
		elf, kind == OP_SYMTAB_DYNAMIC ? SHT_DYNSYM : SHT_SYMTAB,
		&place));
	op_auto(reader) struct reader reader = {
		.elf = elf,
		.binary = binary,
		.kind = kind,
		.fdes.frames.bytes.file = binary,
		.table = calloc(1, sizeof(struct op_symtab)),
		.address_mask = ~(uint64_t)has_thumb,
	};

	if (!reader.table)
		return op_error_nomem();
	reader.table->path = strdup(op_elf_path(elf));
	if (!reader.table->path)
		return op_error_nomem();
	OP_TRY(read_table(&reader, &place));
	*ret = op_take(&reader.table);
	return NULL;
}

void op_symtab_close(struct op_symtab *table)
{
	if (!table)
		return;
	op_functions_clear(&table->functions);
	op_vector_clear(&table->ifuncs);
	op_strtab_clear(&table->strings);
	op_table_clear(&table->found);
	op_vector_clear(&table->found_texts);
	op_vector_clear(&table->name);
	op_vector_clear(&table->scratch);
	free(table->path);
	free(table);
}
