/* SESSION_DIR: reaching it safely, and its lock. */
#include <errno.h>
#include <limits.h>
#include <sys/file.h>

#include "libop/db/op_session_private.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"

#define LOCK_NAME "lock"
#define ELSEWHERE "choose another --session-dir"

enum {
	MAX_LINKS = 40
};

static struct op_error *refused(int code, const char *path, const char *name)
{
	struct op_error *err =
		op_error_os(code, "cannot write to %s/%s", path, name);

	if (code == EACCES || code == EPERM)
		return op_error_hint(err, "run as its owner, or " ELSEWHERE);
	return op_error_hint(err, ELSEWHERE);
}

/* A path being resolved by hand, so that each link's owner can be checked. */
struct walk {
	const char *path;
	int at;
	char *rest;
	int links;
};

static void op_drop_walk(struct walk *walk)
{
	op_drop_fd(&walk->at);
	free(walk->rest);
}

static struct op_error *follow_link(struct walk *walk, int link, uid_t owner)
{
	char target[PATH_MAX];

	if (owner && owner != geteuid())
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "%s leads through a symbolic link that "
				     "another user (uid %u) controls",
				     walk->path, owner),
			"give the directory's real path as --session-dir");
	ssize_t length = readlinkat(link, "", target, sizeof(target));

	if (length < 0 || ++walk->links > MAX_LINKS)
		return refused(length < 0 ? errno : ELOOP, walk->path, "");
	char *rest = op_format("%.*s/%s", (int)length, target, walk->rest);

	if (!rest)
		return op_error_nomem();
	free(walk->rest);
	walk->rest = rest;
	return NULL;
}

/* Take the first name off the rest of the path. The root's name is "/". */
static char *next_name(char *rest)
{
	size_t length = *rest == '/' ? 1 : strcspn(rest, "/");
	char *name = strndup(rest, length);
	const char *after = rest + length + strspn(rest + length, "/");

	memmove(rest, after, strlen(after) + 1);
	return name;
}

static struct op_error *take_step(struct walk *walk)
{
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
	op_auto(free) char *name = next_name(walk->rest);
	struct stat status;

	if (!name)
		return op_error_nomem();
	op_auto(fd) int next = openat(walk->at, name, flags);

	if (next < 0 && errno == ENOENT &&
	    (!mkdirat(walk->at, name, 0755) || errno == EEXIST))
		next = openat(walk->at, name, flags);
	if (next < 0 || fstat(next, &status) < 0)
		return refused(errno, walk->path, "");
	if (S_ISLNK(status.st_mode))
		return follow_link(walk, next, status.st_uid);
	op_drop_fd(&walk->at);
	walk->at = op_take_fd(&next);
	return NULL;
}

/* Like mkdir -p and open, but follows only our own links and root's. */
static struct op_error *reach(const char *path, int *ret)
{
	op_auto(walk) struct walk walk = { path, AT_FDCWD, strdup(path), 0 };

	if (!walk.rest)
		return op_error_nomem();
	if (!*path)
		return op_error_new(OP_ERROR_USAGE,
				    "the session directory's name is empty");
	while (*walk.rest)
		OP_TRY(take_step(&walk));
	*ret = openat(walk.at, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *ret < 0 ? refused(errno, path, "") : NULL;
}

static struct op_error *check_owner(const char *path, const char *name,
				    uid_t owner, const struct stat *status)
{
	if (status->st_uid == owner)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "%s/%s belongs to another user (uid %u)", path,
			     name, status->st_uid),
		"run as that user, remove it, or " ELSEWHERE);
}

static struct op_error *open_own(int parent, const char *path, const char *name,
				 uid_t owner, int *ret)
{
	op_auto(fd) int fd = openat(
		parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 && (errno == ENOTDIR || errno == ELOOP))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "%s/%s is a symbolic link or a file, not "
				     "a directory",
				     path, name),
			"remove it, or " ELSEWHERE);
	if (fd < 0 || fstat(fd, &status) < 0)
		return refused(errno, path, name);
	OP_TRY(check_owner(path, name, owner, &status));
	*ret = op_take_fd(&fd);
	return NULL;
}

struct op_error *op_session_open_own(const struct op_session_dir *dir,
				     const char *name, int *ret)
{
	op_auto(free) char *path = op_format("%s/samples", dir->path);

	return path ? open_own(dir->samples, path, name, dir->owner, ret) :
		      op_error_nomem();
}

struct op_error *op_session_open_current(const struct op_session_dir *dir,
					 int *ret)
{
	op_auto(acting) uid_t before __attribute__((unused)) =
		op_session_act_as_owner(dir);
	op_auto(fd) int fd = -1;
	struct stat status;
	bool is_shared =
		!fstat(dir->samples, &status) && status.st_mode & S_ISGID;
	bool created = !mkdirat(dir->samples, OP_CURRENT_SESSION,
				is_shared ? 0750 : 0700);

	if (created ? fsync(dir->samples) < 0 : errno != EEXIST)
		return refused(errno, dir->path, "samples/" OP_CURRENT_SESSION);
	OP_TRY(op_session_open_own(dir, OP_CURRENT_SESSION, &fd));
	if (!op_session_restrict(dir, fd))
		return refused(errno, dir->path, "samples/" OP_CURRENT_SESSION);
	*ret = op_take_fd(&fd);
	return NULL;
}

static struct op_error *busy(const struct op_session_dir *dir, int lock)
{
	char pid[16] = "";

	/* The holder writes its pid just after it has taken the lock. */
	for (int i = 0; i < 100 && pread(lock, pid, sizeof(pid) - 1, 0) <= 0;
	     i++)
		usleep(1000);
	return op_error_hint(op_error_new(OP_ERROR_BUSY,
					  "%s is in use by process %ld",
					  dir->path, strtol(pid, NULL, 10)),
			     "stop that recording, or " ELSEWHERE);
}

/*
 * Leaves dir->lock closed if the file has gone meanwhile, or was there before:
 * one that we did not make is replaced, since it may be a link to any other.
 */
static struct op_error *try_lock(struct op_session_dir *dir)
{
	const int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
	op_auto(fd) int fd =
		openat(dir->fd, LOCK_NAME, flags | O_CREAT | O_EXCL, 0600);
	bool existed = fd < 0 && errno == EEXIST;
	struct stat status;

	if (existed)
		fd = openat(dir->fd, LOCK_NAME, flags);
	if (fd < 0 && existed && errno == ENOENT)
		return NULL;
	if (fd < 0)
		return refused(errno, dir->path, LOCK_NAME);
	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ?
			       busy(dir, fd) :
			       refused(errno, dir->path, LOCK_NAME);
	if (fstat(fd, &status) < 0)
		return refused(errno, dir->path, LOCK_NAME);
	if (status.st_uid != geteuid())
		OP_TRY(check_owner(dir->path, LOCK_NAME, dir->owner, &status));
	if (!S_ISREG(status.st_mode) || status.st_nlink > 1)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "%s/" LOCK_NAME
				     " is a link or a special file",
				     dir->path),
			"remove it");
	if (status.st_nlink && existed && unlinkat(dir->fd, LOCK_NAME, 0) < 0)
		return refused(errno, dir->path, LOCK_NAME);
	if (status.st_nlink && !existed)
		dir->lock = op_take_fd(&fd);
	return NULL;
}

static struct op_error *take_lock(struct op_session_dir *dir, uid_t lock_owner)
{
	while (dir->lock < 0)
		OP_TRY(try_lock(dir));
	/* A full disk must not stand in the way of the reset that frees it. */
	if ((fchown(dir->lock, lock_owner, -1) < 0 ||
	     dprintf(dir->lock, "%d\n", getpid()) < 0) &&
	    errno != ENOSPC && errno != EDQUOT)
		return refused(errno, dir->path, LOCK_NAME);
	return NULL;
}

struct op_error *op_session_open_samples(struct op_session_dir *dir)
{
	int fd = -1;

	if (mkdirat(dir->fd, "samples", 0755) < 0 && errno != EEXIST)
		return refused(errno, dir->path, "samples");
	OP_TRY(open_own(dir->fd, dir->path, "samples", dir->owner, &fd));
	op_drop_fd(&dir->samples);
	dir->samples = fd;
	return NULL;
}

/* Whoever made us root can be trusted as root is. */
static uid_t sudo_user(void)
{
	const char *text = geteuid() ? NULL : secure_getenv("SUDO_UID");
	uint64_t uid;

	return text && op_parse_number(text, 10, &uid) ? (uid_t)uid :
							 OP_NO_USER;
}

static void adopt_if_owner(struct op_session_dir *dir, uid_t user)
{
	struct stat status;

	if (!fstatat(dir->fd, "samples", &status, AT_SYMLINK_NOFOLLOW) &&
	    status.st_uid == user)
		dir->owner = user;
}

static struct op_error *lock_as(const char *path, uid_t user,
				struct op_session_dir **ret)
{
	op_auto(session_dir) struct op_session_dir *dir = malloc(sizeof(*dir));

	if (!dir)
		return op_error_nomem();
	*dir = (struct op_session_dir){ strdup(path), -1, -1, -1, geteuid() };
	if (!dir->path)
		return op_error_nomem();
	OP_TRY(reach(path, &dir->fd));
	adopt_if_owner(dir, user == OP_NO_USER ? sudo_user() : user);
	OP_TRY(op_session_open_samples(dir));
	/* Scripts signal the pid in it, so a service's user must not choose it.
	 */
	OP_TRY(take_lock(dir, user == OP_NO_USER ? dir->owner : geteuid()));
	*ret = op_take(&dir);
	return NULL;
}

struct op_error *op_session_dir_lock(const char *path,
				     struct op_session_dir **ret)
{
	return lock_as(path, OP_NO_USER, ret);
}

struct op_error *op_session_dir_lock_for(const char *path,
					 const struct op_session_access *access,
					 struct op_session_dir **ret)
{
	op_auto(session_dir) struct op_session_dir *dir = NULL;
	mode_t mask = umask(022);

	/* A group has to get through the directories that we make. */
	if (access->group == OP_NO_GROUP)
		umask(mask);
	struct op_error *err = lock_as(path, access->user, &dir);

	umask(mask);
	OP_TRY(err);
	OP_TRY(op_session_grant(dir, access));
	*ret = op_take(&dir);
	return NULL;
}

void op_session_dir_unlock(struct op_session_dir *dir)
{
	if (!dir)
		return;
	if (dir->lock >= 0)
		unlinkat(dir->fd, LOCK_NAME, 0);
	op_drop_fd(&dir->lock);
	op_drop_fd(&dir->samples);
	op_drop_fd(&dir->fd);
	free(dir->path);
	free(dir);
}

int op_session_dir_fd(const struct op_session_dir *dir)
{
	return dir->fd;
}

uid_t op_session_dir_owner(const struct op_session_dir *dir)
{
	return dir->owner;
}
