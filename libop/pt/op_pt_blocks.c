/* Blocks are made once for an image, and shared by all who map it. */
#include "libop/image/op_elf_parts.h"
#include "libop/pt/op_pt_private.h"
#include "libop/pt/op_pt_x86.h"

/* Where an address lies, and how many bytes are mapped from there on. */
struct site {
	struct op_pt_image *image;
	uint64_t offset, room;
};

static struct op_error *find_site(struct op_pt_trace *trace,
				  const struct op_pt_space *space,
				  uint64_t address, struct site *ret)
{
	struct op_pt_images *images = &trace->images;
	bool is_ambiguous = false;

	*ret = (struct site){ images->kernel, address, -address };
	if (op_pt_in_kernel(address))
		return NULL;
	const struct op_mapping *mapping = op_pt_history_find(
		&trace->history, space, address, &is_ambiguous);

	ret->image = is_ambiguous ? images->ambiguous : images->unmapped;
	if (!mapping || is_ambiguous)
		return NULL;
	ret->offset = address - mapping->start + mapping->offset;
	ret->room = mapping->end - address;
	return op_pt_image_of(images, mapping->backing, &ret->image);
}

/* The last instruction may reach beyond a function whose size is wrong. */
static void cut_block(struct op_pt_block *block, uint64_t size)
{
	while (block->count > 1 && block->starts[block->count - 1] >= size) {
		block->size = block->starts[--block->count];
		block->exit = OP_PT_EXIT_NONE;
		block->displacement = 0;
	}
}

static struct op_error *name_block(struct op_pt_trace *trace,
				   struct op_pt_block *block)
{
	const struct op_elf *elf = block->image->file->elf;
	struct op_location location;
	const struct op_symbol *function = &location.function;

	block->is_entry_point =
		elf && op_elf_header(elf)->e_entry == block->place;
	OP_TRY(op_pt_image_locate(&trace->images, block->image, block->place,
				  &location));
	OP_TRY(op_pt_function_at(&trace->functions, &location,
				 &block->function));
	block->function_offset = location.address - function->start;
	if (function->name) {
		cut_block(block, function->size - block->function_offset);
		return NULL;
	}
	for (size_t i = 1; i < block->count; i++) {
		OP_TRY(op_pt_image_locate(&trace->images, block->image,
					  block->place + block->starts[i],
					  &location));
		if (function->name)
			cut_block(block, block->starts[i]);
	}
	return NULL;
}

static struct op_pt_block *copy_block(const struct op_pt_block *draft)
{
	struct op_pt_block *block =
		malloc(sizeof(*block) + draft->size + draft->count + 1);

	if (!block)
		return NULL;
	*block = *draft;
	block->bytes = memcpy(block + 1, draft->bytes, draft->size);
	block->starts = memcpy(block->bytes + draft->size, draft->starts,
			       draft->count + 1);
	return block;
}

static struct op_error *add_block(struct op_pt_trace *trace,
				  struct op_pt_image *image,
				  struct op_pt_known_block entry,
				  struct op_pt_block **ret)
{
	uint8_t bytes[OP_PT_BLOCK_BYTES], starts[OP_PT_BLOCK_BYTES + 1];
	struct op_pt_block draft = { .is_64_bit = entry.key.is_64_bit,
				     .image = image,
				     .bytes = bytes,
				     .starts = starts };
	size_t size = sizeof(bytes);

	OP_TRY(op_pt_image_read(&trace->images, image, entry.key.offset, bytes,
				&size, &draft.place));
	draft.size = size;
	if (size)
		op_pt_x86_scan(trace->x86, &draft);
	*ret = &image->hole;
	if (!draft.count)
		return NULL;
	OP_TRY(name_block(trace, &draft));
	OP_TRY(op_vector_reserve(&trace->blocks, 1));
	entry.block = copy_block(&draft);
	if (!entry.block)
		return op_error_nomem();
	*ret = entry.block;
	return op_vector_push(&trace->blocks, entry);
}

static struct op_error *find_block(struct op_pt_trace *trace,
				   const struct op_pt_space *space,
				   uint64_t address, bool is_64_bit,
				   struct op_pt_block **ret)
{
	struct site site;

	OP_TRY(find_site(trace, space, address, &site));
	const struct op_pt_known_block entry = {
		.key = { site.offset, site.image->number, is_64_bit }
	};
	const struct op_pt_known_block *known =
		op_table_find(&trace->blocks, &entry.key);

	if (known)
		*ret = known->block;
	else
		OP_TRY(add_block(trace, site.image, entry, ret));
	if ((*ret)->size <= site.room)
		return NULL;
	/* A file's code may go on in the next mapping, but nothing else's. */
	struct site rest;

	OP_TRY(find_site(trace, space, address + site.room, &rest));
	if (rest.image != site.image || rest.offset != site.offset + site.room)
		*ret = &site.image->hole;
	return NULL;
}

struct op_error *op_pt_block_at(struct op_pt_trace *trace,
				const struct op_pt_task *task, uint64_t address,
				bool is_64_bit, struct op_pt_block **ret)
{
	pthread_mutex_lock(&trace->lock);
	struct op_error *err =
		find_block(trace, task->space, address, is_64_bit, ret);

	pthread_mutex_unlock(&trace->lock);
	return err;
}

struct op_error *op_pt_add_frame(struct op_pt_trace *trace,
				 const struct op_pt_block *block,
				 uint32_t offset, struct op_profile *profile,
				 uint32_t *ret)
{
	struct op_location location;

	pthread_mutex_lock(&trace->lock);
	struct op_error *err =
		op_pt_image_locate(&trace->images, block->image, block->place + offset, &location) ?:
			op_location_add(profile, &location, ret);

	pthread_mutex_unlock(&trace->lock);
	return err;
}

static struct op_error *add_image(struct op_pt_images *images,
				  struct op_backing *backing,
				  struct op_profile *profile, uint32_t *ret)
{
	struct op_location location;
	struct op_pt_image *image;

	OP_TRY(op_pt_image_of(images, backing, &image));
	OP_TRY(op_pt_image_locate(images, image, 0, &location));
	return op_location_add_image(profile, &location.image, ret);
}

struct op_error *op_pt_add_application(struct op_pt_trace *trace,
				       const struct op_pt_task *task,
				       struct op_profile *profile,
				       uint32_t *ret)
{
	*ret = OP_NONE;
	if (!task->space || !task->space->executable)
		return NULL;
	pthread_mutex_lock(&trace->lock);
	struct op_error *err = add_image(&trace->images,
					 task->space->executable, profile, ret);

	pthread_mutex_unlock(&trace->lock);
	return err;
}
