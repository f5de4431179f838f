/*
 * op_kallsyms_query.h: asking the kernel for the function at one address.
 * Reading all of /proc/kallsyms costs more than the rest of a short recording,
 * and goes stale when a module loads.
 */
#ifndef OP_KALLSYMS_QUERY_H
#define OP_KALLSYMS_QUERY_H
#include "libop/image/op_kallsyms.h"

struct op_kallsyms_query;

/**
 * Needs privilege and Linux 5.13, and returns NULL without. Asking needs none,
 * and works in a forked child. Nothing is left in the kernel once it is closed.
 */
struct op_kallsyms_query *op_kallsyms_query_open(void);
void op_kallsyms_query_close(struct op_kallsyms_query *query);
OP_DEFINE_DROP(kallsyms_query, struct op_kallsyms_query *,
	       op_kallsyms_query_close)

bool op_kallsyms_query_find(struct op_kallsyms_query *query, uint64_t address,
			    struct op_kernel_symbol *ret);
#endif
