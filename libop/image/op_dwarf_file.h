/*
 * op_dwarf_file.h: the DWARF sections of one untrusted file. Only what is asked
 * for is read, decompressed or relocated, and nothing is mapped.
 */
#ifndef OP_DWARF_FILE_H
#define OP_DWARF_FILE_H
#include <byteswap.h>
#include <pthread.h>

#include "libop/image/op_elf_layout.h"
#include "libop/image/op_elf_parts.h"
#include "libutil/op_bytes.h"
#include "libutil/op_sort.h"

/** Where a module's text is taken to lie, since 0 marks discarded code. */
#define OP_DWARF_MODULE_BASE 0x10000000U

enum op_dwarf_section {
	OP_DEBUG_INFO,
	OP_DEBUG_ABBREV,
	OP_DEBUG_ARANGES,
	OP_DEBUG_LINE,
	OP_DEBUG_STR,
	OP_DEBUG_LINE_STR,
	OP_DEBUG_STR_OFFSETS,
	OP_DEBUG_ADDR,
	OP_DEBUG_RANGES,
	OP_DEBUG_RNGLISTS,
	OP_DEBUG_CU_INDEX,
	OP_DEBUG_FRAME,
	OP_DEBUG_SECTIONS
};

struct op_dwarf_bytes {
	uint64_t offset, stored; /* in the file */
	uint64_t size; /* decompressed; 0 if absent or unreadable */
	size_t number, relocations; /* section numbers, or 0 */
	uint32_t compression; /* ELFCOMPRESS_*, or 0 */
	unsigned char *data;
	bool *loaded; /* for each block of data; NULL if it is whole */
};

struct op_dwarf_file {
	struct op_elf *elf;
	bool big_endian;
	struct op_dwarf_bytes sections[OP_DEBUG_SECTIONS];
	struct op_code_sections code; /* by section number */
	OP_VECTOR(struct op_sort_entry) code_order; /* from start to number */
	OP_VECTOR(struct op_sort_entry) units; /* see op_dwarf_list_units() */
	struct op_dwarf_file *alt; /* what dwz moved out, or NULL; not owned */
	struct op_error **trouble;
	pthread_t unpacker; /* alone touches the data of .debug_info */
	bool is_unpacking;
};

/**
 * Index the sections of @elf, which is held. Whatever goes wrong, now or later,
 * is noted in *@trouble. NULL without memory.
 */
struct op_dwarf_file *op_dwarf_open(struct op_elf *elf,
				    struct op_error **trouble);
void op_dwarf_close(struct op_dwarf_file *file);
OP_DEFINE_DROP(dwarf, struct op_dwarf_file *, op_dwarf_close)

/** If .debug_info is large and compressed, begin to unpack it on a thread. */
void op_dwarf_expect_info(struct op_dwarf_file *file);

/**
 * Whether @err is NULL. If not, *@trouble takes it, provided that it is the
 * first or a lack of memory.
 */
bool op_dwarf_note(struct op_error **trouble, struct op_error *err);
#define op_dwarf_ok(file, err) op_dwarf_note((file)->trouble, (err))
/** Note that @section makes no sense, and return false. */
bool op_dwarf_damaged(const struct op_dwarf_file *file,
		      enum op_dwarf_section section);

/**
 * Up to @size bytes from @offset on, which last as long as @file. The reader
 * has failed if there are none.
 */
struct op_reader op_dwarf_view(struct op_dwarf_file *file,
			       enum op_dwarf_section section, uint64_t offset,
			       uint64_t size);
/** The same for bytes that are needed briefly: they may lie in @scratch. */
struct op_reader op_dwarf_borrow(struct op_dwarf_file *file,
				 enum op_dwarf_section section, uint64_t offset,
				 uint64_t size, struct op_buffer *scratch);
/** A text that lasts as long as @file, or NULL. */
const char *op_dwarf_text_at(struct op_dwarf_file *file,
			     enum op_dwarf_section section, uint64_t offset);

/** False for the addresses that linkers give to code that they discard. */
bool op_dwarf_is_code(const struct op_dwarf_file *file, uint64_t address);

/** op_read_uint() in the byte order of @file. */
static inline uint64_t op_dwarf_uint(const struct op_dwarf_file *file,
				     struct op_reader *reader, size_t size)
{
	uint64_t value = op_read_uint(reader, size);

	if (!file->big_endian || !size)
		return value;
	return bswap_64(value) >> (64 - 8 * size);
}

/** Fill in the addresses and offsets in @bytes, of a module. */
struct op_error *op_dwarf_relocate(const struct op_dwarf_file *file,
				   struct op_dwarf_bytes *bytes);
#endif
