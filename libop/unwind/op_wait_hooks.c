#include "libop/unwind/op_wait_hooks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "libop/perf/op_wait_record.h"
#include "libop/unwind/op_cpu.h"
#include "libop/unwind/op_task_iterator.h"
#include "libutil/op_time.h"

static const char prefix[] = "op_wait_";
static const char exit_program[] = "op_wait_on_exit";
static const char probe_program[] = "op_wait_on_probe";

OP_DEFINE_DROP(btf, struct btf *, btf__free)

static bool has_exit_tracepoint(void)
{
	op_auto(btf) struct btf *types = btf__load_vmlinux_btf();

	return types && btf__find_by_name_kind(types, "btf_trace_sched_exit_tp",
					       BTF_KIND_TYPEDEF) > 0;
}

static bool is_ours(const struct bpf_program *program)
{
	return op_starts_with(bpf_program__name(program), prefix);
}

static bool is_named(const struct bpf_program *program, const char *name)
{
	return !strcmp(bpf_program__name(program), name);
}

struct op_error *op_wait_hooks_check(void)
{
	/* libbpf would go through tracefs, where a probe outlives its owner. */
	if (!access("/sys/bus/event_source/devices/kprobe", F_OK) ||
	    has_exit_tracepoint())
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "this kernel has neither the tracepoint "
			     "sched_exit_tp nor kprobes"),
		"use Linux 6.15 or newer, or one with CONFIG_KPROBE_EVENTS");
}

struct op_error *op_wait_hooks_prepare(struct bpf_object *object, bool wanted)
{
	bool needs_probe = wanted && !has_exit_tracepoint();
	struct bpf_program *program;
	struct bpf_map *map;

	if (needs_probe)
		OP_TRY(op_wait_hooks_check());
	bpf_object__for_each_program(program, object)
	{
		bool is_unfit = is_named(program, needs_probe ? exit_program :
								probe_program);

		if (is_ours(program))
			bpf_program__set_autoload(program, wanted && !is_unfit);
	}
	bpf_object__for_each_map(
		map,
		object) if (op_starts_with(bpf_map__name(map), "op_wait") ||
			    !strcmp(bpf_map__name(map), "op_swept"))
		bpf_map__set_autocreate(map, wanted);
	return NULL;
}

/* The compiler often leaves only a specialised copy of the function. */
static struct bpf_link *attach(const struct bpf_program *program)
{
	if (!is_named(program, probe_program))
		return bpf_program__attach(program);
	return bpf_program__attach_kprobe(program, false, "finish_task_switch.isra.0") ?:
		       bpf_program__attach_kprobe(program, false,
						  "finish_task_switch");
}

static void *map_item(struct bpf_object *object, const char *name, size_t size)
{
	void *item = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			  bpf_object__find_map_fd_by_name(object, name), 0);

	return item == MAP_FAILED ? NULL : item;
}

static struct op_error *add_link(struct op_wait_hooks *hooks,
				 const struct bpf_program *program)
{
	OP_TRY(op_vector_reserve(&hooks->links, 1));
	struct bpf_link *link = attach(program);

	if (!link)
		return op_error_hint(
			op_error_os(errno, "cannot attach %s to the scheduler",
				    bpf_program__section_name(program)),
			"run as root, on a kernel that was booted without lockdown");
	if (is_named(program, "op_wait_adopt"))
		hooks->adopt = link;
	if (is_named(program, "op_wait_sweep"))
		hooks->sweep = link;
	return op_vector_push(&hooks->links, link);
}

struct op_error *op_wait_hooks_attach(struct op_wait_hooks *hooks,
				      struct bpf_object *object)
{
	struct bpf_program *program;

	hooks->control =
		map_item(object, "op_wait_control", sizeof(*hooks->control));
	hooks->swept = map_item(object, "op_swept", sizeof(*hooks->swept));
	if (!hooks->control || !hooks->swept)
		return op_error_os(errno, "cannot map the tables of waits");
	bpf_object__for_each_program(program,
				     object) if (is_ours(program) &&
						 bpf_program__autoload(program))
		OP_TRY(add_link(hooks, program));
	return NULL;
}

void op_wait_hooks_clear(struct op_wait_hooks *hooks)
{
	op_for_each (link, &hooks->links)
		bpf_link__destroy(*link);
	op_vector_clear(&hooks->links);
	if (hooks->control)
		munmap(hooks->control, sizeof(*hooks->control));
	if (hooks->swept)
		munmap(hooks->swept, sizeof(*hooks->swept));
	*hooks = (struct op_wait_hooks){};
}

void op_wait_hooks_switch(const struct op_wait_hooks *hooks, bool on)
{
	struct op_wait_control *control = hooks->control;

	if (!control || on == (control->end == UINT64_MAX))
		return;
	uint64_t now = op_now(CLOCK_MONOTONIC) - control->clock_offset;

	if (on)
		control->begin = now;
	__atomic_store_n(&control->end, on ? UINT64_MAX : now,
			 __ATOMIC_RELEASE);
}

/* As a sample would have them, in the room of @values. */
static void set_registers(const struct op_swept *swept, uint64_t values[64],
			  struct op_sample_record *sample)
{
	const struct op_cpu *native = op_cpu_of_host(PERF_SAMPLE_REGS_ABI_64);
	uint64_t by_number[64] = {};
	size_t count = 0;

	for (int i = 0; i < native->register_count; i++)
		if (native->sampled_as[i] >= 0)
			by_number[native->sampled_as[i]] =
				swept->registers.values[i];
	by_number[native->sampled_pc] = swept->registers.pc;
	sample->register_mask = op_cpu_sampled_registers();
	for (uint64_t left = sample->register_mask; left; left &= left - 1)
		values[count++] = by_number[__builtin_ctzll(left)];
	sample->registers = values;
	sample->abi = swept->word_size == sizeof(uint64_t) ?
			      PERF_SAMPLE_REGS_ABI_64 :
			      PERF_SAMPLE_REGS_ABI_32;
}

static struct op_error *hand_on(const struct op_swept *swept,
				const struct op_sampler *sampler,
				op_record_handler *handler, void *context)
{
	const struct op_stack_copy copy = { swept->stack, SIZE_MAX, 0,
					    swept->stack_size, NULL };
	struct op_record record = { .type = OP_RECORD_SAMPLE,
				    .event = sampler->first_wait_event,
				    .cpu = swept->cpu,
				    .pid = swept->pid,
				    .tid = swept->tid,
				    .sample.stack = &copy };
	uint64_t registers[64];

	op_wait_to_sample(&swept->wait, sampler->clock_offset, &record);
	record.time = record.sample.wait.end;
	if (swept->word_size)
		set_registers(swept, registers, &record.sample);
	return handler(context, &record);
}

struct op_error *op_wait_hooks_adopt(const struct op_wait_hooks *hooks)
{
	return op_task_iterator_run(hooks->adopt);
}

struct op_error *op_wait_hooks_sweep(const struct op_wait_hooks *hooks,
				     const struct op_sampler *sampler,
				     int64_t horizon,
				     op_record_handler *handler, void *context)
{
	/* A thread born during the last round may have been passed over. */
	OP_TRY(op_wait_hooks_adopt(hooks));
	hooks->control->horizon = horizon - sampler->clock_offset;
	op_auto(fd) int tasks = bpf_iter_create(bpf_link__fd(hooks->sweep));

	for (bool has_wait;;) {
		OP_TRY(op_task_iterator_go_on(tasks, &has_wait));
		if (!has_wait)
			return NULL;
		OP_TRY(hand_on(hooks->swept, sampler, handler, context));
	}
}
