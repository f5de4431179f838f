/* op_session_view.h: one consistent state of a session, taken without a lock.
 */
#ifndef OP_SESSION_VIEW_H
#define OP_SESSION_VIEW_H
#include "libop/db/op_manifest.h"
#include "libop/db/op_session.h"

struct op_session_view_file {
	const struct op_manifest_entry *entry;
	int fd; /* -1 if it is to be opened only when its turn comes */
};

struct op_session_view {
	const char *path;
	int dir;
	struct op_manifest manifest;
	struct op_error *loss; /* of the manifest */
	OP_VECTOR(struct op_session_view_file)
	files; /* that the period needs */
	bool being_written;
};

/**
 * Fill @view, which has its path and a dir of -1, with what it takes to
 * read @period, and with @neighbours also to explain gaps at its ends. The
 * caller drops it, also after a failure.
 */
struct op_error *op_session_view_take(struct op_session_view *view,
				      struct op_period period, bool neighbours);
void op_drop_session_view(struct op_session_view *view);

/** Open @file unless it is. Fails with OP_ERROR_BUSY if it has been replaced.
 */
struct op_error *op_session_view_open(const struct op_session_view *view,
				      struct op_session_view_file *file);

struct op_session_size op_manifest_size(const struct op_manifest *manifest);
#endif
