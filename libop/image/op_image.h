/*
 * op_image.h: one build of a file that processes have mapped, while it is being
 * recorded. Its file and its index of functions come and go; the rest stays.
 */
#ifndef OP_IMAGE_H
#define OP_IMAGE_H
#include "libop/image/op_symbols.h"

/** The owner of a file that could not be opened. */
#define OP_UNKNOWN_OWNER UINT32_MAX

struct op_image {
	char *path, *id; /* id as op_elf_id() gives it, or "" */
	uint32_t owner;
	/* None if the file was never read; problem then says why. */
	OP_VECTOR(struct op_elf_load) loads;
	char *problem;
	char *debuglink;
	uint32_t debuglink_crc;
	struct op_elf *elf; /* NULL while it is closed */
	struct op_symbols *symbols; /* NULL until a name is wanted */
	/* The unwinder's, which rest with the symbols. */
	struct op_rules *rules;
	void (*destroy_rules)(struct op_rules *rules);
	uint32_t number; /* by which the walker in the kernel knows it, or 0 */
	uint32_t mappings; /* how many refer to it */
	int64_t last_used, checked; /* the latter: that elf had not changed */
};

struct op_error *op_image_create(const char *path, const char *id,
				 uint32_t owner, struct op_image **ret);
void op_image_destroy(struct op_image *image);
OP_DEFINE_DROP(image, struct op_image *, op_image_destroy)

/** Hold @elf, which is of this build, in place of the file held before. */
struct op_error *op_image_attach(struct op_image *image, struct op_elf *elf);
/** Close the file and drop the index, to free descriptors, mounts and memory.
 */
void op_image_rest(struct op_image *image);
/** Make sure that symbols is there. */
struct op_error *op_image_index(struct op_image *image,
				const struct op_search *search);
#endif
