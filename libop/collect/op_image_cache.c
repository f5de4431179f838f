#include "libop/collect/op_image_cache.h"

#include <errno.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "libop/collect/op_claim.h"
#include "libop/collect/op_live_code.h"
#include "libop/image/op_vdso.h"
#include "libop/process/op_procfs.h"
#include "libutil/op_time.h"

enum {
	MAX_CONTENT_IDS = 1024,
	MAX_OPEN_IMAGES = 400,
	MAX_VDSO_SIZE = 256 << 10
};

/* A build runs the same compiler again soon; an unmount should not wait long.
 */
static const int64_t unmapped_grace = OP_SECOND;
static const int64_t unsampled_grace = 30 * OP_SECOND;

/*
 * A build-id can be forged, so only the files of root and of the user who
 * records are shared on the strength of theirs.
 */
static uint32_t voucher_of(uint32_t owner)
{
	return op_is_trusted_owner(owner) ? 0 : owner;
}

static struct op_image_entry entry_for(const char *path, const char *id,
				       uint32_t voucher)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(
		path, strlen(path),
		XXH3_64bits_withSeed(id, strlen(id), voucher));

	return (struct op_image_entry){ .key = { hash.low64, hash.high64 } };
}

static struct op_image *find(struct op_image_cache *images, const char *path,
			     const char *id, uint32_t voucher)
{
	struct op_image_entry wanted = entry_for(path, id, voucher);
	const struct op_image_entry *entry =
		op_table_find(&images->entries, &wanted.key);

	return entry && !strcmp(entry->image->path, path) &&
			       !strcmp(entry->image->id, id) ?
		       entry->image :
		       NULL;
}

static struct op_error *intern(struct op_image_cache *images, const char *path,
			       const char *id, uint32_t owner,
			       struct op_image **ret)
{
	struct op_image_entry entry = entry_for(path, id, voucher_of(owner));
	op_auto(image) struct op_image *image = NULL;

	*ret = find(images, path, id, voucher_of(owner));
	if (*ret)
		return NULL;
	OP_TRY(op_image_create(path, id, owner, &image));
	entry.image = image;
	OP_TRY(op_vector_push(&images->entries, entry));
	*ret = op_take(&image);
	return NULL;
}

static struct op_error *identify(struct op_image_cache *images,
				 struct op_elf *elf, const struct stat *status,
				 const char **ret)
{
	struct op_content_id content = {
		.key = { status->st_dev, status->st_ino, status->st_size,
			 op_nanoseconds(status->st_ctim) }
	};
	const struct op_content_id *known =
		op_table_find(&images->content_ids, &content.key);

	if (known) {
		*ret = known->id;
		return NULL;
	}
	OP_TRY(op_elf_id(elf, ret));
	if (*op_elf_build_id(elf))
		return NULL;
	if (images->content_ids.count >= MAX_CONTENT_IDS)
		op_table_clear(&images->content_ids);
	snprintf(content.id, sizeof(content.id), "%s", *ret);
	return op_vector_push(&images->content_ids, content);
}

static struct op_error *copy_vdso(const struct op_broker *broker,
				  const struct op_sighting *sighting,
				  struct op_elf **ret)
{
	const struct op_backing *backing = sighting->backing;
	op_auto(live_code) struct op_live_code code = { .broker = broker };
	const struct op_code_view view = { &code, sighting->process->key,
					   sighting->tid, 0 };
	size_t size = OP_MIN(backing->end - backing->start, MAX_VDSO_SIZE);
	op_auto(free) void *bytes = malloc(size);

	if (!bytes || op_code_read(&view, backing->start, bytes, size) < size)
		return op_error_os(errno,
				   "its process's memory could not be read");
	return op_vdso_open(bytes, size, ret);
}

/* A vdso that is read from a process is only as good as that one's user. */
static struct op_error *open_vdso(const struct op_image_cache *images,
				  const struct op_sighting *sighting,
				  struct op_elf **ret, uint32_t *owner)
{
	struct op_credentials credentials;

	if (op_vdso_is_like_ours(sighting->backing->start))
		return op_vdso_open_ours(ret);
	if (!op_procfs_credentials(sighting->process->key, &credentials))
		return op_error_new(OP_ERROR_MISSING, "its process had ended");
	*owner = credentials.uid;
	return copy_vdso(images->broker, sighting, ret);
}

static void note_source(struct op_image_cache *images,
			const struct op_image *image, struct op_backing *source)
{
	struct op_image_entry wanted =
		entry_for(image->path, image->id, voucher_of(image->owner));
	struct op_image_entry *entry =
		op_table_find(&images->entries, &wanted.key);

	op_backing_release(entry->source);
	entry->source = op_backing_hold(source);
}

static struct op_error *read_image(struct op_image_cache *images,
				   const struct op_sighting *sighting,
				   struct op_image **ret)
{
	const struct op_past *past = images->broker->past;
	op_auto(elf) struct op_elf *elf = NULL;
	struct stat status = {};
	bool is_file = op_backing_is_file(sighting->backing);
	const char *id;
	uint32_t owner = 0;

	if (past)
		OP_TRY(past->open(past->context, sighting->backing, &elf));
	else if (is_file)
		OP_TRY(op_mapped_file_open(images->broker, images->quarantine,
					   sighting, &elf));
	else
		OP_TRY(open_vdso(images, sighting, &elf, &owner));
	fstat(op_elf_fd(elf), &status);
	OP_TRY(identify(images, elf, &status, &id));
	OP_TRY(intern(images, sighting->backing->path, id,
		      is_file ? status.st_uid : owner, ret));
	if ((*ret)->elf && !op_elf_changed((*ret)->elf))
		return NULL;
	note_source(images, *ret, sighting->backing);
	return op_image_attach(*ret, elf);
}

static struct op_error *read_with_care(struct op_image_cache *images,
				       const struct op_sighting *sighting,
				       struct op_image **ret)
{
	if (!op_quarantine_enter(images->quarantine, sighting->backing->path))
		return op_error_new(OP_ERROR_DATA, OP_QUARANTINE_REASON);
	struct op_error *err = read_image(images, sighting, ret);

	if (err && err->os_code == ETIMEDOUT)
		op_quarantine_bar(images->quarantine);
	op_quarantine_leave(images->quarantine);
	return err;
}

static struct op_error *add_unread(struct op_image_cache *images,
				   const char *path, const char *id,
				   const char *why, struct op_image **ret)
{
	OP_TRY(intern(images, path, id, OP_UNKNOWN_OWNER, ret));
	if (!(*ret)->problem && images->broker->past)
		(*ret)->problem = op_format(
			"when it was imported, %s%s", why,
			*id ? "" :
			      "; record with perf record --buildid-mmap, and link it with --build-id");
	if (!(*ret)->problem)
		(*ret)->problem = op_format(
			"when it was recorded, %s; %s", why,
			*id ? "put this build at its path, or name its "
			      "directory with --image-path" :
			      "link it with --build-id, or keep it in place and readable until it has been recorded");
	return NULL;
}

/* One look at the file serves all the mappings that came before it. */
static bool is_open_since(struct op_image *image, int64_t time)
{
	if (!image->elf || image->checked > time)
		return image->elf;
	if (op_elf_changed(image->elf))
		return false;
	image->checked = op_now(CLOCK_MONOTONIC);
	return true;
}

struct op_error *op_image_cache_resolve(struct op_image_cache *images,
					const struct op_sighting *sighting)
{
	const struct op_past *past = images->broker->past;
	struct op_backing *backing = sighting->backing;
	char id[OP_MAPPED_ID_SIZE];

	if (backing->image)
		return NULL;
	if (past)
		past->identify(past->context, backing);
	op_mapped_id(backing, id);
	struct op_image *image = find(images, backing->path, id, 0);

	if (!image || !is_open_since(image, backing->seen)) {
		struct op_image *shared = image;
		op_auto(error) struct op_error *err =
			read_with_care(images, sighting, &image);

		if (err && shared)
			image = shared;
		else if (err)
			OP_TRY(add_unread(images, backing->path, id,
					  err->message, &image));
	}
	image->mappings++;
	image->last_used = OP_MAX(image->last_used, backing->seen);
	backing->image = image;
	return NULL;
}

struct op_error *op_image_cache_retry(struct op_image_cache *images,
				      const struct op_sighting *sighting)
{
	struct op_backing *backing = sighting->backing;
	struct op_image *image = backing->image, *reopened;

	if (!image->loads.count) {
		image->mappings--;
		backing->image = NULL;
		return op_image_cache_resolve(images, sighting);
	}
	if (image->symbols && !image->elf)
		op_error_destroy(read_with_care(images, sighting, &reopened));
	return NULL;
}

struct op_error *op_image_cache_index(struct op_image_cache *images,
				      const struct op_sighting *sighting)
{
	struct op_image *image = sighting->backing->image, *reopened;

	if (image->symbols)
		return NULL;
	/* If this fails, a debug file may still be found by the id. */
	if (!image->elf)
		op_error_destroy(read_with_care(images, sighting, &reopened));
	if (!op_quarantine_enter(images->quarantine, image->path))
		return NULL;
	struct op_error *err = op_image_index(image, images->search);

	op_quarantine_leave(images->quarantine);
	return err;
}

/* Whether holding it open could block an unmount, or keep disk space in use. */
static bool is_in_the_way(struct op_elf *elf)
{
	struct stat file, root;

	return !fstat(op_elf_fd(elf), &file) &&
	       (!file.st_nlink || stat("/", &root) < 0 ||
		file.st_dev != root.st_dev);
}

/*
 * Containers share builds. The copy in one that has ended must not be held for
 * as long as others run theirs; the next sample opens one of those instead.
 */
static void follow_source(struct op_image_entry *entry, bool can_reopen,
			  int64_t now)
{
	if (entry->source && entry->source->references == 1) {
		op_backing_release(op_take(&entry->source));
		entry->source_gone = now;
	}
	if (entry->source || !entry->image->elf || !can_reopen ||
	    now - entry->source_gone <= unsampled_grace)
		return;
	entry->source_gone = now;
	if (op_path_is_file(entry->image->path) &&
	    is_in_the_way(entry->image->elf))
		op_image_rest(entry->image);
}

void op_image_cache_tidy(struct op_image_cache *images, int64_t now)
{
	/* Without privilege, a file that loses its name is never seen again. */
	bool can_reopen = images->broker->has_privilege;
	size_t open = 0;

	op_for_each (entry, &images->entries) {
		follow_source(entry, can_reopen, now);
		open += entry->image->elf != NULL;
	}
	for (size_t i = images->entries.count; i--;) {
		struct op_image_entry *entry = &images->entries.items[i];
		struct op_image *image = entry->image;
		int64_t idle = now - image->last_used;

		if (idle < unmapped_grace)
			continue;
		if (!image->mappings) {
			op_backing_release(entry->source);
			op_image_destroy(image);
			op_table_remove(&images->entries, entry);
		} else if (open > MAX_OPEN_IMAGES ||
			   (can_reopen && idle > unsampled_grace)) {
			op_image_rest(image);
		}
	}
}

void op_image_cache_clear(struct op_image_cache *images)
{
	op_for_each (entry, &images->entries)
		op_backing_release(entry->source);
	op_for_each (entry, &images->entries)
		op_image_destroy(entry->image);
	op_table_clear(&images->entries);
	op_table_clear(&images->content_ids);
}
