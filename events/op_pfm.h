/* op_pfm.h: libpfm4, for the files of this folder. */
#ifndef OP_PFM_H
#define OP_PFM_H
#include <linux/perf_event.h>

#include "libutil/op_text.h"

/* libpfm4's copy of the kernel's header clashes with the original. */
#define __PERFMON_PERF_EVENT_H__ /* NOLINT */
#include <perfmon/pfmlib_perf_event.h>

OP_DEFINE_VECTOR(op_pfm_masks, pfm_event_attr_info_t);

/** The unit masks of @event, valid until a call for another event. */
const struct op_pfm_masks *op_pfm_masks(const pfm_event_info_t *event);

/** Step *@ret, which starts zeroed, to the next PMU of this machine. */
bool op_pfm_next_pmu(pfm_pmu_info_t *ret);

/** Say in the cure of @err which unit masks @event has. */
OP_FAILS struct op_error *op_pfm_hint_masks(struct op_error *err,
					    const pfm_event_info_t *event);
/**
 * Spell the event @name with its unit mask @number for libpfm4, which would
 * take any number. Fails with OP_ERROR_USAGE unless that is one of its masks or
 * a sum of them. The caller frees *@ret.
 */
struct op_error *op_pfm_spell_mask(const char *name,
				   const pfm_event_info_t *event,
				   uint32_t number, char **ret);
#endif
