#include "libop/unwind/op_lone_fde.h"

#include "libop/image/op_elf_parts.h"

enum {
	USUAL_RECORD = 128,
	MAX_RECORD = 256 << 10
};
enum {
	NAMES_AT = 256,
	FRAMES_AT = NAMES_AT + 16
};

static const char names[] = "\0.eh_frame";

/* Append the record at @address, which starts with its length. */
static bool append_record(const struct op_snapshot *bytes, uint64_t address,
			  struct op_buffer *file)
{
	uint32_t length;

	for (size_t wanted = USUAL_RECORD, round = 0; round < 2; round++) {
		if (op_failed(op_vector_reserve(file, wanted)))
			return false;
		unsigned char *record = file->items + file->count;
		size_t got = op_snapshot_read(bytes, address, record, wanted);

		if (got < 2 * sizeof(length))
			return false;
		memcpy(&length, record, sizeof(length));
		if (length < sizeof(length) || length > MAX_RECORD)
			return false;
		wanted = sizeof(length) + length;
		if (got >= wanted) {
			file->count += wanted;
			return true;
		}
	}
	return false;
}

#define WRITE_HEADERS(bits, file, like, address)                              \
	({                                                                    \
		struct {                                                      \
			Elf##bits##_Ehdr header;                              \
			Elf##bits##_Shdr sections[3];                         \
		} headers = { .header = { .e_type = ET_DYN,                   \
					  .e_machine = (like)->e_machine,     \
					  .e_version = EV_CURRENT,            \
					  .e_shoff = sizeof(headers.header),  \
					  .e_ehsize = sizeof(headers.header), \
					  .e_shentsize =                      \
						  sizeof(*headers.sections),  \
					  .e_shnum = 3,                       \
					  .e_shstrndx = 2 },                  \
			      .sections[1] = { .sh_name = 1,                  \
					       .sh_type = SHT_PROGBITS,       \
					       .sh_addr = (address),          \
					       .sh_offset = FRAMES_AT,        \
					       .sh_size = (file)->count -     \
							  FRAMES_AT },        \
			      .sections[2] = { .sh_type = SHT_STRTAB,         \
					       .sh_offset = NAMES_AT,         \
					       .sh_size = sizeof(names) } };  \
		memcpy(headers.header.e_ident, (like)->e_ident, EI_NIDENT);   \
		memcpy((file)->items, &headers, sizeof(headers));             \
	})

Elf *op_lone_fde(const struct op_eh_frame *frames, const struct op_fde *fde,
		 struct op_buffer *scratch)
{
	const GElf_Ehdr *like = op_elf_header(frames->bytes.file);

	scratch->count = 0;
	if (op_failed(op_vector_reserve(scratch, FRAMES_AT)))
		return NULL;
	scratch->count = FRAMES_AT;
	if (!append_record(&frames->bytes, fde->cie, scratch))
		return NULL;
	size_t cie_size = scratch->count - FRAMES_AT;
	/* The FDE keeps its address, to which its start is relative. */
	uint64_t address = fde->address - cie_size;
	uint32_t back_to_cie = cie_size + sizeof(back_to_cie);

	if (!append_record(&frames->bytes, fde->address, scratch))
		return NULL;
	memcpy(scratch->items + FRAMES_AT + back_to_cie, &back_to_cie,
	       sizeof(back_to_cie));
	memcpy(scratch->items + NAMES_AT, names, sizeof(names));
	if (like->e_ident[EI_CLASS] == ELFCLASS64)
		WRITE_HEADERS(64, scratch, like, address);
	else
		WRITE_HEADERS(32, scratch, like, address);
	return elf_memory((char *)scratch->items, scratch->count);
}

bool op_lone_fde_may_hold(const struct op_buffer *scratch,
			  unsigned char instruction)
{
	const unsigned char *end = scratch->items + scratch->count;
	uint32_t cie_length;

	memcpy(&cie_length, scratch->items + FRAMES_AT, sizeof(cie_length));
	const unsigned char *fde =
		scratch->items + FRAMES_AT + sizeof(cie_length) + cie_length;

	return memchr(fde, instruction, end - fde);
}
