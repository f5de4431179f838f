/* op_cpu_type.h: whose tables of events are in use. */
#ifndef OP_CPU_TYPE_H
#define OP_CPU_TYPE_H
#include "libutil/op_error.h"

/** libpfm4's name for this CPU, or "generic" if it does not know it. */
const char *op_cpu_type(void);

/**
 * Use the tables of another CPU, named as OProfile or libpfm4 does. Call this
 * before anything else in this folder. Fails with OP_ERROR_USAGE.
 */
struct op_error *op_cpu_type_choose(const char *name);
#endif
