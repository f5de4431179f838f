/* Whole sessions: reset, save and rotate. Each takes effect by one rename. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "libop/db/op_session_private.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

#define DISCARDED ".discarded"

static bool exists(const struct op_session_dir *dir, const char *name)
{
	struct stat status;

	return !fstatat(dir->samples, name, &status, AT_SYMLINK_NOFOLLOW);
}

static struct op_error *rename_session(const struct op_session_dir *dir,
				       const char *from, const char *to)
{
	if (renameat(dir->samples, from, dir->samples, to) < 0)
		return op_error_os(errno, "cannot rename %s/samples/%s to %s",
				   dir->path, from, to);
	return NULL;
}

static struct op_error *sync_samples(const struct op_session_dir *dir)
{
	if (fsync(dir->samples) < 0)
		return op_error_os(errno, "cannot write %s/samples", dir->path);
	return NULL;
}

/* Files that we did not write are not ours to delete, so they move aside. */
static struct op_error *delete_discarded(const struct op_session_dir *dir)
{
	op_auto(fd) int fd = -1;
	char aside[32];

	if (!exists(dir, DISCARDED))
		return NULL;
	OP_TRY(op_session_open_own(dir, DISCARDED, &fd));
	op_auto(dir) DIR *listing = op_list_directory(fd);

	if (!listing)
		return op_error_os(errno, "cannot list %s/samples/" DISCARDED,
				   dir->path);
	for (const struct dirent *file; (file = readdir(listing));)
		if (op_is_session_file(file->d_name))
			unlinkat(fd, file->d_name, 0);
	if (!unlinkat(dir->samples, DISCARDED, AT_REMOVEDIR))
		return NULL;
	snprintf(aside, sizeof(aside), "foreign-%" PRId64,
		 op_now(CLOCK_REALTIME));
	return rename_session(dir, DISCARDED, aside);
}

/* It is renamed first, so that neither a reader nor a crash finds half of it.
 */
static struct op_error *discard(const struct op_session_dir *dir,
				const char *name)
{
	op_auto(fd) int fd = -1;

	OP_TRY(delete_discarded(dir));
	if (!exists(dir, name))
		return NULL;
	OP_TRY(op_session_open_own(dir, name, &fd));
	OP_TRY(rename_session(dir, name, DISCARDED));
	return delete_discarded(dir);
}

struct op_error *op_session_reset(struct op_session_dir *dir)
{
	op_auto(fd) int fd = -1;
	bool existed = exists(dir, OP_CURRENT_SESSION);

	OP_TRY(discard(dir, OP_CURRENT_SESSION));
	return existed ? op_session_open_current(dir, &fd) : NULL;
}

struct op_error *op_session_save(struct op_session_dir *dir, const char *name)
{
	if (!*name || *name == '.' || strchr(name, '/') ||
	    strlen(name) > NAME_MAX)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "\"%s\" cannot name a session", name),
			"choose a file name with no slash and no "
			"dot at its start");
	if (exists(dir, name))
		return op_error_new(OP_ERROR_USAGE,
				    "session %s/samples/%s already exists",
				    dir->path, name);
	if (!exists(dir, OP_CURRENT_SESSION))
		return op_error_new(OP_ERROR_MISSING,
				    "%s/samples/" OP_CURRENT_SESSION
				    " doesn't exist: nothing to save",
				    dir->path);
	OP_TRY(rename_session(dir, OP_CURRENT_SESSION, name));
	return sync_samples(dir);
}

/* A session that cannot be read may well hold samples. */
static bool may_hold_samples(int session)
{
	op_auto(manifest) struct op_manifest manifest = {};
	op_auto(error) struct op_error *loss = NULL;

	if (op_failed(op_manifest_load(session, &manifest, &loss)) || loss)
		return true;
	op_for_each (entry, &manifest.entries)
		if (entry->samples)
			return true;
	return false;
}

struct op_error *op_session_continue(struct op_session_dir *dir)
{
	op_auto(fd) int fd = -1;

	return exists(dir, OP_CURRENT_SESSION) ?
		       op_session_open_current(dir, &fd) :
		       NULL;
}

struct op_error *op_session_rotate(struct op_session_dir *dir)
{
	op_auto(fd) int fd = -1;

	if (!exists(dir, OP_CURRENT_SESSION))
		return NULL;
	OP_TRY(op_session_open_own(dir, OP_CURRENT_SESSION, &fd));
	/* Runs without samples must not pass for part of the next recording. */
	if (!may_hold_samples(fd))
		return discard(dir, OP_CURRENT_SESSION);
	OP_TRY(discard(dir, OP_PREVIOUS_SESSION));
	OP_TRY(rename_session(dir, OP_CURRENT_SESSION, OP_PREVIOUS_SESSION));
	return sync_samples(dir);
}
