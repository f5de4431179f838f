#include "libop/collect/op_unwinder.h"

#include "events/op_pmu.h"
#include "libop/collect/op_confine.h"
#include "libop/process/op_procfs.h"
#include "libop/unwind/op_cpu.h"
#include "libutil/op_choice.h"

struct op_error *op_parse_unwinding(const char *word, enum op_unwinding *ret)
{
	static const char *const words[] = {
		[OP_UNWIND_AUTO] = "auto",   [OP_UNWIND_KERNEL] = "kernel",
		[OP_UNWIND_COPY] = "copy",   [OP_UNWIND_FP] = "fp",
		[OP_UNWIND_CHECK] = "check", NULL
	};
	size_t at;

	OP_TRY(op_choose("unwinder", word, words, &at));
	*ret = at;
	return NULL;
}

uint32_t op_limit_depth(uint32_t depth, const struct op_notifier *notifier)
{
	if (depth <= OP_MAX_DEPTH)
		return depth;
	op_notify(
		notifier,
		"--callgraph=%u counts as %d, the most frames that a stack keeps",
		depth, OP_MAX_DEPTH);
	return OP_MAX_DEPTH;
}

void op_unwinder_clear(struct op_unwinder *unwinder)
{
	op_walker_close(op_take(&unwinder->walker));
	op_error_destroy(op_take(&unwinder->refusal));
}

static enum op_following following(const struct op_unwinder *unwinder)
{
	if (!unwinder->roots->count)
		return OP_FOLLOW_ALL;
	return unwinder->roots_are_running ? OP_FOLLOW_RUNNING : OP_FOLLOW_NEW;
}

/* A child that was born before its parent was marked needs its own mark. */
static struct op_error *follow(const struct op_unwinder *unwinder)
{
	struct op_numbers *roots = unwinder->roots;
	enum {
		MAX_ROUNDS = 8
	};
	size_t marked = 0;

	for (int round = 0; round < MAX_ROUNDS && marked < roots->count;
	     round++) {
		for (; marked < roots->count; marked++)
			OP_TRY(op_walker_follow(unwinder->walker,
						roots->items[marked]));
		if (unwinder->roots_are_running)
			OP_TRY(op_procfs_add_descendants(roots));
	}
	return following(unwinder) == OP_FOLLOW_RUNNING ?
		       op_walker_follow_threads(unwinder->walker) :
		       NULL;
}

static struct op_error *load(struct op_unwinder *unwinder, bool times_waits)
{
	if (!op_has_privilege())
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "the BPF unwinder needs privilege"),
			"run as root");
	OP_TRY(op_walker_load(following(unwinder), times_waits,
			      &unwinder->walker));
	struct op_error *err = follow(unwinder);

	if (err)
		op_walker_close(op_take(&unwinder->walker));
	return err;
}

/* The kernel runs another type of program at these. */
static bool is_probe(const struct perf_event_attr *attr)
{
	if (attr->type >= PERF_TYPE_MAX)
		op_for_each (pmu, op_pmus())
			if (pmu->type == attr->type)
				return !strcmp(pmu->name, "kprobe") ||
				       !strcmp(pmu->name, "uprobe");
	return attr->type == PERF_TYPE_TRACEPOINT;
}

static struct op_error *
check_events(const struct op_collector_settings *settings)
{
	op_for_each (event, &settings->events)
		if (is_probe(&event->attr))
			return op_error_hint(
				op_error_new(
					OP_ERROR_USAGE,
					"the BPF unwinder cannot run at %s",
					event->name),
				"%s",
				settings->off_cpu ?
					"record it on its own" :
					"tracepoints and probes need --unwind=copy");
	return NULL;
}

static struct op_error *
find_walker(struct op_unwinder *unwinder,
	    const struct op_collector_settings *settings)
{
	OP_TRY(check_events(settings));
	if (!unwinder->walker && !unwinder->refusal)
		unwinder->refusal = load(unwinder, settings->off_cpu);
	const struct op_error *refusal = unwinder->refusal;

	return refusal ? op_error_hint(op_error_new(refusal->kind, "%s",
						    refusal->message),
				       "%s",
				       refusal->hint ?: "use --unwind=copy") :
			 NULL;
}

static struct op_error *describe(struct op_collector_settings *settings,
				 const char *how, const struct op_error *why)
{
	free(settings->unwinder);
	settings->unwinder =
		why ? op_format("%s: %s; %s", how, why->message, why->hint) :
		      op_format("%s%s", how,
				settings->unwinding ? ", as asked" : "");
	return settings->unwinder ? NULL : op_error_nomem();
}

struct op_error *op_unwinder_choose(struct op_unwinder *unwinder,
				    struct op_collector_settings *settings,
				    struct op_sampler_options *sampling)
{
	enum op_unwinding wanted = settings->unwinding;

	if (!settings->max_depth)
		return NULL;
	sampling->follows_frame_pointers = wanted == OP_UNWIND_FP;
	if (wanted == OP_UNWIND_FP)
		return describe(settings, "by frame pointers", NULL);
	sampling->registers = op_cpu_sampled_registers();
	if (!sampling->registers)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "stacks cannot be unwound on this CPU"),
			"record without them, or with --unwind=fp");
	op_auto(error) struct op_error *why =
		wanted == OP_UNWIND_COPY ? NULL :
					   find_walker(unwinder, settings);

	if (why && settings->off_cpu)
		return op_error_wrap(op_take(&why), "--off-cpu");
	if (why && wanted != OP_UNWIND_AUTO)
		return op_take(&why);
	sampling->copies_stacks =
		why || wanted == OP_UNWIND_COPY || wanted == OP_UNWIND_CHECK;
	if (why || wanted == OP_UNWIND_COPY)
		return describe(settings, "from copies of the stack", why);
	sampling->times_waits = settings->off_cpu;
	sampling->program = op_walker_program(unwinder->walker);
	return describe(settings,
			wanted == OP_UNWIND_CHECK ?
				"in the kernel, and checked against copies" :
				"in the kernel",
			NULL);
}

struct op_error *op_unwinder_give_up(struct op_unwinder *unwinder,
				     struct op_error *why,
				     struct op_collector_settings *settings,
				     struct op_sampler_options *sampling)
{
	op_unwinder_clear(unwinder);
	unwinder->refusal = why;
	sampling->program = NULL;
	return op_unwinder_choose(unwinder, settings, sampling);
}
