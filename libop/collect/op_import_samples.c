#include "libop/collect/op_import_samples.h"

#include "libop/perf/op_chain.h"

enum {
	FORMAT_LOST = 1 << 4,
	MAX_DEFERRED = 1 << 16,
};

/* With perf record --call-graph lbr, the CPU lists the calls under way. */
static struct op_error *use_calls(struct op_import_samples *samples,
				  struct op_fields branches,
				  struct op_sample_record *sample)
{
	samples->calls.count = 0;
	while (op_reader_left(&branches.bytes)) {
		uint64_t from = op_field64(&branches),
			 to = op_field64(&branches);

		op_field64(&branches);
		if (!samples->calls.count)
			OP_TRY(op_vector_push(
				&samples->calls,
				sample->user_chain ? sample->user_chain[0] :
				sample->in_kernel  ? to :
						     sample->address));
		/* It is taken for a return address, which follows its call. */
		OP_TRY(op_vector_push(&samples->calls, from + 1));
	}
	if (samples->calls.count) {
		sample->user_chain = samples->calls.items;
		sample->user_chain_length = samples->calls.count;
	}
	return NULL;
}

static struct op_error *defer(struct op_import_samples *samples,
			      const struct op_record *record, uint64_t cookie)
{
	const struct op_deferring_thread none = { .key = record->tid };
	size_t size = record->sample.chain_length * sizeof(uint64_t);
	uint32_t at;

	if (samples->deferred >= MAX_DEFERRED)
		OP_TRY(op_import_stop_waiting(samples, OP_NONE));
	OP_TRY(op_table_intern(&samples->deferring, &none, &at));
	struct op_deferring_thread *thread = &samples->deferring.items[at];

	OP_TRY(op_vector_reserve(&thread->samples, 1));
	struct op_deferred_sample kept = { *record, cookie, malloc(size + 1) };

	if (!kept.chain)
		return op_error_nomem();
	kept.record.sample.chain =
		memcpy(kept.chain, record->sample.chain, size);
	kept.record.sample.registers = kept.record.sample.user_chain = NULL;
	kept.record.sample.stack = NULL;
	thread->samples.items[thread->samples.count++] = kept;
	samples->deferred++;
	return NULL;
}

static void forget(struct op_import_samples *samples,
		   struct op_deferring_thread *thread)
{
	op_for_each (kept, &thread->samples)
		free(kept->chain);
	samples->deferred -= thread->samples.count;
	op_vector_clear(&thread->samples);
	op_table_remove(&samples->deferring, thread);
}

/* samples->calls holds the frames that belong to @cookie. */
static struct op_error *release(struct op_import_samples *samples,
				struct op_deferring_thread *thread,
				uint64_t cookie)
{
	op_for_each (kept, &thread->samples) {
		if (kept->cookie == cookie && samples->calls.count) {
			kept->record.sample.user_chain = samples->calls.items;
			kept->record.sample.user_chain_length =
				samples->calls.count;
		}
		OP_TRY(op_collector_apply(samples->collector, &kept->record));
	}
	forget(samples, thread);
	return NULL;
}

struct op_error *op_import_user_frames(struct op_import_samples *samples,
				       const struct op_perf_item *item)
{
	struct op_fields in = item->saved.body;
	uint64_t cookie = op_field64(&in);
	struct op_fields frames =
		op_fields_take(&in, op_field64(&in), sizeof(uint64_t));

	op_field32(&in); /* the pid starts what all records end with */
	uint32_t tid = op_field32(&in);
	struct op_deferring_thread *thread =
		op_table_find(&samples->deferring, &tid);

	for (samples->calls.count = 0; op_reader_left(&frames.bytes);) {
		uint64_t address = op_field64(&frames);

		if (address < (uint64_t)PERF_CONTEXT_MAX)
			OP_TRY(op_vector_push(&samples->calls, address));
	}
	return thread ? release(samples, thread, cookie) : NULL;
}

struct op_error *op_import_stop_waiting(struct op_import_samples *samples,
					uint32_t tid)
{
	struct op_deferring_thread *thread =
		op_table_find(&samples->deferring, &tid);

	while (tid == OP_NONE && samples->deferring.count)
		OP_TRY(release(
			samples,
			&samples->deferring.items[samples->deferring.count - 1],
			0));
	return thread && tid != OP_NONE ? release(samples, thread, 0) : NULL;
}

/* @event is a position among perf's events, or OP_NONE. */
static inline struct op_error *hand_on(struct op_import_samples *samples,
				       struct op_record *record, uint32_t event,
				       uint64_t cookie)
{
	const struct op_numbers *positions = samples->positions;

	record->event =
		event < positions->count ? positions->items[event] : OP_NONE;
	if (record->event == OP_NONE) {
		const struct op_record damaged = {
			.type = OP_RECORD_DAMAGED_SAMPLE
		};

		return op_collector_apply(samples->collector, &damaged);
	}
	if (cookie)
		return defer(samples, record, cookie);
	if (samples->collector->appends_counts &&
	    record->type == OP_RECORD_SAMPLE)
		return op_repeats_add(&samples->repeats, record);
	return op_collector_apply(samples->collector, record);
}

static struct op_error *hand_on_growth(struct op_import_samples *samples,
				       struct op_record *record,
				       struct op_last_count now,
				       uint64_t cookie)
{
	const struct op_last_count none = { .key = now.key };
	uint32_t at;

	OP_TRY(op_table_intern(&samples->counts, &none, &at));
	uint64_t before = samples->counts.items[at].count;

	samples->counts.items[at].count = now.count;
	/* It falls when a new thread takes an old one's tid. */
	record->sample.weight =
		now.count >= before ? now.count - before : now.count;
	if (!record->sample.weight)
		return NULL;
	return hand_on(samples, record,
		       op_perf_data_event(samples->data, now.key.id), cookie);
}

/* A leader's sample is one of each member that has counted since the last. */
static struct op_error *hand_on_group(struct op_import_samples *samples,
				      struct op_perf_item *item,
				      uint64_t cookie)
{
	uint64_t format = item->attr->read_format;
	struct op_fields in = item->extras.counts;
	struct op_last_count now = { .key.tid = item->attr->inherit ?
							item->record.tid :
							0 };
	bool is_group = format & PERF_FORMAT_GROUP;

	now.count = op_field64(&in); /* for a group, how many it has */
	op_fields_take(&in,
		       !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
			       !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING),
		       sizeof(uint64_t));
	while (op_reader_left(&in.bytes)) {
		if (is_group)
			now.count = op_field64(&in);
		now.key.id = op_field64(&in);
		op_fields_take(&in, !!(format & FORMAT_LOST), sizeof(uint64_t));
		OP_TRY(hand_on_growth(samples, &item->record, now, cookie));
	}
	return NULL;
}

/* Where a sample has no period, and a frequency rules. */
static uint64_t usual_weight(const struct op_import_samples *samples,
			     uint32_t event)
{
	const struct op_numbers *positions = samples->positions;

	if (event >= positions->count || positions->items[event] == OP_NONE)
		return 1;
	return samples->collector->profile.events.items[positions->items[event]].key.period ?: 1;
}

struct op_error *op_import_sample(struct op_import_samples *samples,
				  struct op_perf_item *item)
{
	const struct perf_event_attr *attr = item->attr;
	struct op_record *record = &item->record;
	struct op_sample_record *sample = &record->sample;

	if (record->type != OP_RECORD_SAMPLE)
		return hand_on(samples, record, record->event, 0);
	uint64_t cookie = op_chain_split(sample);

	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
	    !sample->in_guest)
		OP_TRY(use_calls(samples, item->extras.branches, sample));
	if (!(attr->sample_type & PERF_SAMPLE_PERIOD))
		sample->weight = usual_weight(samples, record->event);
	/* The collector would look for any other in /proc. */
	if (sample->cgroup &&
	    !op_table_find(&samples->collector->cgroups.known, &sample->cgroup))
		sample->cgroup = 0;
	if (attr->sample_type & PERF_SAMPLE_READ &&
	    attr->read_format & PERF_FORMAT_ID)
		return hand_on_group(samples, item, cookie);
	return hand_on(samples, record, record->event, cookie);
}

void op_import_samples_clear(struct op_import_samples *samples)
{
	while (samples->deferring.count)
		forget(samples, samples->deferring.items);
	op_table_clear(&samples->deferring);
	op_table_clear(&samples->counts);
	op_vector_clear(&samples->calls);
	op_repeats_clear(&samples->repeats);
}
