/* Events that sysfs describes: "pmu/terms/" and aliases. */
#include <string.h>

#include "events/op_event_names.h"

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return strcmp(name, "config2") ? NULL : &attr->config2;
}

/* @format is like "config:0-7,32-35": where the bits go, lowest first. */
static struct op_error *deposit(struct perf_event_attr *attr, char *format,
				uint64_t value)
{
	op_auto(vector) struct op_numbers bits = { 0 };
	__u64 *word = config_word(attr, strsep(&format, ":"));

	if (!word || !format || op_failed(op_parse_ranges(format, 64, &bits)))
		return op_error_new(OP_ERROR_USAGE,
				    "its format is not understood");
	op_for_each (bit, &bits) {
		*word = (*word & ~(1ULL << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	if (value)
		return op_error_new(OP_ERROR_USAGE,
				    "the value does not fit in %zu bits",
				    bits.count);
	return NULL;
}

static struct op_error *apply_term(struct perf_event_attr *attr,
				   const struct op_pmu *pmu, char *term)
{
	const char *name = strsep(&term, "=");
	__u64 *word = config_word(attr, name);
	char format[OP_PMU_LINE_SIZE];
	uint64_t value = 1;

	if (term && !op_parse_number(term, 0, &value))
		return op_error_new(OP_ERROR_USAGE,
				    "term %s: '%s' is not a number", name,
				    term);
	if (word) {
		*word = value;
		return NULL;
	}
	if (!op_pmu_read(pmu, "format", name, format))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "unknown term %s", name),
			"see format/ and events/ in %s/%s", op_pmu_root,
			pmu->name);
	struct op_error *err = deposit(attr, format, value);

	return err ? op_error_wrap(err, "term %s", name) : NULL;
}

/* The terms that the alias @name stands for, in any letter case. */
static bool read_alias(const struct op_pmu *pmu, const char *name,
		       char terms[OP_PMU_LINE_SIZE])
{
	op_auto(texts) struct op_texts aliases = { 0 };

	if (op_failed(op_pmu_aliases(pmu, &aliases)))
		return false;
	op_for_each (alias, &aliases)
		if (!strcasecmp(*alias, name))
			return op_pmu_read(pmu, "events", *alias, terms);
	return false;
}

static struct op_error *encode_terms(struct op_event *event,
				     const struct op_pmu *pmu, char *terms)
{
	event->attr = (struct perf_event_attr){ .type = pmu->type };
	if (event->written_mask)
		return op_error_new(OP_ERROR_USAGE,
				    "give its unit mask as a term");
	while (terms) {
		char alias[OP_PMU_LINE_SIZE], *term = strsep(&terms, ",");

		if (read_alias(pmu, term, alias))
			term = alias;
		while (term && *term)
			OP_TRY(apply_term(&event->attr, pmu,
					  strsep(&term, ",")));
	}
	if (op_pmu_is_choosy(pmu))
		OP_TRY(op_event_add_part(event, pmu, &event->attr));
	return op_event_describe(event, "Event of a PMU that sysfs describes");
}

struct op_error *op_encode_pmu(struct op_event *event)
{
	if (!strchr(event->name, '/'))
		return op_event_unknown();
	op_auto(free) char *copy = strdup(event->name);
	char *rest = copy;

	if (!copy)
		return op_error_nomem();
	const char *name = strsep(&rest, "/");
	char *terms = strsep(&rest, "/");

	if (!rest || *rest)
		return op_error_new(
			OP_ERROR_USAGE,
			"write it as pmu/term=value,.../, with u, k or p after it if you wish");
	op_for_each (pmu, op_pmus())
		if (!strcasecmp(pmu->name, name))
			return encode_terms(event, pmu, terms);
	return op_error_hint(op_error_new(OP_ERROR_USAGE,
					  "this machine has no PMU named %s",
					  name),
			     "%s lists those that it has", op_pmu_root);
}

struct op_error *op_encode_alias(struct op_event *event)
{
	const struct op_pmu *found = NULL;
	char terms[OP_PMU_LINE_SIZE];

	op_for_each (pmu, op_pmus()) {
		if (!read_alias(pmu, event->name, terms))
			continue;
		if (found && found->reach == OP_PMU_CORES &&
		    pmu->reach != OP_PMU_CORES)
			continue;
		if (found && pmu->reach != OP_PMU_CORES)
			return op_error_hint(
				op_error_new(OP_ERROR_USAGE,
					     "several PMUs have that event"),
				"choose one, as in %s/%s/", found->name,
				event->name);
		/* A device may borrow the name of a core's event. */
		if (found && found->reach != OP_PMU_CORES)
			op_vector_clear(&event->parts);
		OP_TRY(encode_terms(event, pmu, terms));
		found = pmu;
	}
	return found ? NULL : op_event_unknown();
}
