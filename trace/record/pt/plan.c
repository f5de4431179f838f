#include "trace/record/pt/plan.h"

#include <inttypes.h>

#include "libop/perf/op_aux_ring.h"
#include "libop/perf/op_perf_open.h"
#include "libutil/op_file.h"

/* Bytes a CPU. It can write some hundred megabytes a second. */
enum {
	SMALL_BUFFER = 4 << 20,
	LARGE_BUFFER = 16 << 20,
	ALL_BUFFERS = 256 << 20,
};

static const char *option_of_ftrace(const struct trace_request *request)
{
	const struct trace_choice *choice = request->choices.items;
	const struct {
		bool is_given;
		const char *name;
	} options[] = {
		{ request->choices.count > 1, "other events" },
		{ choice->filter, "-f" },
		{ choice->triggers.count, "-R" },
		{ request->tracer, "-p" },
		{ request->clock, "-C" },
		{ request->not_functions.count, "-n" },
		{ request->graph_functions.count, "-g" },
		{ request->switches.count, "-O" },
		{ request->max_depth, "--max-graph-depth" },
		{ request->stacks, "-T" },
		{ request->function_stacks, "--func-stack" },
		{ request->profile, "--profile" },
	};

	for (size_t i = 0; i < OP_COUNT_OF(options); i++)
		if (options[i].is_given)
			return options[i].name;
	return NULL;
}

/* Unlike ftrace's, its default is never everything: that fills a disk. */
static struct op_error *choose_target(struct pt_plan *plan)
{
	const struct trace_request *request = plan->request;
	const struct trace_target *target = &request->target;
	bool names_tasks = target->command || target->pids.count;

	if (request->all_cpus && trace_target_has_tasks(target))
		return op_error_new(OP_ERROR_USAGE,
				    "-a cannot be combined with -F or -P");
	if (!names_tasks && !request->all_cpus && !target->cpus.count)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "nothing to trace"),
			"give a command, -P PID, or -a for all CPUs");
	plan->whole_cpus = request->all_cpus || !names_tasks;
	plan->traces_command = target->only_command ||
			       (!plan->whole_cpus && !target->pids.count);
	return op_perf_online_cpus(&target->cpus, &plan->online_cpus);
}

bool pt_plan_traces_cpu(const struct pt_plan *plan, uint32_t cpu)
{
	const struct op_numbers *cpus = &plan->request->target.cpus;

	return !cpus->count || op_numbers_contain(cpus, cpu);
}

static struct op_error *choose_buffer(struct pt_plan *plan)
{
	const struct trace_request *request = plan->request;
	size_t cpus = request->target.cpus.count ?: plan->online_cpus.count;
	size_t size = request->snapshot ? SMALL_BUFFER : LARGE_BUFFER;

	while (size > SMALL_BUFFER && size > ALL_BUFFERS / cpus)
		size /= 2;
	if (request->buffer_kb > OP_MAX_AUX_RING_SIZE >> 10)
		return op_error_new(OP_ERROR_USAGE,
				    "-b must be at most 1G for Intel PT");
	if (request->buffer_kb)
		size = (size_t)2048
		       << (63 - __builtin_clzll(request->buffer_kb - 1));
	plan->buffer_size = size;
	return NULL;
}

/* A trace of the kernel is of no use without its code. */
static struct op_error *open_kernel(struct pt_plan *plan,
				    const struct op_notifier *notifier)
{
	struct op_error *err = plan->terms.attr.exclude_kernel ?
				       NULL :
				       pt_kernel_open(&plan->kernel);

	if (!err || plan->terms.modes_given)
		return err;
	pt_kernel_clear(&plan->kernel);
	plan->terms.attr.exclude_kernel = true;
	op_notify_error(notifier, op_error_wrap(err, "tracing user code only"));
	return NULL;
}

static char *find_program(const struct pt_plan *plan)
{
	const struct trace_target *target = &plan->request->target;

	return plan->traces_command ?
		       op_find_program(target->command[0]) :
		       op_format("/proc/%u/exe", target->pids.items[0]);
}

static struct op_error *choose_filter(struct pt_plan *plan)
{
	struct perf_event_attr *attr = &plan->terms.attr;
	op_auto(free) char *program = plan->whole_cpus || attr->exclude_user ?
					      NULL :
					      find_program(plan);
	const struct pt_filter_scope scope = {
		program,
		attr->exclude_kernel ? NULL : &plan->kernel.symbols,
		pt_capability(&plan->terms, "num_address_ranges"),
	};

	OP_TRY(pt_filter_make(&plan->request->functions, &scope,
			      &plan->filter));
	if (plan->filter.files.count &&
	    (plan->whole_cpus || attr->exclude_user))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "a function in a file can be traced only "
				     "in the user code of chosen processes"),
			"give a command or -P PID, without -a or k");
	if (plan->filter.order && !pt_filter_has_kernel(&plan->filter)) {
		pt_kernel_clear(&plan->kernel);
		attr->exclude_kernel = true;
	}
	return NULL;
}

struct op_error *pt_plan_make(const struct trace_request *request,
			      const struct op_notifier *notifier,
			      struct pt_plan *ret)
{
	const char *foreign = option_of_ftrace(request);

	if (foreign)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "Intel PT cannot be combined with %s",
				     foreign),
			"record that with a second optrace");
	ret->request = request;
	ret->name = request->choices.items->text;
	OP_TRY(pt_terms_parse(ret->name, &ret->terms));
	OP_TRY(choose_target(ret));
	OP_TRY(choose_buffer(ret));
	OP_TRY(open_kernel(ret, notifier));
	return choose_filter(ret);
}

void pt_plan_show(const struct pt_plan *plan, FILE *out)
{
	const struct perf_event_attr *attr = &plan->terms.attr;

	fprintf(out, "event   intel_pt/config=%#" PRIx64 "/%s%s\n",
		(uint64_t)attr->config, attr->exclude_user ? "" : "u",
		attr->exclude_kernel ? "" : "k");
	fprintf(out, "target  %s\n",
		plan->whole_cpus ? "whole CPUs" : "processes");
	fprintf(out, "buffer  %zu KiB a CPU%s\n", plan->buffer_size >> 10,
		plan->request->snapshot ? ", overwritten" : "");
	if (!plan->filter.text)
		return;
	fputs("ranges  ", out);
	op_write_printable(out, plan->filter.text);
	fputc('\n', out);
}

void pt_plan_clear(struct pt_plan *plan)
{
	pt_kernel_clear(&plan->kernel);
	pt_filter_clear(&plan->filter);
	op_vector_clear(&plan->online_cpus);
}
