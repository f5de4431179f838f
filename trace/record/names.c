#include "trace/record/names.h"

#include <fnmatch.h>
#include <regex.h>
#include <string.h>

#include "libutil/op_nearest.h"
#include "trace/record/control.h"

enum {
	LONGEST_NAME = 512
};

/* A text in two parts; the second is NULL without a separator. */
struct halves {
	char first[LONGEST_NAME];
	char *second;
};

static void split(struct halves *halves, const char *text,
		  const char *separators)
{
	snprintf(halves->first, sizeof(halves->first), "%s", text);
	halves->second = halves->first;
	strsep(&halves->second, separators);
}

static bool glob_selects(const struct halves *pattern, const char *event)
{
	struct halves name;

	split(&name, event, ":");
	bool system = !fnmatch(pattern->first, name.first, 0);

	if (!pattern->second)
		return system || !fnmatch(pattern->first, name.second, 0);
	return (system || !*pattern->first) &&
	       (!*pattern->second || !fnmatch(pattern->second, name.second, 0));
}

static struct op_error *match_expression(const struct op_texts *events,
					 const char *pattern,
					 struct op_numbers *found)
{
	op_auto(free) char *whole = op_format("(^|:)(%s)(:|$)", pattern);
	struct op_error *err = NULL;
	regex_t expression;

	/* In "sched_x*", the star is a glob's and must not make the x optional.
	 */
	if (!whole || !strpbrk(pattern, ".|(^$") ||
	    regcomp(&expression, whole, REG_EXTENDED | REG_NOSUB))
		return NULL;
	for (size_t i = 0; i < events->count && !err; i++)
		if (!regexec(&expression, events->items[i], 0, NULL, 0))
			err = op_vector_push(found, i);
	regfree(&expression);
	return err;
}

struct op_error *trace_match_events(const struct op_texts *events,
				    const char *pattern,
				    struct op_numbers *found)
{
	size_t before = found->count;
	struct halves glob;

	split(&glob, strcmp(pattern, "all") ? pattern : "*", ":/");
	for (size_t i = 0; i < events->count; i++)
		if (glob_selects(&glob, events->items[i]))
			OP_TRY(op_vector_push(found, i));
	return found->count > before ? NULL :
				       match_expression(events, pattern, found);
}

struct op_error *trace_kernel_lacks(const char *what, const char *option)
{
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING, "this kernel has no %s", what),
		"that needs a kernel with CONFIG_%s", option);
}

static void consider(struct op_nearest *nearest, const char *typed,
		     const char *compared, const char *shown)
{
	op_error_destroy(op_nearest_consider(
		nearest, shown,
		op_edit_distance(typed, strlen(typed), compared,
				 strlen(compared))));
}

static bool is_system_call(const char *pattern)
{
	return op_starts_with(pattern, "syscalls") ||
	       op_starts_with(pattern, "sys_enter_") ||
	       op_starts_with(pattern, "sys_exit_");
}

struct op_error *trace_unknown_event(const struct op_texts *events,
				     const char *pattern)
{
	op_auto(nearest) struct op_nearest nearest =
		op_nearest_begin(strlen(pattern));

	if (is_system_call(pattern) && !trace_fs_has(NULL, "events/syscalls"))
		return trace_kernel_lacks("events for each system call",
					  "FTRACE_SYSCALLS");
	op_for_each (event, events) {
		struct halves name;

		split(&name, *event, ":");
		consider(&nearest, pattern, *event, *event);
		consider(&nearest, pattern, name.first, name.first);
		consider(&nearest, pattern, name.second, *event);
	}
	return op_nearest_hint(op_error_new(OP_ERROR_USAGE,
					    "no event matches \"%s\"", pattern),
			       &nearest, "optrace list -e lists them all");
}

struct op_error *trace_list_functions(struct op_texts *functions)
{
	static const char file[] = "available_filter_functions";

	if (!trace_fs_has(NULL, file))
		return trace_kernel_lacks("list of functions",
					  "DYNAMIC_FTRACE");
	return trace_fs_get_list(NULL, file, "\n", functions);
}

bool trace_function_matches(const char *pattern, const char *function)
{
	struct halves glob, name, module;

	split(&glob, pattern, ":");
	split(&name, function, " ");
	if (*glob.first && fnmatch(glob.first, name.first, 0))
		return false;
	if (!glob.second)
		return true;
	if (!name.second || !op_starts_with(glob.second, "mod:"))
		return false;
	split(&module, name.second + strlen("["), "]");
	return !fnmatch(glob.second + strlen("mod:"), module.first, 0);
}

struct op_error *trace_unknown_function(const char *pattern)
{
	op_auto(nearest) struct op_nearest nearest =
		op_nearest_begin(strlen(pattern));
	op_auto(texts) struct op_texts functions = {};

	op_error_destroy(trace_list_functions(&functions));
	op_for_each (function, &functions) {
		size_t length = strcspn(*function, " ");

		(*function)[length] = '\0';
		if (labs((long)length - (long)strlen(pattern)) <=
		    (long)nearest.best)
			consider(&nearest, pattern, *function, *function);
	}
	return op_nearest_hint(
		op_error_new(OP_ERROR_USAGE,
			     "no function that can be traced matches \"%s\"",
			     pattern),
		&nearest, "optrace list -f lists them all");
}
