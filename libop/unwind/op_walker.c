#include "libop/unwind/op_walker.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "libop/unwind/op_cpu.h"
#include "libop/unwind/op_task_iterator.h"
#include "libop/unwind/op_wait_hooks.h"

_Static_assert((int)OP_MAX_EVENTS <= (int)OP_WALKER_EVENTS, "");

extern const char op_walker_object[], op_walker_object_end[];

struct op_walker {
	struct bpf_object *object;
	struct bpf_link *on_fork;
	struct op_sample_program program;
	struct op_wait_hooks waits;
	struct op_lessons lessons; /* in a collector */
	struct ring_buffer *doorbell; /* likewise */
	uint32_t cpu_count;
};

OP_DEFINE_DROP(walker, struct op_walker *, op_walker_close)
OP_DEFINE_DROP(link, struct bpf_link *, bpf_link__destroy)

void op_walker_close(struct op_walker *walker)
{
	if (!walker)
		return;
	op_wait_hooks_clear(&walker->waits);
	bpf_link__destroy(walker->on_fork);
	bpf_object__close(walker->object);
	free(walker);
}

static struct bpf_map *map_of(const struct op_walker *walker, const char *name)
{
	return bpf_object__find_map_by_name(walker->object, name);
}

static struct bpf_program *program_of(const struct op_walker *walker,
				      const char *name)
{
	return bpf_object__find_program_by_name(walker->object, name);
}

static OP_FAILS struct op_error *refusal(int cause)
{
	struct op_error *err =
		op_error_os(cause, "the kernel refused the BPF unwinder");

	if (cause == ENOSYS)
		return op_error_hint(
			err, "it needs a kernel with "
			     "CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS");
	if (cause == EPERM)
		return op_error_hint(err,
				     "it needs root, or CAP_BPF and "
				     "CAP_PERFMON, outside any user namespace "
				     "or seccomp filter that forbids bpf()");
	if (cause == ENOMEM || cause == EMFILE)
		return op_error_hint(err,
				     "raise the limits on memory and files");
	return op_error_hint(
		err, "it needs Linux 5.17 or newer with CONFIG_BPF_EVENTS, "
		     "booted without lockdown=confidentiality; "
		     "OPSCOPE_BPF_LOG=1 shows the verifier's reason");
}

static struct op_error *attach(void *context, int fd, uint32_t event, int *link)
{
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = event);

	*link = bpf_link_create(
		bpf_program__fd(program_of(context, "op_on_sample")), fd,
		BPF_PERF_EVENT, &options);
	return *link < 0 ? refusal(errno) : NULL;
}

static void count_filtered(void *context, struct op_sampler_totals *totals)
{
	const struct op_walker *walker = context;

	if (walker->waits.control)
		totals->missed_waits = walker->waits.control->missed;
	for (size_t i = 0; walker->lessons.cpus && i < walker->cpu_count; i++)
		for (size_t event = 0; event < OP_MAX_EVENTS; event++) {
			const struct op_walker_cpu *cpu =
				&walker->lessons.cpus[i];

			totals->events[event].filtered +=
				cpu->filtered[event].samples;
			totals->events[event].filtered_weight +=
				cpu->filtered[event].weight;
		}
}

static void set_sampling(void *context, bool on)
{
	const struct op_walker *walker = context;

	op_wait_hooks_switch(&walker->waits, on);
}

/* Copies leave an eighth of a ring to samples: a cut stack beats a lost one. */
static void tell_room(void *context, uint32_t number, size_t room,
		      bool has_caught_up)
{
	const struct op_walker *walker = context;

	if (!walker->lessons.cpus || number >= walker->cpu_count)
		return;
	struct op_walker_cpu *cpu = &walker->lessons.cpus[number];

	cpu->most_sent = cpu->sent + room - cpu->ring_size / 8;
	/* By then the collector has been woken, at a quarter of the ring. */
	if (has_caught_up)
		cpu->most_before_large =
			cpu->sent + room - cpu->ring_size / 8 * 5;
}

static bool prepare(struct op_walker *walker, enum op_following following)
{
	uint32_t follows_all = following == OP_FOLLOW_ALL;
	int cpus = libbpf_num_possible_cpus();

	walker->cpu_count = cpus;
	walker->object = bpf_object__open_mem(
		op_walker_object, op_walker_object_end - op_walker_object,
		NULL);
	return cpus > 0 && walker->object &&
	       !bpf_map__set_max_entries(map_of(walker, "op_cpus"), cpus) &&
	       !bpf_map__set_initial_value(map_of(walker, ".rodata.settings"),
					   &follows_all, sizeof(follows_all)) &&
	       !bpf_program__set_autoload(program_of(walker, "op_on_fork"),
					  !follows_all) &&
	       !bpf_program__set_autoload(program_of(walker, "op_on_old_task"),
					  following == OP_FOLLOW_RUNNING);
}

static struct op_error *load(struct op_walker *walker,
			     enum op_following following, bool times_waits)
{
	/* libbpf would go on to parse whatever vmlinux it finds. */
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return op_error_hint(
			op_error_new(
				OP_ERROR_MISSING,
				"the kernel shows no BTF in /sys/kernel/btf"),
			"the BPF unwinder needs a kernel with CONFIG_DEBUG_INFO_BTF");
	if (!getenv("OPSCOPE_BPF_LOG"))
		libbpf_set_print(NULL);
	if (!prepare(walker, following))
		return refusal(errno);
	OP_TRY(op_wait_hooks_prepare(walker->object, times_waits));
	if (bpf_object__load(walker->object))
		return refusal(errno);
	if (times_waits)
		OP_TRY(op_wait_hooks_attach(&walker->waits, walker->object));
	if (following == OP_FOLLOW_ALL)
		return NULL;
	walker->on_fork = bpf_program__attach(program_of(walker, "op_on_fork"));
	return walker->on_fork ? NULL : refusal(errno);
}

struct op_error *op_walker_load(enum op_following following, bool times_waits,
				struct op_walker **ret)
{
	op_auto(walker) struct op_walker *walker = calloc(1, sizeof(*walker));

	if (!walker)
		return op_error_nomem();
	walker->program =
		(struct op_sample_program){ attach, count_filtered,
					    set_sampling, tell_room, walker };
	struct op_error *err = load(walker, following, times_waits);

	/* The kernel's types took megabytes, which would stay resident. */
	malloc_trim(0);
	if (!err)
		*ret = op_take(&walker);
	return err;
}

struct op_error *op_walker_check_waits(void)
{
	return op_wait_hooks_check();
}

struct op_error *op_walker_follow(struct op_walker *walker, uint32_t pid)
{
	const uint32_t mark = 0;
	op_auto(fd) int process = syscall(SYS_pidfd_open, pid, 0);

	if (process >= 0 &&
	    !bpf_map_update_elem(bpf_map__fd(map_of(walker, "op_followed")),
				 &process, &mark, BPF_ANY))
		return NULL;
	/* Older kernels say EINVAL if only its group or session has the pid. */
	return errno == ESRCH || errno == ENOENT ||
			       (process < 0 && errno == EINVAL) ?
		       NULL :
		       op_error_os(errno, "cannot follow process %u", pid);
}

struct op_error *op_walker_follow_threads(struct op_walker *walker)
{
	op_auto(link) struct bpf_link *link =
		bpf_program__attach(program_of(walker, "op_on_old_task"));

	return link ? op_task_iterator_run(link) : refusal(errno);
}

const struct op_sample_program *op_walker_program(struct op_walker *walker)
{
	return &walker->program;
}

static void *map_table(const struct op_walker *walker, const char *name)
{
	const struct bpf_map *map = map_of(walker, name);
	void *table = mmap(
		NULL,
		(size_t)bpf_map__max_entries(map) * bpf_map__value_size(map),
		PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return table == MAP_FAILED ? NULL : table;
}

static struct op_error *connect_outputs(const struct op_walker *walker,
					const struct op_sampler *sampler,
					enum op_role role, const char *map)
{
	int outputs = bpf_map__fd(map_of(walker, map));

	op_for_each (opened, &sampler->opened)
		if (sampler->sources.items[opened->source].role == role &&
		    bpf_map_update_elem(outputs,
					&sampler->cpus.items[opened->cpu],
					&opened->fd, BPF_ANY))
			return op_error_os(
				errno,
				"cannot give the BPF unwinder its buffer");
	return NULL;
}

static int ignore_ring(void *context __attribute__((unused)),
		       void *data __attribute__((unused)),
		       size_t size __attribute__((unused)))
{
	return 0;
}

int op_walker_doorbell(const struct op_walker *walker)
{
	return bpf_map__fd(map_of(walker, "op_doorbell"));
}

bool op_walker_answer(struct op_walker *walker)
{
	return ring_buffer__consume(walker->doorbell) > 0;
}

static struct op_error *connect_waits(const struct op_walker *walker,
				      const struct op_sampler *sampler)
{
	walker->waits.control->clock_offset = sampler->clock_offset;
	/* A cgroup that has gone keeps its id, which then matches nothing. */
	if (sampler->cgroup)
		walker->waits.control->cgroup = sampler->cgroup;
	OP_TRY(connect_outputs(walker, sampler, OP_ROLE_WAITS,
			       "op_wait_outputs"));
	return op_wait_hooks_adopt(&walker->waits);
}

struct op_error *op_walker_connect(struct op_walker *walker,
				   const struct op_sampler *sampler,
				   uint32_t max_frames, size_t ring_size,
				   const struct op_lessons **ret)
{
	const struct op_cpu *native = op_cpu_of_host(PERF_SAMPLE_REGS_ABI_64);
	struct op_lessons *lessons = &walker->lessons;

	*lessons = (struct op_lessons){ map_table(walker, "op_rules"),
					map_table(walker, "op_spaces"),
					map_table(walker, "op_cpus") };
	walker->doorbell = ring_buffer__new(op_walker_doorbell(walker),
					    ignore_ring, NULL, NULL);
	if (!lessons->rules || !lessons->spaces || !lessons->cpus ||
	    !walker->doorbell)
		return op_error_os(errno,
				   "cannot map the BPF unwinder's tables");
	/* They go by the numbers that an earlier collector gave to images. */
	for (size_t i = 0; lessons->cpus->images && i < OP_TAUGHT_SPACES; i++)
		lessons->spaces[i].id.program = 0;
	for (size_t i = 0; i < walker->cpu_count; i++) {
		struct op_walker_cpu *cpu = &lessons->cpus[i];

		cpu->max_frames = max_frames;
		cpu->ring_size = ring_size;
		tell_room(walker, i, ring_size, true);
		cpu->address_mask = native->code_address ?
					    native->code_address(UINT64_MAX) :
					    UINT64_MAX;
		cpu->generated = native->framed;
	}
	*ret = lessons;
	OP_TRY(connect_outputs(walker, sampler, OP_ROLE_WALKS, "op_outputs"));
	return walker->waits.control ? connect_waits(walker, sampler) : NULL;
}

struct op_error *op_walker_sweep(struct op_walker *walker,
				 const struct op_sampler *sampler,
				 int64_t horizon, op_record_handler *handler,
				 void *context)
{
	return op_wait_hooks_sweep(&walker->waits, sampler, horizon, handler,
				   context);
}
