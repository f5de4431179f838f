#include "libop/query/op_locations.h"

#include <inttypes.h>

void op_locations_clear(struct op_locations *locations)
{
	op_columns_clear(&locations->columns);
	op_labels_clear(&locations->labels);
	op_for_each (event, &locations->events)
		free(event->name);
	op_table_clear(&locations->events);
	op_table_clear(&locations->functions);
	op_vector_clear(&locations->list);
	free(op_take(&locations->of_frame));
	op_vector_clear(&locations->event_of_column);
}

static char *name_event(const struct op_locations *locations, uint32_t event)
{
	const struct op_event_info *infos = locations->profile->events.items;
	const typeof(infos->key) *key = &infos[event].key;
	const char *name = op_profile_text(locations->profile, key->name);

	op_for_each (other, &locations->events)
		if (other->key != event &&
		    infos[other->key].key.name == key->name)
			return op_format("%s:%" PRIu64 "%s:%u:%d:%d", name,
					 key->period ?: key->frequency,
					 key->period ? "" : "Hz",
					 key->unit_mask,
					 !!(key->flags & OP_EVENT_KERNEL),
					 !!(key->flags & OP_EVENT_USER));
	return strdup(name);
}

static struct op_error *find_events(struct op_locations *locations)
{
	const struct op_profile *profile = locations->profile;

	op_for_each (column, &locations->columns.list) {
		struct op_located_event event = { .key = column->key.event };
		uint32_t position = 0;

		event.is_clock = profile->events.items[event.key].key.flags &
				 OP_EVENT_CLOCK;
		OP_TRY(op_table_intern(&locations->events, &event, &position));
		OP_TRY(op_vector_push(&locations->event_of_column, position));
	}
	op_for_each (event, &locations->events) {
		event->name = name_event(locations, event->key);
		if (!event->name)
			return op_error_nomem();
	}
	op_for_each (count, &profile->counts) {
		uint32_t event = op_event_of_count(locations, count);

		op_tally_add(
			&locations->events.items[event].total,
			(struct op_tally){ count->samples, count->weight });
	}
	return NULL;
}

static struct op_error *add_location(struct op_locations *locations,
				     uint32_t position)
{
	const struct op_profile *profile = locations->profile;
	const struct op_frame *frame = &profile->frames.items[position];
	struct op_located_function function = {
		.key = op_place_of(&locations->labels, frame)
	};
	struct op_location location = {
		.address = profile->images.items[function.key.image].link_base +
			   frame->key.address
	};

	locations->labels.images[function.key.image].shown = true;
	locations->of_frame[position] = locations->list.count;
	OP_TRY(op_table_intern(&locations->functions, &function,
			       &location.function));
	return op_vector_push(&locations->list, location);
}

static struct op_error *label_functions(struct op_locations *locations)
{
	op_auto(vector) struct op_symbol_labels symbols = {};

	op_for_each (function, &locations->functions)
		OP_TRY(op_vector_push(&symbols, (struct op_symbol_label){
							function->key, NULL }));
	OP_TRY(op_label_images(&locations->labels));
	OP_TRY(op_label_symbols(&locations->labels, &symbols));
	for (size_t i = 0; i < symbols.count; i++)
		locations->functions.items[i].label = symbols.items[i].label;
	return NULL;
}

/* After op_expand_inlines(), each place of a chain has a frame of its own. */
static struct op_source_chain own_place(const struct op_profile *profile,
					struct op_place function,
					struct op_source_chain chain)
{
	const char *name = op_profile_text(profile, function.name);

	for (; chain.count > 1; chain.count--, chain.places++)
		if (function.inlined && chain.places->function &&
		    !strcmp(chain.places->function, name))
			break;
	chain.count = OP_MIN(chain.count, 1);
	return chain;
}

static void place_location(struct op_locations *locations,
			   const struct op_frame *frame, bool expanded,
			   struct op_source_chain chain)
{
	const struct op_profile *profile = locations->profile;
	uint32_t position = locations->of_frame[frame - profile->frames.items];
	struct op_location *location = &locations->list.items[position];
	struct op_located_function *function =
		&locations->functions.items[location->function];

	/* A rolled-up caller has its function's start for its call's address.
	 */
	if (profile->merged_away & OP_DIMENSION_CALL_SITES &&
	    !function->key.inlined && frame->key.address == function->key.start)
		return;
	if (expanded)
		chain = own_place(profile, function->key, chain);
	location->places = chain.places;
	location->place_count = chain.count;
	if (!function->file)
		function->file = op_location_line(location).file;
}

static void place_function(struct op_located_function *function,
			   const struct op_source_place *opening)
{
	if (!opening || !function->key.bounded || function->key.inlined)
		return;
	function->file = opening->file;
	function->line = opening->line;
}

/* One question, about the functions and then the @used frames, reads each unit
 * once. */
static struct op_error *find_lines(struct op_locations *locations,
				   const struct op_numbers *used,
				   const struct op_report_options *options)
{
	const struct op_frame *frames = locations->profile->frames.items;
	size_t functions = locations->functions.count, asked = 0;
	op_auto(free) struct op_code_address *addresses =
		calloc(functions + used->count + 1, sizeof(*addresses));
	op_auto(free) struct op_source_chain *chains =
		calloc(functions + used->count + 1, sizeof(*chains));

	if (!addresses || !chains)
		return op_error_nomem();
	op_for_each (function, &locations->functions)
		addresses[asked++] =
			(struct op_code_address){ function->key.image,
						  function->key.start };
	op_for_each (frame, used)
		addresses[asked++] =
			(struct op_code_address){ frames[*frame].key.image,
						  frames[*frame].key.address };
	OP_TRY(op_source_lines_find(options->lines, addresses, asked,
				    OP_LINES_AND_INLINES, chains));
	for (size_t i = 0; i < functions; i++)
		place_function(&locations->functions.items[i],
			       chains[i].opening);
	for (size_t i = 0; i < used->count; i++)
		place_location(locations, &frames[used->items[i]],
			       options->inlines, chains[functions + i]);
	return NULL;
}

struct op_error *op_locations_find(const struct op_selection *selection,
				   const struct op_report_options *options,
				   struct op_locations *locations)
{
	const struct op_profile *profile = &selection->profile;
	op_auto(vector) struct op_numbers used = {};

	locations->profile = profile;
	locations->of_frame =
		calloc(profile->frames.count + 1, sizeof(uint32_t));
	if (!locations->of_frame)
		return op_error_nomem();
	OP_TRY(op_columns_find(selection, &locations->columns));
	OP_TRY(find_events(locations));
	OP_TRY(op_labels_init(&locations->labels, profile, options->style));
	OP_TRY(op_used_frames(profile, true, &used));
	op_for_each (frame, &used)
		OP_TRY(add_location(locations, *frame));
	OP_TRY(label_functions(locations));
	return options->lines ? find_lines(locations, &used, options) : NULL;
}
