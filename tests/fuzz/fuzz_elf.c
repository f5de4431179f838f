/*
 * Names and lines from an ELF file: symbols, PLTs, function bounds, Go's table,
 * MiniDebugInfo and DWARF.
 */
#include "libop/image/op_lines.h"
#include "tests/fuzz/binary.h"

static bool find_names(struct op_symbols *symbols, const uint64_t *addresses)
{
	bool found = false;

	for (size_t i = 0; i < FUZZ_ADDRESSES; i++) {
		struct op_symbol symbol;
		struct op_go_frame frame;

		if (op_symbols_go_frame(symbols, addresses[i], &frame))
			fuzz_use(frame.function);
		if (!op_symbols_find(symbols, addresses[i], &symbol))
			continue;
		fuzz_assert(addresses[i] - symbol.start < symbol.size);
		found |= strlen(symbol.name) > 0;
	}
	op_error_destroy(op_symbols_explain(symbols));
	return found;
}

static bool use_place(const struct op_source_place *place)
{
	fuzz_use(place->function);
	fuzz_use(place->file ? place->file->path : NULL);
	return place->line;
}

static bool find_lines(struct op_symbols *symbols,
		       const struct op_search *search,
		       const uint64_t *addresses, enum op_lines_detail detail)
{
	op_auto(lines) struct op_lines *lines = NULL;
	struct op_source_chain chains[FUZZ_ADDRESSES];
	bool found = false;

	fuzz_must(op_lines_open(symbols, search, &lines));
	fuzz_must(op_lines_find(lines, addresses, FUZZ_ADDRESSES, detail,
				chains));
	for (size_t i = 0; i < FUZZ_ADDRESSES; i++) {
		for (size_t depth = 0; depth < chains[i].count; depth++)
			found |= use_place(&chains[i].places[depth]);
		if (chains[i].opening)
			use_place(chains[i].opening);
	}
	op_error_destroy(op_lines_explain(lines));
	return found;
}

static void put_beside(const char *name, struct op_reader in)
{
	if (op_reader_left(&in))
		fuzz_write(name, in);
	else
		unlink(name);
}

/*
 * A byte that picks the kind of code, and whether and how lines are read; the
 * file; and any split DWARF.
 */
FUZZ_TARGET(elf)
{
	unsigned int choice = op_read_uint(&in, 1);
	op_auto(elf) struct op_elf *elf = fuzz_elf(fuzz_cut(&in, "<.dwo>"));
	op_auto(symbols) struct op_symbols *symbols = NULL;
	const struct op_search search = {};
	struct op_build build = { .code = choice / 4 % 3,
				  .path = "/binary",
				  .kernel_release = "" };
	uint64_t addresses[FUZZ_ADDRESSES];

	put_beside("out.dwo", fuzz_cut(&in, "<.dwp>"));
	put_beside("binary.dwp", in);
	if (!elf || !fuzz_accepts(op_elf_id(elf, &build.id)))
		return false;
	build.debuglink = op_elf_debuglink(elf, &build.debuglink_crc) ?: "";
	fuzz_must(op_symbols_open(&build, elf, &search, &symbols));
	for (size_t i = 0; i < FUZZ_ADDRESSES; i++)
		addresses[i] =
			fuzz_address(elf, i) - op_symbols_link_base(symbols);
	bool has_names = find_names(symbols, addresses);

	if (!(choice & 1))
		return has_names;
	return find_lines(symbols, &search, addresses,
			  choice & 2 ? OP_LINES_AND_INLINES : OP_LINES_ONLY);
}
