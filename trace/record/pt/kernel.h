/*
 * kernel.h: the running kernel's code. It patches itself, so no vmlinux holds
 * the instructions that a trace went through.
 */
#ifndef TRACE_RECORD_PT_KERNEL_H
#define TRACE_RECORD_PT_KERNEL_H
#include "libop/image/op_kallsyms.h"
#include "libop/perf/op_aux_code.h"
#include "trace/record/pt/file.h"

/** A zeroed one stands for a trace without the kernel. */
struct pt_kernel {
	struct op_kcore memory;
	struct op_buffer list; /* /proc/kallsyms */
	struct op_kallsyms symbols;
	uint64_t start, end; /* of the code of the kernel itself */
};

/** Fails, with the cure, unless we may read its code and addresses. */
struct op_error *pt_kernel_open(struct pt_kernel *kernel);
/**
 * Append its code, that of its modules and BPF programs, and its symbols to
 * @file, and note where in @index. Its data is left out.
 */
struct op_error *pt_kernel_save(struct pt_kernel *kernel, struct pt_file *file,
				struct op_aux_code_index *index);
void pt_kernel_clear(struct pt_kernel *kernel);
#endif
