#include "libop/query/op_pairing.h"

#include <inttypes.h>

#include "libop/query/op_families.h"
#include "libop/query/op_lasting_names.h"

/* What became of one of the profile's names, which many builds may share. */
struct lasting {
	op_string name, symbol;
	bool derived;
};

/* The functions of a family that have one name. */
struct namesakes {
	struct {
		uint32_t family;
		op_string name;
	} key;
	uint64_t start;
	bool several;
};

struct job {
	const struct op_profile *profile;
	struct op_label_style style;
	struct op_pairing *pairing;
	struct op_sightings sightings;
	/* One for each image. */
	struct op_family *families;
	op_string *labels;
	bool *dotted_names;

	struct lasting *lasting; /* by the profile's string */
	OP_TABLE(struct namesakes) namesakes;
	struct op_buffer symbol, scratch;
};

static void op_drop_job(struct job *job)
{
	op_vector_clear(&job->sightings);
	free(job->families);
	free(job->labels);
	free(job->dotted_names);
	free(job->lasting);
	op_table_clear(&job->namesakes);
	op_vector_clear(&job->symbol);
	op_vector_clear(&job->scratch);
}

/* Until the pairs are known, of_place holds the positions of sightings. */
static struct op_error *sight(struct job *job, uint32_t position, uint8_t sides)
{
	const struct op_frame *frame = &job->profile->frames.items[position];
	uint32_t *known =
		&job->pairing->of_place[op_place_number(job->profile, frame)];
	struct op_sighting first = { .frame = position,
				     .image = frame->key.image };

	if (*known == OP_NONE) {
		OP_TRY(op_vector_push(&job->sightings, first));
		*known = job->sightings.count - 1;
	}
	job->sightings.items[*known].sides |= sides;
	return NULL;
}

static struct op_error *find_sightings(struct job *job,
				       const uint8_t *side_of_run)
{
	const struct op_profile *profile = job->profile;
	op_auto(free) uint8_t *sides = calloc(profile->stacks.count + 1, 1);

	if (!sides)
		return op_error_nomem();
	for (size_t i = 0; i < op_place_count(profile); i++)
		job->pairing->of_place[i] = OP_NONE;
	op_for_each (count, &profile->counts)
		sides[count->key.stack] |=
			1 << side_of_run[profile->tasks.items[count->key.task]
						 .key.run];
	for (size_t i = profile->stacks.count; i--;) {
		const struct op_stack *stack = &profile->stacks.items[i];

		if (!sides[i])
			continue;
		if (stack->key.caller != OP_NONE)
			sides[stack->key.caller] |= sides[i];
		OP_TRY(sight(job, stack->key.frame, sides[i]));
	}
	return NULL;
}

static const struct op_function *function_of(const struct job *job,
					     const struct op_sighting *sighting)
{
	uint32_t function =
		job->profile->frames.items[sighting->frame].key.function;

	return function == OP_NONE ? NULL :
				     &job->profile->functions.items[function];
}

/* Go's packages, and whatever a JIT compiler chooses to write. */
static void find_dotted_names(struct job *job)
{
	const struct op_profile *profile = job->profile;

	for (size_t i = 0; i < profile->images.count; i++)
		job->dotted_names[i] =
			profile->images.items[i].key.kind == OP_IMAGE_JIT;
	op_for_each (function, &profile->functions) {
		const char *name = op_profile_text(profile, function->key.name);

		job->dotted_names[function->key.image] |=
			op_starts_with(name, "runtime.") ||
			(op_starts_with(name, "main.") &&
			 !op_starts_with(name, "main.cold"));
	}
}

static struct op_error *find_lasting(struct job *job, op_string name,
				     bool dotted_names, struct lasting *ret)
{
	const char *whole = op_profile_text(job->profile, name);
	struct op_strings *texts = &job->pairing->texts;

	job->symbol.count = 0;
	OP_TRY(op_buffer_append(&job->symbol, whole, strlen(whole) + 1));
	char *symbol = (char *)job->symbol.items;

	ret->derived = op_cut_symbol(symbol, dotted_names);
	OP_TRY(op_strings_intern(
		texts, op_demangle(symbol, OP_DEMANGLE_NORMAL, &job->scratch),
		&ret->name));
	ret->symbol = ret->name;
	if (job->style.demangling == OP_DEMANGLE_NORMAL)
		return NULL;
	return op_strings_intern(
		texts,
		op_demangle(symbol, job->style.demangling, &job->scratch),
		&ret->symbol);
}

static struct op_error *name_sighting(struct job *job,
				      struct op_sighting *sighting)
{
	const struct op_function *function = function_of(job, sighting);
	bool dotted = job->dotted_names[sighting->image];
	struct lasting own = {};

	if (!function || !function->key.name)
		return NULL;
	struct lasting *lasting =
		dotted ? &own : &job->lasting[function->key.name];

	if (!lasting->name)
		OP_TRY(find_lasting(job, function->key.name, dotted, lasting));
	sighting->name = lasting->name;
	sighting->symbol = lasting->symbol;
	sighting->derived =
		lasting->derived || op_function_is_inlined(function);
	return NULL;
}

static struct op_error *label_family(struct job *job, uint32_t head)
{
	const struct op_image_info *image = &job->profile->images.items[head];
	const char *path = op_profile_text(job->profile, image->key.path);
	op_auto(free) char *stem = op_image_stem(job->profile, image);
	const char *label = op_image_base_name(path);

	if (!stem)
		return op_error_nomem();
	if (image->key.kind == OP_IMAGE_JIT ||
	    image->key.kind == OP_IMAGE_ANONYMOUS)
		label = stem;
	else if (job->style.long_filenames || job->families[head].by_path)
		label = path;
	return op_strings_intern(&job->pairing->texts, label,
				 &job->labels[head]);
}

/* NULL unless the address of @sighting could tell it from its namesakes. */
static struct op_error *find_namesakes(struct job *job,
				       const struct op_sighting *sighting,
				       struct namesakes **ret)
{
	uint32_t head = job->families[sighting->image].head, position = 0;

	*ret = NULL;
	if (!job->families[head].one_build || !sighting->name ||
	    sighting->derived)
		return NULL;
	struct namesakes first = { { head, sighting->name },
				   function_of(job, sighting)->key.start,
				   false };

	OP_TRY(op_table_intern(&job->namesakes, &first, &position));
	*ret = &job->namesakes.items[position];
	(*ret)->several |= (*ret)->start != first.start;
	return NULL;
}

/* Give @pair, of a family with one build, the address of @sighting. */
static struct op_error *pair_by_address(struct job *job,
					const struct op_sighting *sighting,
					struct op_pair *pair)
{
	const struct op_image_info *image =
		&job->profile->images.items[pair->key.family];
	const char *path = op_profile_text(job->profile, image->key.path);
	uint64_t start = function_of(job, sighting)->key.start;
	op_auto(free) char *label =
		pair->named ?
			op_format("%s@0x%" PRIx64,
				  op_pair_text(job->pairing, sighting->symbol),
				  image->link_base + start) :
			op_format("[%s+0x%" PRIx64 "]",
				  op_image_base_name(path),
				  image->link_base + start);

	if (!label)
		return op_error_nomem();
	pair->key.start = start + 1;
	return op_strings_intern(&job->pairing->texts, label, &pair->symbol);
}

static struct op_error *describe(struct job *job,
				 const struct op_sighting *sighting,
				 struct op_pair *pair)
{
	uint32_t head = job->families[sighting->image].head;
	const struct op_family *family = &job->families[head];
	const struct op_image_info *image = &job->profile->images.items[head];
	struct op_strings *texts = &job->pairing->texts;
	struct namesakes *namesakes;

	*pair = (struct op_pair){ .key.family = head,
				  .image = job->labels[head],
				  .frame = sighting->frame };
	if (family->unevenly_named)
		return op_strings_intern(texts, "(whole image)", &pair->symbol);
	pair->key.name = sighting->name;
	pair->symbol = sighting->symbol;
	pair->named = sighting->name;
	OP_TRY(find_namesakes(job, sighting, &namesakes));
	if (pair->named ? namesakes && namesakes->several :
			  family->one_build && function_of(job, sighting))
		return pair_by_address(job, sighting, pair);
	if (pair->named)
		return NULL;
	if (image->key.kind != OP_IMAGE_MARKER)
		return op_strings_intern(texts, "(no symbols)", &pair->symbol);
	pair->symbol = pair->image;
	return NULL;
}

/* A pair, and an image in which it has a function that is no mere part. */
struct member {
	struct {
		uint32_t pair, image;
	} key;
	uint64_t start;
};

struct members {
	OP_TABLE(struct member) table;
};

static void op_drop_members(struct members *members)
{
	op_table_clear(&members->table);
}

static struct op_error *add_to_pair(struct job *job, struct members *members,
				    const struct op_sighting *sighting)
{
	const struct op_profile *profile = job->profile;
	const struct op_function *function = function_of(job, sighting);
	struct op_pairing *pairing = job->pairing;
	uint32_t *place = &pairing->of_place[op_place_number(
		profile, &profile->frames.items[sighting->frame])];
	struct op_pair pair;
	uint32_t position = 0;

	OP_TRY(describe(job, sighting, &pair));
	OP_TRY(op_table_intern(&pairing->pairs, &pair, place));
	if (!function || sighting->derived ||
	    !profile->images.items[sighting->image].key.id)
		return NULL;
	struct member member = { { *place, sighting->image },
				 function->key.start };

	OP_TRY(op_table_intern(&members->table, &member, &position));
	pairing->pairs.items[*place].summed |=
		members->table.items[position].start != member.start;
	return NULL;
}

static struct op_error *make_pairs(struct job *job)
{
	op_auto(members) struct members members = {};
	struct namesakes *namesakes;

	for (size_t i = 0; i < job->profile->images.count; i++) {
		job->pairing->family_of_image[i] = job->families[i].head;
		OP_TRY(label_family(job, i));
	}
	op_for_each (sighting, &job->sightings)
		OP_TRY(find_namesakes(job, sighting, &namesakes));
	op_for_each (sighting, &job->sightings)
		OP_TRY(add_to_pair(job, &members, sighting));
	return NULL;
}

struct op_error *op_pair_functions(const struct op_profile *profile,
				   const uint8_t *side_of_run,
				   struct op_label_style style,
				   struct op_texts *notes,
				   struct op_pairing *pairing)
{
	size_t images = profile->images.count + 1;
	op_auto(job) struct job job = {
		.profile = profile,
		.style = style,
		.pairing = pairing,
		.families = calloc(images, sizeof(struct op_family)),
		.labels = calloc(images, sizeof(op_string)),
		.dotted_names = calloc(images, sizeof(bool)),
		.lasting = calloc(profile->strings.starts.count + 1,
				  sizeof(struct lasting)),
	};
	const struct op_family_search search = { profile, side_of_run,
						 &job.sightings,
						 &pairing->texts, notes };

	pairing->of_place =
		calloc(op_place_count(profile) + 1, sizeof(uint32_t));
	pairing->family_of_image = calloc(images, sizeof(uint32_t));
	if (!job.families || !job.labels || !job.dotted_names || !job.lasting ||
	    !pairing->of_place || !pairing->family_of_image)
		return op_error_nomem();
	OP_TRY(find_sightings(&job, side_of_run));
	find_dotted_names(&job);
	op_for_each (sighting, &job.sightings)
		OP_TRY(name_sighting(&job, sighting));
	OP_TRY(op_find_families(&search, job.families));
	return make_pairs(&job);
}

void op_pairing_clear(struct op_pairing *pairing)
{
	op_table_clear(&pairing->pairs);
	op_strings_clear(&pairing->texts);
	free(op_take(&pairing->of_place));
	free(op_take(&pairing->family_of_image));
}
