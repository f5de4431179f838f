/*
 * symbolize [--lines-only] FILE < ADDRESSES
 *
 * Prints the inline chain of each hexadecimal address as llvm-symbolizer does:
 * for each place its function, then FILE:LINE, and a blank line after the
 * chain. Addresses in a module count from the start of its text.
 */
#include <inttypes.h>
#include <string.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_lines.h"

OP_DEFINE_VECTOR(addresses, uint64_t);

static void print_chain(const struct op_source_chain *chain)
{
	for (uint32_t i = 0; i < chain->count; i++) {
		const struct op_source_place *place = &chain->places[i];

		printf("%s\n%s:%" PRIu32 "\n", place->function ?: "??",
		       place->file ? place->file->path : "??", place->line);
	}
	puts(chain->count ? "" : "??\n??:0\n");
}

static struct op_error *read_addresses(uint64_t base, struct addresses *ret)
{
	char line[64];

	while (fgets(line, sizeof(line), stdin))
		OP_TRY(op_vector_push(ret, strtoull(line, NULL, 16) - base));
	return NULL;
}

static struct op_error *print_chains(struct op_lines *lines, uint64_t base,
				     enum op_lines_detail detail)
{
	op_auto(vector) struct addresses addresses = {};

	OP_TRY(read_addresses(base, &addresses));
	op_auto(free) struct op_source_chain *chains =
		calloc(addresses.count + 1, sizeof(*chains));

	if (!chains)
		return op_error_nomem();
	OP_TRY(op_lines_find(lines, addresses.items, addresses.count, detail,
			     chains));
	for (size_t i = 0; i < addresses.count; i++)
		print_chain(&chains[i]);
	return op_lines_explain(lines);
}

static enum op_code code_of(const struct op_elf *elf)
{
	GElf_Shdr header;

	if (op_elf_header(elf)->e_type == ET_REL)
		return OP_CODE_MODULE;
	return op_elf_find_section(elf, "__ksymtab", &header) ? OP_CODE_KERNEL :
								OP_CODE_USER;
}

static struct op_error *symbolize(const char *path, enum op_lines_detail detail)
{
	op_auto(elf) struct op_elf *elf = NULL;
	op_auto(symbols) struct op_symbols *symbols = NULL;
	op_auto(lines) struct op_lines *lines = NULL;

	OP_TRY(op_elf_open_path(path, &elf));
	struct op_build build = { .code = code_of(elf),
				  .path = path,
				  .id = op_elf_build_id(elf),
				  .debuglink = "",
				  .kernel_release = "" };

	OP_TRY(op_symbols_open(&build, elf, NULL, &symbols));
	OP_TRY(op_lines_open(symbols, NULL, &lines));
	return print_chains(lines, op_symbols_link_base(symbols), detail);
}

int main(int argc, char **argv)
{
	bool lines_only = argc == 3 && !strcmp(argv[1], "--lines-only");

	if (argc != 2 + lines_only) {
		fputs("usage: symbolize [--lines-only] FILE < ADDRESSES\n",
		      stderr);
		return 2;
	}
	op_auto(error) struct op_error *err =
		symbolize(argv[argc - 1],
			  lines_only ? OP_LINES_ONLY : OP_LINES_AND_INLINES);

	if (err)
		fprintf(stderr, "symbolize: %s\n", err->message);
	return err != NULL;
}
