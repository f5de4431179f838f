/* opreport_sides.h: which words of the command line choose old and new runs. */
#ifndef OPREPORT_SIDES_H
#define OPREPORT_SIDES_H
#include "libop/query/op_change.h"
#include "pp/pp_common.h"

struct opreport_run {
	enum op_side side;
	char *name; /* to show */
	struct op_texts
		words; /* of its specification, besides the common ones */
	char *session_dir; /* in place of the option's, or NULL */
};

/** A zeroed one is empty, and asks for no comparison. */
struct opreport_sides {
	bool of_fleet; /* so no operand is a directory */
	struct op_texts common;
	OP_VECTOR(struct opreport_run) runs; /* the old first */
	char *operands[OP_SIDES]; /* that are still to be looked up */
};

/**
 * Sort @words into the common ones and the rest: those in braces, or with
 * @compare two operands, which are looked for from @words[@first] on.
 */
struct op_error *opreport_sides_parse(const char *const *words, bool compare,
				      size_t first,
				      struct opreport_sides *sides);
/** Turn the operands into runs. Names are of sessions in @session_dir. */
struct op_error *opreport_sides_resolve(struct opreport_sides *sides,
					const char *session_dir);
/** The last of @run's own words with @tag, such as "time:", or NULL. */
const char *opreport_run_word(const struct opreport_run *run, const char *tag);
void opreport_sides_clear(struct opreport_sides *sides);
#endif
