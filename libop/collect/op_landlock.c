#include "libop/collect/op_landlock.h"

#include <linux/landlock.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "libutil/op_scope.h"

/* Younger than Linux 6.1's headers. */
#define ACCESS_TRUNCATE (UINT64_C(1) << 14)
#define FIRST_VERSION_WITH_TRUNCATE 3

static const uint64_t kept =
	LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG |
	LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
	LANDLOCK_ACCESS_FS_REMOVE_DIR;

bool op_write_only_beneath(int dir)
{
	long version = syscall(SYS_landlock_create_ruleset, NULL, 0,
			       LANDLOCK_CREATE_RULESET_VERSION);

	if (version < 0)
		return true;
	uint64_t writing =
		kept |
		(version >= FIRST_VERSION_WITH_TRUNCATE ? ACCESS_TRUNCATE : 0);
	const struct landlock_ruleset_attr handled = {
		.handled_access_fs = writing | LANDLOCK_ACCESS_FS_MAKE_SYM |
				     LANDLOCK_ACCESS_FS_MAKE_SOCK |
				     LANDLOCK_ACCESS_FS_MAKE_FIFO
	};
	const struct landlock_path_beneath_attr beneath = { writing, dir };
	op_auto(fd) int rules = (int)syscall(SYS_landlock_create_ruleset,
					     &handled, sizeof(handled), 0);

	return rules >= 0 &&
	       (dir < 0 || !syscall(SYS_landlock_add_rule, rules,
				    LANDLOCK_RULE_PATH_BENEATH, &beneath, 0)) &&
	       !syscall(SYS_landlock_restrict_self, rules, 0);
}
