#include "libop/unwind/op_cfi_tables.h"

#include "libop/image/op_dwarf_file.h"
#include <dwarf.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_fde.h"
#include "libop/unwind/op_lone_fde.h"
#include "libutil/op_time.h"

enum {
	MAX_DEBUG_FRAME_SIZE = 128 << 20
};
/* A real table answers in microseconds. One that does not is given up. */
static const int64_t max_overtime = 500 * OP_MILLISECOND;

static void close_fde(struct op_cfi_tables *tables)
{
	if (tables->fde_cfi)
		dwarf_cfi_end(op_take(&tables->fde_cfi));
	elf_end(op_take(&tables->fde_file));
}

static void close_debug_frame(struct op_cfi_tables *tables)
{
	dwarf_end(op_take(&tables->dwarf));
	elf_end(op_take(&tables->debug_handle));
	op_elf_close(op_take(&tables->debug_file));
	free(op_take(&tables->decompressed));
}

void op_cfi_tables_clear(struct op_cfi_tables *tables)
{
	free(op_take(&tables->row));
	close_fde(tables);
	op_vector_clear(&tables->fde_bytes);
	close_debug_frame(tables);
}

static void ask_libdw(struct op_cfi_tables *tables, Dwarf_CFI *cfi,
		      uint64_t address)
{
	free(op_take(&tables->row));
	if (dwarf_cfi_addrframe(cfi, address, &tables->row))
		tables->row = NULL;
}

static Dwarf_Frame *look_up(struct op_cfi_tables *tables, Dwarf_CFI *cfi,
			    uint64_t address)
{
	int64_t start = op_now(CLOCK_MONOTONIC_COARSE);

	if (!cfi || tables->overtime > max_overtime)
		return NULL;
	tables->is_from_fde = cfi == tables->fde_cfi;
	ask_libdw(tables, cfi, address);
	/* That clock is cheap, but counts the time that we were not running. */
	if (op_now(CLOCK_MONOTONIC_COARSE) != start) {
		start = op_now(CLOCK_THREAD_CPUTIME_ID);
		ask_libdw(tables, cfi, address);
		tables->overtime += op_now(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	return tables->row;
}

Dwarf_Frame *op_cfi_tables_find(struct op_cfi_tables *tables,
				struct op_symbols *symbols, uint64_t address)
{
	struct op_fdes *fdes = op_symbols_fdes(symbols);
	struct op_fde fde;

	if (!op_fdes_find(fdes, address, &fde))
		return NULL;
	if (fde.address != tables->fde) {
		close_fde(tables);
		tables->fde = fde.address;
		tables->fde_file =
			op_lone_fde(&fdes->frames, &fde, &tables->fde_bytes);
		if (tables->fde_file)
			tables->fde_cfi = dwarf_getcfi_elf(tables->fde_file);
	}
	return look_up(tables, tables->fde_cfi, address);
}

/* Older versions of libdw cannot read zstd. */
static void decompress(struct op_cfi_tables *tables, Elf_Scn *section,
		       GElf_Shdr *header)
{
	op_auto(error) struct op_error *trouble = NULL;
	op_auto(dwarf) struct op_dwarf_file *file =
		op_dwarf_open(tables->debug_file, &trouble);
	struct op_dwarf_bytes *bytes =
		file ? &file->sections[OP_DEBUG_FRAME] : NULL;

	if (!bytes || tables->decompressed ||
	    bytes->size > MAX_DEBUG_FRAME_SIZE ||
	    op_dwarf_view(file, OP_DEBUG_FRAME, 0, bytes->size).failed ||
	    !op_section_point_at(section, bytes->data, bytes->size)) {
		header->sh_type = SHT_NOBITS;
		return;
	}
	tables->decompressed = op_take(&bytes->data);
	header->sh_size = bytes->size;
	header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
}

/* After DW_CFA_restore_state it tells the start of the row that was remembered.
 */
bool op_cfi_tables_know_start(const struct op_cfi_tables *tables)
{
	return tables->is_from_fde &&
	       !op_lone_fde_may_hold(&tables->fde_bytes, DW_CFA_restore_state);
}

/* libdw would read and decompress all DWARF; it skips what has no bytes. */
static void prepare_sections(struct op_cfi_tables *tables)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(tables->debug_handle, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		const char *name =
			op_elf_section_name(tables->debug_file, &header);

		if (!strstr(name, "debug_"))
			continue;
		if (strcmp(name, ".debug_frame") != 0)
			header.sh_type = SHT_NOBITS;
		else if (header.sh_flags & SHF_COMPRESSED)
			decompress(tables, section, &header);
		gelf_update_shdr(section, &header);
	}
}

static bool has_debug_frame(const struct op_elf *file)
{
	GElf_Shdr header;

	return file && op_elf_find_section(file, ".debug_frame", &header) &&
	       header.sh_size <= MAX_DEBUG_FRAME_SIZE;
}

static struct op_error *open_debug_frame(struct op_cfi_tables *tables,
					 struct op_symbols *symbols,
					 const struct op_search *search)
{
	struct op_elf *binary = op_symbols_binary(symbols);

	if (has_debug_frame(binary))
		tables->debug_file = op_elf_hold(binary);
	else
		OP_TRY(op_symbols_dwarf_file(symbols, search,
					     &tables->debug_file));
	if (has_debug_frame(tables->debug_file)) {
		tables->debug_handle = elf_begin(op_elf_fd(tables->debug_file),
						 ELF_C_READ, NULL);
		prepare_sections(tables);
		tables->dwarf = dwarf_begin_elf(tables->debug_handle,
						DWARF_C_READ, NULL);
	}
	/* libdw has copied the table by now, so only what it was then matters.
	 */
	if (!tables->dwarf || op_elf_changed(tables->debug_file))
		close_debug_frame(tables);
	return NULL;
}

struct op_error *op_cfi_tables_find_debug(struct op_cfi_tables *tables,
					  struct op_symbols *symbols,
					  const struct op_search *search,
					  uint64_t address, Dwarf_Frame **ret)
{
	if (!tables->has_sought_debug_frame) {
		tables->has_sought_debug_frame = true;
		OP_TRY(open_debug_frame(tables, symbols, search));
	}
	*ret = look_up(tables, dwarf_getcfi(tables->dwarf), address);
	return NULL;
}
