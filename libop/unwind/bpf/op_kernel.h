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

struct thread_info {
	uint32_t cpu;
};

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	uint64_t id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state, on_cpu;
	int exit_state;
	struct pid *thread_pid;
	struct css_set *cgroups;
	unsigned int flags;
	int pid, tgid;
	uint64_t start_time, self_exec_id;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};
#pragma clang attribute pop

enum cgroup_subsys_id {
	perf_event_cgrp_id
};

enum {
	TASK_DEAD = 0x80
};

/* Tasks with these flags never run user code, whatever memory they borrow. */
enum {
	PF_IO_WORKER = 0x10,
	PF_KTHREAD = 0x200000
};

/* The verifier must see a bound on the very register that is then used. */
#define op_keep_in_register(value) asm volatile("" : "+r"(value))
#endif
