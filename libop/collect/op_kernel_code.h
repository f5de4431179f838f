/*
 * op_kernel_code.h: what lies at an address of the running kernel: the kernel
 * itself, a module, or code that it generated. No run-time address comes out,
 * so a database does not give the kernel's random base away.
 */
#ifndef OP_KERNEL_CODE_H
#define OP_KERNEL_CODE_H
#include "libop/collect/op_broker.h"
#include "libop/collect/op_location.h"
#include "libop/image/op_kallsyms_query.h"
#include "libop/image/op_modules.h"
#include "libop/perf/op_record.h"

struct op_generated_code {
	uint64_t start, size;
	char *name;
};

/** Set the first four, which must outlive it, and zero the rest. */
struct op_kernel_code {
	const struct op_broker *broker;
	const struct op_search *search;
	const char *vmlinux; /* as the user gave it, or NULL */
	struct op_kallsyms_query *query; /* or NULL */

	/* Changes whenever code outside the kernel itself comes or goes. */
	uint32_t generation;
	char *id;
	uint64_t text_start; /* 0 if it is hidden from us */
	struct op_symbols *symbols; /* of a vmlinux; NULL until needed */
	struct op_kallsyms kallsyms; /* without a query; empty until needed */
	struct op_modules modules;
	int64_t modules_checked;
	char uevents[24]; /* the kernel's count of them when modules were read
			   */
	OP_VECTOR(struct op_generated_code) generated;
};

/** Notice modules that have come or gone, if not done since @time. */
struct op_error *op_kernel_code_refresh(struct op_kernel_code *kernel,
					int64_t time);
struct op_error *
op_kernel_code_apply(struct op_kernel_code *kernel,
		     const struct op_kernel_code_record *record);

/** What was at @address at @time. @ret is valid until the next call. */
struct op_error *op_kernel_code_locate(struct op_kernel_code *kernel,
				       uint64_t address, int64_t time,
				       struct op_location *ret);

/** Whether an idle task that is in this function is merely waiting. */
bool op_is_idle_loop(const char *function);

void op_kernel_code_clear(struct op_kernel_code *kernel);
#endif
