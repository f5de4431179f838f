/*
 * op_image_cache.h: the images of one collector, shared by the processes that
 * map them as far as that is safe, and closed once they fall out of use.
 */
#ifndef OP_IMAGE_CACHE_H
#define OP_IMAGE_CACHE_H
#include "libop/collect/op_mapped_file.h"
#include "libop/collect/op_quarantine.h"

struct op_image_entry {
	struct {
		uint64_t low, high;
	} key; /* a hash of path, id and who vouches for it */
	struct op_image *image;
	/* The mapping whose file is the open one: held, or NULL once it is
	 * gone. */
	struct op_backing *source;
	int64_t source_gone; /* since when */
};

/** The id of a file that has no build-id, so that it is hashed only once. */
struct op_content_id {
	struct {
		uint64_t device, inode, size, changed;
	} key;
	char id[OP_MAPPED_ID_SIZE];
};

/** Set the first three, which must outlive it, and zero the rest. */
struct op_image_cache {
	const struct op_broker *broker;
	const struct op_search *search;
	struct op_quarantine *quarantine;
	OP_TABLE(struct op_image_entry) entries;
	OP_TABLE(struct op_content_id) content_ids;
};

/**
 * Give the backing of @sighting, a file or the vdso, its image. A file that
 * cannot be read gets one without loads. Fails only with OP_ERROR_NOMEM.
 */
struct op_error *op_image_cache_resolve(struct op_image_cache *images,
					const struct op_sighting *sighting);
/**
 * Try again to read the file of @sighting, if that has failed: descriptors may
 * have been short. Its backing may get another image.
 */
struct op_error *op_image_cache_retry(struct op_image_cache *images,
				      const struct op_sighting *sighting);
/** Make sure that the image of the resolved @sighting has its symbols. */
struct op_error *op_image_cache_index(struct op_image_cache *images,
				      const struct op_sighting *sighting);

/** Close and forget what has been idle for long enough by @now. */
void op_image_cache_tidy(struct op_image_cache *images, int64_t now);
/** Every backing must have been released. */
void op_image_cache_clear(struct op_image_cache *images);
#endif
