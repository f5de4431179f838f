/* op_elf_parts.h: the inside of an ELF file, for the readers of its tables. */
#ifndef OP_ELF_PARTS_H
#define OP_ELF_PARTS_H
#include <byteswap.h>
#include <gelf.h>
#include <sys/stat.h>

#include "libop/image/op_elf.h"
#include "libutil/op_bytes.h"

Elf *op_elf_handle(const struct op_elf *elf);
const GElf_Ehdr *op_elf_header(const struct op_elf *elf);
/** As it was at op_elf_open(). */
const struct stat *op_elf_status(const struct op_elf *elf);

static inline size_t op_elf_word_size(const struct op_elf *elf)
{
	return op_elf_header(elf)->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

/** @address as the file's own arithmetic would leave it. */
static inline uint64_t op_elf_wrap(const struct op_elf *elf, uint64_t address)
{
	return op_elf_word_size(elf) == 8 ? address : (uint32_t)address;
}

/** op_read_uint() in the file's byte order. */
static inline uint64_t op_elf_read_number(const struct op_elf *elf,
					  struct op_reader *reader, size_t size)
{
	uint64_t value = op_read_uint(reader, size);

	if (size && op_elf_header(elf)->e_ident[EI_DATA] == ELFDATA2MSB)
		return bswap_64(value) >> (64 - 8 * size);
	return value;
}

/** What the file holds of a segment from @address on; of size 0 if nothing. */
struct op_elf_load op_elf_load_from(const struct op_elf *elf, uint64_t address);
/** Whether this range is not empty and lies in one executable segment. */
bool op_elf_is_code(const struct op_elf *elf, uint64_t address, uint64_t size);

/** Whether the file reaches to the end of these bytes. */
bool op_elf_holds(const struct op_elf *elf, uint64_t offset, uint64_t size);
/** These bytes as items of @type in host order, or NULL. @elf owns them. */
Elf_Data *op_elf_chunk(const struct op_elf *elf, uint64_t offset, uint64_t size,
		       Elf_Type type);

/** The same into the caller's @data. False, with errno set, on failure. */
bool op_elf_read(const struct op_elf *elf, uint64_t offset, Elf_Type type,
		 void *data, size_t size);

bool op_elf_has_sections(const struct op_elf *elf);
/** Step *@section, NULL at first, to the next one. False after the last. */
bool op_elf_next_section(const struct op_elf *elf, Elf_Scn **section,
			 GElf_Shdr *header);
/** "" if it cannot be read. */
const char *op_elf_section_name(const struct op_elf *elf,
				const GElf_Shdr *header);
bool op_elf_find_section(const struct op_elf *elf, const char *name,
			 GElf_Shdr *ret);
bool op_elf_find_segment(const struct op_elf *elf, uint32_t type,
			 GElf_Phdr *ret);

static inline bool op_section_is_code(const GElf_Shdr *header)
{
	return header->sh_flags & SHF_ALLOC && header->sh_flags & SHF_EXECINSTR;
}

bool op_section_is_plt(const struct op_elf *elf, const GElf_Shdr *header);

/** Whether it describes code whose bytes it does not hold. */
bool op_elf_is_debug_file(const struct op_elf *elf);
/** The CRC of the whole file, as a debuglink states it. */
struct op_error *op_elf_crc(const struct op_elf *elf, uint32_t *ret);
/** The XXH3 hash of the whole file. */
struct op_error *op_elf_hash(const struct op_elf *elf, uint64_t *ret);

/** op_elf_open() for what op_open_regular() has just returned, even -1. */
struct op_error *op_elf_open_result(int fd, const char *path,
				    struct op_elf **ret);

/** Have libdw read these bytes, which stay the caller's, for @section. */
bool op_section_point_at(Elf_Scn *section, const void *bytes, size_t size);
#endif
