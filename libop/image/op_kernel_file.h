/* op_kernel_file.h: kernel images on disk, as users name them. */
#ifndef OP_KERNEL_FILE_H
#define OP_KERNEL_FILE_H
#include <stdbool.h>

#include "libutil/op_error.h"

/**
 * Whether @path is a kernel: a vmlinux, stripped or not, or a boot image such
 * as vmlinuz, Image or zImage.
 */
bool op_is_kernel_file(const char *path);

/**
 * Check that the kernel file @path may be the one with @build_id and @release;
 * either may be "". Fails if it is missing or no kernel, and, with both ids or
 * releases in the message, if it shows itself to be of another build.
 */
struct op_error *op_kernel_file_check(const char *path, const char *build_id,
				      const char *release);

/**
 * The hex build-id in the ELF notes at @path, which is /sys/kernel/notes or a
 * module's note under /sys/module. NULL if there is none; the caller frees it.
 */
char *op_read_build_id_note(const char *path);
#endif
