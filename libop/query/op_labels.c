#include "libop/query/op_labels.h"

#include "libop/query/op_images.h"

enum {
	SHORT_ID_DIGITS = 8
};

/* The first image with a label, and whether another build has it too. */
struct claim {
	op_string key;
	uint32_t first;
	bool shared;
};

struct claims {
	OP_TABLE(struct claim) table;
};

static void op_drop_claims(struct claims *claims)
{
	op_table_clear(&claims->table);
}

struct op_error *op_labels_init(struct op_labels *labels,
				const struct op_profile *profile,
				struct op_label_style style)
{
	labels->profile = profile;
	labels->style = style;
	labels->images =
		calloc(profile->images.count + 1, sizeof(*labels->images));
	if (!labels->images)
		return op_error_nomem();
	for (size_t i = 0; i < profile->images.count; i++)
		labels->images[i].principal = op_image_principal(profile, i);
	return NULL;
}

void op_labels_clear(struct op_labels *labels)
{
	free(op_take(&labels->images));
	op_strings_clear(&labels->texts);
	op_texts_clear(&labels->blocks);
}

static struct op_error *add_short_id(struct op_labels *labels, uint32_t image)
{
	const struct op_profile *profile = labels->profile;
	const char *id =
		op_profile_text(profile, profile->images.items[image].key.id);
	const char *colon = strchr(id, ':');
	const char *digits = colon ? colon + 1 : id;
	op_auto(free) char *label =
		op_format("%s#%.*s", op_image_label(labels, image),
			  SHORT_ID_DIGITS, *digits ? digits : "unknown");

	if (!label)
		return op_error_nomem();
	return op_strings_intern(&labels->texts, label,
				 &labels->images[image].label);
}

static struct op_error *claim_image(struct op_labels *labels, uint32_t image,
				    struct claims *claims)
{
	const struct op_image_info *infos = labels->profile->images.items;
	struct op_image_label *names = &labels->images[image];
	const char *path =
		op_profile_text(labels->profile, infos[image].key.path);
	const char *base = op_image_base_name(path);
	uint32_t position = 0;

	OP_TRY(op_strings_intern(&labels->texts,
				 labels->style.long_filenames ? path : base,
				 &names->label));
	struct claim claim = { .key = names->label, .first = image };

	OP_TRY(op_table_intern(&claims->table, &claim, &position));
	struct claim *first = &claims->table.items[position];

	first->shared |= infos[first->first].key.id != infos[image].key.id;
	return NULL;
}

static int by_label(const void *left, const void *right, void *labels)
{
	const uint32_t *a = left, *b = right;

	return strcmp(op_image_label(labels, *a), op_image_label(labels, *b)) ?:
		       OP_COMPARE(*a, *b);
}

static struct op_error *rank_images(struct op_labels *labels)
{
	op_auto(vector) struct op_numbers shown = {};

	for (size_t i = 0; i < labels->profile->images.count; i++)
		if (labels->images[i].shown)
			OP_TRY(op_vector_push(&shown, i));
	if (shown.count)
		qsort_r(shown.items, shown.count, sizeof(uint32_t), by_label,
			labels);
	for (size_t i = 0; i < shown.count; i++)
		labels->images[shown.items[i]].rank = i;
	return NULL;
}

struct op_error *op_label_images(struct op_labels *labels)
{
	op_auto(claims) struct claims claims = {};
	size_t count = labels->profile->images.count;

	for (size_t i = 0; i < count; i++)
		if (labels->images[i].shown)
			OP_TRY(claim_image(labels, i, &claims));
	for (size_t i = 0; i < count; i++) {
		const struct claim *claim =
			op_table_find(&claims.table, &labels->images[i].label);

		if (labels->images[i].shown && claim && claim->shared)
			OP_TRY(add_short_id(labels, i));
	}
	return rank_images(labels);
}
