/* The part of a plan that -p asks for. */
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "trace/record/control.h"
#include "trace/record/names.h"
#include "trace/record/plan.h"

static bool is_tracer(const struct trace_request *options, const char *name)
{
	return options->tracer && !strcmp(options->tracer, name);
}

static struct op_error *needs(const char *option, const char *what)
{
	return op_error_new(OP_ERROR_USAGE, "%s needs %s", option, what);
}

static struct op_error *check_combination(const struct trace_request *options)
{
	bool graph = is_tracer(options, "function_graph");
	bool plain = is_tracer(options, "function");

	if (trace_has_tracer(options) && !graph && !plain)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"optrace does not record the tracer \"%s\"",
				options->tracer),
			"give -p function or -p function_graph");
	if (!graph && options->graph_functions.count)
		return needs("-g", "-p function_graph");
	if (!graph && options->max_depth)
		return needs("--max-graph-depth", "-p function_graph");
	if (!plain && options->function_stacks)
		return needs("--func-stack", "-p function");
	if (!graph && !plain &&
	    (options->functions.count || options->not_functions.count))
		return needs(options->functions.count ? "-l" : "-n",
			     "-p function or -p function_graph");
	return NULL;
}

static bool narrows(const struct op_texts *patterns)
{
	op_for_each (pattern, patterns)
		if (!(*pattern)[strspn(*pattern, "*?")])
			return false;
	return patterns->count;
}

static struct op_error *check_risk(const struct trace_request *options)
{
	if (options->all_functions || narrows(&options->functions))
		return NULL;
	if (options->function_stacks ||
	    op_texts_contain(&options->switches, "func_stack_trace"))
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"a stack for every function can stall the machine"),
			"choose functions with -l, or insist with --all-functions");
	if (!is_tracer(options, "function_graph") ||
	    narrows(&options->graph_functions) ||
	    trace_target_has_tasks(&options->target))
		return NULL;
	return op_error_hint(
		op_error_new(
			OP_ERROR_USAGE,
			"a graph of every function in every task can crash the kernel"),
		"choose functions with -g or -l, or tasks with -F or -P, or insist with --all-functions");
}

static struct op_error *check_kernel(const struct trace_request *options)
{
	op_auto(texts) struct op_texts tracers = {};

	OP_TRY(trace_fs_get_list(NULL, "available_tracers", " \n", &tracers));
	if (!op_texts_contain(&tracers, options->tracer))
		return is_tracer(options, "function") ?
			       trace_kernel_lacks("function tracer",
						  "FUNCTION_TRACER") :
			       trace_kernel_lacks("function_graph tracer",
						  "FUNCTION_GRAPH_TRACER");
	if ((options->functions.count || options->not_functions.count ||
	     options->graph_functions.count) &&
	    !trace_fs_has(NULL, "set_ftrace_filter"))
		return trace_kernel_lacks("function filters", "DYNAMIC_FTRACE");
	return NULL;
}

static bool graphs_in_instances(void)
{
	struct utsname names;

	uname(&names);
	return strverscmp(names.release, "6.11") >= 0;
}

struct op_error *trace_check_tracer(struct trace_plan *plan,
				    const struct trace_request *options)
{
	OP_TRY(check_combination(options));
	if (!trace_has_tracer(options))
		return NULL;
	OP_TRY(check_risk(options));
	OP_TRY(check_kernel(options));
	plan->has_addresses = true;
	plan->at_top = options->graph_functions.count || options->max_depth ||
		       options->function_stacks ||
		       (is_tracer(options, "function_graph") &&
			!graphs_in_instances());
	return NULL;
}

/* The kernel would take the rest for commands, line numbers or removals. */
static bool is_pattern(const char *text)
{
	const char *colon = strchr(text, ':');

	return !strpbrk(text, " \t\n") && !strchr("!0123456789", *text) &&
	       (!colon || op_starts_with(colon, ":mod:"));
}

static struct op_error *plan_functions(struct trace_plan *plan,
				       const char *file,
				       const struct op_texts *patterns)
{
	op_for_each (pattern, patterns) {
		if (!is_pattern(*pattern))
			return op_error_hint(
				op_error_new(OP_ERROR_USAGE,
					     "\"%s\" names no function",
					     *pattern),
				"write a name, a glob, or GLOB:mod:MODULE");
		OP_TRY(trace_plan_add(plan, TRACE_STEP_FUNCTION, file, "%s",
				      *pattern));
	}
	return NULL;
}

/* The tracer comes last, so that it never runs without its filters. */
struct op_error *trace_plan_tracer(struct trace_plan *plan,
				   const struct trace_request *options)
{
	if (!trace_has_tracer(options))
		return NULL;
	OP_TRY(plan_functions(plan, "set_ftrace_filter", &options->functions));
	OP_TRY(plan_functions(plan, "set_ftrace_notrace",
			      &options->not_functions));
	OP_TRY(plan_functions(plan, "set_graph_function",
			      &options->graph_functions));
	if (plan->at_top && is_tracer(options, "function_graph"))
		OP_TRY(trace_plan_add(plan, TRACE_STEP_SET, "max_graph_depth",
				      "%" PRIu64, options->max_depth));
	if (plan->at_top)
		OP_TRY(trace_plan_add(plan, TRACE_STEP_TRY, "tracing_thresh",
				      "0"));
	if (options->function_stacks)
		OP_TRY(trace_plan_add(plan, TRACE_STEP_SET,
				      "options/func_stack_trace", "1"));
	return trace_plan_add(plan, TRACE_STEP_SET, "current_tracer", "%s",
			      options->tracer);
}
