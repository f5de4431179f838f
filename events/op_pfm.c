#include "events/op_pfm.h"

#include <string.h>

enum {
	MASKS_IN_A_HINT = 12
};

/* libpfm4 works out all of an event's attributes to answer for each one. */
const struct op_pfm_masks *op_pfm_masks(const pfm_event_info_t *event)
{
	static struct op_pfm_masks masks;
	static int owner = -1;

	if (owner == event->idx)
		return &masks;
	owner = event->idx;
	masks.count = 0;
	for (int at = 0; at < event->nattrs; at++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(owner, at, PFM_OS_NONE, &mask) ==
			    PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK &&
		    op_failed(op_vector_push(&masks, mask)))
			break;
	}
	return &masks;
}

bool op_pfm_next_pmu(pfm_pmu_info_t *ret)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return false;
	for (int pmu = ret->pmu + 1; pmu < PFM_PMU_MAX; pmu++) {
		*ret = (pfm_pmu_info_t){ .size = sizeof(*ret) };
		if (pfm_get_pmu_info(pmu, ret) == PFM_SUCCESS &&
		    ret->is_present)
			return true;
	}
	return false;
}

struct op_error *op_pfm_hint_masks(struct op_error *err,
				   const pfm_event_info_t *event)
{
	op_auto(free) char *list = NULL;
	const struct op_pfm_masks *masks = op_pfm_masks(event);

	for (size_t i = 0; i < OP_MIN(masks->count, MASKS_IN_A_HINT); i++) {
		op_auto(free) char *before = list;

		list = op_format("%s%s%s", before ? before : "",
				 before ? ", " : "", masks->items[i].name);
	}
	if (!list)
		return op_error_hint(err, "it has no unit masks");
	return op_error_hint(
		err, "its unit masks are %s%s", list,
		masks->count > MASKS_IN_A_HINT ? " and more: see ophelp" : "");
}

/*
 * How many different masks are @number in their @bits. Above the lowest byte,
 * Intel's codes hold a threshold and flags, which OProfile's numbers left out.
 */
static int find_mask(const pfm_event_info_t *event, uint32_t number,
		     uint64_t bits, const char **name)
{
	uint64_t first = 0;
	int found = 0;

	op_for_each (mask, op_pfm_masks(event)) {
		if ((mask->code & bits) != number ||
		    (found && mask->code == first))
			continue;
		if (found++)
			continue;
		first = mask->code;
		*name = mask->name;
	}
	return found;
}

static bool is_sum_of_masks(const pfm_event_info_t *event, uint32_t number)
{
	uint64_t sum = 0;

	op_for_each (mask, op_pfm_masks(event))
		if (!(mask->code & ~(uint64_t)number))
			sum |= mask->code;
	return sum == number;
}

struct op_error *op_pfm_spell_mask(const char *name,
				   const pfm_event_info_t *event,
				   uint32_t number, char **ret)
{
	const char *mask = NULL;
	int found = find_mask(event, number, UINT64_MAX, &mask) ?:
			    find_mask(event, number, UINT8_MAX, &mask);

	if (found == 1)
		*ret = op_format("%s:%s", name, mask);
	else if (!found && is_sum_of_masks(event, number))
		*ret = op_format("%s:0x%x", name, number);
	else if (!op_pfm_masks(event)->count && event->code >> 8 == number)
		*ret = strdup(name); /* its only mask is part of its code */
	else
		return op_pfm_hint_masks(
			op_error_new(
				OP_ERROR_USAGE,
				found ? "several unit masks are 0x%x, so give one by name" :
					"it has no unit mask 0x%x on this CPU",
				number),
			event);
	return *ret ? NULL : op_error_nomem();
}
