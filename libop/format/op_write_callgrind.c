/* The callgrind format. Each event has two costs: its samples and their weight.
 */
#include <ctype.h>
#include <inttypes.h>

#include "libop/format/op_cells.h"
#include "libop/format/op_formats.h"
#include "libop/query/op_costs.h"
#include "libutil/op_sort.h"

#define NO_FILE "???"
/*
 * Readers take a function's total from the calls of it, if there are any. So
 * one that is called, and also starts some stacks, gets this caller for those.
 */
#define NO_CALLER "[no caller]"

/* Each name is spelled once, beside a number that stands for it from then on.
 */
struct names {
	struct op_strings pool;
	op_string spelled; /* all up to this one */
};

struct function {
	bool is_called, is_spelled;
	bool has_twin; /* callgrind_annotate would take the two for one */
};

struct writer {
	FILE *out;
	struct op_locations locations;
	struct op_costs costs;
	struct function *functions;
	struct names files, objects;
	const char *file; /* the current one */
};

static void op_drop_writer(struct writer *writer)
{
	op_locations_clear(&writer->locations);
	op_drop_costs(&writer->costs);
	free(writer->functions);
	op_strings_clear(&writer->files.pool);
	op_strings_clear(&writer->objects.pool);
}

static void write_number(FILE *out, char before, uint64_t number)
{
	char digits[OP_NUMBER_SIZE];

	putc_unlocked(before, out);
	fputs_unlocked(op_decimal_text(number, digits), out);
}

static void write_position(FILE *out, uint64_t address, uint32_t line)
{
	char digits[OP_NUMBER_SIZE];

	fputs_unlocked("0x", out);
	fputs_unlocked(op_hex_text(address, 1, digits), out);
	write_number(out, ' ', line);
}

/* @name is NULL if it has been spelled. Readers skip blanks before it. */
static void write_name(FILE *out, const char *key, uint32_t number,
		       const char *name)
{
	fputs_unlocked(key, out);
	write_number(out, '(', number);
	putc_unlocked(')', out);
	if (!name)
		return;
	fputs_unlocked(*name == ' ' ? " \\x20" : " ", out);
	op_write_printable(out, name + (*name == ' '));
}

static struct op_error *write_path(FILE *out, const char *key,
				   struct names *names, const char *path)
{
	op_string number = 0;

	path = *path ? path : NO_FILE;
	OP_TRY(op_strings_intern(&names->pool, path, &number));
	write_name(out, key, number, number > names->spelled ? path : NULL);
	putc_unlocked('\n', out);
	names->spelled = OP_MAX(names->spelled, number);
	return NULL;
}

static const char *file_of(const struct op_located_function *function)
{
	return function->file ? function->file->path : NO_FILE;
}

static const char *object_of(const struct writer *writer,
			     const struct op_located_function *function)
{
	const struct op_profile *profile = writer->locations.profile;

	return op_profile_text(
		profile, profile->images.items[function->key.image].key.path);
}

static void write_function(struct writer *writer, const char *key,
			   uint32_t position)
{
	const struct op_locations *locations = &writer->locations;
	const struct op_located_function *located =
		&locations->functions.items[position];
	struct function *function = &writer->functions[position];

	write_name(writer->out, key, position + 1,
		   function->is_spelled ? NULL : located->label);
	if (function->has_twin && !function->is_spelled) {
		fputs(" in ", writer->out);
		op_write_printable(
			writer->out,
			op_image_label(&locations->labels, located->key.image));
	}
	putc_unlocked('\n', writer->out);
	function->is_spelled = true;
}

static struct op_error *open_function(struct writer *writer, uint32_t position)
{
	const struct op_locations *locations = &writer->locations;
	const struct op_located_function *function =
		position == OP_NONE ? NULL :
				      &locations->functions.items[position];

	writer->file = function ? file_of(function) : NO_FILE;
	OP_TRY(write_path(writer->out, "\nob=", &writer->objects,
			  function ? object_of(writer, function) : NO_FILE));
	OP_TRY(write_path(writer->out, "fl=", &writer->files, writer->file));
	if (function)
		write_function(writer, "fn=", position);
	else
		fprintf(writer->out, "fn=(%zu) " NO_CALLER "\n",
			locations->functions.count + 1);
	return NULL;
}

static struct op_error *write_call(struct writer *writer,
				   const struct op_cost *cost)
{
	const struct op_locations *locations = &writer->locations;
	const struct op_located_function *callee =
		&locations->functions.items[cost->key.callee];
	const struct op_image_info *image =
		&locations->profile->images.items[callee->key.image];

	OP_TRY(write_path(writer->out, "cob=", &writer->objects,
			  object_of(writer, callee)));
	if (strcmp(file_of(callee), writer->file) != 0)
		OP_TRY(write_path(writer->out, "cfi=", &writer->files,
				  file_of(callee)));
	write_function(writer, "cfn=", cost->key.callee);
	fputs_unlocked("calls", writer->out);
	write_number(writer->out, '=', cost->calls);
	putc_unlocked(' ', writer->out);
	write_position(writer->out, image->link_base + callee->key.start,
		       callee->line);
	putc_unlocked('\n', writer->out);
	return NULL;
}

/* Inlined code counts at the line that calls it, so that functions stay whole.
 */
static struct op_error *write_cost(struct writer *writer,
				   const struct op_cost *cost)
{
	static const struct op_location nowhere = {};
	const struct op_location *location =
		cost->key.location == OP_NONE ?
			&nowhere :
			&writer->locations.list.items[cost->key.location];
	struct op_source_place place = op_location_line(location);

	if (place.file && strcmp(place.file->path, writer->file) != 0) {
		writer->file = place.file->path;
		OP_TRY(write_path(writer->out, "fi=", &writer->files,
				  writer->file));
	}
	if (cost->key.callee != OP_NONE)
		OP_TRY(write_call(writer, cost));
	write_position(writer->out, location->address, place.line);
	for (uint32_t i = 0; i < cost->key.event; i++)
		fputs_unlocked(" 0 0", writer->out);
	write_number(writer->out, ' ', cost->tally.samples);
	write_number(writer->out, ' ', cost->tally.weight);
	putc_unlocked('\n', writer->out);
	return NULL;
}

/* By function, with those first that lie in its own file, or in no known one.
 */
static uint64_t rank_of(const struct op_locations *locations,
			const struct op_cost *cost)
{
	if (cost->key.location == OP_NONE)
		return (uint64_t)OP_NONE << 1;
	const struct op_location *location =
		&locations->list.items[cost->key.location];
	const struct op_source_file *file = op_location_line(location).file;

	return (uint64_t)location->function << 1 |
	       (file &&
		file != locations->functions.items[location->function].file);
}

static struct op_error *write_costs(struct writer *writer)
{
	const struct op_cost *costs = writer->costs.list.items;
	op_auto(vector) OP_VECTOR(struct op_sort_entry) order = {};

	op_for_each (cost, &writer->costs.list)
		if (cost->key.location != OP_NONE &&
		    cost->key.callee != OP_NONE)
			writer->functions[cost->key.callee].is_called = true;
	op_for_each (cost, &writer->costs.list) {
		struct op_sort_entry entry = {
			rank_of(&writer->locations, cost), cost - costs
		};

		if (cost->key.location != OP_NONE ||
		    writer->functions[cost->key.callee].is_called)
			OP_TRY(op_vector_push(&order, entry));
	}
	OP_TRY(op_sort(order.items, order.count));
	op_for_each (entry, &order) {
		if (entry == order.items ||
		    entry->key >> 1 != entry[-1].key >> 1)
			OP_TRY(open_function(writer, entry->key >> 1));
		OP_TRY(write_cost(writer, &costs[entry->item]));
	}
	return NULL;
}

struct spelling {
	struct {
		op_string file, label;
	} key;
	uint32_t function; /* the first that has it */
};

struct spellings {
	struct op_strings pool;
	OP_TABLE(struct spelling) list;
};

static void op_drop_spellings(struct spellings *spellings)
{
	op_strings_clear(&spellings->pool);
	op_table_clear(&spellings->list);
}

static struct op_error *find_twins(struct writer *writer)
{
	op_auto(spellings) struct spellings seen = {};

	for (size_t i = 0; i < writer->locations.functions.count; i++) {
		const struct op_located_function *function =
			&writer->locations.functions.items[i];
		struct spelling spelling = { .function = i };
		uint32_t row = 0;

		OP_TRY(op_strings_intern(&seen.pool, file_of(function),
					 &spelling.key.file));
		OP_TRY(op_strings_intern(&seen.pool, function->label,
					 &spelling.key.label));
		OP_TRY(op_table_intern(&seen.list, &spelling, &row));
		uint32_t first = seen.list.items[row].function;

		if (first != i)
			writer->functions[first].has_twin =
				writer->functions[i].has_twin = true;
	}
	return NULL;
}

/* Readers split these at blanks, colons and commas. */
static void write_cost_name(FILE *out, const char *event, const char *unit)
{
	putc(' ', out);
	for (; *event; event++)
		putc(isalnum((unsigned char)*event) ? *event : '_', out);
	fprintf(out, "_%s", unit);
}

static void write_totals(struct writer *writer, const char *key)
{
	fputs(key, writer->out);
	op_for_each (event, &writer->locations.events)
		fprintf(writer->out, " %" PRIu64 " %" PRIu64,
			event->total.samples, event->total.weight);
	putc('\n', writer->out);
}

static void write_header(struct writer *writer)
{
	const struct op_profile *profile = writer->locations.profile;
	const char *target = "";
	FILE *out = writer->out;

	op_for_each (run, &profile->runs)
		target = op_profile_text(profile, run->target);
	fputs("# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING
	      "\ncmd: ",
	      out);
	op_write_printable(out, target);
	fputs("\npositions: instr line\nevents:", out);
	op_for_each (event, &writer->locations.events) {
		write_cost_name(out, event->name, "samples");
		write_cost_name(out, event->name,
				event->is_clock ? "ns" : "events");
	}
	write_totals(writer, "\nsummary:");
}

static struct op_error *write_document(FILE *out,
				       const struct op_document *document)
{
	op_auto(writer) struct writer writer = { .out = out };

	OP_TRY(op_locations_find(document->selection, document->request.options,
				 &writer.locations));
	OP_TRY(op_costs_find(&writer.locations, &writer.costs));
	writer.functions = calloc(writer.locations.functions.count + 1,
				  sizeof(*writer.functions));
	if (!writer.functions)
		return op_error_nomem();
	OP_TRY(find_twins(&writer));
	write_header(&writer);
	OP_TRY(write_costs(&writer));
	write_totals(&writer, "\ntotals:");
	return NULL;
}

const struct op_output_format op_callgrind_format = {
	.name = "callgrind",
	.shape = OP_SHAPE_SAMPLES,
	.traits = OP_FORMAT_SYMBOLS | OP_FORMAT_OWN_ORDER,
	.refuses = (const char *const[]){ "--inverted", "--tree", "--stats",
					  "--by", "--threshold",
					  "--accumulated", NULL },
	.write = write_document,
};
