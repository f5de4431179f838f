#include "libop/image/op_vdso.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct op_error *op_vdso_open(uint64_t address, struct op_elf **ret)
{
	const ElfW(Ehdr) *own = (const void *)getauxval(AT_SYSINFO_EHDR);
	bool is_wide = address > UINT32_MAX;

	if (!own || is_wide != (sizeof(own) > sizeof(uint32_t)))
		return op_error_new(OP_ERROR_MISSING,
				    "its word size was not the recorder's");
	/* The section headers come last. */
	ssize_t size = own->e_shoff + (size_t)own->e_shnum * own->e_shentsize;
	op_auto(fd) int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0 || write(fd, own, size) != size)
		return op_error_os(errno, "it could not be copied");
	return op_elf_open(op_take_fd(&fd), OP_VDSO_PATH, ret);
}
