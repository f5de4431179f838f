#include "libop/pt/op_pt_images.h"

#include "libop/image/op_elf_parts.h"
#include "libop/image/op_vdso.h"
#include "libutil/op_file.h"

enum {
	MOST_OPEN = 400
};

static void destroy_image(struct op_pt_image *image)
{
	op_image_destroy(image->file);
	free(image->reason);
	free(image);
}

OP_DEFINE_DROP(pt_image, struct op_pt_image *, destroy_image)

/* A @problem of "" means that there is none. */
static struct op_error *intern(struct op_pt_images *images, const char *path,
			       const char *id, const char *problem,
			       struct op_pt_image **ret)
{
	op_auto(free) char *key = op_format("%s %s %s", id, problem, path);
	op_string number = 0;

	OP_TRY(key ? op_vector_reserve(&images->all, 1) : op_error_nomem());
	OP_TRY(op_strings_intern(&images->keys, key, &number));
	if (number <= images->all.count) {
		*ret = images->all.items[number - 1];
		return NULL;
	}
	op_auto(pt_image) struct op_pt_image *image = calloc(1, sizeof(*image));

	if (!image)
		return op_error_nomem();
	OP_TRY(op_image_create(path, id, OP_UNKNOWN_OWNER, &image->file));
	image->number = images->all.count;
	image->hole.image = image;
	image->file->problem = *problem ? strdup(problem) : NULL;
	image->reason = op_format(
		"no code for %s: %s", path,
		*problem ? problem : "it has no instruction at that address");
	if (!image->reason)
		return op_error_nomem();
	*ret = images->all.items[images->all.count++] = op_take(&image);
	return NULL;
}

static struct op_error *prepare_kernel(struct op_pt_images *images)
{
	const struct op_aux_code *saved = &images->kernel_code.saved;

	OP_TRY(op_pt_kernel_load(&images->kernel_code,
				 images->machine.origin.data));
	bool is_saved = saved->kernel.ranges.count;

	OP_TRY(intern(
		images, "the kernel", "",
		is_saved ?
			"that part was made or rewritten during the recording" :
			"the recording does not hold its text",
		&images->kernel));
	images->kernel->is_kernel = true;
	if (!is_saved)
		images->kernel->cure =
			"a kernel rewrites its code, so a vmlinux will not do: record as root with optrace record, or with perf record --kcore";
	return op_import_kernel_take_list(&images->machine.kernel,
					  &saved->kallsyms);
}

struct op_error *op_pt_images_prepare(struct op_pt_images *images)
{
	OP_TRY(prepare_kernel(images));
	OP_TRY(intern(images, "an address", "",
		      "the recording has no mapping there", &images->unmapped));
	OP_TRY(intern(images, "an address", "",
		      "several files were mapped there in turn",
		      &images->ambiguous));
	images->ambiguous->cure =
		"record with time stamps, which tell them apart";
	return NULL;
}

void op_pt_images_clear(struct op_pt_images *images)
{
	op_for_each (image, &images->all)
		destroy_image(*image);
	op_vector_clear(&images->all);
	op_strings_clear(&images->keys);
	op_table_clear(&images->resolved);
	op_pt_kernel_clear(&images->kernel_code);
	op_import_machine_clear(&images->machine);
}

static struct op_error *open_file(const struct op_pt_images *images,
				  const struct op_backing *backing,
				  struct op_elf **ret)
{
	const struct op_buffer *vdso = &images->kernel_code.saved.vdso;
	const struct op_past *past = &images->machine.past;
	bool is_vdso = !strcmp(backing->path, OP_VDSO_PATH);

	if (is_vdso && vdso->count && backing->start > UINT32_MAX)
		return op_vdso_open(vdso->items, vdso->count, ret);
	if (!is_vdso && !op_backing_is_file(backing))
		return op_error_new(
			OP_ERROR_MISSING,
			"it was made at run time, as by a JIT compiler");
	return past->open(past->context, backing, ret);
}

static struct op_error *attach(struct op_pt_images *images,
			       struct op_pt_image *image, struct op_elf *elf)
{
	if (image->file->elf)
		return NULL;
	if (++images->open_count > MOST_OPEN) {
		op_for_each (other, &images->all)
			op_image_rest((*other)->file);
		images->open_count = 1;
	}
	image->file->owner = op_elf_status(elf)->st_uid;
	return op_image_attach(image->file, elf);
}

static struct op_error *resolve(struct op_pt_images *images,
				struct op_backing *backing,
				struct op_pt_image **ret)
{
	struct op_import_machine *machine = &images->machine;
	op_auto(elf) struct op_elf *elf = NULL;
	char mapped_id[OP_MAPPED_ID_SIZE];
	const char *id = mapped_id;

	/* Files' times are compared with it on the collector's clock. */
	backing->seen = backing->seen ? op_origin_time(&machine->origin,
						       backing->seen) :
					0;
	machine->past.identify(machine, backing);
	op_mapped_id(backing, mapped_id);
	op_auto(error) struct op_error *missing =
		open_file(images, backing, &elf) ?: op_elf_id(elf, &id);

	OP_TRY(intern(images, backing->path, id,
		      missing ? missing->message : "", ret));
	(*ret)->source = backing;
	if (missing && op_backing_is_file(backing))
		(*ret)->cure =
			"give --image-path or --root a tree with the build that ran";
	return missing ? NULL : attach(images, *ret, elf);
}

struct op_error *op_pt_image_of(struct op_pt_images *images,
				struct op_backing *backing,
				struct op_pt_image **ret)
{
	struct op_pt_resolved entry = { .key = backing };
	const struct op_pt_resolved *known =
		op_table_find(&images->resolved, &entry.key);

	if (known) {
		*ret = known->image;
		return NULL;
	}
	OP_TRY(resolve(images, backing, &entry.image));
	*ret = entry.image;
	return op_vector_push(&images->resolved, entry);
}

/* A file that has gone meanwhile stays closed. */
static struct op_error *wake(struct op_pt_images *images,
			     struct op_pt_image *image)
{
	op_auto(elf) struct op_elf *elf = NULL;

	if (image->file->elf || !image->file->loads.count ||
	    op_failed(open_file(images, image->source, &elf)))
		return NULL;
	return attach(images, image, elf);
}

struct op_error *op_pt_image_read(struct op_pt_images *images,
				  struct op_pt_image *image, uint64_t offset,
				  void *bytes, size_t *size, uint64_t *place)
{
	const struct op_image *file = image->file;
	size_t wanted = *size;

	*size = 0;
	*place = offset;
	if (image->is_kernel) {
		*size = op_pt_kernel_read(&images->kernel_code, offset, bytes,
					  wanted);
		return NULL;
	}
	OP_TRY(wake(images, image));
	if (!file->elf || !op_elf_address(file->loads.items, file->loads.count,
					  offset, place))
		return NULL;
	wanted = OP_MIN(wanted, op_elf_load_from(file->elf, *place).size);
	if (wanted && op_read_at(op_elf_fd(file->elf), bytes, wanted, offset))
		*size = wanted;
	return NULL;
}

struct op_error *op_pt_image_locate(struct op_pt_images *images,
				    struct op_pt_image *image, uint64_t place,
				    struct op_location *ret)
{
	struct op_image *file = image->file;

	if (image->is_kernel)
		return op_import_kernel_locate(&images->machine.kernel, place,
					       ret);
	OP_TRY(wake(images, image));
	if (file->elf)
		OP_TRY(op_image_index(file, images->machine.kernel.search));
	*ret = (struct op_location){ .image = op_describe_image(file),
				     .address = place };
	if (!file->symbols ||
	    !op_symbols_find(file->symbols, place, &ret->function))
		ret->function = (struct op_symbol){};
	return NULL;
}
