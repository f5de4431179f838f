/*
 * One CPU's rings, with the walks, pieces of stack and waits that the BPF
 * programs write, through the collector. Every mapped file is one given binary.
 */
#include <sys/mman.h>

#include "libop/collect/op_collector.h"
#include "libop/perf/op_batch.h"
#include "libop/unwind/op_cpu.h"
#include "libop/unwind/op_lessons.h"
#include "tests/fuzz/extras.h"

/* A wait gets a row for each unit of time, and inputs have waits of ages. */
#define RESOLUTION (INT64_C(1) << 56)
#define IDENTIFIED (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

enum {
	REGISTERS = 0x1c0, /* bp, sp and ip of x86 */
	COPIES_STACKS = 1,
	HAS_CGROUPS = 2,
	IS_SLOW = 4, /* so stacks are moved out of the ring */
};

struct tables {
	struct op_taught_rule rules[OP_TAUGHT_RULES];
	struct op_taught_space spaces[OP_TAUGHT_SPACES];
	struct op_walker_cpu cpu;
};

struct rig {
	unsigned int choice;
	struct op_sampler sampler;
	struct op_cpu_ring rings[2];
	struct op_collector collector;
};

static void identify(void *context, struct op_backing *backing)
{
	(void)context, (void)backing;
}

static struct op_error *open_binary(void *context,
				    const struct op_backing *backing,
				    struct op_elf **ret)
{
	return op_elf_open(fuzz_file(*(struct op_reader *)context),
			   backing->path, ret);
}

static struct op_error *locate_kernel(void *context, uint64_t address,
				      struct op_location *ret)
{
	(void)context;
	*ret = (struct op_location){ .image = { .kind = OP_IMAGE_KERNEL,
						.path = "vmlinux" },
				     .address = address };
	return NULL;
}

static void find_jit_file(void *context, const struct op_process *process,
			  struct op_jit_file *file)
{
	(void)context, (void)process, (void)file;
}

/* Its id is one more than its role. */
static void add_source(struct op_sampler *sampler, enum op_role role,
		       uint64_t fields)
{
	const struct op_source source = {
		.role = role,
		.event = role == OP_ROLE_WAITS,
		.attr = { .sample_type = fields | IDENTIFIED,
			  .sample_period = 1,
			  .sample_regs_user = REGISTERS,
			  .sample_max_stack = OP_MAX_KERNEL_FRAMES,
			  .exclude_callchain_user = true,
			  .sample_id_all = true },
	};
	const struct op_open_source opened = { .key = role + 1,
					       .source =
						       sampler->sources.count };
	uint32_t position;

	fuzz_must(op_vector_push(&sampler->sources, source));
	fuzz_must(op_table_intern(&sampler->opened, &opened, &position));
}

/* As op_sampler.c asks for them. */
static void add_sources(struct op_sampler *sampler)
{
	uint64_t fields =
		PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
		(sampler->copies_stacks ? PERF_SAMPLE_STACK_USER : 0) |
		(sampler->has_cgroups ? PERF_SAMPLE_CGROUP : 0);

	add_source(sampler, OP_ROLE_PROCESSES, 0);
	add_source(sampler, OP_ROLE_SAMPLES, fields);
	add_source(sampler, OP_ROLE_IDLE_SAMPLES, fields);
	add_source(sampler, OP_ROLE_WALKS, PERF_SAMPLE_IP | PERF_SAMPLE_RAW);
	add_source(sampler, OP_ROLE_WAITS,
		   PERF_SAMPLE_IP | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER);
}

static void fill_ring(struct op_ring *ring, uint64_t start, struct op_reader in)
{
	size_t count = op_reader_left(&in) & ~(size_t)7, size = 8192;

	while (size < count)
		size *= 2;
	*ring = (struct op_ring){ calloc(1, sizeof(*ring->control)),
				  calloc(1, size), size, start, start };
	fuzz_assert(ring->control && ring->data);
	for (size_t at = 0; at < count; at += 8)
		memcpy(ring->data + (start + at) % size, in.at + at, 8);
	ring->control->data_tail = start;
	ring->control->data_head = start + count;
}

static void deliver(struct rig *rig, int64_t horizon)
{
	struct op_batch batch = {};
	size_t moved = 0;

	for (size_t i = 0; i < OP_COUNT_OF(rig->rings); i++)
		fuzz_must(op_batch_take(&batch, &rig->sampler, &rig->rings[i],
					horizon));
	fuzz_must(op_batch_sort(&batch));
	if (rig->choice & IS_SLOW)
		fuzz_assert(op_batch_rescue(&batch, &moved));
	fuzz_must(op_batch_apply(&batch, &rig->sampler, op_collector_apply,
				 &rig->collector));
	op_batch_clear(&batch);
}

/* Whether there are stacks, and all of them are whole. */
static bool check_flush(struct op_collector *collector)
{
	op_auto(profile) struct op_profile flush = {};
	uint64_t counted = 0, stored = 0, whole = 0;

	fuzz_must(op_collector_take(collector, true, &flush));
	op_for_each (count, &flush.counts)
		counted += count->samples;
	op_for_each (account, &flush.accounts) {
		stored += account->counters[OP_STORED];
		whole += account->counters[OP_STACKS_WHOLE];
	}
	fuzz_assert(counted == stored);
	return whole && whole == stored;
}

static const struct op_collector_settings *settings(void)
{
	static struct op_collector_settings made = { .max_depth = 32,
						     .off_cpu = true,
						     .resolution = RESOLUTION };

	if (!made.events.count)
		fuzz_must(op_events_add(&made.events, "cpu-clock:100000",
					(struct op_event_rate){ 1, false }));
	return &made;
}

static bool collect(struct rig *rig, struct op_reader binary, int64_t pause)
{
	const struct op_past past = { identify,	     open_binary,
				      locate_kernel, find_jit_file,
				      &op_cpu_i386,  &op_cpu_x86_64,
				      &binary };
	static struct op_quarantine quarantine;
	const struct op_collector_setup setup = {
		.settings = settings(),
		.broker = { .socket = -1, .root = ".", .past = &past },
		.quarantine = &quarantine,
		.follow_all = true
	};
	/* Of their megabytes, few pages are touched. */
	struct tables *tables =
		mmap(NULL, sizeof(*tables), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	fuzz_assert(tables != MAP_FAILED);
	const struct op_lessons lessons = { tables->rules, tables->spaces,
					    &tables->cpu };

	fuzz_must(op_collector_init(&rig->collector, &setup));
	rig->collector.frames.lessons = &lessons;
	deliver(rig, pause);
	deliver(rig, INT64_MAX);
	bool is_whole = check_flush(&rig->collector);

	op_collector_clear(&rig->collector);
	munmap(tables, sizeof(*tables));
	return is_whole;
}

/*
 * A byte of choices, the place where the rings start, and the time at which a
 * first batch ends; then the ring of samples, that of processes, and the
 * binary.
 */
bool fuzz_rings(struct op_reader in)
{
	struct rig rig = { .choice = op_read_uint(&in, 1),
			   .rings = { { .walks = OP_ROLE_WALKS + 1 },
				      { .for_processes = true } } };
	uint64_t start = 8 * op_read_uint(&in, 2);
	int64_t pause = (int64_t)op_read_uint(&in, 1);

	rig.sampler.copies_stacks = rig.choice & COPIES_STACKS;
	rig.sampler.has_cgroups = rig.choice & HAS_CGROUPS;
	add_sources(&rig.sampler);
	for (size_t i = 0; i < OP_COUNT_OF(rig.rings); i++)
		fill_ring(&rig.rings[i].ring, start, fuzz_cut(&in, "<ring>"));
	bool is_whole = collect(&rig, in, pause);

	for (size_t i = 0; i < OP_COUNT_OF(rig.rings); i++) {
		free(rig.rings[i].ring.control);
		free(rig.rings[i].ring.data);
	}
	op_vector_clear(&rig.sampler.sources);
	op_table_clear(&rig.sampler.opened);
	return is_whole;
}
