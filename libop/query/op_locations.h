/*
 * op_locations.h: the functions, source lines and events of a selection, each
 * with a number, for formats that hand whole stacks to another tool.
 */
#ifndef OP_LOCATIONS_H
#define OP_LOCATIONS_H
#include "libop/query/op_report.h"

struct op_located_function {
	struct op_place key;
	const char *label;
	/* Where it opens. Failing that, the file of some of its code. */
	const struct op_source_file *file; /* or NULL */
	uint32_t line; /* or 0 */
};

/** A frame that is on some stack. */
struct op_location {
	uint64_t address; /* as the image's ELF file has it */
	uint32_t function;
	/* Innermost first. The last lies in the function, the rest is inlined.
	 */
	const struct op_source_place *places;
	uint32_t place_count;
};

struct op_located_event {
	uint32_t key; /* the profile's event */
	char *name; /* as it is specified, if another has its plain name */
	bool is_clock; /* so weights are nanoseconds */
	struct op_tally total;
};

/** A zeroed one is empty. */
struct op_locations {
	const struct op_profile *profile;
	struct op_columns columns;
	struct op_labels labels; /* of the images that are on some stack */
	OP_TABLE(struct op_located_event) events; /* that have samples */
	OP_TABLE(struct op_located_function) functions;
	OP_VECTOR(struct op_location) list;
	uint32_t *of_frame; /* a position in list, for the frames in use */
	struct op_numbers event_of_column;
};

/**
 * Fill the empty @locations, which the caller clears also after a failure, from
 * a @selection with callers and names. It has no lines unless @options does.
 * Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_locations_find(const struct op_selection *selection,
				   const struct op_report_options *options,
				   struct op_locations *locations);
void op_locations_clear(struct op_locations *locations);
#define op_drop_locations op_locations_clear

static inline uint32_t op_column_of_count(const struct op_locations *locations,
					  const struct op_count *count)
{
	return locations->columns
		.of_count[count - locations->profile->counts.items];
}

/** A position in events. */
static inline uint32_t op_event_of_count(const struct op_locations *locations,
					 const struct op_count *count)
{
	return locations->event_of_column
		.items[op_column_of_count(locations, count)];
}

/** The position in list of the innermost frame of @stack. */
static inline uint32_t
op_location_of_stack(const struct op_locations *locations, uint32_t stack)
{
	return locations
		->of_frame[locations->profile->stacks.items[stack].key.frame];
}

/** The line of @location in its own function; zeroed if it is unknown. */
static inline struct op_source_place
op_location_line(const struct op_location *location)
{
	return location->place_count ?
		       location->places[location->place_count - 1] :
		       (struct op_source_place){};
}
#endif
