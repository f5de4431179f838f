#include "libop/collect/op_import_store.h"

#include <errno.h>

#include "libop/db/op_segment.h"
#include "libutil/op_file.h"

struct op_error *op_import_store_lock(struct op_import_store *store,
				      const char *path, bool append)
{
	const struct op_session_access access = { OP_NO_USER, OP_NO_GROUP,
						  append };

	return op_session_dir_lock_for(path, &access, &store->dir);
}

static OP_FAILS struct op_error *scratch_error(void)
{
	return op_error_hint(op_error_os(errno, "cannot use a temporary file"),
			     "set TMPDIR to a directory with room");
}

struct op_error *op_import_store_add(struct op_import_store *store,
				     const struct op_profile *flush)
{
	op_auto(vector) struct op_buffer segment = {};
	struct op_segment_label label = {};

	OP_TRY(op_segment_encode(flush, &label, &segment));
	if (!store->waiting)
		store->waiting = op_scratch_file();
	if (!store->waiting ||
	    !fwrite(&segment.count, sizeof(segment.count), 1, store->waiting) ||
	    !fwrite(segment.items, segment.count, 1, store->waiting) ||
	    fflush(store->waiting))
		return scratch_error();
	store->count++;
	return NULL;
}

static struct op_error *append_next(FILE *waiting,
				    struct op_session_writer *writer)
{
	op_auto(vector) struct op_buffer segment = {};
	op_auto(profile) struct op_profile flush = {};
	struct op_segment_label label;
	size_t size;

	if (!fread(&size, sizeof(size), 1, waiting))
		return scratch_error();
	OP_TRY(op_vector_reserve(&segment, size));
	segment.count = size;
	if (!fread(segment.items, size, 1, waiting))
		return scratch_error();
	OP_TRY(op_segment_decode(&segment, 0, &label, &flush));
	return op_session_append(writer, &flush, false);
}

struct op_error *op_import_store_commit(struct op_import_store *store,
					const struct op_profile *last,
					bool append)
{
	op_auto(session_writer) struct op_session_writer *writer = NULL;

	if (store->waiting && fseeko(store->waiting, 0, SEEK_SET) < 0)
		return scratch_error();
	if (!append)
		OP_TRY(op_session_rotate(store->dir));
	OP_TRY(op_session_writer_open(store->dir, &writer));
	for (size_t i = 0; i < store->count; i++)
		OP_TRY(append_next(store->waiting, writer));
	return op_session_append(writer, last, true);
}

void op_import_store_clear(struct op_import_store *store)
{
	op_drop_file(&store->waiting);
	op_session_dir_unlock(store->dir);
	*store = (struct op_import_store){};
}
