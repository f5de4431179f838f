/* op_symbols_private.h: what the parts of op_symbols share. */
#ifndef OP_SYMBOLS_PRIVATE_H
#define OP_SYMBOLS_PRIVATE_H
#include "libop/image/op_exidx.h"
#include "libop/image/op_fde.h"
#include "libop/image/op_go_table.h"
#include "libop/image/op_plt.h"
#include "libop/image/op_symtab.h"

/** Sources of functions. An address is named by the first that holds it. */
enum op_layer {
	OP_LAYER_STATIC,
	OP_LAYER_DYNAMIC,
	OP_LAYER_MINI, /* after .dynsym, since it keeps the private aliases */
	OP_LAYERS
};

struct op_symbols {
	struct op_build build; /* its texts lie in build_texts */
	struct op_texts build_texts;
	struct op_elf *binary;
	struct op_symtab *layers[OP_LAYERS]; /* each may be NULL */

	/* What the binary itself tells of code that the layers leave out: */
	struct op_go_table *go; /* or NULL */
	bool has_sought_go;
	struct op_plt plt;
	struct op_fdes fdes;
	struct op_exidx exidx;
	struct op_buffer stub_name;

	const char *package_root; /* NULL if no package is to be named */
	bool has_servers;
	struct op_texts places; /* where we looked */
	struct op_texts findings; /* why a file there gave no names, or few */
};

/** Whether the id of @build is a build-id, rather than a hash or unknown. */
bool op_build_has_build_id(const struct op_build *build);
bool op_symbols_complete(const struct op_symbols *symbols);

/**
 * Keep the cause of @err, if any, for op_symbols_explain(). Returns only
 * OP_ERROR_NOMEM, as do the functions below.
 */
struct op_error *op_symbols_note(struct op_symbols *symbols,
				 struct op_error *err);
/** Take from @elf, which is of the right build, what is richer than we have. */
struct op_error *op_symbols_take(struct op_symbols *symbols,
				 struct op_elf *elf);
/** Read what the binary says of itself; once, when it has been found. */
struct op_error *op_symbols_add_own_tables(struct op_symbols *symbols,
					   bool preserve);
/** Take the files of this build from wherever they may be. */
struct op_error *op_symbols_search(struct op_symbols *symbols,
				   const struct op_search *search);

/**
 * Get ready to use the binary's own tables, if there is a binary. With
 * @preserve, small ones are read now, to outlive the file's content.
 */
void op_stripped_open(struct op_symbols *symbols, bool preserve);
void op_stripped_clear(struct op_symbols *symbols);
/** As op_symbols_find(), by Go's table and the PLT. */
bool op_stripped_find_listed(struct op_symbols *symbols, uint64_t address,
			     struct op_symbol *ret);
/** Likewise by the unwind tables, which name nothing outside the vdso. */
bool op_stripped_find_frame(struct op_symbols *symbols, uint64_t address,
			    struct op_symbol *ret);
/** Cut @symbol short if its size takes in a function that was stripped. */
void op_stripped_trim(struct op_symbols *symbols, struct op_symbol *symbol);

/**
 * Fails, with both ids in the message, unless @elf is proved to be the binary
 * of @build or its debug file.
 */
struct op_error *op_build_match(const struct op_build *build,
				struct op_elf *elf);
/** Fails unless the owner of @elf may name the samples of @build. */
struct op_error *op_build_trust(const struct op_build *build,
				const struct op_elf *elf);
#endif
