#include "libop/unwind/op_cfi_tables.h"

#include "libop/image/op_elf_parts.h"
#include "libutil/op_time.h"

enum {
	MAX_TABLE_SIZE = 128 << 20
};
/* A real table answers in microseconds. One that does not is given up. */
static const int64_t slow_lookup = 2 * OP_MILLISECOND;
static const int64_t max_overtime = 500 * OP_MILLISECOND;

static void close_table(struct op_cfi_table *table)
{
	if (table->dwarf)
		dwarf_end(table->dwarf);
	else if (table->cfi)
		dwarf_cfi_end(table->cfi);
	elf_end(table->handle);
	op_elf_close(table->file);
	*table = (struct op_cfi_table){ .was_opened = true };
}

void op_cfi_tables_clear(struct op_cfi_tables *tables)
{
	close_table(&tables->eh_frame);
	close_table(&tables->debug_frame);
}

static bool begin(struct op_cfi_table *table, struct op_elf *file,
		  const char *section)
{
	GElf_Shdr header;

	if (op_elf_find_section(file, section, &header) ?
		    header.sh_size > MAX_TABLE_SIZE :
		    op_elf_has_sections(file))
		return false;
	table->file = op_elf_hold(file);
	table->handle = elf_begin(op_elf_fd(file), ELF_C_READ, NULL);
	return table->handle;
}

/* libdw has copied the table by now, so it only matters what it was then. */
static void check_unchanged(struct op_cfi_table *table)
{
	if (!table->cfi || op_elf_changed(table->file))
		close_table(table);
}

static Dwarf_Frame *look_up(struct op_cfi_table *table, uint64_t address)
{
	int64_t start = op_now(CLOCK_MONOTONIC_COARSE);
	Dwarf_Frame *row = NULL;

	if (!table->cfi || table->overtime > max_overtime)
		return NULL;
	if (dwarf_cfi_addrframe(table->cfi, address, &row))
		row = NULL;
	/* The wall clock is cheap, but counts the time that we were not
	 * running. */
	if (op_now(CLOCK_MONOTONIC_COARSE) - start >= slow_lookup) {
		op_auto(free) Dwarf_Frame *again = NULL;

		start = op_now(CLOCK_THREAD_CPUTIME_ID);
		if (dwarf_cfi_addrframe(table->cfi, address, &again))
			again = NULL;
		table->overtime += op_now(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	return row;
}

Dwarf_Frame *op_cfi_tables_find(struct op_cfi_tables *tables,
				struct op_elf *binary, uint64_t address)
{
	struct op_cfi_table *table = &tables->eh_frame;

	if (!table->was_opened) {
		table->was_opened = true;
		if (begin(table, binary, ".eh_frame"))
			table->cfi = dwarf_getcfi_elf(table->handle);
		check_unchanged(table);
	}
	return look_up(table, address);
}

/* libdw would read and decompress all DWARF; it skips what has no bytes. */
static void hide_other_dwarf(const struct op_cfi_table *table)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(table->handle, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		const char *name = op_elf_section_name(table->file, &header);

		header.sh_type = SHT_NOBITS;
		if (strstr(name, "debug_") && strcmp(name, ".debug_frame") != 0)
			gelf_update_shdr(section, &header);
	}
}

static struct op_error *open_debug_frame(struct op_cfi_table *table,
					 struct op_symbols *symbols,
					 const struct op_search *search)
{
	op_auto(elf) struct op_elf *debug_file = NULL;
	struct op_elf *binary = op_symbols_binary(symbols);
	GElf_Shdr header;

	if (!binary || !op_elf_find_section(binary, ".debug_frame", &header))
		OP_TRY(op_symbols_dwarf_file(symbols, search, &debug_file));
	struct op_elf *file = debug_file ? debug_file : binary;

	if (file && begin(table, file, ".debug_frame")) {
		hide_other_dwarf(table);
		table->dwarf =
			dwarf_begin_elf(table->handle, DWARF_C_READ, NULL);
		table->cfi = dwarf_getcfi(table->dwarf);
	}
	check_unchanged(table);
	return NULL;
}

struct op_error *op_cfi_tables_find_debug(struct op_cfi_tables *tables,
					  struct op_symbols *symbols,
					  const struct op_search *search,
					  uint64_t address, Dwarf_Frame **ret)
{
	struct op_cfi_table *table = &tables->debug_frame;

	if (!table->was_opened) {
		table->was_opened = true;
		OP_TRY(open_debug_frame(table, symbols, search));
	}
	*ret = look_up(table, address);
	return NULL;
}
