/*
 * op_write_html_stacks.h: a profile's stacks as the one tree of functions that
 * page/stacks.js reads. Under its root are thread names, as in folded stacks.
 */
#ifndef OP_WRITE_HTML_STACKS_H
#define OP_WRITE_HTML_STACKS_H
#include "libop/format/op_write_html_data.h"
#include "libop/query/op_labels.h"

/** As KINDS in page/stacks.js. */
enum op_html_kind {
	OP_HTML_THREAD,
	OP_HTML_USER,
	OP_HTML_KERNEL,
	OP_HTML_JIT,
	OP_HTML_UNNAMED,
	OP_HTML_MARKER,
};

/** Functions that are alike in all but the row are one on the page. */
struct op_html_function {
	const char *name, *image;
	enum op_html_kind kind;
	uint32_t identity; /* keeps apart those that read alike; usually 0 */
	uint32_t row; /* of "functions", once that is added */
};

/** A zeroed one is empty. */
struct op_html_stacks {
	const struct op_profile *profile;
	struct op_labels labels;
	OP_VECTOR(struct op_html_function) functions;
	uint32_t *function_of_place; /* by op_place_number() */
	uint32_t *node_of_count; /* a row of "nodes" */
};

/** The caller clears @stacks, also after a failure. */
struct op_error *op_html_stacks_start(struct op_html_stacks *stacks,
				      const struct op_profile *profile);
void op_html_stacks_clear(struct op_html_stacks *stacks);
#define op_drop_html_stacks op_html_stacks_clear

/** Give each place on a stack its function, named as in other reports. */
struct op_error *op_html_stacks_name(struct op_html_stacks *stacks,
				     struct op_label_style style);
enum op_html_kind op_html_kind_of(const struct op_profile *profile,
				  const struct op_frame *frame);

/**
 * Once the places have functions, add the tables "functions", in order of name,
 * and "nodes", each before those that it calls. Sets node_of_count.
 */
struct op_error *op_html_stacks_add(struct op_html_stacks *stacks,
				    struct op_html_data *data);

/** The row of "functions" for @frame, once that table is added. */
static inline uint32_t op_html_function_row(const struct op_html_stacks *stacks,
					    const struct op_frame *frame)
{
	uint32_t place = op_place_number(stacks->profile, frame);

	return stacks->functions.items[stacks->function_of_place[place]].row;
}
#endif
