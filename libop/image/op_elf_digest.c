/* The checksum and the hash that stand in for a build-id. */
#include <errno.h>
#include <xxhash.h>
#include <zlib.h>

#include "libop/image/op_elf_parts.h"
#include "libutil/op_file.h"

enum {
	BLOCK_SIZE = 64 << 10,
	MAX_DIGEST_GIB = 16,
	/* doc/database.md states these: they are part of the format. */
	WHOLLY_HASHED_SIZE = 16 << 20,
	SKIMMED_SIZE = 1 << 10,
	SKIMMED_EVERY = 1 << 20,
	MAX_TABLES = 16,
};

OP_DEFINE_DROP(xxh3, XXH3_state_t *, XXH3_freeState)

/* The parts of a file that are read in full; the rest is skimmed. */
struct parts {
	struct {
		uint64_t offset, size;
	} items[MAX_TABLES + 2];
	size_t count;
};

static void add_part(struct parts *parts, uint64_t offset, uint64_t size)
{
	parts->items[parts->count].offset = offset;
	parts->items[parts->count++].size = size;
}

static bool touches(const struct parts *parts, uint64_t block)
{
	op_for_each (part, parts)
		if (part->offset < block + BLOCK_SIZE &&
		    block < part->offset + part->size)
			return true;
	return false;
}

static struct op_error *
digest(const struct op_elf *elf, const struct parts *full,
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
		uint64_t wanted =
			!full || touches(full, at) ? BLOCK_SIZE : SKIMMED_SIZE;
		size_t size = OP_MIN(file_size - at, wanted);

		if (wanted == SKIMMED_SIZE && at % SKIMMED_EVERY)
			continue;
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

	OP_TRY(digest(elf, NULL, add_to_crc, &crc));
	*ret = crc;
	return NULL;
}

static void add_to_hash(void *state, const void *data, size_t size)
{
	XXH3_64bits_update(state, data, size);
}

/*
 * Hashing all of a compiler's 200 MB would cost more than recording it. With
 * its headers and symbol table, equal hashes still mean equal names.
 */
static bool can_be_skimmed(const struct op_elf *elf, struct parts *full)
{
	uint64_t file_size = op_elf_status(elf)->st_size;
	bool has_symbols = false;
	GElf_Shdr header;

	if (file_size <= WHOLLY_HASHED_SIZE)
		return false;
	add_part(full, 0, BLOCK_SIZE);
	add_part(full, file_size - BLOCK_SIZE, BLOCK_SIZE);
	for (Elf_Scn *section = NULL;
	     op_elf_next_section(elf, &section, &header);) {
		if (header.sh_type != SHT_SYMTAB &&
		    header.sh_type != SHT_STRTAB)
			continue;
		if (full->count == OP_COUNT_OF(full->items))
			return false;
		has_symbols |= header.sh_type == SHT_SYMTAB;
		add_part(full, header.sh_offset, header.sh_size);
	}
	return has_symbols;
}

struct op_error *op_elf_hash(const struct op_elf *elf, uint64_t *ret)
{
	op_auto(xxh3) XXH3_state_t *state = XXH3_createState();
	struct parts full = {};

	if (!state)
		return op_error_nomem();
	XXH3_64bits_reset(state);
	OP_TRY(digest(elf, can_be_skimmed(elf, &full) ? &full : NULL,
		      add_to_hash, state));
	*ret = XXH3_64bits_digest(state);
	return NULL;
}
