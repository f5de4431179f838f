/* image_support.h: real ELF files for tests, and what binutils says of them. */
#ifndef IMAGE_SUPPORT_H
#define IMAGE_SUPPORT_H
#include <string.h>

#include "libop/image/op_symbols.h"
#include "tests/unit/unit.h"

/** Assembly for a function of @size bytes. */
#define ASM_FUNCTION(name, size)                                              \
	".type " #name ",%function\n" #name ": .fill " #size "\n.size " #name \
	"," #size "\n"
#define ASM_GLOBAL(name, size) ".globl " #name "\n" ASM_FUNCTION(name, size)

/** Build a library with a global shown() and a static hidden(). */
void image_make_library(const char *path, const char *flags);
/** The first line that a command prints; valid until the next call. */
OP_PRINTF(1) const char *image_ask(const char *format, ...);
/** The address of the symbol @name, by nm. */
uint64_t image_address(const char *path, const char *name);

/** The symbols of a binary that is at hand. @search may be NULL. */
struct op_symbols *image_open(const char *path, const struct op_search *search);
/** The symbols of a build whose files must be searched for. */
struct op_symbols *image_search(struct op_build build,
				const struct op_search *search);

/** The name at @address, or "?". */
const char *image_name(struct op_symbols *symbols, uint64_t address);
#define assert_name(symbols, address, name) \
	ck_assert_str_eq(image_name(symbols, address), name)
#define assert_explains(symbols, text) \
	assert_fails(op_symbols_explain(symbols), OP_ERROR_MISSING, text)

#define op_drop_search op_search_clear
#endif
