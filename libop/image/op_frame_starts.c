#include "libop/image/op_frame_starts.h"

#include <dwarf.h>
#include <string.h>

#include "libop/image/op_elf_parts.h"

enum {
	MAX_ENTRIES = 1 << 23
};

struct header {
	uint32_t format;
	uint32_t frames;
	uint32_t count;
};

/* The one form that linkers write. */
static const unsigned char usual_format[] = {
	1,
	DW_EH_PE_pcrel | DW_EH_PE_sdata4,
	DW_EH_PE_udata4,
	DW_EH_PE_datarel | DW_EH_PE_sdata4,
};

static void load(struct op_frame_starts *starts)
{
	const struct op_elf *elf = starts->binary;
	unsigned char format[sizeof(usual_format)];
	struct header header;
	GElf_Phdr segment;

	starts->loaded = true;
	if (!elf || !op_elf_find_segment(elf, PT_GNU_EH_FRAME, &segment) ||
	    !op_elf_read(elf, segment.p_offset, ELF_T_BYTE, format,
			 sizeof(format)) ||
	    memcmp(format, usual_format, sizeof(format)) != 0 ||
	    !op_elf_read(elf, segment.p_offset, ELF_T_WORD, &header,
			 sizeof(header)) ||
	    !header.count || header.count > MAX_ENTRIES)
		return;
	size_t size = header.count * sizeof(*starts->entries);

	starts->base = segment.p_vaddr;
	starts->entries = malloc(size);
	if (starts->entries &&
	    op_elf_read(elf, segment.p_offset + sizeof(header), ELF_T_SWORD,
			starts->entries, size))
		starts->count = header.count;
}

uint64_t op_frame_start_after(struct op_frame_starts *starts, uint64_t address)
{
	uint64_t next = UINT64_MAX;

	if (!starts->loaded)
		load(starts);
	for (size_t low = 0, high = starts->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		uint64_t start = starts->base + starts->entries[middle][0];

		if (start > address) {
			next = start;
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return next;
}

void op_frame_starts_clear(struct op_frame_starts *starts)
{
	free(starts->entries);
	*starts = (struct op_frame_starts){};
}
