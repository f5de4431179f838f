/* The mappings, locations and functions of a pprof profile. */
#include "libop/format/op_pprof.h"
#include "libop/image/op_elf_parts.h"
#include "libutil/op_sort.h"

enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
};

enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE,
};

enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER,
};

enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_FILE,
	FUNCTION_START_LINE,
};

/* One for each image. Its range is in the addresses of the ELF file. */
struct mapping {
	uint32_t id;
	bool used, has_lines;
	uint64_t start, limit, offset;
	uint64_t bias; /* where it is made out to have been loaded */
	uint64_t samples; /* of the processes that it is the program of */
};

/* A line's file is its function's, so a function has one of these a file. */
struct function {
	struct {
		op_string name, system_name, file;
	} key;
	uint32_t start_line;
};

/* The function of a place. Demangling and hashing names are worth saving. */
struct known_function {
	struct {
		uint64_t name, file; /* their addresses */
	} key;
	uint32_t id;
};

struct code {
	struct op_pprof *pprof;
	const struct op_report_options *options;
	struct mapping *mappings;
	OP_TABLE(struct function) functions;
	OP_TABLE(struct known_function) known;
	struct op_buffer scratch;
};

static void op_drop_code(struct code *code)
{
	free(code->mappings);
	op_table_clear(&code->functions);
	op_table_clear(&code->known);
	op_vector_clear(&code->scratch);
}

static struct mapping *mapping_of(const struct code *code,
				  const struct op_location *location)
{
	const struct op_locations *locations = &code->pprof->locations;

	return &code->mappings[locations->functions.items[location->function]
				       .key.image];
}

static void measure_mappings(struct code *code)
{
	const struct op_locations *locations = &code->pprof->locations;
	const struct op_profile *profile = locations->profile;

	op_for_each (location, &locations->list) {
		struct mapping *mapping = mapping_of(code, location);

		if (!mapping->used || location->address < mapping->start)
			mapping->start = location->address;
		mapping->limit = OP_MAX(mapping->limit, location->address + 1);
		mapping->has_lines |= location->place_count > 0;
		mapping->used = true;
	}
	op_for_each (count, &profile->counts) {
		uint32_t image =
			profile->tasks.items[count->key.task].key.application;

		if (image != OP_NONE)
			code->mappings[locations->labels.images[image]
					       .principal]
				.samples += count->samples;
	}
}

/*
 * pprof tells code apart by address alone, so images that can move lie 4 GiB
 * apart. The first stays, as Go's older pprof disassembles no other.
 */
static void move_apart(struct mapping *mapping)
{
	mapping->bias = (uint64_t)(mapping->id - 1) << 32;
}

/* Make @mapping what a process would have had, so that pprof can disassemble.
 */
static void load_mapping(struct mapping *mapping, const struct op_elf *binary)
{
	size_t count = 0;
	const struct op_elf_load *loads = op_elf_loads(binary, &count);

	if (op_elf_header(binary)->e_type == ET_DYN)
		move_apart(mapping);
	for (const struct op_elf_load *load = loads; count--; load++) {
		if (mapping->start - load->address >= load->size)
			continue;
		mapping->start = load->address;
		mapping->offset = load->offset;
		mapping->limit =
			OP_MAX(mapping->limit, load->address + load->size);
		return;
	}
}

static struct op_error *place_mapping(struct code *code, uint32_t image)
{
	const struct op_profile *profile = code->pprof->locations.profile;
	const struct op_image_info *info = &profile->images.items[image];
	struct mapping *mapping = &code->mappings[image];
	struct op_symbols *symbols = NULL;

	if ((op_image_is_kernel(info) && !info->link_base) ||
	    info->key.kind == OP_IMAGE_VDSO)
		move_apart(mapping);
	if (!op_image_is_file(info))
		return NULL;
	mapping->offset = mapping->start;
	OP_TRY(op_source_lines_symbols(code->options->lines, image, &symbols));
	if (symbols && op_symbols_binary(symbols))
		load_mapping(mapping, op_symbols_binary(symbols));
	return NULL;
}

static void write_mapping(struct code *code, uint32_t image)
{
	struct op_pprof *pprof = code->pprof;
	struct op_proto *proto = &pprof->proto;
	const struct op_profile *profile = pprof->locations.profile;
	const struct op_image_info *info = &profile->images.items[image];
	const char *id = op_profile_text(profile, info->key.id);
	const struct mapping *mapping = &code->mappings[image];
	size_t opened = op_proto_open(proto, OP_PPROF_MAPPING);

	op_proto_number(proto, MAPPING_ID, mapping->id);
	op_proto_number(proto, MAPPING_START, mapping->bias + mapping->start);
	op_proto_number(proto, MAPPING_LIMIT, mapping->bias + mapping->limit);
	op_proto_number(proto, MAPPING_OFFSET, mapping->offset);
	/* Readers open the file, and know the kernel by perf's name for it. */
	op_pprof_text(pprof, MAPPING_FILE,
		      info->key.kind == OP_IMAGE_KERNEL ?
			      "[kernel.kallsyms]" :
			      op_profile_text(profile, info->key.path));
	if (!strchr(id, ':')) /* else it is our own hash */
		op_pprof_text(pprof, MAPPING_BUILD_ID, id);
	/* Also for unnamed code, lest pprof guess at the nearest symbol. */
	op_proto_number(proto, MAPPING_HAS_FUNCTIONS, true);
	op_proto_number(proto, MAPPING_HAS_FILES, mapping->has_lines);
	op_proto_number(proto, MAPPING_HAS_LINES, mapping->has_lines);
	op_proto_number(proto, MAPPING_HAS_INLINES, mapping->has_lines);
	op_proto_close(proto, opened);
}

/* The first is to be the main program. */
static struct op_error *write_mappings(struct code *code)
{
	const struct op_profile *profile = code->pprof->locations.profile;
	op_auto(vector) OP_VECTOR(struct op_sort_entry) order = {};

	measure_mappings(code);
	for (size_t i = 0; i < profile->images.count; i++)
		if (code->mappings[i].used)
			OP_TRY(op_vector_push(
				&order,
				(struct op_sort_entry){
					~code->mappings[i].samples, i }));
	OP_TRY(op_sort(order.items, order.count));
	op_for_each (entry, &order) {
		code->mappings[entry->item].id = entry - order.items + 1;
		OP_TRY(place_mapping(code, entry->item));
		write_mapping(code, entry->item);
	}
	return NULL;
}

/* Where both names are the same, pprof cuts out all between <> and (). */
static struct function name_function(struct code *code, const char *name,
				     const char *mangled,
				     const struct op_source_file *file)
{
	struct function function = {};

	function.key.name = op_pprof_string(code->pprof, name);
	if (strcmp(name, mangled) != 0)
		function.key.system_name =
			op_pprof_string(code->pprof, mangled);
	if (file)
		function.key.file = op_pprof_string(code->pprof, file->path);
	return function;
}

/* The function at @place: @outer, or with NULL the one that is inlined there.
 */
static struct function describe(struct code *code,
				const struct op_located_function *outer,
				struct op_source_place place)
{
	const struct op_profile *profile = code->pprof->locations.profile;

	if (!outer)
		return name_function(
			code,
			op_demangle(place.function,
				    code->options->style.demangling,
				    &code->scratch),
			place.function, place.file);
	struct function function = name_function(
		code, outer->label, op_profile_text(profile, outer->key.name),
		place.file);

	function.start_line = place.file == outer->file ? outer->line : 0;
	return function;
}

static struct op_error *find_function(struct code *code,
				      const struct op_located_function *outer,
				      struct op_source_place place,
				      uint32_t *id)
{
	struct known_function fresh = {
		.key = { outer ? (uintptr_t)outer : (uintptr_t)place.function,
			 (uintptr_t)place.file }
	};
	uint32_t row = 0, position = 0;

	OP_TRY(op_table_intern(&code->known, &fresh, &row));
	if (!code->known.items[row].id) {
		struct function function = describe(code, outer, place);

		OP_TRY(op_table_intern(&code->functions, &function, &position));
		if (function.start_line)
			code->functions.items[position] = function;
		code->known.items[row].id = position + 1;
	}
	*id = code->known.items[row].id;
	return NULL;
}

static struct op_error *write_line(struct code *code,
				   const struct op_located_function *outer,
				   struct op_source_place place)
{
	struct op_proto *proto = &code->pprof->proto;
	uint32_t id = 0;

	OP_TRY(find_function(code, outer, place, &id));
	size_t opened = op_proto_open(proto, LOCATION_LINE);

	op_proto_number(proto, LINE_FUNCTION, id);
	op_proto_number(proto, LINE_NUMBER, place.line);
	op_proto_close(proto, opened);
	return NULL;
}

static struct op_error *write_location(struct code *code, size_t position)
{
	struct op_proto *proto = &code->pprof->proto;
	const struct op_locations *locations = &code->pprof->locations;
	const struct op_location *location = &locations->list.items[position];
	const struct op_located_function *outer =
		&locations->functions.items[location->function];
	const struct mapping *mapping = mapping_of(code, location);
	struct op_source_place own = op_location_line(location);
	size_t opened = op_proto_open(proto, OP_PPROF_LOCATION);

	op_proto_number(proto, LOCATION_ID, position + 1);
	op_proto_number(proto, LOCATION_MAPPING, mapping->id);
	op_proto_number(proto, LOCATION_ADDRESS,
			mapping->bias + location->address);
	for (uint32_t i = 0; i + 1 < location->place_count; i++)
		if (location->places[i].function &&
		    *location->places[i].function)
			OP_TRY(write_line(code, NULL, location->places[i]));
	own.file = own.file ?: outer->file;
	OP_TRY(write_line(code, outer, own));
	op_proto_close(proto, opened);
	return NULL;
}

static void write_function(struct op_proto *proto, uint32_t id,
			   const struct function *function)
{
	size_t opened = op_proto_open(proto, OP_PPROF_FUNCTION);

	op_proto_number(proto, FUNCTION_ID, id);
	op_proto_number(proto, FUNCTION_NAME, function->key.name);
	op_proto_number(proto, FUNCTION_SYSTEM_NAME, function->key.system_name);
	op_proto_number(proto, FUNCTION_FILE, function->key.file);
	op_proto_number(proto, FUNCTION_START_LINE, function->start_line);
	op_proto_close(proto, opened);
}

struct op_error *op_pprof_write_code(struct op_pprof *pprof,
				     const struct op_report_options *options)
{
	const struct op_locations *locations = &pprof->locations;
	op_auto(code) struct code code = {
		.pprof = pprof,
		.options = options,
		.mappings = calloc(locations->profile->images.count + 1,
				   sizeof(struct mapping)),
	};

	if (!code.mappings)
		return op_error_nomem();
	OP_TRY(write_mappings(&code));
	for (size_t i = 0; i < locations->list.count; i++)
		OP_TRY(write_location(&code, i));
	for (size_t i = 0; i < code.functions.count; i++)
		write_function(&pprof->proto, i + 1, &code.functions.items[i]);
	return NULL;
}
