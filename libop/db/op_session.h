/*
 * op_session.h: reading and managing the sessions under SESSION_DIR/samples/.
 * doc/database.md describes their files.
 */
#ifndef OP_SESSION_H
#define OP_SESSION_H
#include "libop/db/op_profile.h"

#define OP_DEFAULT_SESSION_DIR "/var/lib/oprofile"
#define OP_HISTORY_DIR                                        \
	"/var/lib/opscope" /* the service's session directory \
			    */
#define OP_LOCAL_SESSION_DIR "oprofile_data"
#define OP_CURRENT_SESSION "current"
#define OP_PREVIOUS_SESSION "previous"

/** Why a stretch of time has no samples. */
enum op_gap_cause {
	OP_GAP_NO_RECORDER, /* none ran, or it was killed before its flush */
	OP_GAP_INTERRUPTED, /* one run paused, or its writes failed */
	OP_GAP_DAMAGED, /* a damaged segment held it */
};

struct op_gap {
	struct op_period period;
	enum op_gap_cause cause;
};

struct op_session_reader {
	/**
	 * Segments arrive cut to it: they keep the counts whose time up to
	 * time + resolution overlaps it, and the runs and accounts that do. So
	 * leave OP_DIMENSION_TIME unwanted unless you group by time. A run that
	 * outlasts it counts as finished. Use INT64_MIN or INT64_MAX for an
	 * open end.
	 */
	struct op_period period;
	/**
	 * Dimensions that the caller will not use, which need no decoding. A
	 * history reads fastest without callers, time, CPU and tid.
	 */
	uint32_t unwanted;
	/** CPU and tid, if they are wanted only where a run separates them. */
	uint32_t unwanted_unless_separated;
	/**
	 * Gets each segment, oldest first, and may change or take it. A large
	 * one comes in pieces. Counts may have equal keys, and other rows may
	 * be unused. One that only names earlier JIT code has no runs.
	 */
	struct op_error *(*visit)(void *context, struct op_profile *segment);
	/**
	 * Optional. After the last visit it gets each gap, by rising time, that
	 * lies within both the period and the summary's held.
	 */
	struct op_error *(*gap)(void *context, const struct op_gap *gap);
	void *context;
	/** Hears of each damaged segment and of a lost manifest. */
	struct op_notifier notifier;
};

struct op_session_summary {
	uint32_t segments, damaged_segments; /* that the period needed */
	uint64_t damaged_samples; /* in those, as far as the manifest knows */
	uint64_t bytes;
	bool being_written; /* so the latest run read has not ended early */
	/* Of the whole session, whatever the period. */
	struct op_period held;
	uint64_t held_samples;
	/* The period, widened to take in all the time of the counts read. */
	struct op_period widened;
	int64_t resolution; /* the coarsest at which those are stored */
	uint32_t merged_away; /* dimensions that some are stored without */
	/* What the accounts read cover: whole flushes, minutes or hours. */
	struct op_period accounted;
};

/** What the manifest of a session tells. */
struct op_session_size {
	uint64_t bytes, samples;
	uint32_t segments;
	struct op_period held; /* zeroed if it is empty */
};

/** Measure the session directory @path. Fails as op_session_read() does. */
struct op_error *op_session_size(const char *path, struct op_session_size *ret);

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

#define OP_NO_USER ((uid_t)-1)
#define OP_NO_GROUP ((gid_t)-1)

/** Who is to own, and who else to read, what a recording writes. */
struct op_session_access {
	uid_t user; /* gets the sessions that are ours; or OP_NO_USER */
	gid_t group; /* or OP_NO_GROUP */
	bool continues; /* current is added to, so the group reads all of it */
};

/**
 * op_session_dir_lock() for a recording. Sessions that are open to any other
 * group are closed. Whoever makes current must have a umask of at most 027.
 */
struct op_error *op_session_dir_lock_for(const char *path,
					 const struct op_session_access *access,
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
/**
 * Open samples/@name for appending, with the owner's rights and no more.
 * Returns -1 and sets errno on failure, as for a link of either kind.
 */
int op_session_dir_open_log(const struct op_session_dir *dir, const char *name);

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
/** Close current, if it exists, to all who may not read what is added to it. */
struct op_error *op_session_continue(struct op_session_dir *dir);

/** Adds to the session current. Any one thread may use it at a time. */
struct op_session_writer;

/** Create current if need be, and clear away what a crash left in it. */
struct op_error *op_session_writer_open(struct op_session_dir *dir,
					struct op_session_writer **ret);
void op_session_writer_close(struct op_session_writer *writer);
OP_DEFINE_DROP(session_writer, struct op_session_writer *,
	       op_session_writer_close)

/**
 * How long a history keeps what. Ages are nanoseconds; 0 is no limit. They go
 * by the runs' monotonic clock, so a step of the wall clock ages nothing.
 */
struct op_retention {
	int64_t detail; /* then counts are rolled up to minutes */
	int64_t minutes; /* then to hours */
	int64_t age; /* then they are deleted */
	/*
	 * Beyond this the oldest are deleted. Detail and minutes are rolled up
	 * early once either takes more than a quarter of it.
	 */
	uint64_t bytes;
};

#define OP_DEFAULT_RETENTION                                                  \
	{                                                                     \
		.detail = OP_HOUR, .minutes = 2 * OP_DAY, .age = 31 * OP_DAY, \
		.bytes = 1000 * 1000 * 1000                                   \
	}

/**
 * Apply @retention from the next append on. A new writer's is zeroed, which
 * rolls nothing up and deletes nothing.
 */
void op_session_writer_retain(struct op_session_writer *writer,
			      const struct op_retention *retention);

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
