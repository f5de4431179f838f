/* pp_places.h: the options that say where binaries and debug files are. */
#ifndef PP_PLACES_H
#define PP_PLACES_H
#include "libop/image/op_symbols.h"

/** Fails, naming @option, unless @path is a directory. */
struct op_error *pp_require_directory(const char *option, const char *path);
/** Add each --image-path and --debug-dir. Either may be NULL. */
struct op_error *pp_add_places(char **image_paths, char **debug_dirs,
			       struct op_search *search);
#endif
