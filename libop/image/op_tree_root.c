/* Files in another system's tree, whose links must not lead out of it. */
#include <errno.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_tree.h"
#include "libutil/op_file.h"

/* The rest of @path if it lies in @root, or NULL. */
static const char *below(const char *root, const char *path)
{
	if (!*root || !strcmp(root, "/") || !op_starts_with(path, root))
		return NULL;
	return path[strlen(root)] == '/' ? path + strlen(root) : NULL;
}

static int open_handle(const char *root, const char *inner)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT };
	op_auto(fd) int top = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	long handle = -1;

	/* A rename or a mount anywhere makes the kernel doubt a "..". */
	for (int tries = 0; top >= 0 && tries < 100; tries++) {
		handle = syscall(SYS_openat2, top, inner, &how, sizeof(how));
		if (handle >= 0 || errno != EAGAIN)
			break;
	}
	return (int)handle;
}

int op_tree_open(const char *root, const char *path)
{
	const char *inner = below(root, path);

	if (!inner)
		return op_open_regular(AT_FDCWD, path);
	op_auto(fd) int handle = open_handle(root, inner);

	return handle < 0 ? -1 : op_reopen_regular(handle);
}

struct op_error *op_tree_open_elf(const char *root, const char *path,
				  struct op_elf **ret)
{
	return op_elf_open_result(op_tree_open(root, path), path, ret);
}

char *op_tree_real_path(const char *root, const char *path)
{
	const char *inner = below(root, path);
	char link[32];

	if (!inner)
		return realpath(path, NULL);
	op_auto(fd) int handle = open_handle(root, inner);

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	op_auto(free) char *real = realpath(link, NULL);
	op_auto(free) char *top = realpath(root, NULL);

	inner = real && top ? below(top, real) : NULL;
	return inner ? op_format("%s%s", root, inner) : NULL;
}
