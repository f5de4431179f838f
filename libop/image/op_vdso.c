#include "libop/image/op_vdso.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "libutil/op_scope.h"

struct op_error *op_vdso_open(const void *bytes, size_t size,
			      struct op_elf **ret)
{
	op_auto(fd) int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
		return op_error_os(errno, "it could not be copied");
	return op_elf_open(op_take_fd(&fd), OP_VDSO_PATH, ret);
}

bool op_vdso_is_like_ours(uint64_t address)
{
	return getauxval(AT_SYSINFO_EHDR) &&
	       (address > UINT32_MAX) == (sizeof(void *) > sizeof(uint32_t));
}

struct op_error *op_vdso_open_ours(struct op_elf **ret)
{
	const ElfW(Ehdr) *own = (const void *)getauxval(AT_SYSINFO_EHDR);

	/* The section headers come last. */
	return op_vdso_open(
		own, own->e_shoff + (size_t)own->e_shnum * own->e_shentsize,
		ret);
}
