#include "pp/pp_places.h"

#include "libutil/op_file.h"

char *pp_default_session_dir(void)
{
	return realpath(OP_LOCAL_SESSION_DIR "/", NULL) ?:
		       strdup(OP_DEFAULT_SESSION_DIR);
}

struct op_error *pp_add_places(char **image_paths, char **debug_dirs,
			       struct op_search *search)
{
	OP_TRY(op_texts_split_all(&search->image_paths, image_paths));
	op_for_each (path, &search->image_paths)
		OP_TRY(op_require_directory("--image-path", *path));
	for (char **dir = debug_dirs; dir && *dir; dir++) {
		OP_TRY(op_require_directory("--debug-dir", *dir));
		OP_TRY(op_texts_add(&search->debug_dirs, "%s", *dir));
	}
	return NULL;
}
