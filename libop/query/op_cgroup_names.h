/* op_cgroup_names.h: the systemd units and containers in cgroups' paths. */
#ifndef OP_CGROUP_NAMES_H
#define OP_CGROUP_NAMES_H
#include "libutil/op_error.h"

/** Part of a path. Its length is 0 if there is none. */
struct op_path_part {
	const char *text;
	int length;
};

struct op_container {
	const char *runtime; /* "docker", "lxc", ... */
	struct op_path_part id; /* or name, as the path spells it */
};

/** The innermost container that @cgroup lies in, if any. */
struct op_container op_cgroup_container(const char *cgroup);
/** The innermost service or scope that @cgroup lies in, if any. */
struct op_path_part op_cgroup_unit(const char *cgroup);

/**
 * A copy of @part with systemd's "\x2d" undone and container ids cut to 12
 * digits, or NULL without memory. The caller frees it.
 */
char *op_cgroup_readable(struct op_path_part part);
/** Likewise, as in "docker/0123456789ab". */
char *op_container_label(struct op_container container);
struct op_path_part op_whole_path(const char *path);
#endif
