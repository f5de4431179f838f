/*
 * store.h: where settings are kept. $HOME/.oprofile/daemonrc holds those in
 * force, and daemonrc_new those that wait for its daemon to end.
 */
#ifndef OPCONTROL_STORE_H
#define OPCONTROL_STORE_H
#include "daemon/control/settings.h"

struct store {
	char *path; /* of the directory */
	int dir; /* -1 if it does not exist */
	struct settings current; /* in force */
	struct settings next; /* for the next daemon */
	bool daemon_runs; /* in the session directory of daemonrc */
	bool has_pending; /* daemonrc_new exists */
};

#define STORE_INIT        \
	{                 \
		.dir = -1 \
	}

/**
 * Read the settings. Only a store that is opened @for_writing can be saved, and
 * other writers wait until it is closed. Close it even if this fails.
 */
struct op_error *store_open(struct store *store, bool for_writing);
void store_close(struct store *store);
#define op_drop_store store_close

/** Rename daemonrc_new if its daemon has gone. Any open store will do. */
struct op_error *store_promote(const struct store *store);
/** Put next in force. */
struct op_error *store_commit(struct store *store);
/** Save next, which waits if a daemon runs. *@waits says if it does. */
struct op_error *store_save(struct store *store, bool *waits);

/*
 * A daemon's session directory keeps a copy of its settings, which stays true
 * whatever becomes of daemonrc. The copy only informs --status, so failures to
 * write or read it are passed over.
 */
void store_note_live(const struct settings *settings, uint32_t pid);
/** Apply them to @settings, which holds the defaults. */
bool store_read_live(const char *session_dir, uint32_t pid,
		     struct settings *settings);
#endif
