/* op_memory_limit.h: how much memory our cgroup may use. */
#ifndef OP_MEMORY_LIMIT_H
#define OP_MEMORY_LIMIT_H
#include <stdint.h>

/**
 * The least limit of our cgroup and those above it, in either version of
 * cgroups, or UINT64_MAX. Tests put made-up files under @root; "" for the real.
 */
uint64_t op_cgroup_memory_limit(const char *root);
#endif
