/* op_manifest.h: which segment files make up a session. */
#ifndef OP_MANIFEST_H
#define OP_MANIFEST_H
#include "libop/db/op_segment.h"

#define OP_MANIFEST_NAME "manifest"

struct op_manifest_entry {
	uint64_t first_flush, last_flush;
	uint64_t samples;
	uint64_t decoded_bytes; /* op_profile_bytes() of it; 0 if unknown */
	bool sealed; /* compaction leaves it alone */
};

/** A zeroed one is empty. */
struct op_manifest {
	uint8_t session[OP_SESSION_ID_BYTES];
	OP_VECTOR(struct op_manifest_entry) entries; /* oldest first */
};

static inline void op_drop_manifest(struct op_manifest *manifest)
{
	op_vector_clear(&manifest->entries);
}

struct op_segment_name {
	char text[sizeof("-.seg") + 2 * sizeof("18446744073709551615")];
};

struct op_segment_name op_segment_name(const struct op_manifest_entry *entry);
/** Set the flushes of @ret if @name is exactly that of a segment. */
bool op_parse_segment_name(const char *name, struct op_manifest_entry *ret);
/** Whether @name is a segment, a manifest, or the draft of either. */
bool op_is_session_file(const char *name);
/** List @dir from its start, leaving the descriptor open. NULL sets errno. */
DIR *op_list_directory(int dir);

/**
 * Fill the empty @ret from the session directory @dir. If the manifest is lost
 * or damaged, it is rebuilt from the segments, and if there are any, *@loss
 * says what was wrong; the caller destroys that.
 */
struct op_error *op_manifest_load(int dir, struct op_manifest *ret,
				  struct op_error **loss);
/** Replace the manifest in @dir. It is durable once @dir is synced. */
struct op_error *op_manifest_store(int dir, const struct op_manifest *manifest);

/** Decode the open file of @entry, which must be what @manifest says it is. */
struct op_error *op_manifest_read_segment(const struct op_manifest *manifest,
					  const struct op_manifest_entry *entry,
					  int fd, uint32_t unwanted,
					  struct op_profile *ret);
/** Open the file of @entry for reading. */
struct op_error *op_manifest_open_segment(int dir,
					  const struct op_manifest_entry *entry,
					  int *ret);
#endif
