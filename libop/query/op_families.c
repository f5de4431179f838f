#include "libop/query/op_families.h"

#include "libop/query/op_lasting_names.h"
#include "libop/query/op_naming.h"

/* Something that images may share, and the first that has it. */
struct claim {
	struct {
		uint32_t text, other;
	} key;
	uint32_t image, count;
	uint8_t sides;
};

struct claims {
	OP_TABLE(struct claim) table;
};

/* Of one image. */
struct totals {
	double own[OP_SIDES], unnamed[OP_SIDES], as_application[OP_SIDES];
	uint32_t names;
};

static void op_drop_claims(struct claims *claims)
{
	op_table_clear(&claims->table);
}

static void op_drop_stems(struct op_strings *stems)
{
	op_strings_clear(stems);
}

static struct op_error *claim(struct claims *claims, uint32_t text,
			      uint32_t other, uint32_t image,
			      struct claim **ret)
{
	struct claim first = { .key = { text, other }, .image = image };
	uint32_t position = 0;

	OP_TRY(op_table_intern(&claims->table, &first, &position));
	*ret = &claims->table.items[position];
	return NULL;
}

static uint32_t head_of(const struct op_family *families, uint32_t image)
{
	while (families[image].head != image)
		image = families[image].head;
	return image;
}

static void join(struct op_family *families, uint32_t first, uint32_t second)
{
	first = head_of(families, first);
	second = head_of(families, second);
	uint32_t head = families[first].sides & 1 << OP_NEW ? first : second;

	families[head].sides = families[first].sides | families[second].sides;
	families[first].head = families[second].head = head;
}

/* Set the @stems of all images, and count for each the paths on both sides. */
static struct op_error *find_stems(const struct op_profile *profile,
				   const struct op_family *families,
				   struct claims *paths, struct claims *stems,
				   op_string *stem_of)
{
	op_auto(stems) struct op_strings texts = {};

	for (size_t i = 0; i < profile->images.count; i++) {
		const struct op_image_info *image = &profile->images.items[i];
		op_auto(free) char *text = op_image_stem(profile, image);
		struct claim *path, *stem;

		if (!text)
			return op_error_nomem();
		OP_TRY(op_strings_intern(&texts, text, &stem_of[i]));
		OP_TRY(claim(paths, image->key.path, 0, i, &path));
		OP_TRY(claim(stems, stem_of[i], 0, i, &stem));
		stem->count +=
			op_image_is_file(image) &&
			path->sides != OP_BOTH_SIDES &&
			(path->sides | families[i].sides) == OP_BOTH_SIDES;
		path->sides |= families[i].sides;
	}
	return NULL;
}

/* Namesakes that each ran on both sides are different programs. */
static struct op_error *join_by_stem(const struct op_profile *profile,
				     struct op_family *families)
{
	op_auto(claims) struct claims paths = {}, stems = {}, heads = {};
	op_auto(free) op_string *stem_of =
		calloc(profile->images.count + 1, sizeof(*stem_of));

	if (!stem_of)
		return op_error_nomem();
	OP_TRY(find_stems(profile, families, &paths, &stems, stem_of));
	for (size_t i = 0; i < profile->images.count; i++) {
		op_string text = profile->images.items[i].key.path;
		struct claim *path, *stem, *first;

		if (!families[i].sides)
			continue;
		OP_TRY(claim(&paths, text, 0, i, &path));
		OP_TRY(claim(&stems, stem_of[i], 0, i, &stem));
		families[i].by_path =
			stem->count > 1 && path->sides == OP_BOTH_SIDES;
		OP_TRY(claim(&heads, stem_of[i], families[i].by_path ? text : 0,
			     i, &first));
		join(families, first->image, i);
	}
	return NULL;
}

/* A copy under another name. */
static struct op_error *join_by_build(const struct op_profile *profile,
				      struct op_family *families)
{
	op_auto(claims) struct claims builds = {};

	for (size_t i = 0; i < profile->images.count; i++) {
		op_string id = profile->images.items[i].key.id;
		struct claim *first;

		if (!id || !families[i].sides || families[i].by_path ||
		    !op_image_is_file(&profile->images.items[i]))
			continue;
		OP_TRY(claim(&builds, id, 0, i, &first));
		join(families, first->image, i);
	}
	return NULL;
}

static const char *path_of(const struct op_profile *profile, uint32_t image)
{
	return op_profile_text(profile, profile->images.items[image].key.path);
}

/* Only if each is so far missing from the other's side. */
static struct op_error *join_renamed(const struct op_family_search *search,
				     struct op_family *families, uint32_t old,
				     uint32_t new)
{
	if (families[head_of(families, old)].sides != 1 << OP_OLD ||
	    families[head_of(families, new)].sides != 1 << OP_NEW)
		return NULL;
	join(families, old, new);
	return op_texts_add(
		search->notes, "%s and %s are taken for builds of one program",
		path_of(search->profile, old), path_of(search->profile, new));
}

static uint32_t busiest_application(const struct op_profile *profile,
				    const struct totals *totals,
				    enum op_side side)
{
	double all = 0;

	for (size_t i = 0; i < profile->images.count; i++)
		all += totals[i].own[side];
	for (size_t i = 0; i < profile->images.count; i++)
		if (totals[i].as_application[side] > all / 2)
			return i;
	return OP_NONE;
}

static bool tells_of_program(const struct op_family_search *search,
			     const struct op_sighting *sighting)
{
	const char *name = op_strings_get(search->texts, sighting->name);

	return *name && !sighting->derived && strcmp(name, "main") != 0 &&
	       strcmp(name, "_start") != 0 &&
	       op_image_is_file(
		       &search->profile->images.items[sighting->image]);
}

/* Count the names that the families of only one side have, and share. */
static struct op_error *count_names(const struct op_family_search *search,
				    const struct op_family *families,
				    struct totals *totals,
				    struct claims *shared)
{
	op_auto(claims) struct claims owners = {};

	for (int side = 0; side < OP_SIDES; side++)
		op_for_each (sighting, search->sightings) {
			uint32_t head = head_of(families, sighting->image);
			struct claim *owner, *both;

			if (families[head].sides != 1 << side ||
			    !tells_of_program(search, sighting))
				continue;
			totals[head].names++;
			OP_TRY(claim(&owners, sighting->name, 0, head, &owner));
			if (families[owner->image].sides == 1 << side)
				continue;
			OP_TRY(claim(shared, owner->image, head, head, &both));
			both->count++;
		}
	return NULL;
}

static struct op_error *join_leftovers(const struct op_family_search *search,
				       struct op_family *families,
				       struct totals *totals)
{
	op_auto(claims) struct claims shared = {};

	OP_TRY(count_names(search, families, totals, &shared));
	op_for_each (both, &shared.table) {
		uint32_t old = both->key.text, new = both->key.other;

		if (2 * both->count >
		    OP_MIN(totals[old].names, totals[new].names))
			OP_TRY(join_renamed(search, families, old, new));
	}
	uint32_t old = busiest_application(search->profile, totals, OP_OLD);
	uint32_t new = busiest_application(search->profile, totals, OP_NEW);

	if (old == OP_NONE || new == OP_NONE)
		return NULL;
	return join_renamed(search, families, old, new);
}

static void add_up(const struct op_family_search *search,
		   struct op_family *families, struct totals *totals)
{
	const struct op_profile *profile = search->profile;

	op_for_each (sighting, search->sightings)
		families[sighting->image].sides |= sighting->sides;
	op_for_each (count, &profile->counts) {
		const struct op_task *task =
			&profile->tasks.items[count->key.task];
		const struct op_frame *frame = op_count_frame(profile, count);
		uint8_t side = search->side_of_run[task->key.run];
		double samples = (double)count->samples;

		totals[frame->key.image].own[side] += samples;
		if (!op_frame_is_named(profile, frame))
			totals[frame->key.image].unnamed[side] += samples;
		if (task->key.application == OP_NONE)
			continue;
		totals[task->key.application].as_application[side] += samples;
		families[task->key.application].sides |= 1 << side;
	}
}

/* Of one family. */
struct naming {
	uint32_t richest; /* enum op_names */
	double own[OP_SIDES], lacking[OP_SIDES];
};

/* Names that only some builds have would seem to be new or vanished work. */
static struct op_error *find_uneven_names(const struct op_family_search *search,
					  struct op_family *families,
					  const struct totals *totals)
{
	const struct op_image_info *images = search->profile->images.items;
	size_t count = search->profile->images.count;
	op_auto(free) struct naming *namings =
		calloc(count + 1, sizeof(*namings));

	if (!namings)
		return op_error_nomem();
	for (size_t i = 0; i < count; i++) {
		struct naming *naming = &namings[families[i].head];

		naming->richest = OP_MAX(naming->richest, images[i].names);
	}
	for (size_t i = 0; i < count; i++)
		for (int side = 0; side < OP_SIDES; side++) {
			struct naming *naming = &namings[families[i].head];

			naming->own[side] += totals[i].own[side];
			if (images[i].names < naming->richest)
				naming->lacking[side] +=
					totals[i].unnamed[side];
		}
	for (size_t i = 0; i < count; i++) {
		for (int side = 0; side < OP_SIDES; side++)
			families[i].unevenly_named |=
				families[i].sides == OP_BOTH_SIDES &&
				100 * namings[i].lacking[side] >
					OP_PERCENT_THAT_MATTERS *
						namings[i].own[side];
		if (families[i].unevenly_named)
			OP_TRY(op_texts_add(
				search->notes,
				"%s is compared as a whole, since one of its builds lacks names that another has; give its debug file with --debug-dir",
				path_of(search->profile, i)));
	}
	return NULL;
}

static void settle(const struct op_profile *profile, struct op_family *families)
{
	const struct op_image_info *images = profile->images.items;

	for (size_t i = 0; i < profile->images.count; i++) {
		families[i].head = head_of(families, i);
		families[i].one_build = images[i].key.id;
	}
	for (size_t i = 0; i < profile->images.count; i++)
		if (images[i].key.id != images[families[i].head].key.id)
			families[families[i].head].one_build = false;
}

struct op_error *op_find_families(const struct op_family_search *search,
				  struct op_family *families)
{
	const struct op_profile *profile = search->profile;
	op_auto(free) struct totals *totals =
		calloc(profile->images.count + 1, sizeof(*totals));

	if (!totals)
		return op_error_nomem();
	for (size_t i = 0; i < profile->images.count; i++)
		families[i].head = i;
	add_up(search, families, totals);
	OP_TRY(join_by_stem(profile, families));
	OP_TRY(join_by_build(profile, families));
	OP_TRY(join_leftovers(search, families, totals));
	settle(profile, families);
	return find_uneven_names(search, families, totals);
}
