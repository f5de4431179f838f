/* The labels of functions. Demangling them is most of a large report's work. */
#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <xxhash.h>

#include "libop/query/op_images.h"
#include "libop/query/op_labels.h"

enum {
	MAX_WORKERS = 8,
	SYMBOLS_PER_THREAD = 750, /* fewer do not pay for starting it */
	BATCH = 32,
	WORKER_STACK = 8 << 20, /* the demangler recurses deeply */
};

static const char inlined_mark[] = " (inlined)";

/* Each is tried only on the functions that the one before left alike. */
enum precision {
	PLAIN,
	WITH_HASH,
	WITH_ADDRESS,
	PRECISIONS
};

/* A symbol that is getting a label. */
struct draft {
	struct op_symbol_label *symbol;
	const struct op_buffer *text; /* which may move until the round ends */
	size_t offset;
	uint64_t hash;
	uint32_t claim;
};

OP_DEFINE_VECTOR(drafts, struct draft);

struct round {
	const struct op_labels *labels;
	enum precision precision;
	struct drafts *drafts;
	atomic_size_t next;
};

struct worker {
	struct round *round;
	pthread_t thread;
	struct op_buffer text;
	struct op_error *err;
};

/* The first function with a label, and whether another has it too. */
struct claim {
	struct {
		uint64_t image, hash;
	} key;
	const struct op_place *first;
	bool shared;
};

struct claims {
	OP_TABLE(struct claim) table;
};

static void op_drop_claims(struct claims *claims)
{
	op_table_clear(&claims->table);
}

static struct op_error *append(struct op_buffer *text, const char *part)
{
	return op_buffer_append(text, part, strlen(part));
}

static struct op_error *append_vma(struct op_buffer *text,
				   const struct op_image_info *image,
				   char before, uint64_t address)
{
	char digits[sizeof("+0x") + 16];

	snprintf(digits, sizeof(digits), "%c0x%" PRIx64, before,
		 image->link_base + address);
	return append(text, digits);
}

static struct op_error *append_unnamed(const struct op_profile *profile,
				       struct op_place place,
				       struct op_buffer *text)
{
	const struct op_image_info *image = &profile->images.items[place.image];
	const char *path = op_profile_text(profile, image->key.path);

	if (!place.bounded)
		return append(text, path);
	OP_TRY(append(text, "["));
	OP_TRY(append(text, op_image_base_name(path)));
	OP_TRY(append_vma(text, image, '+', place.start));
	return append(text, "]");
}

/* Append the label of @place, and a NUL. */
static struct op_error *append_label(const struct op_labels *labels,
				     struct op_place place,
				     enum precision precision,
				     struct op_buffer *scratch,
				     struct op_buffer *text)
{
	const struct op_profile *profile = labels->profile;
	enum op_demangling style = labels->style.demangling;

	if (precision == WITH_HASH && style != OP_DEMANGLE_NONE)
		style = OP_DEMANGLE_VERBOSE;
	if (place.name)
		OP_TRY(append(text,
			      op_demangle(op_profile_text(profile, place.name),
					  style, scratch)));
	else
		OP_TRY(append_unnamed(profile, place, text));
	if (place.name && precision == WITH_ADDRESS)
		OP_TRY(append_vma(text, &profile->images.items[place.image],
				  '@', place.start));
	if (place.inlined)
		OP_TRY(append(text, inlined_mark));
	return op_buffer_append(text, "", 1);
}

static struct op_error *write_drafts(struct round *round,
				     struct op_buffer *home,
				     struct op_buffer *text)
{
	op_auto(vector) struct op_buffer scratch = {};
	size_t count = round->drafts->count;

	for (size_t first;
	     (first = atomic_fetch_add(&round->next, BATCH)) < count;)
		for (size_t i = first; i < OP_MIN(first + BATCH, count); i++) {
			struct draft *draft = &round->drafts->items[i];

			draft->text = home;
			draft->offset = text->count;
			OP_TRY(append_label(round->labels, draft->symbol->place,
					    round->precision, &scratch, text));
			draft->hash = XXH3_64bits(text->items + draft->offset,
						  text->count - draft->offset);
		}
	return NULL;
}

static void *work(void *context)
{
	struct worker *worker = context;
	struct op_buffer text = {}; /* off the cache lines of other workers */

	worker->err = write_drafts(worker->round, &worker->text, &text);
	worker->text = text;
	return NULL;
}

/* Start the threads that are worth having, and return how many run. */
static size_t start_threads(struct round *round, struct worker *workers)
{
	size_t wanted = round->drafts->count / SYMBOLS_PER_THREAD, started = 0;
	pthread_attr_t attributes;
	cpu_set_t cpus;

	if (!wanted || sched_getaffinity(0, sizeof(cpus), &cpus))
		return 0;
	/* Left alone, a new thread may wait on our CPU until the work is done.
	 */
	CPU_CLR(sched_getcpu(), &cpus);
	wanted = OP_MIN(wanted,
			(size_t)OP_MIN(CPU_COUNT(&cpus), MAX_WORKERS - 1));
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, WORKER_STACK);
	pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	for (; started < wanted; started++) {
		workers[started].round = round;
		if (pthread_create(&workers[started].thread, &attributes, work,
				   &workers[started]))
			break;
	}
	pthread_attr_destroy(&attributes);
	return started;
}

/* The caller is the first worker, so the work gets done without threads too. */
static void run_workers(struct round *round, struct worker *workers)
{
	size_t threads = start_threads(round, workers + 1);

	workers[0].round = round;
	work(&workers[0]);
	for (size_t i = 1; i <= threads; i++)
		pthread_join(workers[i].thread, NULL);
}

static struct op_error *label_drafts(struct op_labels *labels,
				     enum precision precision,
				     struct drafts *drafts)
{
	struct round round = { labels, precision, drafts, 0 };
	struct worker workers[MAX_WORKERS] = {};
	bool failed = false;

	OP_TRY(op_vector_reserve(&labels->blocks, MAX_WORKERS));
	run_workers(&round, workers);
	for (size_t i = 0; i < MAX_WORKERS; i++) {
		labels->blocks.items[labels->blocks.count++] =
			(char *)workers[i].text.items;
		failed |= op_failed(workers[i].err);
	}
	if (failed)
		return op_error_nomem();
	op_for_each (draft, drafts)
		draft->symbol->label =
			(const char *)draft->text->items + draft->offset;
	return NULL;
}

static struct op_error *keep_those_alike(struct drafts *drafts)
{
	op_auto(claims) struct claims claims = {};
	size_t kept = 0;

	OP_TRY(op_vector_reserve(&claims.table, drafts->count));
	if (!op_index_reserve(&claims.table.index, drafts->count))
		return op_error_nomem();
	op_for_each (draft, drafts) {
		const struct op_place *place = &draft->symbol->place;
		struct claim own = { { place->image, draft->hash },
				     place,
				     false };

		OP_TRY(op_table_intern(&claims.table, &own, &draft->claim));
		struct claim *claim = &claims.table.items[draft->claim];

		claim->shared |=
			memcmp(claim->first, place, sizeof(*place)) != 0;
	}
	op_for_each (draft, drafts)
		if (claims.table.items[draft->claim].shared)
			drafts->items[kept++] = *draft;
	drafts->count = kept;
	return NULL;
}

struct op_error *op_label_symbols(struct op_labels *labels,
				  struct op_symbol_labels *symbols)
{
	op_auto(vector) struct drafts drafts = {};

	OP_TRY(op_vector_reserve(&drafts, symbols->count));
	op_for_each (symbol, symbols)
		drafts.items[drafts.count++] =
			(struct draft){ .symbol = symbol };
	for (enum precision precision = 0;
	     drafts.count && precision < PRECISIONS; precision++) {
		OP_TRY(label_drafts(labels, precision, &drafts));
		OP_TRY(keep_those_alike(&drafts));
	}
	return NULL;
}

/* A more precise name costs a demangling, so first see that it may be meant. */
static bool asks_for(const struct op_texts *names, enum precision precision)
{
	op_for_each (name, names)
		if (precision == PLAIN ||
		    (precision == WITH_ADDRESS && strstr(*name, "@0x")) ||
		    (precision == WITH_HASH &&
		     (strstr(*name, "::h") || strchr(*name, '['))))
			return true;
	return false;
}

static bool any_glob_matches(const struct op_texts *globs, const char *text)
{
	op_for_each (glob, globs)
		if (!strcmp(*glob, text) || !fnmatch(*glob, text, 0))
			return true;
	return false;
}

/* Try each name of @place. That of a function also stands for inlined copies.
 */
static struct op_error *try_names(const struct op_labels *labels,
				  struct op_place place,
				  const struct op_texts *list,
				  typeof(op_texts_contain) *holds, bool *ret)
{
	op_auto(vector) struct op_buffer scratch = {}, text = {};

	*ret = place.name &&
	       holds(list, op_profile_text(labels->profile, place.name));
	for (enum precision precision = 0; !*ret && precision < PRECISIONS;
	     precision++) {
		if (!asks_for(list, precision))
			continue;
		text.count = 0;
		OP_TRY(append_label(labels, place, precision, &scratch, &text));
		*ret = holds(list, (const char *)text.items);
		if (*ret || !place.inlined)
			continue;
		text.items[text.count - sizeof(inlined_mark)] = 0;
		*ret = holds(list, (const char *)text.items);
	}
	return NULL;
}

struct op_error *op_place_is_listed(const struct op_labels *labels,
				    struct op_place place,
				    const struct op_texts *names, bool *ret)
{
	return try_names(labels, place, names, op_texts_contain, ret);
}

struct op_error *op_place_matches(const struct op_labels *labels,
				  struct op_place place,
				  const struct op_texts *globs, bool *ret)
{
	return try_names(labels, place, globs, any_glob_matches, ret);
}

struct op_error *op_place_is_chosen(const struct op_labels *labels,
				    struct op_place place,
				    const struct op_texts *include,
				    const struct op_texts *exclude, bool *ret)
{
	bool included = true, excluded = false;

	if (include->count)
		OP_TRY(op_place_is_listed(labels, place, include, &included));
	if (exclude->count)
		OP_TRY(op_place_is_listed(labels, place, exclude, &excluded));
	*ret = included && !excluded;
	return NULL;
}

struct op_error *op_no_symbol_matches(void)
{
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "no samples match the symbol filters"),
		"give whole names as opreport -l shows them, with \\, for a comma");
}
