/* The part of a plan that -e, -f, -R and the probes ask for. */
#include <ctype.h>
#include <string.h>

#include "trace/record/control.h"
#include "trace/record/names.h"
#include "trace/record/plan.h"

enum {
	LONGEST_PROBE_NAME = 63
};

struct planner {
	struct trace_plan *plan;
	const struct trace_request *options;
	struct op_texts events; /* the kernel's, then our probes */
	size_t kernel_events;
	enum mark {
		UNUSED,
		EXCEPTED,
		CHOSEN
	} * marks; /* of each event */
};

static void op_drop_planner(struct planner *planner)
{
	op_texts_clear(&planner->events);
	free(planner->marks);
}

static struct op_error *add_step(struct planner *planner,
				 enum trace_step_kind kind, uint32_t group,
				 uint32_t event, const char *name,
				 const char *value)
{
	struct trace_plan *plan = planner->plan;
	op_auto(free) char *file =
		op_format("events/%s/%s", planner->events.items[event], name);

	if (!file)
		return op_error_nomem();
	*strchrnul(file, ':') = '/';
	OP_TRY(trace_plan_add(plan, kind, file, "%s", value));
	plan->steps.items[plan->steps.count - 1].group = group;
	return NULL;
}

static struct op_error *find_events(const struct planner *planner,
				    const char *list, struct op_numbers *found)
{
	const struct op_texts events = { planner->events.items,
					 planner->kernel_events, 0 };
	op_auto(texts) struct op_texts patterns = {};

	OP_TRY(op_texts_split(&patterns, list));
	op_for_each (pattern, &patterns) {
		size_t before = found->count;

		OP_TRY(trace_match_events(&events, *pattern, found));
		if (found->count == before && !planner->options->ignore_missing)
			return trace_unknown_event(&events, *pattern);
	}
	return NULL;
}

/* "[NAME=]SYMBOL[+OFFSET] [ARG...]" */
static struct op_error *define_probe(struct planner *planner,
				     const struct trace_choice *choice,
				     struct op_numbers *found)
{
	const char *text = choice->text + strspn(choice->text, " ");
	bool returns = choice->kind == TRACE_CHOICE_KRETPROBE;
	int length = strcspn(text, "= ");
	bool named = text[length] == '=';
	char name[LONGEST_PROBE_NAME + 1];

	if (!trace_fs_has(NULL, TRACE_KPROBES))
		return trace_kernel_lacks("kprobe events", "KPROBE_EVENTS");
	if (!length || strpbrk(text, "\n#"))
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "\"%s\" is no probe", text),
				     "write [NAME=]SYMBOL[+OFFSET] [ARG...]");
	snprintf(name, sizeof(name), "%s%.*s%s",
		 isdigit((unsigned char)*text) ? "at_" : "", length, text,
		 returns && !named ? "_return" : "");
	for (char *letter = name; *letter; letter++)
		if (!isalnum((unsigned char)*letter))
			*letter = '_';
	planner->plan->has_addresses = true;
	OP_TRY(trace_plan_add(planner->plan, TRACE_STEP_PROBE, TRACE_KPROBES,
			      "%c:%s/%s %s", returns ? 'r' : 'p',
			      planner->plan->name, name,
			      named ? text + length + 1 : text));
	OP_TRY(op_vector_push(found, planner->events.count));
	return op_texts_add(&planner->events, "%s:%s", planner->plan->name,
			    name);
}

/* As in the kernel, a filter for many events skips those without its fields. */
static struct op_error *refine(struct planner *planner,
			       const struct trace_choice *choice,
			       const struct op_numbers *events)
{
	uint32_t group = ++planner->plan->groups;

	op_for_each (event, events) {
		/* At the top level, someone may have left a filter behind. */
		if (planner->plan->at_top && planner->marks[*event] != CHOSEN &&
		    !choice->filter)
			OP_TRY(add_step(planner, TRACE_STEP_SET, 0, *event,
					"filter", "0"));
		if (choice->filter)
			OP_TRY(add_step(planner, TRACE_STEP_SET, group, *event,
					"filter", choice->filter));
	}
	op_for_each (trigger, &choice->triggers) {
		planner->plan->has_addresses = true;
		op_for_each (event, events)
			OP_TRY(add_step(planner, TRACE_STEP_ADD, 0, *event,
					"trigger", *trigger));
	}
	return NULL;
}

static struct op_error *choose(struct planner *planner,
			       const struct trace_choice *choice)
{
	op_auto(vector) struct op_numbers found = {};
	size_t kept = 0;

	OP_TRY(choice->kind == TRACE_CHOICE_EVENTS ?
		       find_events(planner, choice->text, &found) :
		       define_probe(planner, choice, &found));
	op_for_each (event, &found)
		if (planner->marks[*event] != EXCEPTED)
			found.items[kept++] = *event;
	found.count = kept;
	OP_TRY(refine(planner, choice, &found));
	/* A few events cannot be enabled, which must not fail "-e all". */
	uint32_t group = ++planner->plan->groups;

	op_for_each (event, &found) {
		if (planner->marks[*event] != CHOSEN)
			OP_TRY(add_step(planner, TRACE_STEP_SET, group, *event,
					"enable", "1"));
		planner->marks[*event] = CHOSEN;
	}
	return NULL;
}

static struct op_error *except(struct planner *planner, const char *list)
{
	op_auto(vector) struct op_numbers found = {};

	OP_TRY(find_events(planner, list, &found));
	op_for_each (event, &found)
		planner->marks[*event] = EXCEPTED;
	return NULL;
}

struct op_error *trace_plan_events(struct trace_plan *plan,
				   const struct trace_request *options)
{
	op_auto(planner) struct planner planner = { .plan = plan,
						    .options = options };
	size_t steps = plan->steps.count;

	if (!options->choices.count)
		return NULL;
	OP_TRY(trace_fs_get_list(NULL, "available_events", "\n",
				 &planner.events));
	planner.kernel_events = planner.events.count;
	planner.marks = calloc(planner.events.count + options->choices.count,
			       sizeof(*planner.marks));
	if (!planner.marks)
		return op_error_nomem();
	op_for_each (choice, &options->choices)
		if (choice->kind == TRACE_CHOICE_EXCEPT)
			OP_TRY(except(&planner, choice->text));
	op_for_each (choice, &options->choices)
		if (choice->kind != TRACE_CHOICE_EXCEPT)
			OP_TRY(choose(&planner, choice));
	if (plan->steps.count == steps && !trace_has_tracer(options))
		return op_error_new(OP_ERROR_USAGE,
				    "no event is left to trace");
	return NULL;
}
