/* lines_support.h: a program whose lines are known, and chains as text. */
#ifndef LINES_SUPPORT_H
#define LINES_SUPPORT_H
#include "libop/image/op_lines.h"
#include "tests/unit/image_support.h"

/** Write lib.c, other.c and include/inner.h. The label "spot" has this chain:
 */
void lines_write_sources(void);
#define SPOT_CHAIN "inner include/inner.h:3, middle lib.c:4, outer lib.c:8"
#define SPOT_LINE "? include/inner.h:3"
/** The same, then build lib.so with the command @compiler. */
void lines_build(const char *compiler);

struct lines_image {
	struct op_symbols *symbols;
	struct op_lines *lines;
};

struct lines_image lines_open(const char *path, enum op_code code);
void op_drop_lines_image(struct lines_image *image);

/**
 * The chain at @address, with paths relative to the working directory and "?"
 * for what is unknown. Valid until the next call.
 */
const char *lines_at(const struct lines_image *image, uint64_t address,
		     enum op_lines_detail detail);
#define assert_chain(image, address, chain) \
	ck_assert_str_eq(lines_at(image, address, OP_LINES_AND_INLINES), chain)
#define assert_line(image, address, line) \
	ck_assert_str_eq(lines_at(image, address, OP_LINES_ONLY), line)

/** The program at @path has the whole chain at "spot", and nothing is amiss. */
void assert_spot(const char *path);
#endif
