#include "libop/collect/op_landlock.h"

#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#include "libutil/op_scope.h"

/* Younger than Linux 6.1's headers. */
#define ACCESS_TRUNCATE (UINT64_C(1) << 14)
#define FIRST_VERSION_WITH_TRUNCATE 3

/* Directories may be listed anywhere, as the search for modules needs. */
static const uint64_t in_session =
	LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |
	LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_DIR |
	LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR;

/* Of /proc, Landlock itself withholds whatever only a tracer may read. */
static const char *const readable[] = {
	"/proc",
	"/sys/module",
	"/sys/kernel/notes",
	"/sys/kernel/uevent_seqnum",
	"/sys/devices/system/cpu",
	"/sys/fs/cgroup",
	"/etc/ld.so.cache",
	"/usr/lib",
	"/usr/local/lib",
};

static bool allow(int rules, uint64_t access, int beneath)
{
	const struct landlock_path_beneath_attr rule = { access, beneath };

	return !syscall(SYS_landlock_add_rule, rules,
			LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

/* What is not there needs no rule. */
static void allow_reading(int rules, const char *path)
{
	op_auto(fd) int fd = open(path, O_PATH | O_CLOEXEC);

	allow(rules, LANDLOCK_ACCESS_FS_READ_FILE, fd);
}

/* Libraries that are loaded at first use lie beside those loaded already. */
static int allow_neighbours(struct dl_phdr_info *library, size_t size,
			    void *rules)
{
	op_auto(free) char *path = strdup(library->dlpi_name);

	(void)size;
	if (path && *path == '/' && strstr(basename(path), ".so"))
		allow_reading(*(int *)rules, dirname(path));
	return 0;
}

bool op_keep_beneath(int dir)
{
	long version = syscall(SYS_landlock_create_ruleset, NULL, 0,
			       LANDLOCK_CREATE_RULESET_VERSION);

	if (version < 0)
		return true;
	uint64_t kept =
		in_session |
		(version >= FIRST_VERSION_WITH_TRUNCATE ? ACCESS_TRUNCATE : 0);
	const struct landlock_ruleset_attr handled = {
		.handled_access_fs = kept | LANDLOCK_ACCESS_FS_MAKE_SYM |
				     LANDLOCK_ACCESS_FS_MAKE_SOCK |
				     LANDLOCK_ACCESS_FS_MAKE_FIFO
	};
	op_auto(fd) int rules = (int)syscall(SYS_landlock_create_ruleset,
					     &handled, sizeof(handled), 0);

	if (rules < 0 || (dir >= 0 && !allow(rules, kept, dir)))
		return false;
	for (size_t i = 0; i < OP_COUNT_OF(readable); i++)
		allow_reading(rules, readable[i]);
	dl_iterate_phdr(allow_neighbours, &rules);
	return !syscall(SYS_landlock_restrict_self, rules, 0);
}
