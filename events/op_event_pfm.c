/* Encoding by libpfm4: native events, the kernel's generic ones, raw codes. */
#include <string.h>

#include "events/op_event_names.h"
#include "events/op_pfm.h"
#include "libutil/op_text.h"

bool op_pfm_next_mask(const pfm_event_info_t *event, pfm_event_attr_info_t *ret)
{
	for (int at = ret->name ? ret->idx + 1 : 0; at < event->nattrs; at++) {
		*ret = (pfm_event_attr_info_t){ .size = sizeof(*ret) };
		if (pfm_get_event_attr_info(event->idx, at, PFM_OS_NONE, ret) ==
			    PFM_SUCCESS &&
		    ret->type == PFM_ATTR_UMASK) {
			ret->idx = at;
			return true;
		}
	}
	return false;
}

/* @encoded is libpfm4's full spelling, "pmu::EVENT:MASK:MASK:u=1:...". */
static bool has_mask(const char *encoded, const char *mask)
{
	const char *at = strstr(encoded, "::");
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
	pfm_event_attr_info_t mask = { 0 };

	event->unit_mask = event->written_mask;
	while (op_pfm_next_mask(info, &mask)) {
		if (has_mask(encoded, mask.name)) {
			description =
				description ? "multiple flags" : mask.desc;
			event->unit_mask |= mask.code;
		} else if (!description && event->written_mask &&
			   mask.code == event->written_mask) {
			description = mask.desc;
		}
	}
	if (!description && !event->written_mask)
		return NULL;
	event->mask_description =
		strdup(description ? description : "multiple flags");
	return event->mask_description ? NULL : op_error_nomem();
}

static struct op_error *describe(struct op_event *event,
				 const pfm_perf_encode_arg_t *encoding)
{
	pfm_event_info_t info = { .size = sizeof(info) };

	if (pfm_get_event_info(encoding->idx, PFM_OS_NONE, &info) !=
	    PFM_SUCCESS)
		return op_event_describe(event, event->name);
	if (info.pmu == PFM_PMU_PERF_EVENT_RAW)
		return op_event_describe(event, "Raw event code");
	OP_TRY(op_event_describe(event, info.desc));
	/* The masks of the kernel's generic events are only libpfm4's device.
	 */
	if (info.pmu == PFM_PMU_PERF_EVENT)
		return NULL;
	return describe_masks(event, &info, *encoding->fstr);
}

static struct op_error *encoding_error(int code)
{
	if (code == PFM_ERR_NOTFOUND)
		return op_event_unknown();
	if (code == PFM_ERR_NOMEM)
		return op_error_nomem();
	return op_error_hint(
		op_error_new(
			OP_ERROR_USAGE, "%s",
			code == PFM_ERR_ATTR ?
				"unknown unit mask or modifier, or a count that is no number" :
				pfm_strerror(code)),
		"ophelp lists each event's unit masks");
}

struct op_error *op_encode_pfm_as(struct op_event *event, const char *name)
{
	op_auto(free) char *text =
		op_format(event->written_mask ? "%s:0x%x" : "%s", name,
			  event->written_mask);
	op_auto(free) char *encoded = NULL;
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t encoding = { .attr = &attr,
					   .fstr = &encoded,
					   .size = sizeof(encoding) };

	if (!text)
		return op_error_nomem();
	/* libpfm4 would read up to a comma and ignore the rest. */
	if (strchr(text, ',') || pfm_initialize() != PFM_SUCCESS)
		return op_event_unknown();
	int code = pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3,
					     PFM_OS_PERF_EVENT_EXT, &encoding);

	if (code != PFM_SUCCESS)
		return encoding_error(code);
	if (attr.sample_period)
		return op_error_new(
			OP_ERROR_USAGE,
			"give its rate as name:count, or with --frequency");
	/* libpfm4 excludes these unasked, and many PMUs refuse to. */
	attr.exclude_hv = 0;
	attr.exclude_guest &= strcasestr(name, ":mh") != NULL;
	attr.size = 0;
	event->attr = attr;
	return describe(event, &encoding);
}

struct op_error *op_encode_pfm(struct op_event *event)
{
	return op_encode_pfm_as(event, event->name);
}
