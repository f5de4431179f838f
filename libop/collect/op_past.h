/*
 * op_past.h: what stands in for the running machine while a collector replays
 * a recording. Its pids are then those of other processes, and its kernel and
 * files may be another machine's, so the collector looks at none of them.
 */
#ifndef OP_PAST_H
#define OP_PAST_H
#include "libop/collect/op_location.h"
#include "libop/process/op_tasks.h"

struct op_cpu;
struct op_jit_file;

struct op_past {
	/** Give @backing its build-id, if that is known. */
	void (*identify)(void *context, struct op_backing *backing);
	/** Open a file or vdso that is proved to be what @backing mapped. */
	struct op_error *(*open)(void *context,
				 const struct op_backing *backing,
				 struct op_elf **ret);
	/** As op_kernel_code_locate(), outside generated code. */
	struct op_error *(*locate_kernel)(void *context, uint64_t address,
					  struct op_location *ret);
	/** Set @file if the map or dump that @process wrote is still there. */
	void (*find_jit_file)(void *context, const struct op_process *process,
			      struct op_jit_file *file);
	/** For registers of PERF_SAMPLE_REGS_ABI_32 and _64; or NULL. */
	const struct op_cpu *narrow_cpu, *wide_cpu;
	void *context;
};
#endif
