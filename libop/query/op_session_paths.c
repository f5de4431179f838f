#include "libop/query/op_session_paths.h"

#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "libutil/op_nearest.h"

#define READERS "opscope" /* the group that may read the service's history */

static struct op_error *add_session(const struct op_query *query,
				    const char *name, struct op_texts *paths)
{
	const char *archive = query->spec.archive;
	op_auto(free) char *path = NULL;

	if (op_texts_contain(&query->spec.texts[OP_TAG_SESSION_EXCLUDE], name))
		return NULL;
	if (*name == '/' || *name == '.')
		path = strdup(name);
	else if (archive)
		path = op_format("%s" OP_DEFAULT_SESSION_DIR "/samples/%s",
				 archive, name);
	else
		path = op_format("%s/samples/%s", query->session_dir, name);
	if (!path)
		return op_error_nomem();
	op_auto(free) char *real = realpath(path, NULL);

	/* One session under two names must not be counted twice. */
	if (op_texts_contain(paths, real ? real : path))
		return NULL;
	return op_texts_add(paths, "%s", real ? real : path);
}

struct op_error *op_list_sessions(const struct op_query *query,
				  struct op_texts *paths)
{
	const struct op_texts *names = &query->spec.texts[OP_TAG_SESSION];

	if (!names->count)
		OP_TRY(add_session(query, OP_CURRENT_SESSION, paths));
	op_for_each (name, names)
		OP_TRY(add_session(query, *name, paths));
	if (!paths->count)
		return op_error_new(OP_ERROR_USAGE,
				    "session-exclude: leaves no session");
	return NULL;
}

static bool is_member(const struct group *group, const char *user)
{
	for (char **member = group->gr_mem; *member; member++)
		if (!strcmp(*member, user))
			return true;
	return false;
}

static struct op_error *explain_denial(struct op_error *err)
{
	const struct group *group = getgrnam(READERS);
	const struct passwd *user = getpwuid(getuid());

	if (group && user && is_member(group, user->pw_name) &&
	    !group_member(group->gr_gid))
		return op_error_hint(
			err,
			"you joined the group " READERS
			" after logging in: log in again, or run newgrp " READERS);
	return op_error_hint(
		err,
		"only root and the group " READERS
		" may read the history: use sudo, or run sudo usermod -aG " READERS
		" %s and log in again",
		user ? user->pw_name : "USER");
}

static struct op_error *explain_no_history(const char *session_dir)
{
	return op_error_hint(
		op_error_new(
			OP_ERROR_MISSING,
			"there is no history in %s, as the service has not run",
			session_dir),
		"start it with sudo systemctl enable --now oprofiled");
}

/* The sessions in @session_dir that one which is not there may have meant. */
static struct op_error *find_like(const char *session_dir, const char *name,
				  struct op_nearest *nearest)
{
	op_auto(free) char *samples = op_format("%s/samples", session_dir);
	op_auto(dir) DIR *listing = samples ? opendir(samples) : NULL;

	if (!listing || !faccessat(dirfd(listing), name, F_OK, 0))
		return NULL;
	*nearest = op_nearest_begin(strlen(name));
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (*entry->d_name != '.')
			OP_TRY(op_nearest_consider(
				nearest, entry->d_name,
				op_edit_distance(name, strlen(name),
						 entry->d_name,
						 strlen(entry->d_name))));
	return NULL;
}

struct op_error *op_explain_session(const struct op_query *query,
				    struct op_error *err)
{
	if (err && query->history && err->os_code == EACCES)
		return explain_denial(err);
	if (!err || err->kind != OP_ERROR_MISSING || err->hint)
		return err;
	if (query->history && !query->spec.texts[OP_TAG_SESSION].count) {
		op_error_destroy(err);
		return explain_no_history(query->session_dir);
	}
	op_auto(nearest) struct op_nearest nearest = {};

	op_for_each (name, &query->spec.texts[OP_TAG_SESSION])
		if (query->session_dir && !nearest.names.count)
			op_error_destroy(
				find_like(query->session_dir, *name, &nearest));
	return op_nearest_hint(
		err, &nearest,
		nearest.names.count ?
			"the sessions are the directories in samples/" :
			"record with operf or opcontrol --start, or give --session-dir, or archive:DIR for what oparchive made");
}
