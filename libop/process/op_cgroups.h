/* op_cgroups.h: the paths of the cgroups that samples name by id. */
#ifndef OP_CGROUPS_H
#define OP_CGROUPS_H
#include "libutil/op_table.h"

struct op_cgroup {
	uint64_t key; /* the id */
	char *path;
};

/** A cache of bounded size. A zeroed one is empty. */
struct op_cgroups {
	OP_TABLE(struct op_cgroup) known;
	char *mount; /* of the hierarchy with perf_event; NULL until needed */
};

struct op_error *op_cgroups_add(struct op_cgroups *cgroups, uint64_t id,
				const char *path);
/**
 * The path of the cgroup @id, in which the thread @tid was just seen; "" if it
 * cannot be told. Valid until the next call.
 */
const char *op_cgroups_path(struct op_cgroups *cgroups, uint64_t id,
			    uint32_t tid);
void op_cgroups_clear(struct op_cgroups *cgroups);
#endif
