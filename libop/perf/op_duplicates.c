#include "libop/perf/op_duplicates.h"

#include <sys/ioctl.h>

/* Its tid may go to a new thread, or in an exec to a sibling. */
static void forget_thread(struct op_sampler *sampler, uint32_t tid)
{
	op_for_each (last, &sampler->last_writers)
		if (last->tid == tid)
			*last = (struct op_last_writer){};
}

/* The kernel's ids rise. */
static bool retire_later(struct op_sampler *sampler, uint64_t one,
			 uint64_t other)
{
	uint64_t id = OP_MAX(one, other);
	struct op_open_source *later = op_table_find(&sampler->opened, &id);

	if (!later || !later->is_late)
		return false;
	later->is_retired = true;
	ioctl(later->fd, PERF_EVENT_IOC_DISABLE, 0);
	return true;
}

bool op_is_duplicate(struct op_sampler *sampler,
		     const struct op_open_source *writer,
		     const struct op_record *record)
{
	bool is_fork = record->type == OP_RECORD_FORK;

	if (!sampler->last_writers.count)
		return false;
	if (record->type == OP_RECORD_EXIT)
		forget_thread(sampler, record->tid);
	/* Any other record does no harm if it is applied twice. */
	if (!is_fork && record->type != OP_RECORD_SAMPLE)
		return false;
	if (writer->is_retired)
		return true;
	struct op_last_writer *last =
		&sampler->last_writers
			 .items[writer->source * sampler->cpus.count +
				writer->cpu];
	const struct op_last_writer before = *last;

	*last = (struct op_last_writer){ writer->key,
					 is_fork ? record->parent.tid :
						   record->tid };
	if (before.tid != last->tid || before.id == last->id ||
	    !retire_later(sampler, before.id, last->id))
		return false;
	last->id = OP_MIN(before.id, last->id);
	return true;
}
