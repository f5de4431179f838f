/*
 * op_session.h: reading and managing the sessions under SESSION_DIR/samples/.
 * doc/database.md describes their files.
 */
#ifndef OP_SESSION_H
#define OP_SESSION_H
#include "libop/db/op_profile.h"

#define OP_DEFAULT_SESSION_DIR "/var/lib/oprofile"
#define OP_HISTORY_DIR "/var/lib/opscope" /* the service's session directory \
					   */
#define OP_LOCAL_SESSION_DIR "oprofile_data"
#define OP_CURRENT_SESSION "current"
#define OP_PREVIOUS_SESSION "previous"

/** From begin up to end, in nanoseconds since the epoch. Zeroed: all time. */
struct op_period {
	int64_t begin, end;
};

struct op_session_reader {
	/** Counts outside it may be left out, but need not be. */
	struct op_period period;
	/** Dimensions that the caller will not use, which need no decoding. */
	uint32_t unwanted;
	/** Gets each segment, oldest first, and may change or take it. */
	struct op_error *(*visit)(void *context, struct op_profile *segment);
	void *context;
	/** Hears of each damaged segment and of a lost manifest. */
	struct op_notifier notifier;
};

struct op_session_summary {
	uint32_t segments, damaged_segments;
	uint64_t damaged_samples; /* in those, as far as the manifest knows */
	uint64_t bytes;
	bool being_written; /* so its latest run has not ended early */
};

/**
 * Visit one consistent state of the session directory @path, whatever its
 * writer does meanwhile. A damaged segment is left out and is no failure.
 * Fails with OP_ERROR_MISSING if there is no such session.
 */
struct op_error *op_session_read(const char *path,
				 const struct op_session_reader *reader,
				 struct op_session_summary *ret);

/** The sole right to write under one SESSION_DIR. */
struct op_session_dir;

/**
 * Create @path and its samples/ if need be, and take its lock file, which then
 * holds our pid. The lock is shared with children that we fork and ends with
 * the last of us, so a stale file is harmless. Fails with OP_ERROR_BUSY, naming
 * the holder's pid.
 */
struct op_error *op_session_dir_lock(const char *path,
				     struct op_session_dir **ret);
/** Remove the lock file and free @dir. */
void op_session_dir_unlock(struct op_session_dir *dir);
OP_DEFINE_DROP(session_dir, struct op_session_dir *, op_session_dir_unlock)
/** A descriptor of SESSION_DIR itself, which @dir keeps. */
int op_session_dir_fd(const struct op_session_dir *dir);
/**
 * Whose the sessions are: ours, or if samples/ belongs to the user who ran us
 * with sudo, that user's. Files must be written as that user.
 */
uid_t op_session_dir_owner(const struct op_session_dir *dir);

/* These three need current to have no open writer. */

/** Empty current. */
struct op_error *op_session_reset(struct op_session_dir *dir);
/**
 * Rename current to @name. Fails with OP_ERROR_MISSING if there is no current,
 * and with OP_ERROR_USAGE for a bad name or "session <dir> already exists".
 */
struct op_error *op_session_save(struct op_session_dir *dir, const char *name);
/** If current holds samples, make it previous in place of the old one. */
struct op_error *op_session_rotate(struct op_session_dir *dir);

/** Adds to the session current. Any one thread may use it at a time. */
struct op_session_writer;

/** Create current if need be, and clear away what a crash left in it. */
struct op_error *op_session_writer_open(struct op_session_dir *dir,
					struct op_session_writer **ret);
void op_session_writer_close(struct op_session_writer *writer);
OP_DEFINE_DROP(session_writer, struct op_session_writer *,
	       op_session_writer_close)

/** How long a history keeps what. Ages are nanoseconds; 0 is no limit. */
struct op_retention {
	int64_t detail; /* then counts are rolled up to minutes */
	int64_t minutes; /* then to hours */
	int64_t age; /* then they are deleted */
	uint64_t bytes; /* beyond which the oldest are deleted */
};

/** False once its session has been removed, or moved away. */
bool op_session_writer_is_current(const struct op_session_writer *writer,
				  const struct op_session_dir *dir);

/**
 * Commit @profile as the next flush; it is durable on return, and on failure
 * the session is as it was. Fails with ENOSPC before the disk is quite full.
 * Small segments are merged on the way, in bounded memory, and with @last more
 * thoroughly, so that a short recording ends as one segment.
 */
struct op_error *op_session_append(struct op_session_writer *writer,
				   const struct op_profile *profile, bool last);
#endif
