/*
 * op_elf.h: one untrusted ELF file, of any class, byte order and machine. It is
 * read and never mapped, so truncating it cannot raise SIGBUS.
 */
#ifndef OP_ELF_H
#define OP_ELF_H
#include <stdbool.h>
#include <stdint.h>

#include "libutil/op_error.h"

struct op_elf;

/**
 * Read the headers and build-id of @fd, and little else. Takes @fd, also on
 * failure. @path is for messages and for finding files beside it. Fails with
 * OP_ERROR_DATA if it is not ELF.
 */
struct op_error *op_elf_open(int fd, const char *path, struct op_elf **ret);
/** op_open_regular(), then op_elf_open(). Unpacks a compressed module. */
struct op_error *op_elf_open_path(const char *path, struct op_elf **ret);
/** Take one more reference; each needs its op_elf_close(). */
struct op_elf *op_elf_hold(struct op_elf *elf);
void op_elf_close(struct op_elf *elf);
OP_DEFINE_DROP(elf, struct op_elf *, op_elf_close)

const char *op_elf_path(const struct op_elf *elf);
int op_elf_fd(const struct op_elf *elf);
/** In lower-case hex, or "" if it has none. */
const char *op_elf_build_id(const struct op_elf *elf);
/** The build-id, or else "xxh3:" and a hash of the content. @elf owns it. */
struct op_error *op_elf_id(struct op_elf *elf, const char **ret);
/** The name and CRC in .gnu_debuglink, or NULL. */
const char *op_elf_debuglink(struct op_elf *elf, uint32_t *crc);
/** Whether its bytes may differ from those at op_elf_open(). */
bool op_elf_changed(struct op_elf *elf);

/** A loadable segment: file offsets from offset on lie at address. */
struct op_elf_load {
	uint64_t offset, size, address;
	bool executable;
};

/** Its loadable segments, which @elf owns. */
const struct op_elf_load *op_elf_loads(const struct op_elf *elf, size_t *count);
/** Turn the file offset of code into its address. False if not loaded. */
bool op_elf_address(const struct op_elf_load *loads, size_t count,
		    uint64_t offset, uint64_t *ret);
#endif
