/* op_task_filter.h: the words comm:, cgroup:, container: and host:. */
#ifndef OP_TASK_FILTER_H
#define OP_TASK_FILTER_H
#include "libop/query/op_spec.h"

/** Whether @spec allows a thread called @comm. */
bool op_allows_comm(const struct op_spec *spec, const char *comm);
/** Whether the host name or label value @name matches one of @globs, if any. */
bool op_allows_name(const struct op_texts *globs, const char *name);
/** Whether @spec allows threads in @cgroup. Fails only with OP_ERROR_NOMEM. */
struct op_error *op_allows_cgroup(const struct op_spec *spec,
				  const char *cgroup, bool *ret);
#endif
