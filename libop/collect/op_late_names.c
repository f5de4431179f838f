#include "libop/collect/op_late_names.h"

#include "libop/collect/op_location.h"
#include "libutil/op_sort.h"

static struct op_error *name_frame(struct op_profile *profile,
				   const struct op_late_name *name)
{
	struct op_frame *frame = &profile->frames.items[name->frame];
	struct op_symbol symbol;

	if (!op_symbols_find(name->symbols, frame->key.address, &symbol))
		return NULL;
	return op_location_add_function(profile, frame->key.image, &symbol,
					&frame->key.function);
}

struct op_error *op_late_names_settle(struct op_late_names *names,
				      struct op_profile *profile)
{
	size_t count = names->count;

	if (!count)
		return NULL;
	op_auto(free) struct op_sort_entry *order =
		calloc(count, sizeof(*order));

	if (!order)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++) {
		const struct op_frame *frame =
			&profile->frames.items[names->items[i].frame];

		/* A rough order serves as well, and has fewer digits. */
		order[i] = (struct op_sort_entry){
			(uint64_t)frame->key.image << 32 |
				(uint32_t)(frame->key.address >> 6),
			i
		};
	}
	OP_TRY(op_sort(order, count));
	for (size_t i = 0; i < count; i++)
		OP_TRY(name_frame(profile, &names->items[order[i].item]));
	names->count = 0;
	op_table_reindex(&profile->frames);
	return NULL;
}
