#include "pp/opannotate_tree.h"

#include <errno.h>

#include "libop/format/op_annotation_page.h"
#include "libutil/op_file.h"

struct op_error *opannotate_tree_open(const char *path, int *ret)
{
	struct stat status, root;

	OP_TRY(op_make_directories(path, 0777));
	op_auto(fd) int tree = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (tree < 0 || fstat(tree, &status) || stat("/", &root))
		return op_error_os(errno, "--output-dir %s", path);
	if (status.st_dev == root.st_dev && status.st_ino == root.st_ino)
		return op_error_new(
			OP_ERROR_USAGE,
			"--output-dir cannot be /, where the sources themselves lie");
	*ret = op_take_fd(&tree);
	return NULL;
}

/* Replace *@dir with its subdirectory @name, which must not be a link. */
static struct op_error *descend(int *dir, const char *name)
{
	if (mkdirat(*dir, name, 0777) && errno != EEXIST)
		return op_error_os(errno, "cannot create the directory %s",
				   name);
	int next = openat(*dir, name,
			  O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (next < 0)
		return op_error_os(errno, "cannot enter %s", name);
	close(*dir);
	*dir = next;
	return NULL;
}

static struct op_error *remove_earlier_annotation(int dir, const char *name)
{
	op_auto(vector) struct op_buffer old = {};
	struct stat status;

	if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW))
		return NULL;
	if (!S_ISREG(status.st_mode) ||
	    op_failed(op_read_file(dir, name, INT32_MAX, &old)) ||
	    !strstr((const char *)old.items, OP_ANNOTATION_MARK))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"a file that opannotate did not write is in the way"),
			"choose another --output-dir");
	return unlinkat(dir, name, 0) ?
		       op_error_os(errno, "cannot replace the earlier file") :
		       NULL;
}

struct op_error *opannotate_tree_create(int tree, const char *source,
					mode_t mode, FILE **ret)
{
	op_auto(free) char *path = strdup(source + 1);
	op_auto(fd) int dir = fcntl(tree, F_DUPFD_CLOEXEC, 0);
	char *name = path;

	if (!path)
		return op_error_nomem();
	while (strchr(name, '/'))
		OP_TRY(descend(&dir, strsep(&name, "/")));
	OP_TRY(remove_earlier_annotation(dir, name));
	op_auto(fd) int fd =
		openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		       0600 | (mode & 0044));

	if (fd < 0 || !(*ret = fdopen(fd, "w")))
		return op_error_os(errno, "cannot create it");
	op_take_fd(&fd);
	return NULL;
}
