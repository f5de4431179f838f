#include "pp/pp_places.h"

#include <errno.h>
#include <sys/stat.h>

struct op_error *pp_require_directory(const char *option, const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return op_error_os(errno, "%s %s", option, path);
	return S_ISDIR(status.st_mode) ?
		       NULL :
		       op_error_os(ENOTDIR, "%s %s", option, path);
}

struct op_error *pp_add_places(char **image_paths, char **debug_dirs,
			       struct op_search *search)
{
	OP_TRY(op_texts_split_all(&search->image_paths, image_paths));
	op_for_each (path, &search->image_paths)
		OP_TRY(pp_require_directory("--image-path", *path));
	for (char **dir = debug_dirs; dir && *dir; dir++) {
		OP_TRY(pp_require_directory("--debug-dir", *dir));
		OP_TRY(op_texts_add(&search->debug_dirs, "%s", *dir));
	}
	return NULL;
}
