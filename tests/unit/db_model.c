#include "tests/unit/db_model.h"

#include "libutil/op_time.h"
#include "tests/unit/unit.h"

enum {
	MAX_DEPTH = 6,
	LAST_SECOND = 1800000000,
	SECONDS = 4,
};

struct place {
	char image[16], function[16];
	uint64_t start, size, address;
};

struct sample {
	int64_t time;
	uint64_t period, samples, weight;
	uint32_t cpu, tgid, tid;
	char comm[16], cgroup[16];
	int depth;
	struct place places[MAX_DEPTH]; /* innermost first */
};

static uint64_t mix(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * 0x9fb21c651e98df25ULL + 1;
	return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	while (*text)
		hash = mix(hash, (unsigned char)*text++);
	return mix(hash, 0);
}

static void add_sample(const struct sample *sample, struct tally *tally)
{
	uint64_t hash =
		mix(mix(mix(0, sample->time), sample->period), sample->cpu);

	hash = mix(mix(hash, sample->tgid), sample->tid);
	hash = mix_text(mix_text(hash, sample->comm), sample->cgroup);
	for (int i = 0; i < sample->depth; i++) {
		const struct place *place = &sample->places[i];

		hash = mix_text(mix_text(hash, place->image), place->function);
		hash = mix(mix(mix(hash, place->start), place->size),
			   place->address);
	}
	tally->samples += sample->samples;
	tally->by_samples += hash * sample->samples;
	tally->by_weight += hash * sample->weight;
}

static struct place draw_place(uint64_t *seed)
{
	uint64_t function = unit_random(seed) % 40;
	/* Some wrap around, as kernel addresses below _stext do. */
	uint64_t start = function * (function % 3 ? 0x1000 : -0x123456789ULL);
	struct place place = { .address = start + unit_random(seed) % 9 * 31 };

	snprintf(place.image, sizeof(place.image), "/lib/%d.so",
		 (int)(function % 4));
	if (function % 5) {
		snprintf(place.function, sizeof(place.function), "f\xff\n%d",
			 (int)function);
		place.start = start;
		place.size = 300 + function;
	}
	return place;
}

static struct sample draw_sample(uint64_t *seed)
{
	struct sample sample = {};

	sample.time = (LAST_SECOND - (int64_t)(unit_random(seed) % SECONDS)) *
		      OP_SECOND;
	sample.period = unit_random(seed) % 2 * 250000;
	sample.samples = 1 + unit_random(seed) % 200;
	sample.weight = unit_random(seed) % 4 ? sample.samples * sample.period :
						unit_random(seed);
	sample.cpu = unit_random(seed) % 3;
	sample.tgid = unit_random(seed) % 3 * 2000000000;
	sample.tid = sample.tgid + unit_random(seed) % 2;
	memset(sample.comm, 'c', unit_random(seed) % 3);
	memset(sample.cgroup, '/', unit_random(seed) % 2);
	sample.depth = 1 + (int)(unit_random(seed) % MAX_DEPTH);
	for (int i = 0; i < sample.depth; i++) {
		/* Outer frames vary little, so that stacks share them. */
		uint64_t common = 1 + unit_random(seed) % 2;

		sample.places[i] = draw_place(i < 2 ? seed : &common);
	}
	return sample;
}

static void must(struct op_error *err)
{
	/* Check logs each assertion that passes, which is slow. */
	if (err)
		assert_ok(err);
}

static op_string text(struct op_profile *profile, const char *content)
{
	op_string string;

	must(op_strings_intern(&profile->strings, content, &string));
	return string;
}

static uint32_t store_place(struct op_profile *profile,
			    const struct place *place)
{
	struct op_image_info image = { .key.path =
					       text(profile, place->image) };
	struct op_frame frame = { { 0, OP_NONE, place->address } };
	uint32_t position = 0;

	must(op_table_intern(&profile->images, &image, &frame.key.image));
	struct op_function function = { { frame.key.image,
					  text(profile, place->function),
					  place->start, place->size, 0 } };

	if (place->size)
		must(op_table_intern(&profile->functions, &function,
				     &frame.key.function));
	must(op_table_intern(&profile->frames, &frame, &position));
	return position;
}

static void store_sample(struct op_profile *profile,
			 const struct sample *sample)
{
	struct op_run run = { .key.id = { 7 } };
	struct op_event_info event = { .key.period = sample->period };
	struct op_task task = { { 0, OP_NONE, sample->tgid, sample->tid,
				  text(profile, sample->comm),
				  text(profile, sample->cgroup) } };
	struct op_count count = { { sample->time, 0, 0, sample->cpu, OP_NONE },
				  sample->samples,
				  sample->weight };

	must(op_table_intern(&profile->runs, &run, &task.key.run));
	must(op_table_intern(&profile->events, &event, &count.key.event));
	must(op_table_intern(&profile->tasks, &task, &count.key.task));
	for (int i = sample->depth; i--;) {
		struct op_stack stack = { { count.key.stack,
					    store_place(profile,
							&sample->places[i]) } };

		must(op_table_intern(&profile->stacks, &stack,
				     &count.key.stack));
	}
	must(op_profile_count(profile, &count));
}

static void forget(struct sample *sample, uint32_t dimensions)
{
	if (dimensions & OP_DIMENSION_TIME)
		sample->time = 0;
	if (dimensions & OP_DIMENSION_CPU)
		sample->cpu = OP_NONE;
	if (dimensions & OP_DIMENSION_TID)
		sample->tid = OP_NONE;
	if (dimensions & OP_DIMENSION_TGID)
		sample->tgid = OP_NONE;
	if (dimensions & OP_DIMENSION_COMM)
		sample->comm[0] = '\0';
	if (dimensions & OP_DIMENSION_CGROUP)
		sample->cgroup[0] = '\0';
	if (dimensions & OP_DIMENSION_CALLERS)
		sample->depth = 1;
	for (int i = 1;
	     dimensions & OP_DIMENSION_CALL_SITES && i < sample->depth; i++)
		if (sample->places[i].size)
			sample->places[i].address = sample->places[i].start;
}

void model_fill(struct op_profile *profile, uint64_t seed, int count,
		uint32_t merged_away, struct tally *expected)
{
	profile->resolution = OP_SECOND;
	while (count--) {
		struct sample sample = draw_sample(&seed);

		store_sample(profile, &sample);
		forget(&sample, merged_away);
		add_sample(&sample, expected);
	}
}

static struct sample draw_from_flush(struct model_flush *flush)
{
	struct sample sample = draw_sample(&flush->seed);

	sample.time += flush->time - (LAST_SECOND - SECONDS + 1) * OP_SECOND;
	return sample;
}

void model_fill_flush(struct op_profile *profile, struct model_flush flush)
{
	profile->resolution = OP_SECOND;
	while (flush.count--) {
		struct sample sample = draw_from_flush(&flush);

		store_sample(profile, &sample);
	}
}

void model_expect(struct model_flush flush, int64_t resolution,
		  uint32_t merged_away, struct op_period period,
		  struct tally *expected)
{
	while (flush.count--) {
		struct sample sample = draw_from_flush(&flush);

		sample.time -= sample.time % resolution;
		if (sample.time >= period.end ||
		    sample.time + resolution <= period.begin)
			continue;
		forget(&sample, merged_away);
		add_sample(&sample, expected);
	}
}

static void load_text(const struct op_profile *profile, op_string string,
		      char to[16])
{
	snprintf(to, 16, "%s", op_profile_text(profile, string));
}

static struct place load_place(const struct op_profile *profile,
			       const struct op_frame *frame)
{
	struct place place = { .address = frame->key.address };

	load_text(profile, profile->images.items[frame->key.image].key.path,
		  place.image);
	if (frame->key.function != OP_NONE) {
		const struct op_function *function =
			&profile->functions.items[frame->key.function];

		load_text(profile, function->key.name, place.function);
		place.start = function->key.start;
		place.size = function->key.size;
	}
	return place;
}

void model_tally(const struct op_profile *profile, struct tally *tally)
{
	op_for_each (count, &profile->counts) {
		const struct op_task *task =
			&profile->tasks.items[count->key.task];
		struct sample sample = {
			.time = count->key.time,
			.period = profile->events.items[count->key.event]
					  .key.period,
			.samples = count->samples,
			.weight = count->weight,
			.cpu = count->key.cpu,
			.tgid = task->key.tgid,
			.tid = task->key.tid,
		};

		load_text(profile, task->key.comm, sample.comm);
		load_text(profile, task->key.cgroup, sample.cgroup);
		for (uint32_t at = count->key.stack;
		     at != OP_NONE && sample.depth < MAX_DEPTH;) {
			const struct op_stack *stack =
				&profile->stacks.items[at];

			sample.places[sample.depth++] = load_place(
				profile,
				&profile->frames.items[stack->key.frame]);
			at = stack->key.caller;
		}
		add_sample(&sample, tally);
	}
}

void assert_same_tally(struct tally found, struct tally expected)
{
	ck_assert_uint_eq(found.samples, expected.samples);
	ck_assert_uint_eq(found.by_samples, expected.by_samples);
	ck_assert_uint_eq(found.by_weight, expected.by_weight);
}
