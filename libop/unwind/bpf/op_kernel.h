/*
 * op_kernel.h: the few members of the kernel's structures that our BPF programs
 * read. libbpf finds their true offsets in the running kernel's BTF.
 */
#ifndef OP_KERNEL_H
#define OP_KERNEL_H
#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), \
			     apply_to = record)
struct mm_struct {
	unsigned long exec_vm, start_stack;
};

struct thread_struct {
#ifdef OP_FOR_ARM64
	struct {
		unsigned long tp_value;
	} uw;
#else
	unsigned long fsbase;
#endif
};

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	uint64_t start_time, self_exec_id;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct thread_struct thread;
};
#pragma clang attribute pop

/* Tasks with these flags never run user code, whatever memory they borrow. */
enum {
	PF_IO_WORKER = 0x10,
	PF_KTHREAD = 0x200000
};

/* The verifier must see a bound on the very register that is then used. */
#define op_keep_in_register(value) asm volatile("" : "+r"(value))
#endif
