#include "libop/image/op_fde.h"

#include <dwarf.h>

#include "libop/image/op_elf_parts.h"
#include "libutil/op_sort.h"

enum {
	MAX_ENTRIES = 1 << 23,
	/* In .eh_frame_hdr: */
	SECTION_FIELD = 4,
	COUNT_FIELD = 8,
	HEADER_SIZE = 12,
};

OP_DEFINE_VECTOR(sort_entries, struct op_sort_entry);

/* The one form of .eh_frame_hdr that linkers write. */
static const unsigned char usual_format[] = {
	1,
	DW_EH_PE_pcrel | DW_EH_PE_sdata4,
	DW_EH_PE_udata4,
	DW_EH_PE_datarel | DW_EH_PE_sdata4,
};

static struct op_elf *file_of(const struct op_fdes *fdes)
{
	return fdes->frames.bytes.file;
}

static uint64_t address_at(const struct op_fdes *fdes, int64_t distance)
{
	return op_elf_wrap(file_of(fdes), fdes->base + distance);
}

static bool read_index(struct op_fdes *fdes)
{
	struct op_elf *elf = file_of(fdes);
	unsigned char format[sizeof(usual_format)];
	int32_t header[HEADER_SIZE / 4];
	GElf_Phdr segment;

	if (!op_elf_find_segment(elf, PT_GNU_EH_FRAME, &segment) ||
	    !op_elf_read(elf, segment.p_offset, ELF_T_BYTE, format,
			 sizeof(format)) ||
	    memcmp(format, usual_format, sizeof(format)) != 0 ||
	    !op_elf_read(elf, segment.p_offset, ELF_T_SWORD, header,
			 sizeof(header)))
		return false;
	size_t count = header[COUNT_FIELD / 4];
	size_t size = count * sizeof(*fdes->entries);

	if (!count || count > MAX_ENTRIES ||
	    !op_elf_holds(elf, segment.p_offset + HEADER_SIZE, size))
		return false;
	op_auto(free) struct op_fde_entry *entries = malloc(size);

	if (!entries ||
	    !op_elf_read(elf, segment.p_offset + HEADER_SIZE, ELF_T_SWORD,
			 entries, size) ||
	    op_elf_changed(elf))
		return false;
	fdes->base = segment.p_vaddr;
	fdes->section = address_at(
		fdes, SECTION_FIELD + (int64_t)header[SECTION_FIELD / 4]);
	fdes->entries = op_take(&entries);
	fdes->count = count;
	return true;
}

/* @id is where the id of a CIE would be. A real one has a real FDE after it. */
static bool accept_first_cie(void *context, uint64_t id)
{
	struct op_fdes *fdes = context;
	uint64_t cie = id - 4;
	struct op_fde fde;

	if (cie % 4 ||
	    !op_eh_frame_read(&fdes->frames,
			      op_eh_frame_next(&fdes->frames, cie), &fde) ||
	    fde.cie != cie)
		return false;
	fdes->section = cie;
	return true;
}

/* Find .eh_frame unless that is done. Returns a size that holds it, or 0. */
static uint64_t locate_section(struct op_fdes *fdes)
{
	static const char first_cie[] = "\0\0\0\0\1zR";
	struct op_elf *elf = file_of(fdes);
	GElf_Shdr header;

	if (op_elf_find_section(elf, ".eh_frame", &header)) {
		fdes->section = header.sh_addr;
		return header.sh_size;
	}
	if (!fdes->section && !op_elf_has_sections(elf))
		op_snapshot_search(&fdes->frames.bytes, first_cie,
				   sizeof(first_cie), accept_first_cie, fdes);
	return fdes->section ? op_elf_load_from(elf, fdes->section).size : 0;
}

static struct op_error *list_fdes(struct op_fdes *fdes, uint64_t size,
				  struct sort_entries *found)
{
	struct op_fde fde;

	for (uint64_t at = fdes->section;
	     at && at - fdes->section < size && found->count < MAX_ENTRIES;
	     at = op_eh_frame_next(&fdes->frames, at))
		if (op_eh_frame_read(&fdes->frames, at, &fde) &&
		    address_at(fdes, (int32_t)(fde.start - fdes->base)) ==
			    fde.start)
			OP_TRY(op_vector_push(
				found, (struct op_sort_entry){
					       fde.start, at - fdes->base }));
	return op_sort(found->items, found->count);
}

/* Static programs are linked without .eh_frame_hdr. */
static void build_index(struct op_fdes *fdes)
{
	op_auto(vector) struct sort_entries found = {};
	uint64_t size = locate_section(fdes);

	fdes->base = fdes->section;
	if (!op_snapshot_take(&fdes->frames.bytes, fdes->section, size))
		return;
	if (!op_failed(list_fdes(fdes, size, &found)) && found.count)
		fdes->entries = calloc(found.count, sizeof(*fdes->entries));
	for (size_t i = 0; fdes->entries && i < found.count; i++)
		fdes->entries[fdes->count++] = (struct op_fde_entry){
			(int32_t)(found.items[i].key - fdes->base),
			(int32_t)found.items[i].item
		};
	if (size > OP_SNAPSHOT_SMALL)
		op_snapshot_clear(&fdes->frames.bytes);
}

static void load(struct op_fdes *fdes)
{
	if (!fdes->loaded && file_of(fdes) &&
	    op_elf_header(file_of(fdes))->e_type != ET_REL && !read_index(fdes))
		build_index(fdes);
	fdes->loaded = true;
}

void op_fdes_preserve(struct op_fdes *fdes)
{
	GElf_Shdr header;

	if (op_elf_find_section(file_of(fdes), ".eh_frame", &header) &&
	    header.sh_size > OP_SNAPSHOT_SMALL)
		return;
	load(fdes);
	if (!fdes->count || fdes->frames.bytes.copy)
		return;
	uint64_t size = locate_section(fdes);

	if (size <= OP_SNAPSHOT_SMALL)
		op_snapshot_take(&fdes->frames.bytes, fdes->section, size);
}

void op_fdes_clear(struct op_fdes *fdes)
{
	op_snapshot_clear(&fdes->frames.bytes);
	free(fdes->entries);
	*fdes = (struct op_fdes){};
}

static size_t count_started(struct op_fdes *fdes, uint64_t address)
{
	load(fdes);
	return op_count_leading(i, fdes->count,
				address_at(fdes, fdes->entries[i].start) <=
					address);
}

bool op_fdes_find(struct op_fdes *fdes, uint64_t address, struct op_fde *ret)
{
	size_t started = count_started(fdes, address);
	struct op_fde fde;

	if (!started)
		return false;
	const struct op_fde_entry *entry = &fdes->entries[started - 1];

	if (!fdes->frames.bytes.copy)
		op_snapshot_cache(&fdes->frames.bytes);
	/* A function without code has an empty FDE where the next one starts.
	 */
	if (!op_eh_frame_read(&fdes->frames, address_at(fdes, entry->fde),
			      &fde) &&
	    !(started > 1 && entry[-1].start == entry->start &&
	      op_eh_frame_read(&fdes->frames, address_at(fdes, entry[-1].fde),
			       &fde)))
		return false;
	if (fde.start != address_at(fdes, entry->start) ||
	    address - fde.start >= fde.size)
		return false;
	*ret = fde;
	return true;
}

uint64_t op_fdes_start_after(struct op_fdes *fdes, uint64_t address)
{
	size_t started = count_started(fdes, address);

	return started < fdes->count ?
		       address_at(fdes, fdes->entries[started].start) :
		       UINT64_MAX;
}
