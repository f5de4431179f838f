/* op_session_paths.h: which sessions a query means, and why one is not there.
 */
#ifndef OP_SESSION_PATHS_H
#define OP_SESSION_PATHS_H
#include "libop/query/op_query.h"

/** Add the directory of each session that @query chooses, once. */
struct op_error *op_list_sessions(const struct op_query *query,
				  struct op_texts *paths);
/** Give @err, from opening one of them, its cure. NULL stays NULL. */
struct op_error *op_explain_session(const struct op_query *query,
				    struct op_error *err);
#endif
