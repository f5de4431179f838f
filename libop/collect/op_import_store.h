/*
 * op_import_store.h: an import's flushes, which wait in a temporary file so
 * that a session gets all of them or none.
 */
#ifndef OP_IMPORT_STORE_H
#define OP_IMPORT_STORE_H
#include "libop/db/op_session.h"

/** A zeroed one is empty. */
struct op_import_store {
	struct op_session_dir *dir;
	FILE *waiting;
	size_t count;
};

/** Take the session directory @path, so that a busy one is known early. */
struct op_error *op_import_store_lock(struct op_import_store *store,
				      const char *path, bool append);
struct op_error *op_import_store_add(struct op_import_store *store,
				     const struct op_profile *flush);
/** Write all of them and then @last. Unless @append, current starts anew. */
struct op_error *op_import_store_commit(struct op_import_store *store,
					const struct op_profile *last,
					bool append);
void op_import_store_clear(struct op_import_store *store);
#endif
