/* op_session_private.h: what the files behind op_session.h share. */
#ifndef OP_SESSION_PRIVATE_H
#define OP_SESSION_PRIVATE_H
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
};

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
#endif
