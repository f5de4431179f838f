#include "libop/collect/op_accounts.h"

#include <grp.h>
#include <pwd.h>

#include "libutil/op_text.h"

enum {
	NOGROUP = 65534
};

static bool parse_id(const char *name, uint32_t *ret)
{
	uint64_t number;

	if (!op_parse_number(name, 10, &number) || number >= UINT32_MAX)
		return false;
	*ret = number;
	return true;
}

static struct op_error *unknown(const char *kind, const char *name)
{
	return op_error_hint(op_error_new(OP_ERROR_USAGE,
					  "there is no %s \"%s\"", kind, name),
			     "create it with '%sadd --system', or name another",
			     kind);
}

struct op_error *op_find_user(const char *name, struct op_user *ret)
{
	struct op_user user = { OP_NO_USER, NOGROUP };
	const struct passwd *entry = NULL;

	if (name && parse_id(name, &user.uid))
		entry = getpwuid(user.uid);
	else if (name && !(entry = getpwnam(name)))
		return unknown("user", name);
	if (entry)
		user = (struct op_user){ entry->pw_uid, entry->pw_gid };
	if (user.uid == geteuid())
		user.uid = OP_NO_USER;
	if (user.uid != OP_NO_USER && geteuid())
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "only root can collect as the user %s",
				     name),
			"run as root, or name no user");
	*ret = user;
	return NULL;
}

struct op_error *op_find_group(const char *name, gid_t *ret)
{
	gid_t gid = OP_NO_GROUP;

	if (name && !parse_id(name, &gid)) {
		const struct group *entry = getgrnam(name);

		if (!entry)
			return unknown("group", name);
		gid = entry->gr_gid;
	}
	*ret = gid;
	return NULL;
}
