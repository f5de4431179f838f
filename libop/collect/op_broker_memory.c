/* The broker reads a process's code for the collector, and none of its data. */
#include <errno.h>

#include "libop/collect/op_broker_private.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"
#include "libutil/op_time.h"

/* Listing a large process's mappings takes milliseconds, so the list is kept.
 */
static const int64_t list_life = 2 * OP_SECOND;

struct op_memory {
	uint32_t tid;
	int fd;
	int64_t expires;
	struct op_maps code; /* without backings */
};

void op_memory_close(struct op_memory *memory)
{
	if (!memory)
		return;
	op_drop_fd(&memory->fd);
	op_vector_clear(&memory->code);
	free(memory);
}

OP_DEFINE_DROP(memory, struct op_memory *, op_memory_close)

/* Each line starts like "start-end rwxp". */
static bool list_code(FILE *maps, struct op_maps *code)
{
	op_auto(free) char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, maps) > 0) {
		char *at;
		struct op_mapping range = { .start = strtoull(line, &at, 16) };

		range.end = *at == '-' ? strtoull(at + 1, &at, 16) : 0;
		if (strnlen(at, 4) == 4 && at[3] == 'x' &&
		    op_failed(op_vector_push(code, range)))
			return false;
	}
	return true;
}

/* Both files come from one directory, which a reused pid cannot take over. */
static struct op_memory *open_memory(const char *root, uint32_t tid)
{
	op_auto(free) char *path = op_format("%s/proc/%u", root, tid);
	op_auto(fd) int dir = path ? open(path, O_PATH | O_CLOEXEC) : -1;
	op_auto(memory) struct op_memory *memory = malloc(sizeof(*memory));

	if (!memory)
		return NULL;
	*memory = (struct op_memory){
		.tid = tid,
		.fd = openat(dir, "mem", O_RDONLY | O_CLOEXEC),
		.expires = op_now(CLOCK_MONOTONIC) + list_life
	};
	op_auto(file) FILE *maps =
		op_stream_of(openat(dir, "maps", O_RDONLY | O_CLOEXEC), "r");

	if (memory->fd < 0 || !maps || !list_code(maps, &memory->code) ||
	    !memory->code.count)
		return NULL;
	return op_take(&memory);
}

static bool read_block(const struct op_memory *memory, uint64_t address,
		       unsigned char block[OP_CODE_BLOCK])
{
	return op_maps_find(&memory->code, address) &&
	       op_read_at(memory->fd, block, OP_CODE_BLOCK, address);
}

/* While in use it is out of the table, since a read may block. */
static struct op_memory *swap(struct op_holdings *holdings, uint32_t tid,
			      struct op_memory *memory)
{
	struct op_memory **slot = &holdings->memories[tid % OP_KNOWN_MEMORIES];

	pthread_mutex_lock(&holdings->lock);
	struct op_memory *old = *slot;

	*slot = memory;
	pthread_mutex_unlock(&holdings->lock);
	return old;
}

int op_memory_read_code(struct op_holdings *holdings, const char *root,
			const struct op_question *asked,
			unsigned char block[OP_CODE_BLOCK])
{
	if (asked->start % OP_CODE_BLOCK)
		return -EINVAL;
	struct op_memory *memory = swap(holdings, asked->tid, NULL);
	int result = 0;

	if (!memory || memory->tid != asked->tid ||
	    op_now(CLOCK_MONOTONIC) >= memory->expires ||
	    !read_block(memory, asked->start, block)) {
		op_memory_close(memory);
		memory = open_memory(root, asked->tid);
		if (!memory)
			return -ESRCH;
		if (!read_block(memory, asked->start, block))
			result = -EFAULT;
	}
	op_memory_close(swap(holdings, asked->tid, memory));
	return result;
}
