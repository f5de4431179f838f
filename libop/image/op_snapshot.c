#include "libop/image/op_snapshot.h"

#include <string.h>

#include "libop/image/op_elf_parts.h"
#include "libutil/op_file.h"

enum {
	MAX_COPY_SIZE = 256 << 20,
	SEARCH_BLOCK_SIZE = 64 << 10,
	/* Real files have a few; a crafted one must not keep us busy. */
	MAX_CANDIDATES = 4096,
	MAX_SEARCHED_SIZE = 1 << 30,
};

enum {
	BLOCK_SIZE = 1024,
	BLOCKS = 512
};

struct block {
	uint64_t address;
	size_t size;
};

/* The bytes lie apart, so that only those in use take memory. */
struct op_snapshot_blocks {
	struct block held[BLOCKS];
	/* Blocks overlap, so that a short read never spans two. */
	unsigned char bytes[BLOCKS][BLOCK_SIZE + BLOCK_SIZE / 4];
};

static size_t read_file(struct op_elf *file, uint64_t address, void *data,
			size_t size)
{
	struct op_elf_load rest = op_elf_load_from(file, address);

	size = OP_MIN(size, rest.size);
	if (!size || !op_read_at(op_elf_fd(file), data, size, rest.offset) ||
	    op_elf_changed(file))
		return 0;
	return size;
}

bool op_snapshot_take(struct op_snapshot *snapshot, uint64_t address,
		      uint64_t size)
{
	op_snapshot_clear(snapshot);
	if (!size || size > MAX_COPY_SIZE ||
	    size > op_elf_load_from(snapshot->file, address).size)
		return false;
	op_auto(free) unsigned char *copy = malloc(size);

	if (!copy || !read_file(snapshot->file, address, copy, size))
		return false;
	*snapshot = (struct op_snapshot){ snapshot->file, op_take(&copy),
					  address, size, NULL };
	return true;
}

void op_snapshot_clear(struct op_snapshot *snapshot)
{
	free(snapshot->copy);
	free(snapshot->blocks);
	*snapshot = (struct op_snapshot){ .file = snapshot->file };
}

void op_snapshot_cache(struct op_snapshot *snapshot)
{
	if (!snapshot->blocks &&
	    (snapshot->blocks = malloc(sizeof(*snapshot->blocks))))
		memset(snapshot->blocks->held, 0,
		       sizeof(snapshot->blocks->held));
}

static size_t read_uncopied(const struct op_snapshot *snapshot,
			    uint64_t address, void *data, size_t size)
{
	if (!snapshot->blocks)
		return read_file(snapshot->file, address, data, size);
	size_t slot = address / BLOCK_SIZE % BLOCKS, at = address % BLOCK_SIZE;
	struct block *block = &snapshot->blocks->held[slot];
	unsigned char *bytes = snapshot->blocks->bytes[slot];

	if (!block->size || block->address != address - at) {
		block->address = address - at;
		block->size = read_file(snapshot->file, block->address, bytes,
					sizeof(*snapshot->blocks->bytes));
	}
	if (at > block->size || size > block->size - at)
		return read_file(snapshot->file, address, data, size);
	memcpy(data, bytes + at, size);
	return size;
}

size_t op_snapshot_read(const struct op_snapshot *snapshot, uint64_t address,
			void *data, size_t size)
{
	uint64_t at = address - snapshot->address;

	if (at >= snapshot->size)
		return read_uncopied(snapshot, address, data, size);
	size = OP_MIN(size, snapshot->size - at);
	memcpy(data, snapshot->copy + at, size);
	return size;
}

uint64_t op_snapshot_number(const struct op_snapshot *snapshot,
			    uint64_t address, size_t size)
{
	unsigned char bytes[sizeof(uint64_t)];
	struct op_reader reader = op_reader_of(
		bytes, op_snapshot_read(snapshot, address, bytes, size));

	return op_elf_read_number(snapshot->file, &reader, size);
}

struct search {
	const void *pattern;
	size_t size;
	bool (*accept)(void *context, uint64_t address);
	void *context;
	int candidates_left;
	int64_t bytes_left;
};

static bool search_load(struct search *search, struct op_elf *file,
			const struct op_elf_load *load, char *block)
{
	for (uint64_t at = 0; at < load->size && search->bytes_left > 0;
	     at += SEARCH_BLOCK_SIZE - (search->size - 1)) {
		size_t size = read_file(file, load->address + at, block,
					SEARCH_BLOCK_SIZE);

		search->bytes_left -= SEARCH_BLOCK_SIZE;
		for (const char *hit = block;
		     (hit = memmem(hit, block + size - hit, search->pattern,
				   search->size)) &&
		     search->candidates_left-- > 0;
		     hit++)
			if (search->accept(search->context,
					   load->address + at + (hit - block)))
				return true;
	}
	return false;
}

bool op_snapshot_search(const struct op_snapshot *snapshot, const void *pattern,
			size_t size,
			bool (*accept)(void *context, uint64_t address),
			void *context)
{
	struct search search = { pattern, size,		  accept,
				 context, MAX_CANDIDATES, MAX_SEARCHED_SIZE };
	op_auto(free) char *block = malloc(SEARCH_BLOCK_SIZE);
	size_t count;
	const struct op_elf_load *loads = op_elf_loads(snapshot->file, &count);

	for (size_t i = 0; block && i < count; i++)
		if (search_load(&search, snapshot->file, &loads[i], block))
			return true;
	return false;
}
