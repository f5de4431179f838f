/* op_perf_cache.h: the copies that perf keeps of what it has recorded. */
#ifndef OP_PERF_CACHE_H
#define OP_PERF_CACHE_H

/**
 * Where perf would keep its copy @name, such as "elf", of the build @id; or
 * NULL. Before Linux 4.8 the binary's was "". The caller frees it.
 */
char *op_perf_cache_path(const char *id, const char *name);
#endif
