/* Encoding by libpfm4: native events, the kernel's generic ones, raw codes. */
#include <string.h>

#include "events/op_event_names.h"
#include "events/op_pfm.h"

/* @encoded is libpfm4's full spelling, "pmu::EVENT:MASK:MASK:u=1:...". */
static bool has_mask(const char *encoded, const char *mask)
{
	const char *at = encoded ? strstr(encoded, "::") : NULL;
	size_t length = strlen(mask);

	for (at = at ? strchr(at + 2, ':') : NULL; at; at = strchr(at + 1, ':'))
		if (!strncmp(at + 1, mask, length) &&
		    (at[length + 1] == ':' || !at[length + 1]))
			return true;
	return false;
}

static struct op_error *describe_masks(struct op_event *event,
				       const pfm_event_info_t *info,
				       const char *encoded)
{
	const char *description = NULL;

	event->unit_mask = event->written_mask;
	op_for_each (mask, op_pfm_masks(info)) {
		if (has_mask(encoded, mask->name)) {
			description =
				description ? "multiple flags" : mask->desc;
			event->unit_mask |=
				event->written_mask ? 0 : mask->code;
		} else if (!description && event->written_mask &&
			   mask->code == event->written_mask) {
			description = mask->desc;
		}
	}
	if (!description && !event->written_mask)
		return NULL;
	event->mask_description =
		strdup(description ? description : "multiple flags");
	return event->mask_description ? NULL : op_error_nomem();
}

static struct op_error *describe(struct op_event *event,
				 const pfm_event_info_t *info,
				 const char *encoded)
{
	if (info->pmu == PFM_PMU_PERF_EVENT_RAW)
		return op_event_describe(event, "Raw event code");
	OP_TRY(op_event_describe(event, info->desc));
	/* The masks of the kernel's events are only libpfm4's device. */
	if (info->pmu == PFM_PMU_PERF_EVENT)
		return NULL;
	return describe_masks(event, info, encoded);
}

/* libpfm4 would read up to a comma and ignore the rest. */
static bool find_event(const char *name, pfm_event_info_t *ret)
{
	const char *pmu_end = strstr(name, "::");
	size_t start = pmu_end ? pmu_end + 2 - name : 0;
	op_auto(free) char *bare =
		strndup(name, start + strcspn(name + start, ":."));

	*ret = (pfm_event_info_t){ .size = sizeof(*ret) };
	return bare && !strchr(name, ',') && pfm_initialize() == PFM_SUCCESS &&
	       pfm_get_event_info(pfm_find_event(bare), PFM_OS_NONE, ret) ==
		       PFM_SUCCESS;
}

static struct op_error *encoding_error(int code, const pfm_event_info_t *info)
{
	if (code == PFM_ERR_NOTFOUND)
		return op_event_unknown();
	if (code == PFM_ERR_NOMEM)
		return op_error_nomem();
	return op_pfm_hint_masks(
		op_error_new(
			OP_ERROR_USAGE, "%s",
			code == PFM_ERR_ATTR ?
				"unknown unit mask or modifier, or a count that is no number" :
				pfm_strerror(code)),
		info);
}

struct encoding {
	pfm_event_info_t info;
	struct perf_event_attr attr;
	char *spelling; /* libpfm4's, in full */
};

static void op_drop_encoding(struct encoding *encoding)
{
	free(encoding->spelling);
}

static struct op_error *encode(const char *name, uint32_t mask,
			       struct encoding *ret)
{
	op_auto(free) char *with_mask = NULL;
	pfm_perf_encode_arg_t argument = { .attr = &ret->attr,
					   .fstr = &ret->spelling,
					   .size = sizeof(argument) };

	if (!find_event(name, &ret->info))
		return op_event_unknown();
	if (mask)
		OP_TRY(op_pfm_spell_mask(name, &ret->info, mask, &with_mask));
	ret->attr.size = sizeof(ret->attr);
	int code = pfm_get_os_event_encoding(mask ? with_mask : name,
					     PFM_PLM0 | PFM_PLM3,
					     PFM_OS_PERF_EVENT_EXT, &argument);

	if (code != PFM_SUCCESS)
		return encoding_error(code, &ret->info);
	if (ret->attr.sample_period)
		return op_error_new(
			OP_ERROR_USAGE,
			"give its rate as name:count, or with --frequency");
	/* libpfm4 excludes these unasked, and many PMUs refuse to. */
	ret->attr.exclude_hv = 0;
	ret->attr.exclude_guest &= strcasestr(name, ":mh") != NULL;
	ret->attr.size = 0;
	return NULL;
}

/* Where libpfm4 has a table for each kind of core, each has its own code. */
static struct op_error *add_other_cores(struct op_event *event,
					const char *name)
{
	for (pfm_pmu_info_t pmu = { 0 }; op_pfm_next_pmu(&pmu);) {
		op_auto(free) char *own = op_format("%s::%s", pmu.name, name);
		op_auto(encoding) struct encoding encoding = { 0 };

		if (!own)
			return op_error_nomem();
		if (pmu.type == PFM_PMU_TYPE_CORE &&
		    !op_failed(encode(own, event->written_mask, &encoding)))
			OP_TRY(op_event_add_native(event, &encoding.attr));
	}
	return NULL;
}

struct op_error *op_encode_pfm_as(struct op_event *event, const char *name)
{
	op_auto(encoding) struct encoding encoding = { 0 };

	OP_TRY(encode(name, event->written_mask, &encoding));
	event->attr = encoding.attr;
	OP_TRY(describe(event, &encoding.info, encoding.spelling));
	if (encoding.info.pmu == PFM_PMU_PERF_EVENT ||
	    encoding.info.pmu == PFM_PMU_PERF_EVENT_RAW)
		return op_event_add_all_cores(event);
	OP_TRY(op_event_add_native(event, &event->attr));
	return op_event_skips_cores(event) ? add_other_cores(event, name) :
					     NULL;
}

struct op_error *op_encode_pfm(struct op_event *event)
{
	return op_encode_pfm_as(event, event->name);
}
