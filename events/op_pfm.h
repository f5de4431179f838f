/* op_pfm.h: libpfm4, for the files of this folder. */
#ifndef OP_PFM_H
#define OP_PFM_H
#include <linux/perf_event.h>
#include <stdbool.h>

/* libpfm4's copy of the kernel's header clashes with the original. */
#define __PERFMON_PERF_EVENT_H__ /* NOLINT */
#include <perfmon/pfmlib_perf_event.h>

/** Step *@ret, which starts zeroed, to the next unit mask of @event. */
bool op_pfm_next_mask(const pfm_event_info_t *event,
		      pfm_event_attr_info_t *ret);
#endif
