/*
 * op_pt_images.h: the code that a trace ran through. Bytes come only from what
 * is proved to be the same build, found as opimport finds it. No locking.
 */
#ifndef OP_PT_IMAGES_H
#define OP_PT_IMAGES_H
#include "libop/collect/op_import_machine.h"
#include "libop/pt/op_pt.h"
#include "libop/pt/op_pt_kernel.h"

/** A binary, the kernel, or one reason why code is unknown. */
struct op_pt_image {
	uint32_t number;
	struct op_image *file; /* without loads unless it is a binary */
	struct op_backing *source; /* a mapping by which to open it again */
	bool is_kernel;
	/* What stands for any code that cannot be read, and why that is. */
	struct op_pt_block hole;
	char *reason;
	const char *cure;
	uint64_t gaps;
};

struct op_pt_resolved {
	const struct op_backing *key;
	struct op_pt_image *image;
};

/** Zeroed but for machine. */
struct op_pt_images {
	struct op_import_machine machine;
	struct op_pt_kernel kernel_code;
	OP_VECTOR(struct op_pt_image *) all;
	struct op_strings keys; /* of those, in their order */
	OP_TABLE(struct op_pt_resolved) resolved;
	struct op_pt_image *kernel, *unmapped, *ambiguous;
	size_t open_count;
};

/** Call this once the whole file has been read. */
struct op_error *op_pt_images_prepare(struct op_pt_images *images);
void op_pt_images_clear(struct op_pt_images *images);

/** @backing must outlive @images. A file that is missing is no failure. */
struct op_error *op_pt_image_of(struct op_pt_images *images,
				struct op_backing *backing,
				struct op_pt_image **ret);
/**
 * Read up to *@size bytes at @offset, which in the kernel is an address. Sets
 * *@size to how many there are, and *@place as a block has it.
 */
struct op_error *op_pt_image_read(struct op_pt_images *images,
				  struct op_pt_image *image, uint64_t offset,
				  void *bytes, size_t *size, uint64_t *place);
/** @ret is valid until the next call. */
struct op_error *op_pt_image_locate(struct op_pt_images *images,
				    struct op_pt_image *image, uint64_t place,
				    struct op_location *ret);
#endif
