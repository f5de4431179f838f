#include "libop/image/op_elf_parts.h"

#include <errno.h>
#include <string.h>
#include <xxhash.h>
#include <zlib.h>

#include "libutil/op_file.h"

enum {
	BLOCK_SIZE = 64 << 10,
	MAX_DIGEST_GIB = 16,
};

OP_DEFINE_DROP(xxh3, XXH3_state_t *, XXH3_freeState)

bool op_elf_holds(const struct op_elf *elf, uint64_t offset, uint64_t size)
{
	uint64_t file_size = op_elf_status(elf)->st_size;

	return offset <= file_size && size <= file_size - offset;
}

Elf_Data *op_elf_chunk(const struct op_elf *elf, uint64_t offset, uint64_t size,
		       Elf_Type type)
{
	if (!size || size > INT32_MAX || !op_elf_holds(elf, offset, size))
		return NULL;
	return elf_getdata_rawchunk(op_elf_handle(elf), (int64_t)offset, size,
				    type);
}

bool op_elf_read(const struct op_elf *elf, uint64_t offset, Elf_Type type,
		 void *data, size_t size)
{
	Elf_Data items = { .d_buf = data,
			   .d_type = type,
			   .d_size = size,
			   .d_version = EV_CURRENT };

	return op_read_at(op_elf_fd(elf), data, size, offset) &&
	       gelf_xlatetom(op_elf_handle(elf), &items, &items,
			     op_elf_header(elf)->e_ident[EI_DATA]);
}

bool op_elf_next_section(const struct op_elf *elf, Elf_Scn **section,
			 GElf_Shdr *header)
{
	*section = elf_nextscn(op_elf_handle(elf), *section);
	return *section && gelf_getshdr(*section, header);
}

const char *op_elf_section_name(const struct op_elf *elf,
				const GElf_Shdr *header)
{
	Elf *handle = op_elf_handle(elf);
	size_t names;

	if (elf_getshdrstrndx(handle, &names) < 0)
		return "";
	const char *name = elf_strptr(handle, names, header->sh_name);

	return name ? name : "";
}

bool op_elf_find_section(const struct op_elf *elf, const char *name,
			 GElf_Shdr *ret)
{
	for (Elf_Scn *section = NULL; op_elf_next_section(elf, &section, ret);)
		if (!strcmp(op_elf_section_name(elf, ret), name))
			return true;
	return false;
}

bool op_elf_find_segment(const struct op_elf *elf, uint32_t type,
			 GElf_Phdr *ret)
{
	for (int i = 0; gelf_getphdr(op_elf_handle(elf), i, ret); i++)
		if (ret->p_type == type)
			return true;
	return false;
}

bool op_elf_is_debug_file(const struct op_elf *elf)
{
	GElf_Shdr header;

	return op_elf_find_section(elf, ".text", &header) &&
	       header.sh_type == SHT_NOBITS;
}

static struct op_error *
digest(const struct op_elf *elf,
       void (*add)(void *state, const void *data, size_t size), void *state)
{
	op_auto(free) void *block = malloc(BLOCK_SIZE);
	uint64_t file_size = op_elf_status(elf)->st_size;

	if (!block)
		return op_error_nomem();
	if (file_size >> 30 >= MAX_DIGEST_GIB)
		return op_error_new(OP_ERROR_DATA,
				    "%s has no build-id and is too large to "
				    "hash: the limit is %d GiB",
				    op_elf_path(elf), MAX_DIGEST_GIB);
	for (uint64_t at = 0; at < file_size; at += BLOCK_SIZE) {
		size_t size = OP_MIN(file_size - at, (uint64_t)BLOCK_SIZE);

		if (!op_read_at(op_elf_fd(elf), block, size, at))
			return op_error_os(errno, "cannot read %s",
					   op_elf_path(elf));
		add(state, block, size);
	}
	return NULL;
}

static void add_to_crc(void *state, const void *data, size_t size)
{
	uint32_t *crc = state;

	*crc = crc32(*crc, data, size);
}

struct op_error *op_elf_crc(const struct op_elf *elf, uint32_t *ret)
{
	uint32_t crc = 0;

	OP_TRY(digest(elf, add_to_crc, &crc));
	*ret = crc;
	return NULL;
}

static void add_to_hash(void *state, const void *data, size_t size)
{
	XXH3_64bits_update(state, data, size);
}

struct op_error *op_elf_hash(const struct op_elf *elf, uint64_t *ret)
{
	op_auto(xxh3) XXH3_state_t *state = XXH3_createState();

	if (!state)
		return op_error_nomem();
	XXH3_64bits_reset(state);
	OP_TRY(digest(elf, add_to_hash, state));
	*ret = XXH3_64bits_digest(state);
	return NULL;
}
