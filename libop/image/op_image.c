#include "libop/image/op_image.h"

#include <string.h>

struct op_error *op_image_create(const char *path, const char *id,
				 uint32_t owner, struct op_image **ret)
{
	op_auto(image) struct op_image *image = malloc(sizeof(*image));

	if (!image)
		return op_error_nomem();
	*image = (struct op_image){ .path = strdup(path),
				    .id = strdup(id),
				    .owner = owner };
	if (!image->path || !image->id)
		return op_error_nomem();
	*ret = op_take(&image);
	return NULL;
}

void op_image_destroy(struct op_image *image)
{
	if (!image)
		return;
	op_image_rest(image);
	op_vector_clear(&image->loads);
	free(image->path);
	free(image->id);
	free(image->problem);
	free(image->debuglink);
	free(image);
}

struct op_error *op_image_attach(struct op_image *image, struct op_elf *elf)
{
	size_t count;
	const struct op_elf_load *loads = op_elf_loads(elf, &count);

	op_image_rest(image);
	image->elf = op_elf_hold(elf);
	if (image->loads.count)
		return NULL;
	for (size_t i = 0; i < count; i++)
		OP_TRY(op_vector_push(&image->loads, loads[i]));
	return NULL;
}

void op_image_rest(struct op_image *image)
{
	if (image->rules)
		image->destroy_rules(op_take(&image->rules));
	op_symbols_close(op_take(&image->symbols));
	op_elf_close(op_take(&image->elf));
}

struct op_error *op_image_index(struct op_image *image,
				const struct op_search *search)
{
	if (image->symbols)
		return NULL;
	const char *link =
		image->elf && !image->debuglink ?
			op_elf_debuglink(image->elf, &image->debuglink_crc) :
			NULL;

	if (link)
		image->debuglink = strdup(link);
	const struct op_build build = {
		.code = OP_CODE_USER,
		.path = image->path,
		.id = image->id,
		.debuglink = image->debuglink ? image->debuglink : "",
		.debuglink_crc = image->debuglink_crc,
		.kernel_release = "",
		.owner = image->owner,
	};

	return op_symbols_open(&build, image->elf, search, &image->symbols);
}
