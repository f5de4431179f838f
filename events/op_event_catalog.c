#include "events/op_event_catalog.h"

#include <ctype.h>
#include <string.h>

#include "events/op_event_names.h"
#include "events/op_pfm.h"

struct visit {
	op_event_visitor *call;
	void *context;
};

static void op_drop_listed(struct op_listed_event *event)
{
	op_vector_clear(&event->masks);
}

static struct op_error *visit_name(struct visit visit, const char *name)
{
	return visit.call(visit.context,
			  &(struct op_listed_event){ .name = name });
}

static struct op_error *visit_pfm_event(struct visit visit,
					const pfm_pmu_info_t *pmu, int index)
{
	pfm_event_info_t info = { .size = sizeof(info) };

	if (pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
		return NULL;
	if (pmu->type == PFM_PMU_TYPE_OS_GENERIC &&
	    (op_is_portable_event(info.name) ||
	     !strcmp(info.desc, "tracepoint")))
		return NULL;
	op_auto(free) char *name =
		pmu->type == PFM_PMU_TYPE_UNCORE ?
			op_format("%s::%s", pmu->name, info.name) :
			strdup(info.name);
	op_auto(listed) struct op_listed_event event = { .name = name,
							 .description =
								 info.desc };

	if (!name)
		return op_error_nomem();
	op_for_each (mask, op_pfm_masks(&info))
		OP_TRY(op_vector_push(
			&event.masks,
			(struct op_listed_mask){ mask->name, mask->desc,
						 mask->code, mask->is_dfl }));
	return visit.call(visit.context, &event);
}

/* A server has dozens of like units, such as skx_unc_cha0 to 27. */
static bool repeats_unit_0(const pfm_pmu_info_t *pmu)
{
	const char *number = pmu->name + strlen(pmu->name);

	while (number > pmu->name && isdigit((unsigned char)number[-1]))
		number--;
	return pmu->type == PFM_PMU_TYPE_UNCORE && *number && *number != '0';
}

static struct op_error *visit_pfm(struct visit visit)
{
	for (pfm_pmu_info_t pmu = { 0 }; op_pfm_next_pmu(&pmu);) {
		if (pmu.pmu == PFM_PMU_PERF_EVENT_RAW || repeats_unit_0(&pmu))
			continue;
		for (int at = pmu.first_event; at != -1;
		     at = pfm_get_event_next(at))
			OP_TRY(visit_pfm_event(visit, &pmu, at));
	}
	return NULL;
}

static struct op_error *visit_aliases(struct visit visit,
				      const struct op_pmu *pmu)
{
	op_auto(texts) struct op_texts aliases = { 0 };

	OP_TRY(op_pmu_aliases(pmu, &aliases));
	op_for_each (alias, &aliases) {
		op_auto(free) char *name =
			op_format("%s/%s/", pmu->name, *alias);

		OP_TRY(name ? visit_name(visit, name) : op_error_nomem());
	}
	return NULL;
}

struct op_error *op_event_catalog_visit(op_event_visitor *call, void *context)
{
	struct visit visit = { call, context };
	const char *name;

	for (size_t i = 0; (name = op_portable_event_name(i)); i++)
		OP_TRY(visit_name(visit, name));
	OP_TRY(visit_pfm(visit));
	op_for_each (pmu, op_pmus())
		OP_TRY(visit_aliases(visit, pmu));
	return NULL;
}
