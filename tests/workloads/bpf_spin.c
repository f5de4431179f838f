/*
 * bpf_spin RUNS NAME: load a BPF program of that name, say "ready", wait for a
 * line or the end of input, and run the program that often.
 */
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "workload.h"

static int load(const char *name)
{
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU | BPF_MOV | BPF_K, .imm = 1 },
		{ .code = BPF_ALU | BPF_MOV | BPF_K,
		  .dst_reg = 2,
		  .imm = 5000 },
		{ .code = BPF_ALU | BPF_MUL | BPF_K, .imm = 1664525 },
		{ .code = BPF_ALU | BPF_SUB | BPF_K, .dst_reg = 2, .imm = 1 },
		{ .code = BPF_JMP | BPF_JNE | BPF_K, .dst_reg = 2, .off = -3 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr attr;

	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = sizeof(code) / sizeof(*code);
	attr.license = (uintptr_t) "GPL";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "%s", name);
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

int main(int argc, char **argv)
{
	int64_t total = amount(argc, argv);
	int program = argc == 3 ? load(argv[2]) : -1;
	static char packet[64];
	static union bpf_attr attr;

	require(program >= 0, "loading the program");
	puts("ready");
	fflush(stdout);
	getchar();
	attr.test.prog_fd = program;
	attr.test.data_in = (uintptr_t)packet;
	attr.test.data_size_in = sizeof(packet);
	attr.test.repeat = total;
	require(!syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr)),
		"running the program");
	return 0;
}
