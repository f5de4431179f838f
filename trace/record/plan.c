/* The part of a plan that any recording has: buffers, clock, CPUs and tasks. */
#include "trace/record/plan.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "libop/process/op_procfs.h"
#include "libutil/op_file.h"
#include "trace/record/control.h"
#include "trace/record/names.h"

enum {
	KERNEL_BUFFER_KB = 1408,
	DEFAULT_BUFFER_KB = 8192,
	MEMORY_PER_DEFAULT_BUFFERS = 64
};

struct op_error *trace_plan_add(struct trace_plan *plan,
				enum trace_step_kind kind, const char *file,
				const char *format, ...)
{
	op_auto(free) char *copy = strdup(file);
	char *value;
	va_list arguments;

	OP_TRY(op_vector_reserve(&plan->steps, 1));
	va_start(arguments, format);
	int length = copy ? vasprintf(&value, format, arguments) : -1;

	va_end(arguments);
	if (length < 0)
		return op_error_nomem();
	plan->steps.items[plan->steps.count++] =
		(struct trace_step){ kind, 0, op_take(&copy), value };
	return NULL;
}

static struct op_error *plan_buffers(struct trace_plan *plan, uint64_t kb)
{
	uint64_t memory_kb =
		(uint64_t)sysconf(_SC_PHYS_PAGES) * (getpagesize() / 1024);
	uint64_t share = memory_kb / sysconf(_SC_NPROCESSORS_ONLN);

	if (kb > share / 2)
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"the buffers would take over half of the memory"),
			"give -b %" PRIu64
			" or less; it counts KiB for each CPU",
			share / 2);
	if (!kb)
		kb = OP_MAX(OP_MIN(share / MEMORY_PER_DEFAULT_BUFFERS,
				   DEFAULT_BUFFER_KB),
			    KERNEL_BUFFER_KB);
	/*
	 * The top level's buffer gets its size at the first use of an event.
	 * Before Linux 6.7, resizing ours first would leave that one tiny for
	 * good.
	 */
	if (!plan->at_top)
		OP_TRY(trace_plan_add(plan, TRACE_STEP_SET, "events/enable",
				      "0"));
	OP_TRY(trace_plan_add(plan, TRACE_STEP_SET, "buffer_size_kb",
			      "%" PRIu64, kb));
	return trace_plan_add(plan, TRACE_STEP_TRY, "buffer_percent", "25");
}

/* From these, CLOCK_MONOTONIC costs microseconds or moves only at each tick. */
static bool has_poor_clock_source(void)
{
	char source[32] = "";

	op_read_line(
		"/sys/devices/system/clocksource/clocksource0/current_clocksource",
		source, sizeof(source));
	return !strcmp(source, "hpet") || !strcmp(source, "acpi_pm") ||
	       strstr(source, "jiffies");
}

static struct op_error *plan_clock(struct trace_plan *plan,
				   const struct trace_request *options)
{
	const char *clock = options->clock;
	op_auto(texts) struct op_texts clocks = {};

	if (!clock)
		clock = !options->profile && has_poor_clock_source() ? "local" :
								       "mono";
	if (options->profile && strcmp(clock, "mono"))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "--profile needs the clock mono"),
			"leave out -C");
	OP_TRY(trace_fs_get_list(NULL, "trace_clock", " []\n", &clocks));
	if (!op_texts_contain(&clocks, clock))
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "there is no clock \"%s\"",
						  clock),
				     "optrace list -C lists them");
	return trace_plan_add(plan, TRACE_STEP_SET, "trace_clock", "%s", clock);
}

static uint32_t mask_word(const struct op_numbers *cpus, uint32_t count,
			  uint32_t word)
{
	uint32_t bits = 0;

	for (uint32_t cpu = word * 32; cpu < OP_MIN(count, word * 32 + 32);
	     cpu++)
		if (!cpus->count || op_numbers_contain(cpus, cpu))
			bits |= 1U << cpu % 32;
	return bits;
}

static struct op_error *plan_cpus(struct trace_plan *plan,
				  const struct op_numbers *cpus)
{
	uint32_t count = trace_cpu_count();
	op_auto(vector) struct op_buffer mask = {};

	op_for_each (cpu, cpus)
		if (*cpu >= count)
			return op_error_hint(op_error_new(OP_ERROR_USAGE,
							  "there is no CPU %u",
							  *cpu),
					     "the last is %u", count - 1);
	if (!cpus->count && !plan->at_top)
		return NULL;
	for (uint32_t word = (count + 31) / 32; word--;) {
		char text[16];
		int length = sprintf(text, "%x,", mask_word(cpus, count, word));

		OP_TRY(op_buffer_append(&mask, text, length));
	}
	return trace_plan_add(plan, TRACE_STEP_SET, "tracing_cpumask", "%.*s",
			      (int)mask.count - 1, mask.items);
}

/* A new instance copies the top level's options, whoever set them. */
static struct op_error *plan_switches(struct trace_plan *plan,
				      const struct trace_request *options)
{
	const struct {
		const char *file;
		bool on, needed;
	} switches[] = {
		/* Only then does the kernel mark where events were lost. */
		{ "options/overwrite", true, true },
		{ "options/record-cmd", true, false },
		{ "options/userstacktrace", false, false },
		{ "options/stacktrace", options->stacks, options->stacks },
		{ "options/event-fork", options->target.children,
		  options->target.children },
		{ "options/function-fork", options->target.children, false },
	};

	for (size_t i = 0; i < OP_COUNT_OF(switches); i++)
		OP_TRY(trace_plan_add(plan,
				      switches[i].needed ? TRACE_STEP_SET :
							   TRACE_STEP_TRY,
				      switches[i].file, "%d", switches[i].on));
	return NULL;
}

static const char *switch_name(const char *text)
{
	return op_starts_with(text, "no") ? text + strlen("no") : text;
}

/* The options of tracers are shared by all instances, so must be restored. */
static bool is_shared_switch(const char *name)
{
	static const char *const prefixes[] = { "func_",      "func-",
						"funcgraph",  "graph-time",
						"sleep-time", "blk_",
						"test_nop",   "trace_printk" };

	for (size_t i = 0; i < OP_COUNT_OF(prefixes); i++)
		if (op_starts_with(name, prefixes[i]))
			return true;
	return false;
}

static struct op_error *plan_given_switch(struct trace_plan *plan,
					  const char *text)
{
	const char *name = switch_name(text);
	op_auto(free) char *file = op_format("options/%s", name);

	if (!file)
		return op_error_nomem();
	if (strchr(name, '/') || !trace_fs_has(NULL, file))
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "there is no option \"%s\"",
						  name),
				     "optrace list -o lists them");
	return trace_plan_add(plan, TRACE_STEP_SET, file, "%d", name == text);
}

/* With our own numbers, the kernel would trace some other process. */
static struct op_error *check_pid_namespace(void)
{
	if (trace_knows_our_pids())
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "-F and -P do not work inside a pid namespace"),
		"run optrace on the host, or in a container that shares its pids");
}

static struct op_error *find_threads(const struct trace_target *target,
				     struct op_numbers *tids)
{
	op_auto(vector) struct op_numbers pids = {};

	op_for_each (pid, &target->pids) {
		size_t before = tids->count;

		OP_TRY(op_procfs_add_threads(*pid, tids));
		if (tids->count == before)
			return op_procfs_no_process(*pid);
		OP_TRY(op_vector_push(&pids, *pid));
	}
	if (pids.count && target->children)
		OP_TRY(op_procfs_add_descendants(&pids));
	for (size_t i = target->pids.count; i < pids.count; i++)
		if (pids.items[i] != (uint32_t)getpid())
			OP_TRY(op_procfs_add_threads(pids.items[i], tids));
	return NULL;
}

/* In one write, since each costs the kernel a grace period. */
static struct op_error *plan_tasks(struct trace_plan *plan,
				   const struct trace_request *options,
				   pid_t command)
{
	op_auto(vector) struct op_numbers tids = {};
	op_auto(vector) struct op_buffer list = {};

	OP_TRY(check_pid_namespace());
	OP_TRY(find_threads(&options->target, &tids));
	if (options->target.only_command)
		OP_TRY(op_vector_push(&tids, command));
	op_for_each (tid, &tids) {
		char text[16] = "COMMAND ";

		if (*tid)
			sprintf(text, "%u ", *tid);
		OP_TRY(op_buffer_append(&list, text, strlen(text)));
	}
	int length = list.count - 1;

	if (options->choices.count)
		OP_TRY(trace_plan_add(plan, TRACE_STEP_ADD, "set_event_pid",
				      "%.*s", length, list.items));
	if (trace_has_tracer(options))
		OP_TRY(trace_plan_add(plan, TRACE_STEP_ADD, "set_ftrace_pid",
				      "%.*s", length, list.items));
	return NULL;
}

struct op_error *trace_plan_make(const struct trace_request *options,
				 const char *name, pid_t command,
				 struct trace_plan *ret)
{
	*ret = (struct trace_plan){ .name = name,
				    .has_addresses = options->stacks ||
						     options->switches.count };
	OP_TRY(trace_check_tracer(ret, options));
	if (!options->choices.count && !trace_has_tracer(options))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "there is nothing to trace"),
			"give events, as in -e sched, or a tracer, as in -p function");
	op_for_each (text, &options->switches)
		ret->at_top |= is_shared_switch(switch_name(*text));
	OP_TRY(trace_plan_add(ret, TRACE_STEP_SET, "tracing_on", "0"));
	OP_TRY(plan_clock(ret, options));
	OP_TRY(plan_buffers(ret, options->buffer_kb));
	OP_TRY(plan_cpus(ret, &options->target.cpus));
	OP_TRY(plan_switches(ret, options));
	op_for_each (text, &options->switches)
		OP_TRY(plan_given_switch(ret, *text));
	if (trace_target_has_tasks(&options->target))
		OP_TRY(plan_tasks(ret, options, command));
	OP_TRY(trace_plan_events(ret, options));
	return trace_plan_tracer(ret, options);
}

static struct op_error *check_function(struct op_texts *functions,
				       const char *pattern)
{
	if (!functions->count)
		OP_TRY(trace_list_functions(functions));
	op_for_each (function, functions)
		if (trace_function_matches(pattern, *function))
			return NULL;
	return trace_unknown_function(pattern);
}

struct op_error *trace_plan_show(const struct trace_plan *plan)
{
	op_auto(texts) struct op_texts functions = {};

	op_for_each (step, &plan->steps)
		if (step->kind == TRACE_STEP_FUNCTION)
			OP_TRY(check_function(&functions, step->value));
	if (plan->at_top)
		puts("At the top level of tracefs, to be restored afterwards:");
	else
		printf("In instances/%s of tracefs, to be removed afterwards:\n",
		       plan->name);
	op_for_each (step, &plan->steps) {
		bool sets = step->kind == TRACE_STEP_SET ||
			    step->kind == TRACE_STEP_TRY;

		printf("  %s%s %s %s\n",
		       step->kind == TRACE_STEP_PROBE && !plan->at_top ?
			       "../../" :
			       "",
		       step->file, sets ? "=" : "+=", step->value);
	}
	puts("  tracing_on = 1");
	return NULL;
}

void trace_plan_clear(struct trace_plan *plan)
{
	op_for_each (step, &plan->steps) {
		free(step->file);
		free(step->value);
	}
	op_vector_clear(&plan->steps);
}
