#include "libop/collect/op_confine.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <mntent.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "libop/collect/op_landlock.h"
#include "libop/collect/op_seccomp.h"

enum {
	MAX_MEMORY = 1 << 30
};

static int capability_call(long call, struct __user_cap_data_struct *sets)
{
	struct __user_cap_header_struct self = { _LINUX_CAPABILITY_VERSION_3,
						 0 };

	return (int)syscall(call, &self, sets);
}

bool op_has_privilege(void)
{
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	capability_call(SYS_capget, sets);
	return sets[0].effective || sets[1].effective;
}

/* This takes CAP_SETPCAP. Without it, no_new_privs leaves the set no effect. */
static void empty_bounding_set(void)
{
	for (long capability = 0; !prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);)
		capability++;
}

/* The ambient set shrinks with the others. */
static bool drop_capabilities(void)
{
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !capability_call(SYS_capset, none);
}

OP_DEFINE_DROP(mounts, FILE *, endmntent)

/* Where /proc hides others' processes, the group that still sees them. */
static gid_t group_that_sees_processes(void)
{
	op_auto(mounts) FILE *mounts = setmntent("/proc/self/mounts", "re");
	gid_t group = OP_NO_GROUP;

	for (struct mntent *entry; mounts && (entry = getmntent(mounts));) {
		if (strcmp(entry->mnt_dir, "/proc") != 0)
			continue;
		const char *given = hasmntopt(entry, "gid");

		group = given ? strtoul(given + strlen("gid="), NULL, 10) : 0;
		if (!hasmntopt(entry, "hidepid"))
			group = OP_NO_GROUP;
	}
	return group;
}

static struct op_error *become(struct op_user user)
{
	gid_t seeing = group_that_sees_processes();

	if (!setgroups(seeing != OP_NO_GROUP, &seeing) &&
	    !setresgid(user.gid, user.gid, user.gid) &&
	    !setresuid(user.uid, user.uid, user.uid))
		return NULL;
	return op_error_hint(
		op_error_os(errno, "cannot become the user %u", user.uid),
		"that takes CAP_SETUID and CAP_SETGID");
}

/*
 * An ordinary user's collector is spared Landlock: it opens the files of /proc
 * itself, and what it reads already runs as that user.
 */
static struct op_error *give_up_rights(struct op_user user,
				       const struct op_session_dir *dir)
{
	bool had_privilege = op_has_privilege();

	empty_bounding_set();
	if (user.uid != OP_NO_USER)
		OP_TRY(become(user));
	else if (dir) /* under sudo, a user's session stays that user's */
		setfsuid(op_session_dir_owner(dir));
	/* So as to keep no file system busy but the session's. */
	if (chdir("/") < 0 || !drop_capabilities() ||
	    (had_privilege &&
	     !op_keep_beneath(dir ? op_session_dir_fd(dir) : -1)))
		return op_error_os(errno, "cannot give up privilege");
	return NULL;
}

struct op_error *op_confine(struct op_inbox *inbox, struct op_user user,
			    const struct op_session_dir *dir)
{
	int niceness = getpriority(PRIO_PROCESS, 0);

	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
#ifndef __SANITIZE_ADDRESS__
	/* A crafted unwind table can make libdw ask for gigabytes. */
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
#endif
	umask(027);
	/* The inbox's thread alone keeps this, so no load can starve it. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	OP_TRY(give_up_rights(user, dir));
	/* Copies of stacks hold secrets, for no core dump or tracer to see. */
	prctl(PR_SET_DUMPABLE, 0);
	if (inbox)
		OP_TRY(op_inbox_start(inbox));
	setpriority(PRIO_PROCESS, 0, niceness);
	return op_seccomp_enter();
}
