#include "libop/query/op_row_source.h"

#include "libop/query/op_images.h"
#include "libutil/op_file.h"

OP_DEFINE_VECTOR(code_addresses, struct op_code_address);

bool op_needs_places(const struct op_report_options *options)
{
	op_for_each (key, &options->sort)
		if (*key == OP_SORT_DEBUG)
			return true;
	return options->debug_info;
}

/* Inlined copies and the parts that a compiler splits off have no entry. */
static bool has_entry(const struct op_report *report, struct op_place function)
{
	const char *name = op_profile_text(report->profile, function.name);

	return !function.inlined && !strstr(name, ".cold") &&
	       !strstr(name, ".__part");
}

struct op_source_place op_function_source(const struct op_report *report,
					  struct op_place function,
					  struct op_source_chain chain)
{
	const char *name = op_profile_text(report->profile, function.name);

	if (chain.opening && has_entry(report, function))
		return *chain.opening;
	if (chain.count && !function.inlined)
		return chain.places[chain.count - 1];
	for (uint32_t i = 0; i < chain.count; i++)
		if (chain.places[i].function &&
		    !strcmp(chain.places[i].function, name))
			return chain.places[i];
	return (struct op_source_place){};
}

static struct op_error *list_addresses(const struct op_report *report,
				       const struct op_row *row,
				       struct code_addresses *addresses)
{
	struct op_code_address code = { row->key.place.image,
					row->key.place.start };

	if (row->key.place.bounded)
		OP_TRY(op_vector_push(addresses, code));
	for (uint32_t i = 0; i < row->child_count; i++) {
		code.address = report->children.items[row->first_child + i]
				       .key.address;
		OP_TRY(op_vector_push(addresses, code));
	}
	return NULL;
}

/* Takes from @chain what list_addresses() asked for, and returns the rest. */
static const struct op_source_chain *
set_places(struct op_report *report, const struct op_row *row,
	   const struct op_source_chain *chain)
{
	if (row->key.place.bounded)
		report->places[row->tallies] =
			op_function_source(report, row->key.place, *chain++);
	for (uint32_t i = 0; i < row->child_count; i++, chain++)
		if (chain->count)
			report->places[report->children
					       .items[row->first_child + i]
					       .tallies] = chain->places[0];
	return chain;
}

/* A kernel's function may start with room for a patch, which has no line. */
static struct op_error *skip_patch_room(const struct op_report *report,
					struct op_code_address *addresses,
					struct op_source_chain *chains)
{
	enum {
		PATCH_ROOM = 8
	};
	uint32_t at = 0;

	op_for_each (row, &report->rows) {
		const struct op_profile *profile = report->profile;

		if (row->key.place.bounded && !chains[at].count &&
		    op_image_is_kernel(
			    &profile->images.items[row->key.place.image]) &&
		    profile->functions.items[row->function].key.size >
			    PATCH_ROOM) {
			addresses[at].address += PATCH_ROOM;
			OP_TRY(op_source_lines_find(
				report->options->lines, &addresses[at], 1,
				OP_LINES_ONLY, &chains[at]));
		}
		at += row->key.place.bounded + row->child_count;
	}
	return NULL;
}

/* Inlines are slow to find, so only the starts that need them get them. */
static struct op_error *add_inlines(const struct op_report *report,
				    const struct op_code_address *addresses,
				    struct op_source_chain *chains)
{
	op_auto(vector) struct code_addresses starts = {};
	op_auto(vector) struct op_numbers positions = {};
	uint32_t at = 0;

	op_for_each (row, &report->rows) {
		if (row->key.place.bounded &&
		    (!has_entry(report, row->key.place) ||
		     (chains[at].count && !chains[at].opening))) {
			OP_TRY(op_vector_push(&starts, addresses[at]));
			OP_TRY(op_vector_push(&positions, at));
		}
		at += row->key.place.bounded + row->child_count;
	}
	op_auto(free) struct op_source_chain *found =
		calloc(starts.count + 1, sizeof(*found));

	if (!found)
		return op_error_nomem();
	OP_TRY(op_source_lines_find(report->options->lines, starts.items,
				    starts.count, OP_LINES_AND_INLINES, found));
	for (size_t i = 0; i < positions.count; i++)
		chains[positions.items[i]] = found[i];
	return NULL;
}

struct op_error *op_place_rows(struct op_report *report)
{
	op_auto(vector) struct code_addresses addresses = {};

	OP_TRY(op_vector_reserve(&addresses, report->rows.count + 1));
	op_for_each (row, &report->rows)
		OP_TRY(list_addresses(report, row, &addresses));
	op_auto(free) struct op_source_chain *chains =
		calloc(addresses.count + 1, sizeof(*chains));
	const struct op_source_chain *next = chains;

	report->places =
		calloc(report->tally_sets + 1, sizeof(*report->places));
	if (!chains || !report->places)
		return op_error_nomem();
	OP_TRY(op_source_lines_find(report->options->lines, addresses.items,
				    addresses.count, OP_LINES_ONLY, chains));
	OP_TRY(skip_patch_room(report, addresses.items, chains));
	OP_TRY(add_inlines(report, addresses.items, chains));
	op_for_each (row, &report->rows)
		next = set_places(report, row, next);
	return NULL;
}

const char *op_source_name(const struct op_report *report,
			   const struct op_source_file *file)
{
	const char *slash = strrchr(file->path, '/');

	return slash && !report->options->style.long_filenames ? slash + 1 :
								 file->path;
}

static bool find_offset(const struct op_elf *binary, uint64_t address,
			uint64_t size, uint64_t *ret)
{
	size_t count;
	const struct op_elf_load *load = op_elf_loads(binary, &count);

	for (; count--; load++)
		if (load->executable && size <= load->size &&
		    address - load->address <= load->size - size) {
			*ret = load->offset + (address - load->address);
			return true;
		}
	return false;
}

struct op_error *op_row_code(const struct op_report *report,
			     const struct op_row *row, struct op_buffer *code)
{
	const uint64_t longest = 64 << 20;
	struct op_symbols *symbols = NULL;
	uint64_t offset;

	code->count = 0;
	if (!row->key.place.bounded || row->key.place.inlined)
		return NULL;
	OP_TRY(op_source_lines_symbols(report->options->lines,
				       row->key.place.image, &symbols));
	struct op_elf *binary = symbols ? op_symbols_binary(symbols) : NULL;
	uint64_t size =
		report->profile->functions.items[row->function].key.size;

	if (!binary || size > longest ||
	    !find_offset(binary,
			 op_symbols_link_base(symbols) + row->key.place.start,
			 size, &offset))
		return NULL;
	OP_TRY(op_vector_reserve(code, size));
	if (op_read_at(op_elf_fd(binary), code->items, size, offset) &&
	    !op_elf_changed(binary))
		code->count = size;
	return NULL;
}
