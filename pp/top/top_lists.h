/* top_lists.h: a view summed into rows. Each fills empty @rows. */
#ifndef TOP_LISTS_H
#define TOP_LISTS_H
#include "pp/top/top_rows.h"
#include "pp/top/top_view.h"

/** Hottest first. With @totals, a function also counts for what it calls. */
struct op_error *top_list(const struct top_view *view, enum top_axis axis,
			  bool totals, struct op_label_style style,
			  struct top_rows *rows);
/** The callers and callees of the function with @key, as shares of its total.
 */
struct op_error *top_list_calls(const struct top_view *view, uint64_t key,
				struct op_label_style style,
				struct top_rows *rows);
#endif
