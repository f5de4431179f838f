#include "libop/image/op_symbols.h"

#include <string.h>

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_minidebug.h"
#include "libop/image/op_symbols_private.h"

void op_search_clear(struct op_search *search)
{
	op_texts_clear(&search->debug_dirs);
	op_texts_clear(&search->image_paths);
	op_texts_clear(&search->files);
	free(op_take(&search->root));
}

bool op_symbols_complete(const struct op_symbols *symbols)
{
	const struct op_symtab *table = symbols->layers[OP_LAYER_STATIC];

	return table && table->complete;
}

struct op_error *op_symbols_note(struct op_symbols *symbols,
				 struct op_error *err)
{
	if (!err || err->kind == OP_ERROR_NOMEM)
		return err;
	op_auto(error) struct op_error *finding = err;

	if (op_texts_contain(&symbols->findings, finding->message))
		return NULL;
	return op_texts_add(&symbols->findings, "%s", finding->message);
}

/* Make the table of @kind in @elf the one of @layer, if it is richer. */
static struct op_error *offer_table(struct op_symbols *symbols,
				    enum op_layer layer, struct op_elf *elf,
				    enum op_symtab_kind kind)
{
	op_auto(symtab) struct op_symtab *table = NULL;
	struct op_symtab *old = symbols->layers[layer];

	OP_TRY(op_symtab_open(elf, symbols->binary, kind, &table));
	bool partial = !table->complete && layer == OP_LAYER_STATIC;

	if (table->complete ||
	    table->functions.count > (old ? old->functions.count : 0)) {
		symbols->layers[layer] = table;
		table = old;
	}
	if (partial)
		return op_error_new(OP_ERROR_MISSING, "%s is partly stripped",
				    op_elf_path(elf));
	return NULL;
}

struct op_error *op_symbols_take(struct op_symbols *symbols, struct op_elf *elf)
{
	enum op_symtab_kind kind = symbols->build.code == OP_CODE_KERNEL ?
					   OP_SYMTAB_KERNEL :
					   OP_SYMTAB_STATIC;

	if (!symbols->binary && !op_elf_is_debug_file(elf))
		symbols->binary = op_elf_hold(elf);
	if (op_symbols_complete(symbols))
		return NULL;
	return op_symbols_note(
		symbols, offer_table(symbols, OP_LAYER_STATIC, elf, kind));
}

/* Point *@text at a copy that @symbols owns. */
static struct op_error *own(struct op_symbols *symbols, const char **text)
{
	struct op_texts *texts = &symbols->build_texts;

	OP_TRY(op_texts_add(texts, "%s", *text ?: ""));
	*text = texts->items[texts->count - 1];
	return NULL;
}

static struct op_error *copy_build(struct op_symbols *symbols,
				   const struct op_build *build)
{
	symbols->build = *build;
	OP_TRY(own(symbols, &symbols->build.path));
	OP_TRY(own(symbols, &symbols->build.id));
	OP_TRY(own(symbols, &symbols->build.debuglink));
	return own(symbols, &symbols->build.kernel_release);
}

static struct op_error *offer_minidebug(struct op_symbols *symbols)
{
	op_auto(elf) struct op_elf *elf = NULL;

	OP_TRY(op_minidebug_open(symbols->binary, &elf));
	return elf ? offer_table(symbols, OP_LAYER_MINI, elf, OP_SYMTAB_MINI) :
		     NULL;
}

static struct op_error *add_exported(struct op_symbols *symbols)
{
	if (symbols->build.has_exported && !symbols->layers[OP_LAYER_MINI])
		return NULL;
	struct op_error *err = offer_table(symbols, OP_LAYER_DYNAMIC,
					   symbols->binary, OP_SYMTAB_DYNAMIC);

	if (err && err->kind == OP_ERROR_MISSING) {
		op_error_destroy(err); /* a static program has none */
		return NULL;
	}
	return op_symbols_note(symbols, err);
}

struct op_error *op_symbols_add_own_tables(struct op_symbols *symbols,
					   bool preserve)
{
	if (!symbols->binary || symbols->build.code != OP_CODE_USER)
		return NULL;
	op_stripped_open(symbols, preserve);
	if (op_symbols_complete(symbols))
		return NULL;
	OP_TRY(op_symbols_note(symbols, offer_minidebug(symbols)));
	return add_exported(symbols);
}

struct op_error *op_symbols_open(const struct op_build *build,
				 struct op_elf *binary,
				 const struct op_search *search,
				 struct op_symbols **ret)
{
	static const struct op_search usual_places = {};
	op_auto(symbols) struct op_symbols *symbols =
		calloc(1, sizeof(*symbols));

	if (!symbols)
		return op_error_nomem();
	OP_TRY(copy_build(symbols, build));
	if (binary) {
		symbols->binary = op_elf_hold(binary);
		if (!*symbols->build.id)
			symbols->build.id = op_elf_build_id(binary);
		OP_TRY(op_symbols_take(symbols, binary));
	}
	if (!op_symbols_complete(symbols))
		OP_TRY(op_symbols_search(symbols, search ?: &usual_places));
	OP_TRY(op_symbols_add_own_tables(symbols, binary != NULL));
	*ret = op_take(&symbols);
	return NULL;
}

void op_symbols_close(struct op_symbols *symbols)
{
	if (!symbols)
		return;
	for (int layer = 0; layer < OP_LAYERS; layer++)
		op_symtab_close(symbols->layers[layer]);
	op_stripped_clear(symbols);
	op_elf_close(symbols->binary);
	op_texts_clear(&symbols->build_texts);
	op_texts_clear(&symbols->places);
	op_texts_clear(&symbols->findings);
	free(symbols);
}

static bool find_in_layers(struct op_symbols *symbols, uint64_t address,
			   struct op_symbol *ret)
{
	uint64_t base = op_symbols_link_base(symbols);

	for (int layer = 0; layer < OP_LAYERS; layer++) {
		struct op_symtab *table = symbols->layers[layer];
		struct op_symbol symbol;

		if (!table || !op_symtab_find(table, base + address, &symbol))
			continue;
		symbol.start -= base;
		if (!table->complete)
			op_stripped_trim(symbols, &symbol);
		if (address - symbol.start < symbol.size) {
			*ret = symbol;
			return true;
		}
	}
	return false;
}

bool op_symbols_find(struct op_symbols *symbols, uint64_t address,
		     struct op_symbol *ret)
{
	return find_in_layers(symbols, address, ret) ||
	       op_stripped_find_listed(symbols, address, ret) ||
	       op_stripped_find_frame(symbols, address, ret);
}

bool op_symbols_find_name(struct op_symbols *symbols, uint64_t address,
			  struct op_symbol *ret)
{
	struct op_symbol symbol;

	if (!(find_in_layers(symbols, address, &symbol) ||
	      op_stripped_find_listed(symbols, address, &symbol)) ||
	    !*symbol.name)
		return false;
	*ret = symbol;
	return true;
}

enum op_symbol_source op_symbols_source(const struct op_symbols *symbols)
{
	if (op_symbols_complete(symbols))
		return OP_SOURCE_COMPLETE;
	if (symbols->go || symbols->layers[OP_LAYER_MINI])
		return OP_SOURCE_RUNTIME;
	return op_symbols_path(symbols) ? OP_SOURCE_EXPORTED : OP_SOURCE_NONE;
}

const char *op_symbols_path(const struct op_symbols *symbols)
{
	for (int layer = 0; layer < OP_LAYERS; layer++)
		if (symbols->layers[layer])
			return symbols->layers[layer]->path;
	return symbols->go ? op_elf_path(symbols->binary) : NULL;
}

struct op_elf *op_symbols_binary(const struct op_symbols *symbols)
{
	return symbols->binary;
}

uint64_t op_symbols_link_base(const struct op_symbols *symbols)
{
	const struct op_symtab *table = symbols->layers[OP_LAYER_STATIC];

	return table ? table->stext : 0;
}
