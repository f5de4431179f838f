#include "libop/image/op_note.h"

#include <byteswap.h>
#include <elf.h>

#include "libutil/op_bytes.h"

static uint32_t read_word(const struct op_notes *notes,
			  struct op_reader *reader)
{
	uint32_t word = op_read_uint(reader, 4);

	return notes->big_endian ? bswap_32(word) : word;
}

static const unsigned char *read_padded(const struct op_notes *notes,
					struct op_reader *reader, size_t size)
{
	const unsigned char *bytes = op_read_bytes(reader, size);
	size_t position = reader->at - notes->data;
	size_t padding = -position % (notes->wide ? 8 : 4);

	op_read_bytes(reader, OP_MIN(padding, op_reader_left(reader)));
	return bytes;
}

const unsigned char *op_notes_build_id(const struct op_notes *notes,
				       size_t *size)
{
	struct op_reader reader = op_reader_of(notes->data, notes->size);

	while (op_reader_left(&reader)) {
		uint32_t name_size = read_word(notes, &reader);
		uint32_t id_size = read_word(notes, &reader);
		uint32_t type = read_word(notes, &reader);
		const void *name = read_padded(notes, &reader, name_size);
		const unsigned char *id = read_padded(notes, &reader, id_size);

		if (!reader.failed && type == NT_GNU_BUILD_ID && id_size &&
		    name_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name, ELF_NOTE_GNU, name_size)) {
			*size = id_size;
			return id;
		}
	}
	return NULL;
}

char *op_build_id_text(const unsigned char *id, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	char *text = calloc(size + 1, 2);

	for (size_t i = 0; text && i < size; i++) {
		text[2 * i] = digits[id[i] >> 4];
		text[2 * i + 1] = digits[id[i] & 15];
	}
	return text;
}
