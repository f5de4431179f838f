#include "libop/collect/op_frames.h"

#include <inttypes.h>

#include "libop/image/op_vdso.h"

void op_frames_restart(struct op_frames *frames)
{
	frames->flush++;
	op_table_clear(&frames->sites);
}

void op_frames_clear(struct op_frames *frames)
{
	op_table_clear(&frames->sites);
	op_image_cache_clear(&frames->images);
	op_kernel_code_clear(&frames->kernel);
}

static enum op_image_kind kind_of_frame(const struct op_profile *profile,
					uint32_t frame)
{
	return profile->images.items[profile->frames.items[frame].key.image]
		.key.kind;
}

struct op_error *op_frames_in_kernel(struct op_frames *frames, uint64_t address,
				     int64_t time, uint32_t *ret)
{
	struct op_site site = { { OP_NONE, frames->kernel.generation, address },
				0 };
	const struct op_site *known = op_table_find(&frames->sites, &site.key);
	struct op_location location;

	if (!known ||
	    kind_of_frame(frames->profile, known->frame) != OP_IMAGE_KERNEL)
		OP_TRY(op_kernel_code_refresh(&frames->kernel, time));
	if (known && site.key.generation == frames->kernel.generation) {
		*ret = known->frame;
		return NULL;
	}
	OP_TRY(op_kernel_code_locate(&frames->kernel, address, time,
				     &location));
	OP_TRY(op_location_add(frames->profile, &location, ret));
	/* A module that is in doubt now is certain for later samples. */
	if (location.image.kind == OP_IMAGE_UNKNOWN)
		return NULL;
	site.key.generation = frames->kernel.generation;
	site.frame = *ret;
	return op_vector_push(&frames->sites, site);
}

struct op_error *op_frames_unknown(struct op_frames *frames, const char *path,
				   const char *problem, uint32_t *ret)
{
	const struct op_location location = { .image.kind = OP_IMAGE_UNKNOWN,
					      .image.path = path,
					      .image.problem = problem };

	return op_location_add(frames->profile, &location, ret);
}

static bool has_image(const struct op_backing *backing)
{
	return op_backing_is_file(backing) ||
	       !strcmp(backing->path, OP_VDSO_PATH);
}

static struct op_error *add_file_image(struct op_frames *frames,
				       const struct op_image *image,
				       uint32_t *ret)
{
	const struct op_image_description description = {
		.kind = image->path[0] != '/' ? OP_IMAGE_VDSO :
			image->loads.count    ? OP_IMAGE_FILE :
						OP_IMAGE_FILE_OFFSETS,
		.path = image->path,
		.id = image->id,
		.owner = image->owner,
		.names = image->symbols ? (enum op_names)op_symbols_source(
						  image->symbols) :
					  OP_NAMES_NONE,
		.problem = image->problem,
		.debuglink = image->debuglink,
		.debuglink_crc = image->debuglink_crc,
	};

	return op_location_add_image(frames->profile, &description, ret);
}

static struct op_error *add_anonymous_image(struct op_frames *frames,
					    const struct op_sighting *sighting,
					    uint32_t *ret)
{
	const struct op_backing *backing = sighting->backing;
	op_auto(free) char *name =
		op_format("%s (tgid:%u range:0x%" PRIx64 "-0x%" PRIx64 ")",
			  backing->path[0] == '[' ? backing->path : "anon",
			  sighting->process->key, backing->start, backing->end);
	const struct op_image_description description = {
		.kind = OP_IMAGE_ANONYMOUS, .path = name
	};

	return name ? op_location_add_image(frames->profile, &description,
					    ret) :
		      op_error_nomem();
}

static struct op_error *note_image(struct op_frames *frames,
				   const struct op_sighting *sighting)
{
	struct op_backing *backing = sighting->backing;

	if (backing->row.flush == frames->flush &&
	    (backing->image || backing->row.pid == sighting->process->key))
		return NULL;
	if (has_image(backing)) {
		OP_TRY(op_image_cache_resolve(&frames->images, sighting));
		if (backing->image->loads.count)
			OP_TRY(op_image_cache_index(&frames->images, sighting));
		OP_TRY(add_file_image(frames, backing->image,
				      &backing->row.image));
	} else {
		OP_TRY(add_anonymous_image(frames, sighting,
					   &backing->row.image));
	}
	backing->row.flush = frames->flush;
	backing->row.pid = sighting->process->key;
	return NULL;
}

static struct op_error *add_site(struct op_frames *frames,
				 const struct op_sighting *sighting,
				 struct op_site *site)
{
	struct op_image *image = sighting->backing->image;
	struct op_symbol symbol;
	bool found = false;

	if (image && image->loads.count) {
		OP_TRY(op_image_cache_index(&frames->images, sighting));
		found = image->symbols &&
			op_symbols_find(image->symbols, site->key.address,
					&symbol);
	}
	OP_TRY(op_location_add_frame(frames->profile, site->key.image,
				     site->key.address, found ? &symbol : NULL,
				     &site->frame));
	return op_vector_push(&frames->sites, *site);
}

/* False if the file has no code at that place. */
static bool address_in_image(const struct op_mapping *mapping, uint64_t address,
			     uint64_t *ret)
{
	const struct op_image *image = mapping->backing->image;
	uint64_t offset = address - mapping->start + mapping->offset;

	*ret = image ? offset : address;
	return !image || !image->loads.count ||
	       op_elf_address(image->loads.items, image->loads.count, offset,
			      ret);
}

struct op_error *op_frames_in_process(struct op_frames *frames,
				      const struct op_process *process,
				      uint32_t tid, uint64_t address,
				      int64_t time, uint32_t *ret)
{
	const struct op_mapping *mapping =
		op_maps_find(&process->maps, address);

	if (time < process->known_since)
		return op_frames_unknown(
			frames, "[maps lost]",
			"the kernel dropped the records of what these processes "
			"had mapped, as they came too fast; record fewer "
			"processes, or leave the recorder more CPU",
			ret);
	const struct op_sighting sighting = { process, tid,
					      mapping ? mapping->backing :
							NULL };
	struct op_site site = {};

	if (mapping)
		OP_TRY(note_image(frames, &sighting));
	if (!mapping || !address_in_image(mapping, address, &site.key.address))
		return op_frames_unknown(
			frames, "[unknown]",
			"no code was known to be mapped there: it was moved "
			"with mremap, or its process is in an outer pid "
			"namespace or is hidden from you; record as root on the "
			"host",
			ret);
	if (mapping->backing->image)
		mapping->backing->image->last_used = time;
	site.key.image = mapping->backing->row.image;
	const struct op_site *known = op_table_find(&frames->sites, &site.key);

	if (!known)
		OP_TRY(add_site(frames, &sighting, &site));
	*ret = known ? known->frame : site.frame;
	return NULL;
}

struct op_error *op_frames_application(struct op_frames *frames,
				       const struct op_process *process,
				       uint32_t tid, uint32_t *ret)
{
	const struct op_sighting sighting = { process, tid,
					      process->executable };

	*ret = OP_NONE;
	if (!process->executable)
		return NULL;
	OP_TRY(op_image_cache_resolve(&frames->images, &sighting));
	return add_file_image(frames, process->executable->image, ret);
}
