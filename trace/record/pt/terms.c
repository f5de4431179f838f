#include "trace/record/pt/terms.h"

#include <inttypes.h>
#include <string.h>

#include "events/op_event_names.h"

#define PMU_NAME "intel_pt"

enum {
	/* An MTC every 8 crystal ticks and a PSB every 16 KiB, as in perf. */
	USUAL_PERIOD = 3
};

/* A term other than 0 needs its feature, and to be among the values. */
static const struct need {
	const char *term, *feature, *values;
	const char *used_with; /* the term that makes 0 count as a value too */
} needs[] = {
	{ "cyc", "psb_cyc", NULL, NULL },
	{ "cyc_thresh", "psb_cyc", "cycle_thresholds", NULL },
	{ "psb_period", "psb_cyc", "psb_periods", NULL },
	{ "mtc", "mtc", NULL, NULL },
	{ "mtc_period", "mtc", "mtc_periods", "mtc" },
	{ "ptw", "ptwrite", NULL, NULL },
	{ "fup_on_ptw", "ptwrite", NULL, NULL },
	{ "pwr_evt", "power_event_trace", NULL, NULL },
	{ "event", "event_trace", NULL, NULL },
	{ "notnt", "tnt_disable", NULL, NULL },
};

bool pt_is_named(const char *text)
{
	size_t length = strlen(PMU_NAME);

	return !strncasecmp(text, PMU_NAME, length) &&
	       strchr("/:,", text[length]);
}

static OP_FAILS struct op_error *absent(void)
{
	return op_error_hint(
		op_error_new(
			OP_ERROR_MISSING,
			"this machine offers no Intel PT. Intel's CPUs have it "
			"since Broadwell (Core, Xeon) and Goldmont (Atom), AMD's "
			"and ARM's do not, and virtual machines often hide it"),
		"sample with 'operf --callgraph', or trace the kernel's calls "
		"with 'optrace record -p function_graph'; optrace report "
		"decodes another machine's Intel PT recording here too");
}

/* Of terms that set the same bits, the last counts. */
static struct op_error *encode(const char *first, const char *second,
			       struct perf_event_attr *ret)
{
	op_auto(events) struct op_events events = {};

	OP_TRY(op_vector_push(&events, (struct op_event){}));
	events.items->name = op_format(PMU_NAME "/%s,%s/", first, second);
	if (!events.items->name)
		return op_error_nomem();
	OP_TRY(op_encode_pmu(events.items));
	*ret = events.items->attr;
	return NULL;
}

uint64_t pt_term_bits(const struct pt_terms *terms, const char *name)
{
	char cleared[OP_PMU_LINE_SIZE];
	struct perf_event_attr attr;

	if (!op_pmu_read(terms->pmu, "format", name, cleared))
		return 0;
	snprintf(cleared, sizeof(cleared), "%s=0", name);
	return op_failed(encode("config=0xffffffffffffffff", cleared, &attr)) ?
		       0 :
		       ~attr.config;
}

static uint64_t value_of(const struct pt_terms *terms, const char *name)
{
	uint64_t bits = pt_term_bits(terms, name);

	return bits ? (terms->attr.config & bits) >> __builtin_ctzll(bits) : 0;
}

uint64_t pt_capability(const struct pt_terms *terms, const char *name)
{
	char line[OP_PMU_LINE_SIZE];

	return op_pmu_read(terms->pmu, "caps", name, line) ?
		       strtoull(line, NULL, 16) :
		       0;
}

static uint64_t term_set_to(const struct pt_terms *terms, const char *name,
			    uint64_t value)
{
	uint64_t bits = pt_term_bits(terms, name);

	return bits ? value << __builtin_ctzll(bits) : 0;
}

/* The longest of @periods up to the usual one, or else the shortest. */
static unsigned choose_period(uint64_t periods)
{
	uint64_t short_ones = periods & ((2U << USUAL_PERIOD) - 1);

	if (short_ones)
		return 63 - __builtin_clzll(short_ones);
	return periods ? __builtin_ctzll(periods) : 0;
}

static uint64_t default_config(const struct pt_terms *terms)
{
	uint64_t mtc_periods = pt_capability(terms, "mtc_periods");
	uint64_t psb_periods = pt_capability(terms, "psb_periods");
	uint64_t config =
		pt_term_bits(terms, "tsc") | pt_term_bits(terms, "branch");

	if (pt_capability(terms, "mtc") && mtc_periods)
		config |= pt_term_bits(terms, "mtc") |
			  term_set_to(terms, "mtc_period",
				      choose_period(mtc_periods));
	if (pt_capability(terms, "psb_cyc"))
		config |= term_set_to(terms, "psb_period",
				      choose_period(psb_periods));
	return config;
}

static OP_FAILS struct op_error *bad_value(const char *term, uint64_t value,
					   uint64_t allowed)
{
	char list[64 * sizeof(", 63")] = "";
	size_t length = 0;

	for (unsigned bit = 0; bit < 64; bit++)
		if (allowed >> bit & 1)
			length += sprintf(list + length, "%s%u",
					  length ? ", " : "", bit);
	return op_error_hint(op_error_new(OP_ERROR_USAGE,
					  "this CPU cannot do %s=%" PRIu64,
					  term, value),
			     "choose among %s", list);
}

static struct op_error *check_need(const struct pt_terms *terms,
				   const struct need *need)
{
	uint64_t value = value_of(terms, need->term);

	if (!value && !(need->used_with && value_of(terms, need->used_with)))
		return NULL;
	if (!pt_capability(terms, need->feature))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "this CPU cannot do %s: its caps/%s is 0",
				     need->term, need->feature),
			"leave that term out");
	if (!need->values)
		return NULL;
	uint64_t allowed =
		pt_capability(terms, need->values) | !need->used_with;

	return value < 64 && allowed >> value & 1 ?
		       NULL :
		       bad_value(need->term, value, allowed);
}

static struct op_error *check(const struct pt_terms *terms)
{
	for (size_t i = 0; i < OP_COUNT_OF(needs); i++)
		OP_TRY(check_need(terms, &needs[i]));
	if (value_of(terms, "fup_on_ptw") && !value_of(terms, "ptw"))
		return op_error_new(OP_ERROR_USAGE, "fup_on_ptw needs ptw");
	if (!value_of(terms, "tsc"))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "without tsc, nothing tells which program "
				     "a CPU was running"),
			"leave it on; mtc=0 saves far more space");
	return NULL;
}

static struct op_error *set_modes(struct pt_terms *terms, const char *letters)
{
	letters += *letters == ':';
	if (letters[strspn(letters, "uk")])
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "'%s' is not understood",
				     letters),
			"write " PMU_NAME "/term=value,.../, then u for user "
			"code or k for the kernel if you wish");
	terms->modes_given = *letters;
	terms->attr.exclude_user = *letters && !strchr(letters, 'u');
	terms->attr.exclude_kernel = *letters && !strchr(letters, 'k');
	return NULL;
}

/* @rest is what follows the name of the PMU. */
static struct op_error *parse(char *rest, struct pt_terms *terms)
{
	const char *given = "";
	char defaults[32];

	if (*rest == '/') {
		rest++;
		given = strsep(&rest, "/");
	}
	if (!rest)
		return op_error_new(OP_ERROR_USAGE,
				    "a slash must follow its terms");
	snprintf(defaults, sizeof(defaults), "config=%#" PRIx64,
		 default_config(terms));
	OP_TRY(encode(defaults, given, &terms->attr));
	/* Without this bit the kernel refuses the term branch. */
	terms->attr.config |= pt_term_bits(terms, "pt");
	OP_TRY(set_modes(terms, rest));
	return check(terms);
}

struct op_error *pt_terms_parse(const char *text, struct pt_terms *ret)
{
	op_auto(free) char *rest = strdup(text + strlen(PMU_NAME));
	struct pt_terms terms = {};

	if (!rest)
		return op_error_nomem();
	op_for_each (pmu, op_pmus())
		if (!strcmp(pmu->name, PMU_NAME))
			terms.pmu = pmu;
	if (!terms.pmu)
		return absent();
	struct op_error *err = parse(rest, &terms);

	if (err)
		return op_error_wrap(err, "%s", text);
	*ret = terms;
	return NULL;
}
