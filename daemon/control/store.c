#include "daemon/control/store.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <sys/file.h>

#include "daemon/control/daemonrc.h"
#include "libop/collect/op_control.h"
#include "libutil/op_file.h"

#define IN_FORCE "daemonrc"
#define PENDING "daemonrc_new"
#define LIVE "oprofiled.settings"
#define LIVE_HEADING "# The settings of daemon %u\n"

/* Settings tell root where to write and what to delete. */
static struct op_error *check_trust(int fd, const char *path)
{
	struct stat status;

	if (fstat(fd, &status))
		return op_error_os(errno, "cannot read %s", path);
	if (status.st_uid != geteuid())
		return op_error_hint(
			op_error_new(
				OP_ERROR_DATA,
				"%s is not trusted, since it belongs to user %u",
				path, status.st_uid),
			"set HOME to your own directory, as sudo -H does");
	if (status.st_mode & S_IWOTH)
		return op_error_hint(
			op_error_new(
				OP_ERROR_DATA,
				"%s is not trusted, since anyone may write to it",
				path),
			"check its content, then use chmod o-w");
	return NULL;
}

static struct op_error *open_directory(struct store *store, bool for_writing)
{
	const char *home = getenv("HOME");

	if (!home || !*home) {
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : "";
	}
	store->path = op_format("%s/.oprofile", home);
	if (!store->path)
		return op_error_nomem();
	if (for_writing)
		OP_TRY(op_make_directories(store->path, 0755));
	store->dir = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->dir < 0 && !for_writing &&
	    (errno == ENOENT || errno == ENOTDIR))
		return NULL;
	if (store->dir < 0)
		return op_error_os(errno, "cannot open %s", store->path);
	OP_TRY(check_trust(store->dir, store->path));
	/* Without locks, as on some network homes, the last writer wins. */
	if (for_writing)
		flock(store->dir, LOCK_EX);
	return NULL;
}

static bool has_file(const struct store *store, const char *name)
{
	return store->dir >= 0 && !faccessat(store->dir, name, F_OK, 0);
}

static struct op_error *load(const struct store *store, const char *name,
			     struct settings *settings)
{
	op_auto(free) char *path = op_format("%s/%s", store->path, name);
	op_auto(vector) struct op_buffer file = { 0 };

	settings_clear(settings);
	OP_TRY(path ? settings_init(settings) : op_error_nomem());
	if (!has_file(store, name))
		return NULL;
	op_auto(fd) int fd = op_open_regular(store->dir, name);

	if (fd < 0)
		return op_error_os(errno, "cannot read %s", path);
	OP_TRY(check_trust(fd, path));
	OP_TRY(op_read_all(fd, path, DAEMONRC_LIMIT, &file));
	struct op_error *err = daemonrc_parse(&file, settings);

	if (err)
		return op_error_hint(
			op_error_wrap(err, "%s", path),
			"correct the file, or delete it to get the defaults");
	return NULL;
}

struct op_error *store_open(struct store *store, bool for_writing)
{
	pid_t pid;

	OP_TRY(open_directory(store, for_writing));
	OP_TRY(load(store, IN_FORCE, &store->current));
	store->daemon_runs = !op_failed(op_control_listener(
				     store->current.session_dir, &pid)) &&
			     pid;
	store->has_pending = has_file(store, PENDING);
	/* The daemon may have ended by a signal or a reboot. */
	if (store->has_pending && !store->daemon_runs)
		OP_TRY(load(store, PENDING, &store->current));
	return load(store, store->has_pending ? PENDING : IN_FORCE,
		    &store->next);
}

void store_close(struct store *store)
{
	free(store->path);
	op_drop_fd(&store->dir);
	settings_clear(&store->current);
	settings_clear(&store->next);
}

static struct op_error *write_next(const struct store *store, const char *name)
{
	op_auto(free) char *text = daemonrc_format(&store->next);

	if (!text)
		return op_error_nomem();
	if (strlen(text) > DAEMONRC_LIMIT)
		return op_error_new(OP_ERROR_USAGE,
				    "the settings exceed %d bytes",
				    DAEMONRC_LIMIT);
	struct op_error *err =
		op_publish_file(store->dir, name, 0644, text, strlen(text));

	return err ? op_error_wrap(err, "%s", store->path) : NULL;
}

static struct op_error *remove_pending(const struct store *store)
{
	if (unlinkat(store->dir, PENDING, 0) && errno != ENOENT)
		return op_error_os(errno, "cannot remove %s/" PENDING,
				   store->path);
	return NULL;
}

struct op_error *store_promote(const struct store *store)
{
	if (store->has_pending && !store->daemon_runs &&
	    renameat(store->dir, PENDING, store->dir, IN_FORCE) &&
	    errno != ENOENT)
		return op_error_os(errno, "cannot rename %s/" PENDING,
				   store->path);
	return NULL;
}

struct op_error *store_commit(struct store *store)
{
	OP_TRY(write_next(store, IN_FORCE));
	return remove_pending(store);
}

struct op_error *store_save(struct store *store, bool *waits)
{
	*waits = false;
	if (!store->daemon_runs)
		return store_commit(store);
	op_auto(free) char *current = daemonrc_format(&store->current);
	op_auto(free) char *next = daemonrc_format(&store->next);

	if (!current || !next)
		return op_error_nomem();
	*waits = strcmp(current, next) != 0;
	return *waits ? write_next(store, PENDING) : remove_pending(store);
}

void store_note_live(const struct settings *settings, uint32_t pid)
{
	op_auto(fd) int dir =
		open(settings->session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	op_auto(free) char *lines = daemonrc_format(settings);
	op_auto(free) char *text =
		lines ? op_format(LIVE_HEADING "%s", pid, lines) : NULL;

	if (dir >= 0 && text)
		op_error_destroy(
			op_publish_file(dir, LIVE, 0600, text, strlen(text)));
}

bool store_read_live(const char *session_dir, uint32_t pid,
		     struct settings *settings)
{
	op_auto(free) char *path = op_format("%s/" LIVE, session_dir);
	op_auto(free) char *heading = op_format(LIVE_HEADING, pid);
	op_auto(vector) struct op_buffer file = { 0 };

	return path && heading &&
	       !op_failed(
		       op_read_file(AT_FDCWD, path, DAEMONRC_LIMIT, &file)) &&
	       op_starts_with((char *)file.items, heading) &&
	       !op_failed(daemonrc_parse(&file, settings));
}
