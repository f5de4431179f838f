/* pp_places.h: the options that say where samples and binaries are. */
#ifndef PP_PLACES_H
#define PP_PLACES_H
#include "libop/db/op_session.h"
#include "libop/image/op_symbols.h"

/** The variable that names the fleet's server if the command line does not. */
#define PP_FLEET_URL "OPSCOPE_FLEET_URL"
#define PP_SESSION_DIR_HELP                                       \
	"where the samples are (default: ./" OP_LOCAL_SESSION_DIR \
	" if it exists, else " OP_DEFAULT_SESSION_DIR ")"

/** What that help promises, or NULL without memory. The caller frees it. */
char *pp_default_session_dir(void);
/** Add each --image-path and --debug-dir. Either may be NULL. */
struct op_error *pp_add_places(char **image_paths, char **debug_dirs,
			       struct op_search *search);
#endif
