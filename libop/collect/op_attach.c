#include "libop/collect/op_attach.h"

#include <errno.h>

#include "libop/process/op_procfs.h"

/*
 * A busy server always has new threads, most of which have inherited the
 * events. So look until a few times in a row none has ended before its turn,
 * which could have left an heir without them.
 */
enum {
	CALM_ROUNDS = 3,
	MAX_ROUNDS = 32
};

struct known_thread {
	uint32_t key;
};

struct attaching {
	const struct op_sampler_options *options;
	struct op_sampler *sampler;
	OP_TABLE(struct known_thread) known;
	uint32_t calm_rounds;
};

static void op_drop_attaching(struct attaching *attaching)
{
	op_table_clear(&attaching->known);
}

static struct op_error *attach(struct attaching *attaching, uint32_t tid)
{
	if (op_table_find(&attaching->known, &tid))
		return NULL;
	OP_TRY(op_vector_push(&attaching->known, (struct known_thread){ tid }));
	op_auto(error) struct op_error *err = op_sampler_add_late_task(
		attaching->options, attaching->sampler, tid);

	if (err && err->os_code == ESRCH)
		attaching->calm_rounds = 0;
	else if (err && err->os_code == EACCES)
		op_notify_error(&attaching->options->notifier, op_take(&err));
	else
		return op_take(&err);
	return NULL;
}

static struct op_error *attach_process(struct attaching *attaching,
				       uint32_t pid)
{
	op_auto(vector) struct op_numbers tids = {};

	OP_TRY(op_procfs_add_threads(pid, &tids));
	op_for_each (tid, &tids)
		OP_TRY(attach(attaching, *tid));
	return NULL;
}

struct op_error *op_attach_latecomers(const struct op_sampler_options *options,
				      struct op_sampler *sampler,
				      struct op_numbers *pids)
{
	op_auto(attaching) struct attaching attaching = { .options = options,
							  .sampler = sampler };

	op_for_each (tid, &options->tasks)
		OP_TRY(op_vector_push(&attaching.known,
				      (struct known_thread){ *tid }));
	for (int round = 0;
	     round < MAX_ROUNDS && attaching.calm_rounds < CALM_ROUNDS;
	     round++) {
		attaching.calm_rounds++;
		OP_TRY(op_procfs_add_descendants(pids));
		op_for_each (pid, pids)
			OP_TRY(attach_process(&attaching, *pid));
	}
	return NULL;
}
