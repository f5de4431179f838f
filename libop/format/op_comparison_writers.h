/* op_comparison_writers.h: the layouts of comparisons in text and XML. */
#ifndef OP_COMPARISON_WRITERS_H
#define OP_COMPARISON_WRITERS_H
#include "libop/format/op_formats.h"
#include "libop/query/op_share_diff.h"
#include "libutil/op_units.h"

struct op_error *op_write_comparison_text(FILE *out,
					  const struct op_document *document);
struct op_error *op_write_comparison_xml(FILE *out,
					 const struct op_document *document);
/** OProfile's layout for { OLD } { NEW }. */
struct op_error *op_write_share_diff(FILE *out,
				     const struct op_share_diff *diff,
				     struct op_text_layout layout);

/** Like "1.25s to 2.50s, +100.0% (2.00x; +91.2% to +109.3%)". */
char *op_change_text(const struct op_comparison *comparison,
		     const struct op_change *change);
#endif
