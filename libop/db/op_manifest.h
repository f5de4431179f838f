/* op_manifest.h: which segment files make up a session, and what each holds. */
#ifndef OP_MANIFEST_H
#define OP_MANIFEST_H
#include "libop/db/op_period.h"
#include "libop/db/op_segment.h"

#define OP_MANIFEST_NAME "manifest"
#define OP_DRAFT_SUFFIX ".tmp"

/** How far a segment is rolled up. All but the first are volumes. */
enum op_level {
	OP_LEVEL_PLAIN,
	OP_LEVEL_SECONDS,
	OP_LEVEL_MINUTES,
	OP_LEVEL_HOURS,
	OP_LEVELS
};

/** The least and the greatest of some tickets; zeroed if there are none. */
struct op_tickets {
	uint64_t least, greatest;
};

struct op_manifest_entry {
	uint64_t first_flush, last_flush;
	enum op_level level;
	uint64_t samples, bytes;
	/* op_profile_bytes() of it, or of a volume's head; 0 if unknown. */
	uint64_t decoded_bytes;
	struct op_period period; /* as op_timeline_extent() has it */
	int64_t resolution;
	int64_t clock; /* the history's, when its last flush ended */
	struct op_tickets held, redeemed;
	bool sealed; /* it is merged no further at its level */
	bool damaged; /* not stored, since the next writer may fare better */
};

/** A zeroed one is empty. */
struct op_manifest {
	uint8_t session[OP_SESSION_ID_BYTES];
	/* The wall time of the last entry's clock; 0 if the clocks are unset.
	 */
	int64_t clock_time;
	OP_VECTOR(struct op_manifest_entry) entries; /* oldest first */
};

static inline void op_drop_manifest(struct op_manifest *manifest)
{
	op_vector_clear(&manifest->entries);
}

struct op_segment_name {
	char text[sizeof("-.seconds") + 2 * sizeof("18446744073709551615")];
};

struct op_segment_name op_segment_name(const struct op_manifest_entry *entry);
/** Set the flushes and level of @ret if @name is exactly that of a segment. */
bool op_parse_segment_name(const char *name, struct op_manifest_entry *ret);
/** Whether @name is a segment, a manifest, or the draft of either. */
bool op_is_session_file(const char *name);
/** Whether @manifest lists the file of @entry. */
bool op_manifest_lists(const struct op_manifest *manifest,
		       const struct op_manifest_entry *entry);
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
#endif
