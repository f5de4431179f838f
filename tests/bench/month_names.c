#include "tests/bench/month_names.h"

#include <errno.h>
#include <stdio.h>

/* A prime, which scatters the hot functions over the images. */
static const uint64_t stride = 2654435761;

static struct op_error *add_frames(struct op_profile *profile, uint32_t row)
{
	const struct op_function *function = &profile->functions.items[row];

	for (int i = 0; i < NAMES_ADDRESSES; i++) {
		uint64_t seed = (uint64_t)row * NAMES_ADDRESSES + i;
		uint64_t offset =
			op_hash_key(&seed, sizeof(seed)) % function->key.size;
		struct op_frame frame = { { function->key.image, row,
					    function->key.start + offset } };

		OP_TRY(op_vector_push(&profile->frames, frame));
	}
	return NULL;
}

static struct op_error *add_function(struct op_profile *profile, char *line)
{
	struct op_image_info image = { .names = OP_NAMES_COMPLETE };
	struct op_function function = {};
	uint32_t row = 0;

	function.key.start = strtoull(line, &line, 16);
	function.key.size = strtoull(line, &line, 16);
	const char *name = strtok(line, " "), *path = strtok(NULL, "\n");

	if (!function.key.size || !path)
		return op_error_new(OP_ERROR_DATA, "a function is malformed");
	OP_TRY(op_strings_intern(&profile->strings, path, &image.key.path));
	OP_TRY(op_table_intern(&profile->images, &image, &function.key.image));
	OP_TRY(op_strings_intern(&profile->strings, name, &function.key.name));
	OP_TRY(op_table_intern(&profile->functions, &function, &row));
	return add_frames(profile, row);
}

struct op_error *names_read(struct names *names, const char *path,
			    struct op_profile *profile)
{
	op_auto(file) FILE *file = fopen(path, "re");
	op_auto(free) char *line = NULL;
	size_t size = 0;

	if (!file)
		return op_error_os(errno, "cannot read %s", path);
	names->first_frame = profile->frames.count;
	for (; getline(&line, &size, file) > 0; names->functions++)
		OP_TRY(add_function(profile, line));
	return NULL;
}

struct op_error *names_extend(struct names names, struct op_profile *profile,
			      size_t rank, size_t ranks, uint32_t address,
			      uint32_t *stack)
{
	for (size_t i = rank; i < names.functions; i += ranks) {
		uint32_t function = i * stride % names.functions;
		struct op_stack callee = {
			{ *stack, names.first_frame +
					  function * NAMES_ADDRESSES + address }
		};

		OP_TRY(op_table_intern(&profile->stacks, &callee, stack));
	}
	return NULL;
}
