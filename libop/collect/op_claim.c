#include "libop/collect/op_claim.h"

#include <string.h>

#include "libutil/op_time.h"

#define NOBODY_KNOWN UINT32_MAX

static int64_t wall_time(int64_t monotonic)
{
	return monotonic + op_now(CLOCK_REALTIME) - op_now(CLOCK_MONOTONIC);
}

bool op_is_unchanged_since(const struct stat *status, int64_t seen)
{
	struct timespec lag; /* files are stamped by the coarse clock */

	clock_getres(CLOCK_REALTIME_COARSE, &lag);
	return op_nanoseconds(status->st_ctim) + op_nanoseconds(lag) <
	       wall_time(seen);
}

/* Unknown too if @pid has been given out again since the mapping was seen. */
static uint32_t user_of(uint32_t pid, const struct op_backing *backing)
{
	int64_t seen = wall_time(backing->seen);
	struct op_credentials credentials;

	return op_procfs_credentials(pid, &credentials) &&
			       credentials.started <= seen + OP_MILLISECOND ?
		       credentials.uid :
		       NOBODY_KNOWN;
}

/*
 * Whoever runs a path trusts those who may write along it, unless that is
 * everyone, as in /tmp. An entry there is believed only with @if_old, and if it
 * was there before the mapping. A directory that keeps us out keeps out all.
 */
static bool is_sound_path(const struct op_backing *backing, bool if_old)
{
	const char *path = backing->path, *end = path;
	bool is_open = false;
	char way[PATH_MAX];
	struct stat status;

	while (*end) {
		end = strchrnul(end + 1, '/');
		snprintf(way, sizeof(way), "%.*s", (int)(end - path), path);
		if (lstat(way, &status) < 0)
			return !is_open;
		if (is_open &&
		    !(if_old && op_is_unchanged_since(&status, backing->seen)))
			return false;
		is_open = S_ISDIR(status.st_mode) && status.st_mode & S_IWOTH;
	}
	return true;
}

bool op_claim_holds(const struct op_sighting *sighting, uint32_t owner,
		    uint32_t via)
{
	const struct op_backing *backing = sighting->backing;

	if (op_is_trusted_owner(owner))
		return true;
	uint32_t user = user_of(sighting->process->key, backing);

	/* Records tell no user, so for a process that has gone its parent's
	 * does. */
	if (user == NOBODY_KNOWN)
		user = user_of(sighting->process->parent, backing);
	if (user == owner)
		return true;
	/* A namespace is to be believed only if it is that user's own. */
	if (via && (user == NOBODY_KNOWN || user_of(via, backing) != user))
		return false;
	/* Under our root, an old file may await a container's process. */
	return is_sound_path(backing, via != 0);
}
