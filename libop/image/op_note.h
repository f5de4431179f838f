/* op_note.h: the build-id among ELF notes, in a file or under /sys. */
#ifndef OP_NOTE_H
#define OP_NOTE_H
#include <stdbool.h>
#include <stddef.h>

enum {
	OP_MAX_NOTES_SIZE = 1 << 20
};

struct op_notes {
	const unsigned char *data;
	size_t size;
	bool big_endian;
	bool wide; /* aligned to 8 bytes rather than 4 */
};

/** The bytes of the build-id, which lie in @notes, or NULL. */
const unsigned char *op_notes_build_id(const struct op_notes *notes,
				       size_t *size);
/** In lower case; the caller frees it. NULL without memory. */
char *op_build_id_text(const unsigned char *id, size_t size);
#endif
