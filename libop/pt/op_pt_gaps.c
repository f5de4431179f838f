/* Why a trace has gaps, and what to do about them. */
#include <inttypes.h>

#include "libop/pt/op_pt_private.h"

static const struct {
	const char *reason, *cure;
} kinds[OP_PT_GAPS] = {
	[OP_PT_GAP_OVERFLOW] = { "overflow in the CPU",
				 "record less: without cyc, with a higher cyc_thresh or mtc_period, or with an address filter" },
	[OP_PT_GAP_DAMAGE] = { "damaged packet", NULL },
	[OP_PT_GAP_MISMATCH] = { "the packets do not fit the code",
				 "either the trace is damaged, or the code was rewritten while it ran" },
	[OP_PT_GAP_LOST] = { "lost trace data",
			     "record with a larger buffer, or record less" },
	[OP_PT_GAP_SNAPSHOT] = { "between snapshots", NULL },
	[OP_PT_GAP_UNSYNCED] = { "no synchronisation point yet", NULL },
};

const char *op_pt_gap_reason(const struct op_pt_step *gap)
{
	return gap->block ? gap->block->image->reason :
			    kinds[gap->count].reason;
}

void op_pt_count_gap(struct op_pt_trace *trace, const struct op_pt_step *gap)
{
	++*(gap->block ? &gap->block->image->gaps : &trace->gaps[gap->count]);
}

void op_pt_forget_gaps(struct op_pt_trace *trace)
{
	memset(trace->gaps, 0, sizeof(trace->gaps));
	op_for_each (image, &trace->images.all)
		(*image)->gaps = 0;
}

static void tell(const struct op_notifier *notifier, uint64_t count,
		 const char *reason, const char *cure)
{
	if (count)
		op_notify(notifier, "%" PRIu64 " gap%s: %s%s%s", count,
			  count > 1 ? "s" : "", reason, cure ? "; " : "",
			  cure ?: "");
}

void op_pt_account(const struct op_pt_trace *trace,
		   const struct op_notifier *notifier)
{
	for (size_t i = 0; i < OP_PT_GAPS; i++)
		tell(notifier, trace->gaps[i], kinds[i].reason, kinds[i].cure);
	op_for_each (image, &trace->images.all)
		tell(notifier, (*image)->gaps, (*image)->reason,
		     (*image)->cure);
}
