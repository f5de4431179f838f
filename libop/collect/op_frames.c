#include "libop/collect/op_frames.h"

#include <inttypes.h>

#include "libop/collect/op_moved_text.h"
#include "libop/image/op_vdso.h"
#include "libutil/op_time.h"

void op_frames_restart(struct op_frames *frames)
{
	frames->flush++;
	op_table_clear(&frames->compared);
	op_table_clear(&frames->sites);
}

void op_frames_clear(struct op_frames *frames)
{
	op_table_clear(&frames->sites);
	op_table_clear(&frames->compared);
	op_vector_clear(&frames->late);
	free(op_take(&frames->calls));
	op_jit_frames_clear(&frames->jit);
	op_image_cache_clear(&frames->images);
	op_kernel_code_clear(&frames->kernel);
}

struct op_error *op_frames_in_kernel(struct op_frames *frames, uint64_t address,
				     int64_t time, uint32_t *ret)
{
	struct op_site site = { .key = { OP_NONE, frames->kernel.generation,
					 address } };
	const struct op_site *known = op_table_find(&frames->sites, &site.key);
	struct op_location location;

	if (known && !known->is_kernel_text)
		OP_TRY(op_kernel_code_refresh(&frames->kernel, time));
	if (known && site.key.variant == frames->kernel.generation) {
		*ret = known->frame;
		return NULL;
	}
	OP_TRY(op_kernel_code_locate(&frames->kernel, address, time,
				     &location));
	/* The kernel's own code never moves, so only the rest needs a look. */
	if (location.image.kind != OP_IMAGE_KERNEL) {
		OP_TRY(op_kernel_code_refresh(&frames->kernel, time));
		OP_TRY(op_kernel_code_locate(&frames->kernel, address, time,
					     &location));
	}
	OP_TRY(op_location_add(frames->profile, &location, ret));
	/* A module that is in doubt now is certain for later samples. */
	if (location.image.kind == OP_IMAGE_UNKNOWN)
		return NULL;
	site.key.variant = frames->kernel.generation;
	site.frame = *ret;
	site.is_kernel_text = location.image.kind == OP_IMAGE_KERNEL;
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

/* Some JIT compilers keep their code in a memfd, which is no ELF file. */
static bool is_anonymous(const struct op_backing *backing)
{
	return !backing->image || (!backing->image->loads.count &&
				   op_starts_with(backing->path, "/memfd:"));
}

static struct op_error *add_file_image(struct op_frames *frames,
				       const struct op_image *image,
				       uint32_t *ret)
{
	const struct op_image_description description =
		op_describe_image(image);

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
	bool is_own = is_anonymous(backing); /* its name tells the process */

	if (backing->row.flush == frames->flush &&
	    (!is_own || backing->row.pid == sighting->process->key))
		return NULL;
	if (!is_own && backing->row.flush)
		OP_TRY(op_image_cache_retry(&frames->images, sighting));
	if (op_backing_is_file(backing) || !strcmp(backing->path, OP_VDSO_PATH))
		OP_TRY(op_image_cache_resolve(&frames->images, sighting));
	if (backing->image && backing->image->loads.count)
		OP_TRY(op_image_cache_index(&frames->images, sighting));
	OP_TRY(is_anonymous(backing) ?
		       add_anonymous_image(frames, sighting,
					   &backing->row.image) :
		       add_file_image(frames, backing->image,
				      &backing->row.image));
	backing->row.flush = frames->flush;
	backing->row.pid = sighting->process->key;
	return NULL;
}

/* The site is new, so its frame is too. */
static struct op_error *add_late_frame(struct op_frames *frames,
				       struct op_symbols *symbols,
				       struct op_site *site)
{
	struct op_profile *profile = frames->profile;
	const struct op_frame frame = { { site->key.image, OP_NONE,
					  site->key.address } };

	site->frame = profile->frames.count;
	OP_TRY(op_vector_push(&profile->frames, frame));
	return op_vector_push(&frames->late,
			      (struct op_late_name){ symbols, site->frame });
}

static struct op_error *add_frame(struct op_frames *frames,
				  struct op_symbols *symbols,
				  struct op_site *site)
{
	struct op_symbol symbol;

	if (symbols && frames->names_late)
		return add_late_frame(frames, symbols, site);
	bool found =
		symbols && op_symbols_find(symbols, site->key.address, &symbol);

	return op_location_add_frame(frames->profile, site->key.image,
				     site->key.address, found ? &symbol : NULL,
				     &site->frame);
}

static struct op_error *add_site(struct op_frames *frames,
				 const struct op_sighting *sighting,
				 struct op_site *site)
{
	struct op_image *image = sighting->backing->image;

	if (image->loads.count)
		OP_TRY(op_image_cache_index(&frames->images, sighting));
	OP_TRY(add_frame(frames, image->loads.count ? image->symbols : NULL,
			 site));
	return op_vector_push(&frames->sites, *site);
}

static struct op_error *is_moved_text(struct op_frames *frames,
				      const struct op_sighting *sighting,
				      uint64_t address, bool *ret)
{
	const struct op_backing *backing = sighting->backing;
	const struct op_sighting file = { sighting->process, sighting->tid,
					  backing->covered, 0 };
	struct op_compared_block block = {
		.key = { sighting->process->serial, backing->seen,
			 address - address % OP_COMPARED_BLOCK }
	};
	const struct op_compared_block *known =
		op_table_find(&frames->compared, &block.key);

	if (known) {
		*ret = known->is_same;
		return NULL;
	}
	OP_TRY(note_image(frames, &file));
	const struct op_code_view code = op_jit_frames_code(
		&frames->jit, sighting, op_now(CLOCK_MONOTONIC));

	*ret = block.is_same =
		op_is_moved_text(&code, address, file.backing->image,
				 address + backing->covered_shift);
	return op_vector_push(&frames->compared, block);
}

/* Text that was moved counts as its file's. @ret is the address in the image.
 */
static struct op_error *locate(struct op_frames *frames,
			       struct op_sighting *sighting, uint64_t address,
			       uint64_t *ret)
{
	const struct op_mapping *mapping =
		op_maps_find(&sighting->process->maps, address);
	bool is_moved = false;

	sighting->backing = mapping ? mapping->backing : NULL;
	if (!mapping)
		return NULL;
	*ret = sighting->offset = address - mapping->start + mapping->offset;
	if (mapping->backing->covered)
		OP_TRY(is_moved_text(frames, sighting, address, &is_moved));
	if (is_moved) {
		*ret = address + mapping->backing->covered_shift;
		sighting->backing = mapping->backing->covered;
	}
	OP_TRY(note_image(frames, sighting));
	const struct op_image *image = sighting->backing->image;

	if (is_anonymous(sighting->backing))
		*ret = address;
	else if (image->loads.count &&
		 !op_elf_address(image->loads.items, image->loads.count, *ret,
				 ret))
		sighting->backing = NULL;
	return NULL;
}

struct op_error *op_frames_find(struct op_frames *frames,
				struct op_sighting *sighting, uint64_t address,
				int64_t time, bool is_return,
				struct op_site **site, uint32_t *frame)
{
	typeof((*site)->key) key = { .variant = is_return };

	*site = NULL;
	OP_TRY(locate(frames, sighting, address, &key.address));
	if (!sighting->backing)
		return NULL;
	key.image = sighting->backing->row.image;
	if (is_anonymous(sighting->backing)) {
		frames->anonymous_finds++;
		return op_jit_frames_find(&frames->jit, sighting, key.image,
					  address, time, frame);
	}
	sighting->backing->image->last_used = time;
	*site = op_table_find(&frames->sites, &key);
	if (!*site) {
		OP_TRY(add_site(frames, sighting,
				&(struct op_site){ .key = key }));
		*site = &frames->sites.items[frames->sites.count - 1];
	}
	*frame = (*site)->frame;
	return NULL;
}

struct op_error *op_frames_in_process(struct op_frames *frames,
				      const struct op_process *process,
				      uint32_t tid, uint64_t address,
				      int64_t time, uint32_t *ret)
{
	struct op_sighting sighting = { process, tid, NULL, 0 };

	if (time < process->known_since)
		return op_frames_unknown(
			frames, "[maps lost]",
			"the kernel dropped the records of what these processes "
			"had mapped, as they came too fast; record fewer "
			"processes, or leave the recorder more CPU",
			ret);
	struct op_site *site;

	OP_TRY(op_frames_find(frames, &sighting, address, time, false, &site,
			      ret));
	if (!sighting.backing)
		return op_frames_unknown(
			frames, "[unknown]",
			frames->images.broker->past ?
				"perf saved no mapping for it: its record was lost, it was moved with mremap, or its process was hidden from perf; record as root on the host, with a larger perf record --mmap-pages" :
				"no code was known to be mapped there: it was moved "
				"with mremap, or its process is in an outer pid "
				"namespace or is hidden from you; record as root on the "
				"host",
			ret);
	return NULL;
}

struct op_error *op_frames_application(struct op_frames *frames,
				       const struct op_process *process,
				       uint32_t tid, uint32_t *ret)
{
	const struct op_sighting sighting = { process, tid, process->executable,
					      0 };

	*ret = OP_NONE;
	if (!process->executable)
		return NULL;
	OP_TRY(op_image_cache_resolve(&frames->images, &sighting));
	return add_file_image(frames, process->executable->image, ret);
}
