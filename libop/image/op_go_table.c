#include "libop/image/op_go_table.h"

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_relocations.h"
#include "libop/image/op_snapshot.h"
#include "libop/image/op_strtab.h"
#include "libutil/op_sort.h"

enum {
	MAX_FUNCTIONS = 1 << 23,
	MAX_STEPS_SIZE = 4096, /* of one function's frame sizes */
	FIRST_SECTION_SIZE = 0x1c00000,
	HEADER_SIZE = 8, /* magic, two zeros, instruction size, word size */
	TEXT_WORD = 2, /* of the words that follow it, from Go 1.18 on */
	MODULE_TEXT_WORD = 22, /* of the runtime's moduledata */
};

/* Word 0 after the header counts the functions; these others hold offsets. */
static const struct format {
	uint32_t magic;
	int names_word, list_word; /* 0 if the format has no such word */
	bool relative; /* starts are 32-bit offsets from the text's start */
} formats[] = {
	{ 0xfffffffb, 0, 0, false }, /* Go 1.2 */
	{ 0xfffffffa, 2, 6, false }, /* 1.16 */
	{ 0xfffffff0, 3, 7, true }, /* 1.18 */
	{ 0xfffffff1, 3, 7, true }, /* 1.20 */
};

struct op_go_table {
	const struct format *format;
	uint64_t address;
	uint64_t text; /* what starts are relative to */
	uint64_t records; /* what the offsets of records are relative to */
	size_t field_size; /* of a start, and of an offset in the list */
	size_t count;
	/* A start and a record's offset for each function, then the last end.
	 */
	struct op_snapshot list;
	struct op_snapshot bytes;
	struct op_strtab names;
	struct op_buffer scratch;
};

static uint64_t word_address(const struct op_go_table *table, int word)
{
	return table->address + HEADER_SIZE +
	       word * op_elf_word_size(table->bytes.file);
}

static uint64_t word_at(const struct op_go_table *table, uint64_t address)
{
	return op_snapshot_number(&table->bytes, address,
				  op_elf_word_size(table->bytes.file));
}

static uint64_t header_word(const struct op_go_table *table, int word)
{
	return word_at(table, word_address(table, word));
}

static void take_addend(void *context, const struct op_relocation *relocation)
{
	struct op_relocation *wanted = context;

	if (relocation->address == wanted->address &&
	    relocation->kind == OP_RELOCATION_RELATIVE)
		wanted->addend = relocation->addend;
}

/* In a PIE, some linkers leave a pointer to its relocation alone. */
static uint64_t pointer_at(const struct op_go_table *table, uint64_t address)
{
	struct op_relocation wanted = { .address = address,
					.addend = word_at(table, address) };

	if (!wanted.addend)
		op_relocations_visit(table->bytes.file, take_addend, &wanted);
	return wanted.addend;
}

/* C code comes first in an externally linked .text, so its start is no guide.
 */
static uint64_t find_text(const struct op_go_table *table)
{
	const struct op_elf *elf = table->bytes.file;
	uint64_t text = pointer_at(table, word_address(table, TEXT_WORD));
	GElf_Shdr module;

	/* Go 1.26 leaves that word empty, and gives moduledata a section. */
	if (text || !op_elf_find_section(elf, ".go.module", &module) ||
	    pointer_at(table, module.sh_addr) != table->address)
		return text;
	return pointer_at(table,
			  module.sh_addr +
				  MODULE_TEXT_WORD * op_elf_word_size(elf));
}

static uint64_t list_field(const struct op_go_table *table, size_t field)
{
	return op_snapshot_number(
		&table->list, table->list.address + field * table->field_size,
		table->field_size);
}

static uint64_t start_of(const struct op_go_table *table, size_t function)
{
	return table->text + list_field(table, 2 * function);
}

/* The record repeats the start, which shows that the list leads to it. */
static const char *name_of(struct op_go_table *table, size_t function)
{
	const struct op_elf *elf = table->bytes.file;
	unsigned char bytes[sizeof(uint64_t) + sizeof(uint32_t)];
	size_t size = op_snapshot_read(
		&table->bytes,
		table->records + list_field(table, 2 * function + 1), bytes,
		sizeof(bytes));
	struct op_reader record = op_reader_of(bytes, size);
	uint64_t start = op_elf_read_number(elf, &record, table->field_size);
	uint32_t offset = op_elf_read_number(elf, &record, sizeof(offset));

	if (record.failed || start != list_field(table, 2 * function))
		return NULL;
	const char *name =
		op_strtab_get(&table->names, offset, &table->scratch);

	return name && *name && !op_strtab_stale(&table->names) ? name : NULL;
}

static bool read_header(struct op_go_table *table)
{
	uint32_t magic = op_snapshot_number(&table->bytes, table->address, 4);
	size_t word = op_elf_word_size(table->bytes.file);

	table->format = NULL;
	for (size_t i = 0; i < OP_COUNT_OF(formats); i++)
		if (formats[i].magic == magic)
			table->format = &formats[i];
	if (!table->format ||
	    op_snapshot_number(&table->bytes, table->address + 4, 2) ||
	    op_snapshot_number(&table->bytes, table->address + 7, 1) != word)
		return false;
	uint64_t count = header_word(table, 0);

	table->count = count;
	table->field_size = table->format->relative ? sizeof(uint32_t) : word;
	return count && count <= MAX_FUNCTIONS;
}

static bool read_list(struct op_go_table *table)
{
	int word = table->format->list_word;

	table->records = table->address + (word ? header_word(table, word) : 0);
	if (!op_snapshot_take(&table->list,
			      word ? table->records : word_address(table, 1),
			      (2 * table->count + 1) * table->field_size))
		return false;
	table->text = table->format->relative ? find_text(table) : 0;
	return (table->text || !table->format->relative) &&
	       op_elf_is_code(table->bytes.file, start_of(table, 0),
			      start_of(table, table->count) -
				      start_of(table, 0));
}

/* Go 1.2 mixes the names with all else; later they reach to the next part. */
static bool read_names(struct op_go_table *table)
{
	int word = table->format->names_word;
	uint64_t offset = word ? header_word(table, word) : 0;
	struct op_elf_load rest =
		op_elf_load_from(table->bytes.file, table->address + offset);
	uint64_t size =
		word ? header_word(table, word + 1) - offset : rest.size;

	op_strtab_clear(&table->names);
	return size <= rest.size &&
	       !op_failed(op_strtab_open(&table->names, table->bytes.file,
					 rest.offset, size));
}

static bool read_table(struct op_go_table *table, uint64_t address)
{
	table->address = address;
	return read_header(table) && read_list(table) && read_names(table) &&
	       name_of(table, table->count / 2) &&
	       !op_elf_changed(table->bytes.file);
}

struct hunt {
	struct op_go_table *table;
	uint64_t found;
	int count;
};

/* @address is that of the magic's three high bytes and the zeros after them. */
static bool count_table(void *context, uint64_t address)
{
	struct hunt *hunt = context;

	if (address % 4 == 1 && read_table(hunt->table, address - 1)) {
		hunt->found = address - 1;
		hunt->count++;
	}
	return hunt->count > 1;
}

/* A program can carry another as data. Of two tables, neither is believed. */
static bool search_table(struct op_go_table *table)
{
	static const char magic_end[] = "\xff\xff\xff\0";
	struct hunt hunt = { .table = table };
	char pattern[sizeof(magic_end) + 2];
	uint16_t machine = op_elf_header(table->bytes.file)->e_machine;

	memcpy(pattern, magic_end, sizeof(magic_end));
	pattern[sizeof(magic_end)] =
		machine == EM_X86_64 || machine == EM_386 ? 1 : 4;
	pattern[sizeof(magic_end) + 1] =
		(char)op_elf_word_size(table->bytes.file);
	op_snapshot_search(&table->bytes, pattern, sizeof(pattern), count_table,
			   &hunt);
	if (hunt.count != 1)
		return false;
	uint64_t size = op_elf_load_from(table->bytes.file, hunt.found).size;

	if (size <= OP_SNAPSHOT_SMALL)
		op_snapshot_take(&table->bytes, hunt.found, size);
	return read_table(table, hunt.found);
}

static bool has_go_note(const struct op_elf *elf)
{
	GElf_Phdr segment;
	struct {
		Elf32_Nhdr header;
		char name[sizeof("Go")];
	} note;

	for (int i = 0; gelf_getphdr(op_elf_handle(elf), i, &segment); i++)
		if (segment.p_type == PT_NOTE &&
		    op_elf_read(elf, segment.p_offset, ELF_T_BYTE, &note,
				sizeof(note)) &&
		    !memcmp(note.name, "Go", sizeof(note.name)))
			return true;
	return false;
}

static bool is_go(const struct op_elf *elf)
{
	GElf_Shdr header;

	return op_elf_find_section(elf, ".go.buildinfo", &header) ||
	       op_elf_find_section(elf, ".note.go.buildid", &header) ||
	       has_go_note(elf);
}

/* In a PIE the section has a longer name, or is merged into .data.rel.ro. */
static bool find_table(struct op_go_table *table)
{
	const struct op_elf *elf = table->bytes.file;
	GElf_Shdr header;

	if (!op_elf_find_section(elf, ".gopclntab", &header) &&
	    !op_elf_find_section(elf, ".data.rel.ro.gopclntab", &header))
		return is_go(elf) && search_table(table);
	if (header.sh_size <= OP_SNAPSHOT_SMALL)
		op_snapshot_take(&table->bytes, header.sh_addr, header.sh_size);
	return read_table(table, header.sh_addr);
}

struct op_go_table *op_go_table_open(struct op_elf *binary)
{
	struct op_go_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->bytes.file = table->list.file = binary;
	if (!find_table(table))
		op_go_table_close(op_take(&table));
	return table;
}

void op_go_table_close(struct op_go_table *table)
{
	if (!table)
		return;
	op_snapshot_clear(&table->list);
	op_snapshot_clear(&table->bytes);
	op_strtab_clear(&table->names);
	op_vector_clear(&table->scratch);
	free(table);
}

/*
 * On these machines Go cuts long text into sections, between which an external
 * linker puts its stubs. The offsets do not count those.
 */
static bool may_have_moved(const struct op_go_table *table, uint64_t end)
{
	uint16_t machine = op_elf_header(table->bytes.file)->e_machine;

	return table->format->relative &&
	       (machine == EM_ARM || machine == EM_PPC64) &&
	       end - table->text > FIRST_SECTION_SIZE;
}

/* The position of the function after the one at @address; 0 if there is none.
 */
static size_t find_next(const struct op_go_table *table, uint64_t address)
{
	size_t next = op_count_leading(i, table->count + 1,
				       start_of(table, i) <= address);

	if (!next || next > table->count ||
	    may_have_moved(table, start_of(table, next)))
		return 0;
	return next;
}

bool op_go_table_find(struct op_go_table *table, uint64_t address,
		      struct op_symbol *ret)
{
	size_t next = find_next(table, address);

	if (!next)
		return false;
	uint64_t start = start_of(table, next - 1);
	const char *name = name_of(table, next - 1);

	if (name)
		*ret = (struct op_symbol){ start, start_of(table, next) - start,
					   name };
	return name;
}

/* Pairs of a change in the frame's size, from -1, and how long it then holds.
 */
static bool read_frame_size(const struct op_go_table *table, uint64_t steps,
			    uint64_t distance, uint32_t *ret)
{
	uint64_t quantum =
		op_snapshot_number(&table->bytes, table->address + 6, 1);
	unsigned char bytes[MAX_STEPS_SIZE];
	struct op_reader in =
		op_reader_of(bytes, op_snapshot_read(&table->bytes, steps,
						     bytes, sizeof(bytes)));
	int64_t size = -1;

	for (uint64_t covered = 0; covered <= distance;) {
		uint32_t change = op_read_uleb(&in);

		if (!change)
			return false;
		size += (int64_t)op_unzigzag(change);
		covered += op_read_uleb(&in) * quantum;
	}
	*ret = size;
	return size >= 0 && size < INT32_MAX / 2;
}

bool op_go_table_frame(struct op_go_table *table, uint64_t address,
		       struct op_go_frame *ret)
{
	size_t next = find_next(table, address);
	int list_word = table->format->list_word;

	if (!next)
		return false;
	/* After a record's start come its name, arguments, defer and steps. */
	uint64_t record = table->records + list_field(table, 2 * next - 1);
	uint64_t steps = op_snapshot_number(&table->bytes,
					    record + table->field_size + 12, 4);
	uint64_t all_steps =
		table->address +
		(list_word ? header_word(table, list_word - 1) : 0);

	ret->function = name_of(table, next - 1);
	return ret->function && steps &&
	       read_frame_size(table, all_steps + steps,
			       address - start_of(table, next - 1), &ret->size);
}
