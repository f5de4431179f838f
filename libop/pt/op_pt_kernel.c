#include "libop/pt/op_pt_kernel.h"

#include "libop/pt/op_pt_history.h"

enum {
	RECORD_TEXT_POKE = 20
};

struct op_error *op_pt_kernel_note(struct op_pt_kernel *kernel,
				   const struct op_perf_item *item)
{
	const struct op_record *record = &item->record;
	struct op_fields in = item->saved.body;
	uint64_t start = 0, size = 0;

	/* Without a time, perf has only listed what was there already. */
	if (record->type == OP_RECORD_KERNEL_CODE && record->time &&
	    !record->code.removed) {
		start = record->code.start;
		size = record->code.size;
	} else if (item->saved.type == RECORD_TEXT_POKE) {
		start = op_field64(&in);
		op_field(&in, 2);
		size = op_field(&in, 2);
	}
	if (start + size <= start)
		return NULL;
	return op_vector_push(&kernel->rewritten,
			      (struct op_pt_range){ start, start + size });
}

static int by_start(const void *a, const void *b)
{
	const struct op_pt_range *x = a, *y = b;

	return OP_COMPARE(x->start, y->start);
}

struct op_error *op_pt_kernel_load(struct op_pt_kernel *kernel,
				   const struct op_perf_data *data)
{
	struct op_pt_range *ranges = kernel->rewritten.items;

	/* The ends then rise as well. */
	op_vector_sort(&kernel->rewritten, by_start);
	for (size_t i = 1; i < kernel->rewritten.count; i++)
		ranges[i].end = OP_MAX(ranges[i].end, ranges[i - 1].end);
	return op_aux_code_load(data, &kernel->saved);
}

size_t op_pt_kernel_read(const struct op_pt_kernel *kernel, uint64_t address,
			 void *bytes, size_t size)
{
	size_t next = op_pt_count_until(&kernel->rewritten, end, address);

	if (next < kernel->rewritten.count) {
		uint64_t start = kernel->rewritten.items[next].start;

		size = start > address ? OP_MIN(size, start - address) : 0;
	}
	return size ? op_kcore_read(&kernel->saved.kernel, address, bytes,
				    size) :
		      0;
}

void op_pt_kernel_clear(struct op_pt_kernel *kernel)
{
	op_aux_code_clear(&kernel->saved);
	op_vector_clear(&kernel->rewritten);
}
