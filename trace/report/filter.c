#include "trace/report/filter.h"

#include <fnmatch.h>
#include <regex.h>

#include "libutil/op_nearest.h"
#include "trace/report/condition.h"

struct choice {
	bool chosen;
	struct trace_binding *binding; /* NULL without a condition */
};

struct rule {
	bool negated;
	struct trace_condition *condition; /* or NULL */
	struct choice *types;
};

struct trace_filter {
	size_t type_count;
	bool has_wanted; /* a rule that is not negated */
	OP_VECTOR(struct rule) rules;
};

/* trace-cmd's filters name events by regular expressions, as in "sched_.*". */
static bool name_matches(const char *pattern, const char *name)
{
	op_auto(free) char *anchored =
		strchr(pattern, '.') ? op_format("^%s$", pattern) : NULL;
	regex_t regex;

	if (!anchored || regcomp(&regex, anchored, REG_ICASE | REG_NOSUB))
		return !fnmatch(pattern, name, FNM_CASEFOLD);
	bool matches = !regexec(&regex, name, 0, NULL, 0);

	regfree(&regex);
	return matches;
}

static bool type_matches(const char *system, const char *name,
			 const struct trace_type *type)
{
	if (system)
		return name_matches(system, type->system) &&
		       (!*name || name_matches(name, type->name));
	return !strcmp(name, "all") || name_matches(name, type->system) ||
	       name_matches(name, type->name);
}

static struct op_error *consider(struct op_nearest *nearest, const char *typed,
				 const char *name)
{
	return op_nearest_consider(
		nearest, name,
		op_edit_distance(typed, strlen(typed), name, strlen(name)));
}

static struct op_error *unknown_event(const struct trace_types *types,
				      const char *system, const char *name)
{
	op_auto(nearest) struct op_nearest nearest =
		op_nearest_begin(strlen(name));

	op_for_each (entry, &types->entries) {
		OP_TRY(consider(&nearest, name, entry->type.name));
		OP_TRY(consider(&nearest, name, entry->type.system));
	}
	return op_nearest_hint(
		op_error_new(OP_ERROR_USAGE,
			     "this trace has no event \"%s%s%s\"", system ?: "",
			     system ? ":" : "", name),
		&nearest, "a trace knows only the events that were recorded");
}

/* "SYSTEM:EVENT", "SYSTEM/EVENT", or a name of either. */
static struct op_error *choose(struct rule *rule,
			       const struct trace_types *types, char *word)
{
	char *name = word,
	     *system = strpbrk(word, ":/") ? strsep(&name, ":/") : NULL;
	bool found = false;

	op_for_each (entry, &types->entries)
		if (type_matches(system, name, &entry->type))
			found = rule->types[entry->type.index].chosen = true;
	return found ? NULL : unknown_event(types, system, name);
}

static struct op_error *hint_fields(struct op_error *err,
				    const struct trace_type *type)
{
	op_auto(free) char *list = strdup("common_pid");

	for (size_t i = 0; list && i < type->field_count; i++) {
		op_auto(free) char *shorter = list;

		list = op_format("%s, %s", shorter, type->fields[i].name);
	}
	return list ? op_error_hint(err, "%s has %s", type->name, list) : err;
}

static struct op_error *
add_condition(struct rule *rule, struct trace_types *types, const char *text)
{
	const struct trace_type *first = NULL;

	OP_TRY(trace_condition_parse(text, &rule->condition));
	for (uint32_t i = 0; i < types->entries.count; i++) {
		const struct trace_type *type =
			rule->types[i].chosen ? trace_types_parse(types, i) :
						NULL;

		if (type)
			OP_TRY(trace_condition_bind(rule->condition, type,
						    &rule->types[i].binding));
		first = first ?: type;
	}
	struct op_error *err = trace_condition_check(rule->condition);

	return err && err->kind == OP_ERROR_MISSING && first ?
		       hint_fields(err, first) :
		       err;
}

static struct op_error *add_rule(struct trace_filter *filter,
				 struct trace_types *types,
				 const struct trace_rule *from)
{
	OP_TRY(op_vector_push(&filter->rules,
			      (struct rule){ .negated = from->negated }));
	struct rule *rule = &filter->rules.items[filter->rules.count - 1];
	op_auto(free) char *list = strdup(from->events);
	char *rest, *word;

	rule->types = calloc(filter->type_count + 1, sizeof(*rule->types));
	if (!list || !rule->types)
		return op_error_nomem();
	filter->has_wanted |= !from->negated;
	if (!(word = strtok_r(list, ", \t", &rest)))
		return unknown_event(types, NULL, "");
	for (; word; word = strtok_r(NULL, ", \t", &rest))
		OP_TRY(choose(rule, types, word));
	struct op_error *err =
		from->condition ? add_condition(rule, types, from->condition) :
				  NULL;

	return err ? op_error_wrap(err, "the filter on %s", from->events) :
		     NULL;
}

struct op_error *trace_filter_create(const struct trace_rules *rules,
				     struct trace_types *types,
				     struct trace_filter **ret)
{
	op_auto(trace_filter) struct trace_filter *filter =
		calloc(1, sizeof(*filter));

	if (!filter)
		return op_error_nomem();
	filter->type_count = types->entries.count;
	op_for_each (rule, rules)
		OP_TRY(add_rule(filter, types, rule));
	*ret = op_take(&filter);
	return NULL;
}

void trace_filter_destroy(struct trace_filter *filter)
{
	if (!filter)
		return;
	op_for_each (rule, &filter->rules) {
		for (size_t i = 0; rule->types && i < filter->type_count; i++)
			free(rule->types[i].binding);
		free(rule->types);
		trace_condition_destroy(rule->condition);
	}
	op_vector_clear(&filter->rules);
	free(filter);
}

bool trace_filter_passes(const struct trace_filter *filter,
			 const struct trace_event *event)
{
	bool wanted = !filter->has_wanted;

	op_for_each (rule, &filter->rules) {
		const struct choice *choice = &rule->types[event->type->index];

		if (!choice->chosen ||
		    (rule->condition &&
		     !trace_condition_holds(rule->condition, choice->binding,
					    event)))
			continue;
		if (rule->negated)
			return false;
		wanted = true;
	}
	return wanted;
}
