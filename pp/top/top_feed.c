#include "pp/top/top_feed.h"

void top_snapshot_clear(struct top_snapshot *snapshot)
{
	op_selection_clear(&snapshot->selection);
	op_unnamed_clear(&snapshot->unnamed);
	*snapshot = (struct top_snapshot){};
}

struct op_error *top_snapshot_name(struct top_snapshot *snapshot,
				   const struct pp_source *source)
{
	const struct op_naming naming = { &source->search,
					  OP_PERCENT_THAT_MATTERS,
					  source->verbose };

	op_unnamed_clear(&snapshot->unnamed);
	return op_name_frames(&snapshot->selection.profile, &naming,
			      &snapshot->unnamed);
}
