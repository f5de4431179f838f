/* Joins the frames that were flushed without a name to the names that followed.
 */
#include "libop/db/op_profile.h"

struct redeemed {
	uint64_t key; /* the ticket */
	uint32_t function; /* without it */
};

struct tickets {
	OP_TABLE(struct redeemed) redeemed;
};

static void op_drop_tickets(struct tickets *tickets)
{
	op_table_clear(&tickets->redeemed);
}

static struct op_error *find_names(struct op_profile *profile,
				   struct tickets *tickets)
{
	for (size_t i = 0, count = profile->functions.count; i < count; i++) {
		struct op_function function = profile->functions.items[i];
		struct redeemed redeemed = { function.key.ticket, 0 };

		if (!op_function_redeems(&function))
			continue;
		function.key.ticket = 0;
		OP_TRY(op_table_intern(&profile->functions, &function,
				       &redeemed.function));
		OP_TRY(op_vector_push(&tickets->redeemed, redeemed));
	}
	return NULL;
}

struct op_error *op_profile_redeem(struct op_profile *profile)
{
	op_auto(tickets) struct tickets tickets = {};

	OP_TRY(find_names(profile, &tickets));
	const struct op_function *functions = profile->functions.items;

	op_for_each (frame, &profile->frames) {
		if (frame->key.function == OP_NONE ||
		    !functions[frame->key.function].key.ticket)
			continue;
		const struct redeemed *name = op_table_find(
			&tickets.redeemed,
			&functions[frame->key.function].key.ticket);

		frame->key.function = name ? name->function : OP_NONE;
		if (name)
			frame->key.image = functions[name->function].key.image;
		op_table_reindex(&profile->frames);
	}
	return NULL;
}
