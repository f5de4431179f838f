#include "libop/image/op_lines_private.h"
#include "libop/image/op_symbols_private.h"

#define BLOCK_SIZE (16 << 10)

/* A tool such as prelink may have changed the binary since DWARF was split off.
 */
static struct op_error *find_moves(struct op_lines *lines)
{
	const struct op_dwarf_file *file = lines->file;
	op_auto(vector) struct op_code_sections run = {};

	if (op_elf_header(file->elf)->e_type == ET_REL)
		return NULL;
	OP_TRY(op_elf_place_code(file->elf, &run));
	op_elf_follow_binary(file->elf, op_symbols_binary(lines->symbols),
			     &run);
	for (size_t i = 0; i < run.count; i++) {
		struct op_code_section old = file->code.items[i];

		if (run.items[i].start == old.start &&
		    run.items[i].size == old.size)
			continue;
		OP_TRY(op_vector_push(&lines->moved, run.items[i]));
		OP_TRY(op_vector_push(&lines->vacated, old));
	}
	return NULL;
}

uint64_t op_lines_dwarf_address(const struct op_lines *lines, uint64_t address)
{
	op_for_each (section, &lines->moved)
		if (address - section->start < section->size)
			return address - section->bias;
	op_for_each (section, &lines->vacated)
		if (address - section->start < section->size)
			return 0;
	return address;
}

static struct op_error *open_files(struct op_lines *lines,
				   const struct op_search *search)
{
	op_auto(elf) struct op_elf *elf = NULL;

	OP_TRY(op_symbols_dwarf_file(lines->symbols, search, &elf));
	if (elf)
		lines->file = op_dwarf_open(elf, &lines->trouble);
	if (lines->file) {
		GElf_Shdr header;

		lines->is_go =
			op_elf_find_section(elf, ".go.buildinfo", &header);
		OP_TRY(find_moves(lines));
		op_lines_open_alt(lines, search);
	}
	if (lines->trouble && lines->trouble->kind == OP_ERROR_NOMEM)
		return op_take(&lines->trouble);
	return NULL;
}

struct op_error *op_lines_open(struct op_symbols *symbols,
			       const struct op_search *search,
			       struct op_lines **ret)
{
	static const struct op_search usual_places = {};
	op_auto(lines) struct op_lines *lines = calloc(1, sizeof(*lines));

	if (!lines)
		return op_error_nomem();
	lines->symbols = symbols;
	lines->code = symbols->build.code;
	lines->owner = symbols->build.owner;
	if (search && search->root && !(lines->root = strdup(search->root)))
		return op_error_nomem();
	search = search ?: &usual_places;
	lines->root_is_archive = search->root_is_archive;
	lines->shows_progress = search->shows_progress;
	lines->visitor = search->visitor;
	OP_TRY(open_files(lines, search));
	*ret = op_take(&lines);
	return NULL;
}

void op_lines_expect_inlines(struct op_lines *lines)
{
	if (lines->file)
		op_dwarf_expect_info(lines->file);
}

bool op_lines_has_dwarf(const struct op_lines *lines)
{
	return lines->file != NULL;
}

/* A split unit leaves its addresses behind, for the linker to fill in. */
bool op_lines_may_be_split(const struct op_lines *lines)
{
	return lines->file && lines->file->sections[OP_DEBUG_ADDR].size;
}

void op_lines_close(struct op_lines *lines)
{
	if (!lines)
		return;
	op_unit_cache_clear(&lines->cache);
	op_dwarf_close(lines->file);
	op_dwarf_close(lines->alt);
	op_dwarf_close(lines->package);
	op_error_destroy(lines->trouble);
	op_vector_clear(&lines->moved);
	op_vector_clear(&lines->vacated);
	op_vector_clear(&lines->listed);
	op_vector_clear(&lines->unlisted);
	op_strings_clear(&lines->paths);
	op_vector_clear(&lines->sources);
	op_for_each (block, &lines->blocks)
		free(*block);
	op_vector_clear(&lines->blocks);
	free(lines->root);
	free(lines);
}

struct op_error *op_lines_explain(const struct op_lines *lines)
{
	const struct op_error *trouble = lines->trouble;

	if (!lines->file)
		return op_symbols_explain_missing(lines->symbols,
						  "has no line numbers");
	if (!trouble)
		return NULL;
	struct op_error *err =
		op_error_new(trouble->kind, "%s", trouble->message);

	return trouble->hint ? op_error_hint(err, "%s", trouble->hint) : err;
}

static struct op_error *add_block(struct op_lines *lines, size_t size)
{
	OP_TRY(op_vector_reserve(&lines->blocks, 1));
	void *block = malloc(size);

	if (!block)
		return op_error_nomem();
	lines->blocks.items[lines->blocks.count++] = block;
	lines->block_used = 0;
	lines->block_size = size;
	return NULL;
}

void *op_lines_allocate(struct op_lines *lines, size_t size)
{
	size += -size % sizeof(void *);
	if (size > lines->block_size - lines->block_used &&
	    !op_dwarf_note(&lines->trouble,
			   add_block(lines, OP_MAX(size, BLOCK_SIZE))))
		return NULL;
	char *block = lines->blocks.items[lines->blocks.count - 1];

	lines->block_used += size;
	return block + lines->block_used - size;
}

const char *op_lines_keep(struct op_lines *lines, const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = op_lines_allocate(lines, size);

	return copy ? memcpy(copy, text, size) : NULL;
}

bool op_lines_file_changed(struct op_dwarf_file *file)
{
	if (!file || !op_elf_changed(file->elf))
		return false;
	op_dwarf_ok(file, op_error_new(OP_ERROR_DATA,
				       "%s changed while it was being read",
				       op_elf_path(file->elf)));
	return true;
}
