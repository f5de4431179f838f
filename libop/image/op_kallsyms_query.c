/*
 * A BPF socket filter prints an address with the kernel's own "%pS". Address
 * and answer lie in shared memory, and sending a byte runs the filter.
 */
#include "libop/image/op_kallsyms_query.h"

#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

struct exchange {
	uint64_t address;
	char answer[1016];
};

/* A function of the kernel itself, which stays where it is. */
struct remembered {
	uint64_t start;
	uint32_t size;
	char name[52];
};

enum {
	REMEMBERED = 2048,
	WAYS = 8, /* a block may hold several functions */
	BLOCK_BITS = 10
};

struct op_kallsyms_query {
	struct remembered *remembered; /* by block of code */
	struct exchange *exchange;
	/* The second has the filter. Unlike datagram ones, they reach no other.
	 */
	int sockets[2];
};

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static int create_array(size_t size, uint32_t flags)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = sizeof(uint32_t);
	attr.value_size = size;
	attr.max_entries = 1;
	attr.map_flags = flags;
	return bpf(BPF_MAP_CREATE, &attr);
}

/* The verifier wants the format in a map that nobody can change. */
static int create_format(void)
{
	static const char format[] = "%pS";
	op_auto(fd) int map = create_array(sizeof(format), BPF_F_RDONLY_PROG);
	union bpf_attr freeze, fill;
	uint32_t key = 0;

	memset(&freeze, 0, sizeof(freeze));
	freeze.map_fd = map;
	memcpy(&fill, &freeze, sizeof(fill));
	fill.key = (uintptr_t)&key;
	fill.value = (uintptr_t)format;
	if (map < 0 || bpf(BPF_MAP_UPDATE_ELEM, &fill) ||
	    bpf(BPF_MAP_FREEZE, &freeze))
		return -1;
	return op_take_fd(&map);
}

// clang-format off
#define SET_NUMBER(reg, value) \
	{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (reg), .imm = (value) }
#define SET_POINTER(reg, map, offset) \
	{ .code = BPF_LD | BPF_DW | BPF_IMM, .dst_reg = (reg), \
	  .src_reg = BPF_PSEUDO_MAP_VALUE, .imm = (map) }, { .imm = (offset) }
// clang-format on

static int load_filter(int exchange, int format)
{
	const size_t answer = offsetof(struct exchange, answer);
	const struct bpf_insn code[] = {
		SET_POINTER(BPF_REG_1, exchange, answer),
		SET_NUMBER(BPF_REG_2, sizeof(struct exchange) - answer),
		SET_POINTER(BPF_REG_3, format, 0),
		SET_POINTER(BPF_REG_4, exchange, 0),
		SET_NUMBER(BPF_REG_5, sizeof(uint64_t)),
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf },
		SET_NUMBER(BPF_REG_0, 0), /* drop the byte */
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = OP_COUNT_OF(code);
	attr.license = (uintptr_t) "GPL";
	memcpy(attr.prog_name, "opscope_names", sizeof("opscope_names"));
	return bpf(BPF_PROG_LOAD, &attr);
}

struct op_kallsyms_query *op_kallsyms_query_open(void)
{
	op_auto(fd) int exchange =
		create_array(sizeof(struct exchange), BPF_F_MMAPABLE);
	op_auto(fd) int format = exchange < 0 ? -1 : create_format();
	op_auto(fd) int filter =
		format < 0 ? -1 : load_filter(exchange, format);
	op_auto(kallsyms_query) struct op_kallsyms_query *query =
		filter < 0 ? NULL : malloc(sizeof(*query));

	if (!query)
		return NULL;
	*query = (struct op_kallsyms_query){
		calloc(REMEMBERED, sizeof(struct remembered)),
		mmap(NULL, sizeof(struct exchange), PROT_READ | PROT_WRITE,
		     MAP_SHARED, exchange, 0),
		{ -1, -1 }
	};
	if (!query->remembered || query->exchange == MAP_FAILED ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0,
		       query->sockets) ||
	    setsockopt(query->sockets[1], SOL_SOCKET, SO_ATTACH_BPF, &filter,
		       sizeof(filter)))
		return NULL;
	return op_take(&query);
}

void op_kallsyms_query_close(struct op_kallsyms_query *query)
{
	if (!query)
		return;
	if (query->exchange != MAP_FAILED)
		munmap(query->exchange, sizeof(struct exchange));
	op_drop_fd(&query->sockets[0]);
	op_drop_fd(&query->sockets[1]);
	free(query->remembered);
	free(query);
}

/* The kernel's list puts these in "[bpf]", but its look-up names no module. */
static bool is_bpf_code(const char *name)
{
	char tag[2 * BPF_TAG_SIZE + 1];

	if (sscanf(name, "bpf_prog_%16[0-9a-f]", tag) == 1)
		return strlen(tag) == sizeof(tag) - 1;
	return sscanf(name, "bpf_trampoline_%1[0-9]", tag) == 1 ||
	       !strcmp(name, "bpf_dispatcher_xdp");
}

static bool ask(struct op_kallsyms_query *query, uint64_t address,
		struct op_kernel_symbol *ret)
{
	char *at = query->exchange->answer;

	query->exchange->address = address;
	*at = '\0';
	if (send(query->sockets[0], "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		return false;
	/* "name+0xoffset/0xsize [module]", or the bare address. */
	ret->name = strsep(&at, "+");
	if (!at)
		return false;
	ret->start = address - strtoull(at, &at, 16);
	ret->size = *at == '/' ? strtoull(at + 1, &at, 16) : 0;
	strsep(&at, "[");
	ret->module = at		     ? strsep(&at, "]") :
		      is_bpf_code(ret->name) ? "bpf" :
					       "";
	return address - ret->start < ret->size;
}

bool op_kallsyms_query_find(struct op_kallsyms_query *query, uint64_t address,
			    struct op_kernel_symbol *ret)
{
	struct remembered *known =
		&query->remembered[(address >> BLOCK_BITS) * WAYS % REMEMBERED];

	for (int i = 0; i < WAYS; i++)
		if (address - known[i].start < known[i].size) {
			*ret = (struct op_kernel_symbol){ known[i].start,
							  known[i].size,
							  known[i].name, "" };
			return true;
		}
	if (!ask(query, address, ret))
		return false;
	if (!*ret->module && strlen(ret->name) < sizeof(known->name)) {
		memmove(known + 1, known, (WAYS - 1) * sizeof(*known));
		known->start = ret->start;
		known->size = ret->size;
		memcpy(known->name, ret->name, strlen(ret->name) + 1);
	}
	return true;
}
