#include "libop/image/op_tree.h"

#include <fts.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <xxhash.h>

#include "libop/image/op_unpack.h"
#include "libutil/op_table.h"
#include "libutil/op_time.h"

/* Long enough for a report; short enough for a daemon to see new files. */
#define LISTING_LIFE (30 * OP_SECOND)

struct file {
	size_t path; /* within the listing's paths */
	uint32_t namesake; /* the previous file of this name, or OP_NONE */
};

struct name {
	uint64_t key;
	uint32_t last_file;
};

struct listing {
	char *root;
	int64_t expires;
	struct op_buffer paths;
	OP_VECTOR(struct file) files;
	OP_TABLE(struct name) names;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static OP_VECTOR(struct listing) listings;

OP_DEFINE_DROP(fts, FTS *, fts_close)

static uint64_t name_key(const char *path)
{
	static const char ending[] = ".debug";
	const size_t ending_length = sizeof(ending) - 1;
	const char *name = basename(path);
	size_t length = strnlen(name, NAME_MAX);
	char plain[NAME_MAX] = "";

	if (op_module_packing(name) != OP_NOT_PACKED)
		length = OP_MIN(length, (size_t)(strrchr(name, '.') - name));
	else if (length > ending_length &&
		 !strcmp(name + length - ending_length, ending))
		length -= ending_length;
	for (size_t i = 0; i < length; i++)
		plain[i] = (char)(name[i] == '-' ? '_' : name[i]);
	return XXH3_64bits(plain, length);
}

bool op_same_file_name(const char *a, const char *b)
{
	return name_key(a) == name_key(b);
}

static struct op_error *add_file(struct listing *listing, const char *path)
{
	struct name name = { name_key(path), OP_NONE };
	uint32_t position = 0;

	OP_TRY(op_table_intern(&listing->names, &name, &position));
	uint32_t *last_file = &listing->names.items[position].last_file;
	struct file file = { listing->paths.count, *last_file };

	OP_TRY(op_buffer_append(&listing->paths, path, strlen(path) + 1));
	OP_TRY(op_vector_push(&listing->files, file));
	*last_file = listing->files.count - 1;
	return NULL;
}

static void empty(struct listing *listing)
{
	op_vector_clear(&listing->paths);
	op_vector_clear(&listing->files);
	op_table_clear(&listing->names);
}

/* Links to directories are not followed: a kernel's "build" is one. */
static struct op_error *walk(struct listing *listing)
{
	char *roots[] = { listing->root, NULL };
	op_auto(fts) FTS *tree = fts_open(
		roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT,
		NULL);

	empty(listing);
	for (FTSENT *entry; tree && (entry = fts_read(tree));)
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL ||
		    entry->fts_info == FTS_NSOK)
			OP_TRY(add_file(listing, entry->fts_path));
	if (listing->files.count)
		listing->expires = op_now(CLOCK_MONOTONIC) + LISTING_LIFE;
	return NULL;
}

static struct listing *listing_of(const char *root)
{
	op_for_each (listing, &listings)
		if (!strcmp(listing->root, root))
			return listing;
	struct listing listing = { .root = strdup(root) };

	if (!listing.root || op_failed(op_vector_push(&listings, listing))) {
		free(listing.root);
		return NULL;
	}
	return &listings.items[listings.count - 1];
}

static struct op_error *find(const char *root, uint64_t key,
			     struct op_texts *paths)
{
	struct listing *listing = listing_of(root);

	if (!listing)
		return op_error_nomem();
	if (op_now(CLOCK_MONOTONIC) >= listing->expires)
		OP_TRY(walk(listing));
	const struct name *name = op_table_find(&listing->names, &key);

	for (uint32_t i = name ? name->last_file : OP_NONE; i != OP_NONE;
	     i = listing->files.items[i].namesake)
		OP_TRY(op_texts_add(paths, "%s",
				    (const char *)listing->paths.items +
					    listing->files.items[i].path));
	return NULL;
}

struct op_error *op_tree_find(const char *root, const char *name,
			      struct op_texts *paths)
{
	pthread_mutex_lock(&lock);
	struct op_error *err = find(root, name_key(name), paths);

	pthread_mutex_unlock(&lock);
	return err;
}
