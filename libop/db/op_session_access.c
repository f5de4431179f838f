/*
 * Who owns and who may read the sessions. While a group may read them, samples/
 * is setgid, so that a writer need not be a member to make files for it.
 */
#include <errno.h>
#include <sys/fsuid.h>

#include "libop/db/op_session_private.h"
#include "libutil/op_file.h"

#define ENTRY_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

struct grant {
	uid_t from, to; /* only what belongs to the one is touched */
	gid_t group;
};

uid_t op_session_act_as_owner(const struct op_session_dir *dir)
{
	return dir->owner == geteuid() ? OP_NO_USER :
					 (uid_t)setfsuid(dir->owner);
}

void op_drop_acting(const uid_t *before)
{
	if (*before != OP_NO_USER)
		setfsuid(*before);
}

mode_t op_session_file_mode(int session)
{
	struct stat status;

	return fstat(session, &status) < 0 ? 0600 :
					     0600 | (status.st_mode & S_IRGRP);
}

static gid_t group_of_samples(const struct op_session_dir *dir)
{
	struct stat status;

	return !fstat(dir->samples, &status) && status.st_mode & S_ISGID ?
		       status.st_gid :
		       OP_NO_GROUP;
}

/* A chown, even to the same ids, may cost a directory its setgid bit. */
static bool set_access(int fd, const struct stat *status,
		       const struct grant *grant, mode_t mode)
{
	bool keeps_ids =
		status->st_uid == grant->to &&
		(grant->group == OP_NO_GROUP || status->st_gid == grant->group);

	if (keeps_ids && (status->st_mode & ALLPERMS) == mode)
		return true;
	return (keeps_ids || !fchown(fd, grant->to, grant->group)) &&
	       !fchmod(fd, mode);
}

/* A hard link may lead to anything, so a file that has one is left alone. */
static bool grant_file(int parent, const char *name, const struct grant *grant)
{
	op_auto(fd) int fd = openat(parent, name, ENTRY_FLAGS);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != grant->from || status.st_nlink > 1)
		return true;
	return set_access(fd, &status, grant,
			  grant->group == OP_NO_GROUP ? 0600 : 0640);
}

static bool grant_session(int session, const struct stat *status,
			  const struct grant *grant)
{
	op_auto(dir) DIR *listing = op_list_directory(session);

	for (const struct dirent *file; listing && (file = readdir(listing));)
		if (op_is_session_file(file->d_name) &&
		    !grant_file(session, file->d_name, grant))
			return false;
	return listing &&
	       set_access(session, status, grant,
			  grant->group == OP_NO_GROUP ? 0700 : S_ISGID | 0750);
}

static bool is_open_to(const struct stat *status, gid_t group)
{
	return status->st_gid == group &&
	       (status->st_mode & ALLPERMS) == (S_ISGID | 0750);
}

bool op_session_restrict(const struct op_session_dir *dir, int session)
{
	struct stat status;

	return !fstat(session, &status) &&
	       (!(status.st_mode & 077) ||
		is_open_to(&status, group_of_samples(dir)) ||
		!fchmod(session, 0700));
}

/* What was recorded in private stays so, unless it is being continued. */
static bool grant_entry(const struct op_session_dir *dir, const char *name,
			struct grant grant, bool continues)
{
	op_auto(fd) int fd =
		openat(dir->samples, name, ENTRY_FLAGS | O_DIRECTORY);
	struct stat status;

	if (fd < 0 && grant.from != grant.to) {
		grant.group = OP_NO_GROUP; /* a log */
		return grant_file(dir->samples, name, &grant);
	}
	if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != grant.from)
		return true;
	bool was_open = is_open_to(&status, grant.group);

	if (!was_open && (!continues || strcmp(name, OP_CURRENT_SESSION) != 0))
		grant.group = OP_NO_GROUP;
	if (grant.from == grant.to &&
	    (grant.group == OP_NO_GROUP ? !(status.st_mode & S_ISGID) :
					  was_open))
		return true;
	return grant_session(fd, &status, &grant);
}

static bool grant_entries(const struct op_session_dir *dir,
			  const struct grant *grant, bool continues)
{
	op_auto(dir) DIR *listing = op_list_directory(dir->samples);

	for (const struct dirent *file; listing && (file = readdir(listing));)
		if (file->d_name[0] != '.' &&
		    !grant_entry(dir, file->d_name, *grant, continues))
			return false;
	return listing;
}

/* A service's user and readers must get through; what is within guards itself.
 */
static bool let_through(const struct op_session_dir *dir, uid_t user)
{
	struct stat status;

	return !fstat(dir->fd, &status) &&
	       ((status.st_mode & 0111) == 0111 ||
		(status.st_uid != geteuid() && status.st_uid != user) ||
		!fchmod(dir->fd, (status.st_mode & ALLPERMS) | 0111));
}

/* samples/ goes last: until then a new owner can change nothing under us. */
static bool grant_all(const struct op_session_dir *dir,
		      const struct grant *grant, bool continues)
{
	struct stat status;

	return !fstat(dir->samples, &status) &&
	       grant_entries(dir, grant, continues) &&
	       set_access(dir->samples, &status, grant,
			  grant->group == OP_NO_GROUP ?
				  status.st_mode & ALLPERMS & ~S_ISGID :
				  S_ISGID | 0755);
}

struct op_error *op_session_grant(struct op_session_dir *dir,
				  const struct op_session_access *access)
{
	bool has_user = access->user != OP_NO_USER;
	const struct grant grant = { dir->owner,
				     has_user ? access->user : dir->owner,
				     access->group };
	/* Without CAP_FSETID, even root sets the setgid bit only as a member.
	 */
	gid_t before = setfsgid(grant.group);
	bool granted = (!has_user || let_through(dir, grant.to)) &&
		       grant_all(dir, &grant, access->continues);

	setfsgid(before);
	if (granted) {
		dir->owner = grant.to;
		return NULL;
	}
	struct op_error *err = op_error_os(
		errno, "cannot set who may read %s/samples", dir->path);

	if (err->os_code != EPERM || grant.group == OP_NO_GROUP)
		return err;
	return op_error_hint(err, "give a group that you are a member of");
}

int op_session_dir_open_log(const struct op_session_dir *dir, const char *name)
{
	op_auto(acting) uid_t before __attribute__((unused)) =
		op_session_act_as_owner(dir);
	op_auto(fd) int fd = openat(dir->samples, name,
				    O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW |
					    O_NONBLOCK | O_CLOEXEC,
				    0600);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	if (S_ISREG(status.st_mode) && status.st_nlink == 1 &&
	    status.st_uid == dir->owner)
		return op_take_fd(&fd);
	errno = status.st_nlink > 1 ? EMLINK : EPERM;
	return -1;
}
