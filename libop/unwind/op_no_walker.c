/* op_walker.h in a build without BPF, where no walker is ever loaded. */
#include "libop/unwind/op_walker.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct op_error *op_walker_load(enum op_following following, bool times_waits,
				struct op_walker **ret)
{
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "this build has no BPF unwinder"),
		"it needs x86-64 or arm64, and clang and libbpf at build time");
}

struct op_error *op_walker_check_waits(void)
{
	return op_walker_load(OP_FOLLOW_NEW, true, NULL);
}

void op_walker_close(struct op_walker *walker)
{
}

struct op_error *op_walker_follow(struct op_walker *walker, uint32_t pid)
{
	return NULL;
}

struct op_error *op_walker_follow_threads(struct op_walker *walker)
{
	return NULL;
}

const struct op_sample_program *op_walker_program(struct op_walker *walker)
{
	return NULL;
}

struct op_error *op_walker_connect(struct op_walker *walker,
				   const struct op_sampler *sampler,
				   uint32_t max_frames, size_t ring_size,
				   const struct op_lessons **ret)
{
	return NULL;
}

int op_walker_doorbell(const struct op_walker *walker)
{
	return -1;
}

bool op_walker_answer(struct op_walker *walker)
{
	return false;
}

struct op_error *op_walker_sweep(struct op_walker *walker,
				 const struct op_sampler *sampler,
				 int64_t horizon, op_record_handler *handler,
				 void *context)
{
	return NULL;
}
/* NOLINTEND(misc-unused-parameters) */
