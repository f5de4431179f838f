#include "libop/image/op_strtab.h"

#include <errno.h>
#include <string.h>

#include "libutil/op_file.h"

enum {
	MAX_COPY_SIZE = 1 << 20,
	USUAL_NAME_SIZE = 512,
	MAX_NAME_SIZE = 1 << 20,
};

struct op_error *op_strtab_open(struct op_strtab *strtab, struct op_elf *elf,
				uint64_t offset, uint64_t size)
{
	*strtab = (struct op_strtab){ .offset = offset, .size = size };
	if (size > MAX_COPY_SIZE) {
		const char *id;

		strtab->file = op_elf_hold(elf);
		/* With an id, op_elf_changed() tells a rename from a write. */
		return op_elf_id(elf, &id);
	}
	strtab->copy = malloc(size + 1);
	if (!strtab->copy)
		return op_error_nomem();
	if (!op_read_at(op_elf_fd(elf), strtab->copy, size, offset))
		return op_error_os(errno, "cannot read %s", op_elf_path(elf));
	/* A last name without its NUL is cut short, and so is no name. */
	while (strtab->size && strtab->copy[strtab->size - 1])
		strtab->size--;
	return NULL;
}

void op_strtab_clear(struct op_strtab *strtab)
{
	free(strtab->copy);
	op_elf_close(strtab->file);
	*strtab = (struct op_strtab){};
}

const char *op_strtab_get(const struct op_strtab *strtab, uint32_t name,
			  struct op_buffer *scratch)
{
	if (name >= strtab->size)
		return NULL;
	if (strtab->copy)
		return strtab->copy + name;
	for (uint64_t want = USUAL_NAME_SIZE; want <= MAX_NAME_SIZE;
	     want *= 2) {
		size_t size = OP_MIN(want, strtab->size - name);

		if (op_failed(op_vector_reserve(scratch, size)) ||
		    !op_read_at(op_elf_fd(strtab->file), scratch->items, size,
				strtab->offset + name))
			return NULL;
		if (memchr(scratch->items, '\0', size))
			return (const char *)scratch->items;
	}
	return NULL;
}

bool op_strtab_stale(const struct op_strtab *strtab)
{
	return strtab->file && op_elf_changed(strtab->file);
}
