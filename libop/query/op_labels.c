#include "libop/query/op_labels.h"

#include <inttypes.h>

#include "libop/query/op_images.h"

enum {
	SHORT_ID_DIGITS = 8
};

/* Each is tried only on the functions that the one before left alike. */
enum precision {
	PLAIN,
	WITH_HASH,
	WITH_ADDRESS,
	PRECISIONS
};

/* The first user of a label, and whether something else uses it too. */
struct claim {
	struct {
		uint32_t scope;
		op_string label;
	} key;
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
	op_vector_clear(&labels->scratch);
}

/* Takes @text, which is NULL if memory ran out. */
static struct op_error *keep_text(struct op_labels *labels, char *text,
				  op_string *ret)
{
	op_auto(free) char *owned = text;

	return owned ? op_strings_intern(&labels->texts, owned, ret) :
		       op_error_nomem();
}

static struct op_error *add_short_id(struct op_labels *labels, uint32_t image,
				     op_string *label)
{
	const struct op_profile *profile = labels->profile;
	const char *id =
		op_profile_text(profile, profile->images.items[image].key.id);
	const char *digits = strchr(id, ':');

	return keep_text(labels,
			 op_format("%s#%.*s",
				   op_strings_get(&labels->texts, *label),
				   SHORT_ID_DIGITS,
				   digits ? digits + 1 :
				   *id	  ? id :
					    "unknown"),
			 label);
}

static struct op_error *claim_image(struct op_labels *labels, uint32_t image,
				    struct claims *claims)
{
	const struct op_image_info *infos = labels->profile->images.items;
	struct op_image_label *names = &labels->images[image];
	const char *path =
		op_profile_text(labels->profile, infos[image].key.path);
	const char *base = op_image_base_name(path);
	uint32_t position;

	OP_TRY(op_strings_intern(&labels->texts, base, &names->base_name));
	OP_TRY(op_strings_intern(&labels->texts,
				 labels->style.long_filenames ? path : base,
				 &names->label));
	struct claim claim = { .key.label = names->label, .first = image };

	OP_TRY(op_table_intern(&claims->table, &claim, &position));
	struct claim *first = &claims->table.items[position];

	first->shared |= infos[first->first].key.id != infos[image].key.id;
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
		struct op_image_label *names = &labels->images[i];
		struct claim claim = { .key.label = names->label };

		if (names->shown &&
		    op_table_find(&claims.table, &claim.key)->shared)
			OP_TRY(add_short_id(labels, i, &names->label));
	}
	return NULL;
}

static uint64_t vma_of(const struct op_labels *labels, struct op_place place)
{
	return labels->profile->images.items[place.image].link_base +
	       place.start;
}

static struct op_error *label_unnamed(struct op_labels *labels,
				      struct op_place place, op_string *ret)
{
	const struct op_profile *profile = labels->profile;
	op_string path = profile->images.items[place.image].key.path;
	op_string base_name = labels->images[place.image].base_name;

	if (!place.bounded)
		return op_strings_intern(&labels->texts,
					 op_profile_text(profile, path), ret);
	return keep_text(labels,
			 op_format("[%s+0x%" PRIx64 "]",
				   op_strings_get(&labels->texts, base_name),
				   vma_of(labels, place)),
			 ret);
}

static struct op_error *label_place(struct op_labels *labels,
				    struct op_place place,
				    enum precision precision, op_string *ret)
{
	enum op_demangling style = labels->style.demangling;

	if (!place.name)
		return label_unnamed(labels, place, ret);
	if (precision == WITH_HASH && style != OP_DEMANGLE_NONE)
		style = OP_DEMANGLE_VERBOSE;
	const char *name =
		op_demangle(op_profile_text(labels->profile, place.name), style,
			    &labels->scratch);

	if (precision != WITH_ADDRESS)
		return op_strings_intern(&labels->texts, name, ret);
	return keep_text(
		labels, op_format("%s@0x%" PRIx64, name, vma_of(labels, place)),
		ret);
}

static struct op_error *claim_symbol(const struct op_symbol_labels *symbols,
				     uint32_t symbol, struct claims *claims)
{
	const struct op_symbol_label *own = &symbols->items[symbol];
	struct claim claim = { .key = { own->place.image, own->label },
			       .first = symbol };
	uint32_t position;

	OP_TRY(op_table_intern(&claims->table, &claim, &position));
	struct claim *first = &claims->table.items[position];

	first->shared |= memcmp(&symbols->items[first->first].place,
				&own->place, sizeof(own->place)) != 0;
	return NULL;
}

/* Label the @pending symbols, and keep pending those that read alike. */
static struct op_error *label_round(struct op_labels *labels,
				    struct op_symbol_labels *symbols,
				    enum precision precision,
				    struct op_numbers *pending)
{
	op_auto(claims) struct claims claims = {};
	size_t kept = 0;

	op_for_each (i, pending) {
		struct op_symbol_label *symbol = &symbols->items[*i];

		OP_TRY(label_place(labels, symbol->place, precision,
				   &symbol->label));
		OP_TRY(claim_symbol(symbols, *i, &claims));
	}
	op_for_each (i, pending) {
		const struct op_symbol_label *symbol = &symbols->items[*i];
		struct claim claim = { .key = { symbol->place.image,
						symbol->label } };

		if (op_table_find(&claims.table, &claim.key)->shared)
			pending->items[kept++] = *i;
	}
	pending->count = kept;
	return NULL;
}

struct op_error *op_label_symbols(struct op_labels *labels,
				  struct op_symbol_labels *symbols)
{
	op_auto(vector) struct op_numbers pending = {};

	for (size_t i = 0; i < symbols->count; i++)
		OP_TRY(op_vector_push(&pending, i));
	for (enum precision precision = 0; precision < PRECISIONS; precision++)
		OP_TRY(label_round(labels, symbols, precision, &pending));
	return NULL;
}

/* A more precise name costs a demangling, so first see that it may be meant. */
static bool asks_for(const struct op_texts *names, enum precision precision)
{
	static const char *const marks[PRECISIONS][2] = {
		[PLAIN] = { "", "" },
		[WITH_HASH] = { "::h", "[" },
		[WITH_ADDRESS] = { "@0x", "@0x" },
	};

	op_for_each (name, names)
		if (strstr(*name, marks[precision][0]) ||
		    strstr(*name, marks[precision][1]))
			return true;
	return false;
}

struct op_error *op_place_is_listed(struct op_labels *labels,
				    struct op_place place,
				    const struct op_texts *names, bool *ret)
{
	*ret = op_texts_contain(names,
				op_profile_text(labels->profile, place.name));
	for (enum precision precision = 0; !*ret && precision < PRECISIONS;
	     precision++) {
		op_string label;

		if (!asks_for(names, precision))
			continue;
		OP_TRY(label_place(labels, place, precision, &label));
		*ret = op_texts_contain(names,
					op_strings_get(&labels->texts, label));
	}
	return NULL;
}
