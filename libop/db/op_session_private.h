/* op_session_private.h: what the files behind op_session.h share. */
#ifndef OP_SESSION_PRIVATE_H
#define OP_SESSION_PRIVATE_H
#include "libop/db/op_head_budget.h"
#include "libop/db/op_manifest.h"
#include "libop/db/op_session.h"

struct op_session_dir {
	char *path;
	int fd, samples, lock;
	uid_t owner; /* of all that is in samples/ */
};

/** Open samples/ anew, since it may have been removed; create it if need be. */
struct op_error *op_session_open_samples(struct op_session_dir *dir);
/** Open samples/@name, which must be ours and no link, to change it. */
struct op_error *op_session_open_own(const struct op_session_dir *dir,
				     const char *name, int *ret);
/** The same for current, which is created if need be. */
struct op_error *op_session_open_current(const struct op_session_dir *dir,
					 int *ret);
/**
 * The mode for a new file in the open directory @session: 0640 if a group may
 * read the session, else 0600. Such a directory is setgid, so the group itself
 * needs no setting. Sessions hold no directories.
 */
mode_t op_session_file_mode(int session);
/** Close @session to all but its owner and the group of samples/, if any. */
bool op_session_restrict(const struct op_session_dir *dir, int session);
/** Apply @access to samples/ and its sessions. */
struct op_error *op_session_grant(struct op_session_dir *dir,
				  const struct op_session_access *access);
/**
 * Keep the result in an op_auto(acting) variable. Until that goes, this thread
 * has only the owner's rights to files, so no trick of the owner's gains more.
 */
uid_t op_session_act_as_owner(const struct op_session_dir *dir);
void op_drop_acting(const uid_t *before);

struct op_session_writer {
	char *path; /* of the session, for messages */
	int fd;
	struct op_manifest manifest; /* as committed, but for new seals */
	uint64_t next_flush;
	struct op_retention retention;
	uint64_t budget; /* the largest op_profile_bytes() to merge up to */
	struct op_head_budget heads; /* of a history's volumes */
	int64_t monotonic; /* at the begin of our last flush, or 0 */
	unsigned int appends_to_rest; /* before the next roll-up */
};

struct op_segment_label op_session_label(const struct op_session_writer *writer,
					 const struct op_manifest_entry *entry);
/** Fails with ENOSPC if @size bytes more would leave the disk nearly full. */
struct op_error *op_session_check_room(const struct op_session_writer *writer,
				       uint64_t size);
/**
 * Commit @entry, whose file is written, or with NULL nothing, in place of the
 * entries from @begin up to @end. On failure the session is as it was.
 */
struct op_error *op_session_replace(struct op_session_writer *writer,
				    const struct op_manifest_entry *entry,
				    size_t begin, size_t end);

/**
 * Commit @profile, which holds the flushes of @entry, in place of the entries
 * from @begin up to @end. On failure the session is as it was.
 */
struct op_error *op_session_commit(struct op_session_writer *writer,
				   const struct op_profile *profile,
				   struct op_manifest_entry entry, size_t begin,
				   size_t end);

/** Merge the newest segments wherever enough of one size have gathered. */
struct op_error *op_session_compact(struct op_session_writer *writer);
/** Commit @profile as @flush, in one segment with the small ones before it. */
struct op_error *op_session_commit_with_tail(struct op_session_writer *writer,
					     const struct op_profile *profile,
					     struct op_manifest_entry flush);

/**
 * Commit a volume of @level in place of the one plain segment at @begin, or of
 * as many volumes from @begin up to @end as fit in memory. A damaged one is
 * marked instead, which is no failure.
 */
struct op_error *op_session_roll_up(struct op_session_writer *writer,
				    size_t begin, size_t end,
				    enum op_level level);

bool op_history_is_kept(const struct op_session_writer *writer);
/** Advance the history's clock to the begin of @flush, and return it. */
int64_t op_history_tick(struct op_session_writer *writer,
			const struct op_profile *flush);
/** Do a bounded share of the roll-ups and merges that are due. */
void op_history_tidy(struct op_session_writer *writer);
/** Delete the oldest segments, as far as they are beyond the retention. */
struct op_error *op_history_expire(struct op_session_writer *writer);
#endif
