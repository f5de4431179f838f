#include "libop/collect/op_repeats.h"

#include <sys/mman.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum {
	ENTRY_BITS = 16,
	IN_KERNEL = 1 << 1,
	IN_GUEST = 1 << 2,
};

static uint32_t stamp_of(const struct op_repeats *repeats,
			 const struct op_record *record)
{
	uint32_t epoch = repeats->epoch +
			 repeats->epochs[record->pid % OP_REPEAT_EPOCHS];

	return epoch << 3 | (record->sample.in_guest ? IN_GUEST : 0) |
	       (record->sample.in_kernel ? IN_KERNEL : 0) | 1;
}

/* Neighbours in the code stay neighbours, which spares the CPU's caches. */
static struct op_repeat *entry_for(const struct op_repeats *repeats,
				   const struct op_record *record)
{
	uint64_t address = record->sample.address;
	uint64_t thread = (uint64_t)record->tid << 32 |
			  (record->cpu << 16 ^ record->event);
	uint64_t hash = ((address >> 5) + thread * GOLDEN_RATIO) * GOLDEN_RATIO;
	uint32_t at = (hash >> (64 - ENTRY_BITS)) + (address >> 1) % 16;

	return &repeats->recent[at % (1U << ENTRY_BITS)];
}

static struct op_error *count_again(struct op_collector *collector,
				    const struct op_waiting_sample *sample)
{
	struct op_profile *profile = &collector->profile;
	struct op_count *count = &profile->counts.items[sample->entry->row];
	uint64_t *counters = op_collector_counters(collector, sample->event);
	int64_t time = sample->time + collector->wall_offset;

	if ((uint64_t)(time - count->key.time) >=
	    (uint64_t)profile->resolution) {
		struct op_count later = { .key = count->key };

		later.key.time = time - time % profile->resolution;
		OP_TRY(op_vector_push(&profile->counts, later));
		sample->entry->row = profile->counts.count - 1;
		count = &profile->counts.items[sample->entry->row];
	}
	count->samples++;
	count->weight += sample->weight;
	counters[OP_RECEIVED]++;
	counters[OP_STORED]++;
	counters[OP_RECEIVED_WEIGHT] += sample->weight;
	return NULL;
}

static struct op_error *count_first(struct op_collector *collector,
				    const struct op_waiting_sample *sample)
{
	const struct op_profile *profile = &collector->profile;
	const struct op_repeat *place = &sample->place;
	size_t row = profile->counts.count;
	uint32_t anonymous = collector->frames.anonymous_finds;
	const struct op_record record = {
		.type = OP_RECORD_SAMPLE,
		.event = sample->event,
		.cpu = sample->cpu,
		.pid = place->pid,
		.tid = place->tid,
		.time = sample->time,
		.sample = { .address = place->address,
			    .weight = sample->weight,
			    .cgroup = place->cgroup,
			    .in_kernel = place->stamp & IN_KERNEL,
			    .in_guest = place->stamp & IN_GUEST },
	};

	OP_TRY(op_collector_apply(collector, &record));
	/* What a JIT compiler has at an address changes without any record. */
	if (profile->counts.count > row &&
	    collector->frames.anonymous_finds == anonymous) {
		*sample->entry = *place;
		sample->entry->row = row;
	}
	return NULL;
}

static bool is_repeat(const struct op_profile *profile,
		      const struct op_waiting_sample *sample)
{
	const struct op_repeat *entry = sample->entry, *place = &sample->place;

	return entry->address == place->address &&
	       entry->stamp == place->stamp && entry->tid == place->tid &&
	       entry->pid == place->pid && entry->cgroup == place->cgroup &&
	       entry->row < profile->counts.count &&
	       profile->counts.items[entry->row].key.event == sample->event &&
	       profile->counts.items[entry->row].key.cpu == sample->cpu;
}

struct op_error *op_repeats_settle(struct op_repeats *repeats)
{
	const struct op_profile *profile = &repeats->collector->profile;
	const struct op_waiting_sample *batch = repeats->batch;
	size_t count = repeats->waiting;

	repeats->waiting = 0;
	for (size_t i = 0; i < count; i++)
		if (batch[i].entry->row < profile->counts.count)
			__builtin_prefetch(
				&profile->counts.items[batch[i].entry->row]);
	for (size_t i = 0; i < count; i++)
		OP_TRY(is_repeat(profile, &batch[i]) ?
			       count_again(repeats->collector, &batch[i]) :
			       count_first(repeats->collector, &batch[i]));
	return NULL;
}

/* In one huge page, a look-up is spared the walk of page tables. */
static struct op_error *make_entries(struct op_repeats *repeats)
{
	size_t size = sizeof(*repeats->recent) << ENTRY_BITS;

	repeats->recent = aligned_alloc(size, size);
	if (!repeats->recent)
		return op_error_nomem();
	madvise(repeats->recent, size, MADV_HUGEPAGE);
	memset(repeats->recent, 0, size);
	return NULL;
}

struct op_error *op_repeats_add(struct op_repeats *repeats,
				const struct op_record *record)
{
	if (!repeats->recent)
		OP_TRY(make_entries(repeats));
	struct op_repeat *entry = entry_for(repeats, record);

	__builtin_prefetch(entry);
	repeats->batch[repeats->waiting++] = (struct op_waiting_sample){
		.place = { record->sample.address, record->sample.cgroup,
			   record->pid, record->tid, stamp_of(repeats, record),
			   0 },
		.entry = entry,
		.event = record->event,
		.time = record->time,
		.cpu = record->cpu,
		.weight = record->sample.weight,
	};
	return repeats->waiting == OP_REPEAT_BATCH ?
		       op_repeats_settle(repeats) :
		       NULL;
}

void op_repeats_clear(struct op_repeats *repeats)
{
	free(op_take(&repeats->recent));
}
