#include "libop/format/op_gmon.h"

#include <ctype.h>
#include <inttypes.h>

#include "libop/image/op_elf_parts.h"
#include "libop/query/op_costs.h"
#include "libutil/op_sort.h"

enum {
	VERSION_OF_FORMAT = 1,
	TAG_HISTOGRAM = 0,
	TAG_ARC = 1,
	BIN_BYTES = 2, /* of code; gprof tells nothing finer apart */
	BIN_LIMIT = UINT16_MAX,
	/* gprof goes through all symbols for each histogram, so keep them few.
	 */
	LONGEST_GAP = 8192, /* in bins */
};

struct function {
	struct op_tally own;
	bool is_known; /* to gprof */
};

struct gmon {
	const struct op_gmon_request *request;
	struct op_buffer *file;
	struct op_costs costs;
	struct function *functions;
	OP_VECTOR(struct op_sort_entry) symbols; /* the bins where they start */
	OP_VECTOR(struct op_sort_entry) bins; /* each once; items are samples */
};

static void op_drop_gmon(struct gmon *gmon)
{
	op_drop_costs(&gmon->costs);
	free(gmon->functions);
	op_vector_clear(&gmon->symbols);
	op_vector_clear(&gmon->bins);
}

/* gprof takes other local names with a dot or a dollar sign for labels. */
static bool reads_as_function(const char *name)
{
	if (strchr(name, '$'))
		return false;
	for (name += strcspn(name, "."); *name == '.';) {
		if (op_starts_with(name, ".clone.") ||
		    op_starts_with(name, ".constprop."))
			name = strchr(name + 1, '.');
		if (!isdigit((unsigned char)name[1]))
			return false;
		name += 1 + strspn(name + 1, "0123456789");
	}
	return !*name;
}

static struct op_error *list_symbols(struct gmon *gmon)
{
	Elf *elf = op_elf_handle(gmon->request->elf);
	Elf_Scn *section = NULL;
	Elf_Data *data = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	while (!data &&
	       op_elf_next_section(gmon->request->elf, &section, &header))
		if (header.sh_type == SHT_SYMTAB)
			data = elf_getdata(section, NULL);
	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name =
			elf_strptr(elf, header.sh_link, symbol.st_name);
		struct op_sort_entry entry = { symbol.st_value / BIN_BYTES, 0 };

		if (name && *name && symbol.st_shndx != SHN_UNDEF &&
		    (GELF_ST_BIND(symbol.st_info) != STB_LOCAL ||
		     reads_as_function(name)))
			OP_TRY(op_vector_push(&gmon->symbols, entry));
	}
	return op_sort(gmon->symbols.items, gmon->symbols.count);
}

static uint64_t start_of(const struct gmon *gmon, uint32_t function)
{
	const struct op_locations *locations = gmon->request->locations;

	return locations->profile->images.items[gmon->request->image]
		       .link_base +
	       locations->functions.items[function].key.start;
}

static bool starts_a_symbol(const struct gmon *gmon, uint64_t bin)
{
	size_t after =
		op_sorted_after(gmon->symbols.items, gmon->symbols.count, bin);

	return after && gmon->symbols.items[after - 1].key == bin;
}

static uint32_t function_at(const struct gmon *gmon, uint32_t location)
{
	return gmon->request->locations->list.items[location].function;
}

/* To gprof, each symbol reaches to the next one that it knows. */
static void judge_functions(struct gmon *gmon, struct op_gmon_omission *ret)
{
	const struct op_locations *locations = gmon->request->locations;
	uint64_t most = 0;

	*ret = (struct op_gmon_omission){};
	op_for_each (cost, &gmon->costs.list)
		if (cost->key.callee == OP_NONE)
			op_tally_add(&gmon
					      ->functions[function_at(
						      gmon, cost->key.location)]
					      .own,
				     cost->tally);
	for (size_t i = 0; i < locations->functions.count; i++) {
		const struct op_located_function *located =
			&locations->functions.items[i];
		struct function *function = &gmon->functions[i];

		function->is_known =
			located->key.image == gmon->request->image &&
			located->key.name &&
			starts_a_symbol(gmon, start_of(gmon, i) / BIN_BYTES);
		if (function->is_known)
			continue;
		ret->samples += function->own.samples;
		if (function->own.samples > most)
			ret->example = located->label;
		most = OP_MAX(most, function->own.samples);
	}
}

/* A function that starts at an odd address takes the byte before it too. */
static uint64_t bin_of(const struct gmon *gmon, uint32_t position)
{
	const struct op_location *location =
		&gmon->request->locations->list.items[position];
	uint64_t bin = location->address / BIN_BYTES;
	bool is_first = bin == start_of(gmon, location->function) / BIN_BYTES;

	return bin - (!is_first && starts_a_symbol(gmon, bin));
}

static bool is_binned(const struct gmon *gmon, const struct op_cost *cost)
{
	if (cost->key.callee != OP_NONE)
		return false;
	const struct function *function =
		&gmon->functions[function_at(gmon, cost->key.location)];

	return function->is_known &&
	       op_percent(function->own,
			  gmon->request->locations->events.items->total) >=
		       gmon->request->threshold;
}

static struct op_error *too_many_samples(uint64_t bin)
{
	return op_error_hint(
		op_error_new(OP_ERROR_DATA,
			     "address 0x%" PRIx64
			     " has more samples than gprof can count",
			     bin * BIN_BYTES),
		"choose a shorter time with time:");
}

static struct op_error *fill_bins(struct gmon *gmon)
{
	const struct op_cost *costs = gmon->costs.list.items;
	typeof(gmon->bins) *bins = &gmon->bins;
	size_t kept = 0;

	op_for_each (cost, &gmon->costs.list)
		if (is_binned(gmon, cost))
			OP_TRY(op_vector_push(
				bins, (struct op_sort_entry){
					      bin_of(gmon, cost->key.location),
					      cost - costs }));
	OP_TRY(op_sort(bins->items, bins->count));
	op_for_each (entry, bins) {
		uint64_t samples = costs[entry->item].tally.samples;

		if (kept && bins->items[kept - 1].key == entry->key)
			samples += bins->items[--kept].item;
		if (samples > INT32_MAX)
			return too_many_samples(entry->key);
		bins->items[kept++] =
			(struct op_sort_entry){ entry->key, samples };
	}
	bins->count = kept;
	return NULL;
}

static struct op_error *put(struct gmon *gmon, uint64_t number, size_t size)
{
	bool big = op_elf_header(gmon->request->elf)->e_ident[EI_DATA] ==
		   ELFDATA2MSB;

	for (size_t i = 0; i < size; i++)
		OP_TRY(op_vector_push(gmon->file,
				      number >> 8 * (big ? size - 1 - i : i)));
	return NULL;
}

static struct op_error *put_address(struct gmon *gmon, uint64_t address)
{
	return put(gmon, address, op_elf_word_size(gmon->request->elf));
}

/* Write from @first to @last, and take from each bin what was written. */
static struct op_error *put_histogram(struct gmon *gmon,
				      struct op_sort_entry *first,
				      const struct op_sort_entry *last)
{
	static const char unit[15] = "samples";
	uint64_t end = last->key + 1;

	OP_TRY(put(gmon, TAG_HISTOGRAM, 1));
	OP_TRY(put_address(gmon, first->key * BIN_BYTES));
	OP_TRY(put_address(gmon, end * BIN_BYTES));
	OP_TRY(put(gmon, end - first->key, 4));
	OP_TRY(put(gmon, 1, 4)); /* samples a unit */
	OP_TRY(op_buffer_append(gmon->file, unit, sizeof(unit)));
	OP_TRY(put(gmon, '1', 1)); /* the unit's abbreviation */
	for (uint64_t bin = first->key; bin < end; bin++) {
		uint32_t samples = 0;

		if (bin == first->key) {
			samples = OP_MIN(first->item, BIN_LIMIT);
			first++->item -= samples;
		}
		OP_TRY(put(gmon, samples, 2));
	}
	return NULL;
}

/* gprof adds up histograms of one range, so a full bin is written repeatedly.
 */
static struct op_error *put_histograms(struct gmon *gmon)
{
	struct op_sort_entry *bins = gmon->bins.items;
	struct op_sort_entry none = {};

	if (!gmon->bins.count) /* gprof insists on one */
		return put_histogram(gmon, &none, &none);
	for (size_t first = 0; first < gmon->bins.count;) {
		size_t last = first;

		while (last + 1 < gmon->bins.count &&
		       bins[last].item <= BIN_LIMIT &&
		       bins[last + 1].item <= BIN_LIMIT &&
		       bins[last + 1].key - bins[last].key <= LONGEST_GAP)
			last++;
		do
			OP_TRY(put_histogram(gmon, &bins[first], &bins[last]));
		while (bins[first].item);
		first = last + 1;
	}
	return NULL;
}

static struct op_error *put_arc(struct gmon *gmon, const struct op_cost *cost)
{
	const struct op_locations *locations = gmon->request->locations;

	if (cost->key.callee == OP_NONE || cost->key.location == OP_NONE ||
	    !gmon->functions[cost->key.callee].is_known ||
	    !gmon->functions[function_at(gmon, cost->key.location)].is_known)
		return NULL;
	for (uint64_t left = cost->calls; left;) {
		uint32_t calls = OP_MIN(left, UINT32_MAX);

		OP_TRY(put(gmon, TAG_ARC, 1));
		OP_TRY(put_address(
			gmon,
			locations->list.items[cost->key.location].address));
		OP_TRY(put_address(gmon, start_of(gmon, cost->key.callee)));
		OP_TRY(put(gmon, calls, 4));
		left -= calls;
	}
	return NULL;
}

struct op_error *op_gmon_build(const struct op_gmon_request *request,
			       struct op_buffer *file,
			       struct op_gmon_omission *ret)
{
	static const char spare[12] = {};
	op_auto(gmon) struct gmon gmon = {
		.request = request,
		.file = file,
		.functions = calloc(request->locations->functions.count + 1,
				    sizeof(struct function)),
	};

	if (!gmon.functions)
		return op_error_nomem();
	OP_TRY(op_costs_find(request->locations, &gmon.costs));
	OP_TRY(list_symbols(&gmon));
	judge_functions(&gmon, ret);
	OP_TRY(fill_bins(&gmon));
	file->count = 0;
	OP_TRY(op_buffer_append(file, "gmon", 4));
	OP_TRY(put(&gmon, VERSION_OF_FORMAT, 4));
	OP_TRY(op_buffer_append(file, spare, sizeof(spare)));
	OP_TRY(put_histograms(&gmon));
	op_for_each (cost, &gmon.costs.list)
		OP_TRY(put_arc(&gmon, cost));
	return NULL;
}
