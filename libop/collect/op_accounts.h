/* op_accounts.h: users and groups, by name or by number. */
#ifndef OP_ACCOUNTS_H
#define OP_ACCOUNTS_H
#include "libop/db/op_session.h"

struct op_user {
	uid_t uid; /* OP_NO_USER to stay who we are */
	gid_t gid;
};

/**
 * The user whom a collector is to become. @name may be NULL. Fails with
 * OP_ERROR_USAGE if there is none such, or if we may not become that user.
 */
struct op_error *op_find_user(const char *name, struct op_user *ret);
/** OP_NO_GROUP if @name is NULL. Fails with OP_ERROR_USAGE. */
struct op_error *op_find_group(const char *name, gid_t *ret);
#endif
