#include "libop/image/op_eh_frame.h"

#include <dwarf.h>

#include "libop/image/op_elf_parts.h"

enum {
	HEAD_SIZE = 64, /* holds all that comes before a record's rules */
	FORMAT_MASK = 0x0f,
	CFA_OPCODE_MASK = 0xc0,
};

/* The beginning of one record. */
struct record {
	const struct op_elf *elf;
	uint64_t address;
	uint32_t id; /* 0 in a CIE; in an FDE, the distance back to its CIE */
	struct op_reader reader;
	unsigned char head[HEAD_SIZE];
};

static uint64_t read_number(struct record *record, size_t size)
{
	return op_elf_read_number(record->elf, &record->reader, size);
}

/* The 64-bit form of a length is written by no compiler and run by no libgcc.
 */
static bool open_record(const struct op_eh_frame *frames, uint64_t address,
			struct record *record)
{
	size_t size = op_snapshot_read(&frames->bytes, address, record->head,
				       HEAD_SIZE);

	record->elf = frames->bytes.file;
	record->address = address;
	record->reader = op_reader_of(record->head, size);
	uint64_t length = read_number(record, 4);

	if (length < op_reader_left(&record->reader))
		record->reader.end = record->reader.at + length;
	record->id = read_number(record, 4);
	return !record->reader.failed && length != UINT32_MAX;
}

static uint64_t read_value(struct record *record, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return read_number(record, op_elf_word_size(record->elf));
	case DW_EH_PE_uleb128:
		return op_read_uleb(&record->reader);
	case DW_EH_PE_udata2:
		return read_number(record, 2);
	case DW_EH_PE_sdata2:
		return (int16_t)read_number(record, 2);
	case DW_EH_PE_udata4:
		return read_number(record, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)read_number(record, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return read_number(record, 8);
	default:
		op_reader_fail(&record->reader);
		return 0;
	}
}

static uint64_t read_address(struct record *record, uint8_t encoding)
{
	uint64_t here = record->address + (record->reader.at - record->head);
	uint64_t value = read_value(record, encoding);

	if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & ~FORMAT_MASK)
		op_reader_fail(&record->reader);
	return op_elf_wrap(record->elf, value);
}

/* Each letter after the "z" announces a field; that of "R" is the encoding. */
static uint8_t read_augmentation(struct record *cie, const char *letters)
{
	op_read_uleb(&cie->reader); /* the size of the fields */
	for (; *letters; letters++) {
		if (*letters == 'R')
			return read_number(cie, 1);
		if (*letters == 'P')
			read_value(cie, read_number(cie, 1));
		else if (*letters == 'L')
			read_number(cie, 1);
		else if (!strchr("SBG", *letters))
			op_reader_fail(&cie->reader);
	}
	return DW_EH_PE_absptr;
}

static bool read_cie(struct op_eh_frame *frames, uint64_t address)
{
	struct record cie;

	if (!open_record(frames, address, &cie) || cie.id)
		return false;
	uint64_t version = read_number(&cie, 1);
	const char *letters = op_read_string(&cie.reader);

	if (!letters || (*letters && *letters != 'z') ||
	    (version != 1 && version != 3))
		return false;
	op_read_uleb(&cie.reader); /* the code's alignment */
	op_read_uleb(&cie.reader); /* the data's */
	if (version == 1) /* the return address's column */
		read_number(&cie, 1);
	else
		op_read_uleb(&cie.reader);
	uint8_t encoding = *letters ? read_augmentation(&cie, letters + 1) :
				      DW_EH_PE_absptr;

	if (cie.reader.failed)
		return false;
	frames->cie = address;
	frames->encoding = encoding;
	frames->augmented = *letters;
	return true;
}

static bool starts_without_rules(struct record *fde, bool augmented)
{
	if (augmented)
		op_read_bytes(&fde->reader, op_read_uleb(&fde->reader));
	uint64_t first = read_number(fde, 1);

	return first <= DW_CFA_advance_loc4 ||
	       (first & CFA_OPCODE_MASK) == DW_CFA_advance_loc;
}

bool op_eh_frame_read(struct op_eh_frame *frames, uint64_t address,
		      struct op_fde *ret)
{
	struct record record;

	if (!open_record(frames, address, &record) || !record.id)
		return false;
	struct op_fde fde = { .address = address,
			      .cie = address + 4 - record.id };

	if (!fde.cie || (fde.cie != frames->cie && !read_cie(frames, fde.cie)))
		return false;
	fde.start = read_address(&record, frames->encoding);
	fde.size = read_value(&record, frames->encoding);
	if (record.reader.failed ||
	    !op_elf_is_code(record.elf, fde.start, fde.size))
		return false;
	fde.is_entry = starts_without_rules(&record, frames->augmented);
	*ret = fde;
	return true;
}

uint64_t op_eh_frame_next(const struct op_eh_frame *frames, uint64_t address)
{
	uint64_t length = op_snapshot_number(&frames->bytes, address, 4);

	return length && length != UINT32_MAX ? address + 4 + length : 0;
}
