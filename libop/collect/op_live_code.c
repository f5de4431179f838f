#include "libop/collect/op_live_code.h"

#include <errno.h>
#include <string.h>

#include "libutil/op_time.h"

enum {
	KEPT_BLOCKS = 32
};

struct op_kept_block {
	uint32_t pid;
	bool is_readable;
	uint64_t address;
	int64_t time;
	unsigned char bytes[OP_CODE_BLOCK];
};

void op_live_code_clear(struct op_live_code *code)
{
	free(op_take(&code->blocks));
}

/* The broker knows memory by tid, so one tid a process serves it best. */
static bool fetch(const struct op_code_view *view, struct op_kept_block *block)
{
	const struct op_broker *broker = view->code->broker;

	return op_broker_read_code(broker, view->pid, block->address,
				   block->bytes) ||
	       (errno == ESRCH && view->tid != view->pid &&
		op_broker_read_code(broker, view->tid, block->address,
				    block->bytes));
}

static const unsigned char *block_at(const struct op_code_view *view,
				     uint64_t address)
{
	struct op_live_code *code = view->code;

	if (code->broker->past)
		return NULL;
	if (!code->blocks)
		code->blocks = calloc(KEPT_BLOCKS, sizeof(*code->blocks));
	if (!code->blocks)
		return NULL;
	struct op_kept_block *block =
		&code->blocks[(address / OP_CODE_BLOCK + view->pid) %
			      KEPT_BLOCKS];

	if (block->pid != view->pid || block->address != address ||
	    block->time <= view->since) {
		block->pid = view->pid;
		block->address = address;
		block->time = op_now(CLOCK_MONOTONIC);
		block->is_readable = fetch(view, block);
	}
	return block->is_readable ? block->bytes : NULL;
}

size_t op_code_read(const struct op_code_view *view, uint64_t address,
		    void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t offset = (address + done) % OP_CODE_BLOCK;
		size_t part = OP_MIN(size - done, OP_CODE_BLOCK - offset);
		const unsigned char *block =
			block_at(view, address + done - offset);

		if (!block)
			break;
		memcpy((char *)bytes + done, block + offset, part);
		done += part;
	}
	return done;
}
