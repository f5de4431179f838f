#include "libop/collect/op_repeats.h"

enum {
	ENTRY_BITS = 16
};

struct op_repeat {
	uint64_t address, cgroup;
	uint32_t pid, tid;
	uint32_t stamp; /* its epoch, and the mode of the CPU; never 0 */
	uint32_t row; /* of counts */
};

static uint32_t stamp_of(const struct op_repeats *repeats,
			 const struct op_record *record)
{
	uint32_t epoch = repeats->epoch + repeats->epochs[record->pid % OP_REPEAT_EPOCHS];

	return epoch << 3 | record->sample.in_guest << 2 | record->sample.in_kernel << 1 | 1;
}

/* Neighbours in the code stay neighbours, which spares the CPU's caches. */
static struct op_repeat *entry_for(const struct op_repeats *repeats,
				   const struct op_record *record)
{
	uint64_t address = record->sample.address;
	const uint64_t key[] = { address >> 5, (uint64_t)record->tid << 32 | (record->cpu << 16 ^ record->event) };
	uint32_t at = op_hash_key(key, sizeof(key)) + (address >> 1) % 16;

	return &repeats->recent[at % (1U << ENTRY_BITS)];
}

/* What a JIT compiler has at an address changes without any record. */
static bool is_lasting(const struct op_profile *profile, const struct op_count *count)
{
	uint32_t frame = profile->stacks.items[count->key.stack].key.frame;
	uint32_t kind = profile->images.items[profile->frames.items[frame].key.image].key.kind;

	return kind != OP_IMAGE_ANONYMOUS && kind != OP_IMAGE_JIT;
}

static struct op_error *count_again(struct op_collector *collector,
				    struct op_repeat *entry,
				    const struct op_record *record)
{
	struct op_profile *profile = &collector->profile;
	struct op_count *count = &profile->counts.items[entry->row];
	uint64_t *counters = op_collector_counters(collector, record->event);
	int64_t time = record->time + collector->wall_offset;

	if ((uint64_t)(time - count->key.time) >= (uint64_t)profile->resolution) {
		struct op_count later = { .key = count->key };

		later.key.time = time - time % profile->resolution;
		OP_TRY(op_vector_push(&profile->counts, later));
		entry->row = profile->counts.count - 1;
		count = &profile->counts.items[entry->row];
	}
	count->samples++;
	count->weight += record->sample.weight;
	counters[OP_RECEIVED]++;
	counters[OP_STORED]++;
	counters[OP_RECEIVED_WEIGHT] += record->sample.weight;
	return NULL;
}

struct op_error *op_repeats_apply(struct op_repeats *repeats,
				  struct op_collector *collector,
				  const struct op_record *record)
{
	const struct op_profile *profile = &collector->profile;

	if (!repeats->recent)
		repeats->recent = calloc(1U << ENTRY_BITS, sizeof(*repeats->recent));
	if (!repeats->recent)
		return op_error_nomem();
	struct op_repeat *entry = entry_for(repeats, record);
	const struct op_repeat seen = { record->sample.address, record->sample.cgroup,
					record->pid, record->tid,
					stamp_of(repeats, record), profile->counts.count };

	if (entry->address == seen.address && entry->stamp == seen.stamp &&
	    entry->tid == seen.tid && entry->pid == seen.pid && entry->cgroup == seen.cgroup &&
	    entry->row < seen.row &&
	    profile->counts.items[entry->row].key.event == record->event &&
	    profile->counts.items[entry->row].key.cpu == record->cpu)
		return count_again(collector, entry, record);
	OP_TRY(op_collector_apply(collector, record));
	if (profile->counts.count > seen.row && is_lasting(profile, &profile->counts.items[seen.row]))
		*entry = seen;
	return NULL;
}

void op_repeats_clear(struct op_repeats *repeats)
{
	free(op_take(&repeats->recent));
}
