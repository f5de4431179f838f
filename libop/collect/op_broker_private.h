/* op_broker_private.h: what the two sides of op_broker.h share. */
#ifndef OP_BROKER_PRIVATE_H
#define OP_BROKER_PRIVATE_H
#include <pthread.h>
#include <sys/socket.h>

#include "libop/collect/op_broker.h"

/** Requests besides those of enum op_broker_file. */
enum {
	OP_BROKER_HOLD_TMP = OP_BROKER_FILES,
	OP_BROKER_RELEASE_TMP,
	OP_BROKER_CODE
};

struct op_question {
	uint64_t serial; /* tells an answer that came too late */
	uint32_t kind, tid;
	uint64_t start, end;
	char path[PATH_MAX]; /* sent only as far as it goes */
};

struct op_answer {
	uint64_t serial;
	/* A descriptor, a held directory's number or 0; or a negative errno. */
	int result;
	unsigned char code[OP_CODE_BLOCK]; /* sent only for OP_BROKER_CODE */
};

union op_descriptor_slot {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

enum {
	OP_KNOWN_MEMORIES = 61
};

/** What is kept for one collector. Zeroed, it is empty. */
struct op_holdings {
	pthread_mutex_t lock; /* never held while a file system is asked */
	OP_VECTOR(int) tmps; /* descriptors, or -1 */
	struct op_memory *memories[OP_KNOWN_MEMORIES]; /* by tid, or NULL */
};

void op_holdings_clear(struct op_holdings *holdings);

/** Whether the result of @asked, unless negative, is a descriptor. */
static inline bool op_asks_for_file(const struct op_question *asked)
{
	return asked->kind < OP_BROKER_FILES;
}

/** Decide on @asked and carry it out. /proc lies under @root. */
void op_broker_answer(struct op_holdings *holdings, const char *root,
		      const struct op_question *asked, struct op_answer *ret);

/** As op_broker_read_code(); returns 0 or a negative errno. */
int op_memory_read_code(struct op_holdings *holdings, const char *root,
			const struct op_question *asked,
			unsigned char block[OP_CODE_BLOCK]);
void op_memory_close(struct op_memory *memory);
#endif
