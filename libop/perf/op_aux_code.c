#include "libop/perf/op_aux_code.h"

#include <elf.h>
#include <errno.h>

#include "libop/perf/op_perf_data_private.h"
#include "libutil/op_file.h"

enum {
	MAX_KALLSYMS_SIZE = 256 << 20,
	MAX_VDSO_SIZE = 1 << 20
};

static OP_FAILS struct op_error *damaged(const char *what)
{
	return op_error_new(OP_ERROR_DATA, "%s is damaged or cut off", what);
}

static bool fits(uint64_t offset, uint64_t size, uint64_t limit)
{
	return offset <= limit && size <= limit - offset;
}

static int compare_ranges(const void *a, const void *b)
{
	return OP_COMPARE(((const struct op_kcore_range *)a)->address,
			  ((const struct op_kcore_range *)b)->address);
}

static struct op_error *read_ranges(int fd, struct op_file_section place,
				    struct op_kcore *ret)
{
	static const char what[] = "the copy of the kernel's code";
	Elf64_Ehdr file;
	Elf64_Phdr part;

	if (!op_read_at(fd, &file, sizeof(file), place.offset) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
	    file.e_ident[EI_CLASS] != ELFCLASS64 ||
	    !fits(file.e_phoff, file.e_phnum * sizeof(part), place.size))
		return damaged(what);
	for (size_t i = 0; i < file.e_phnum; i++) {
		if (!op_read_at(fd, &part, sizeof(part),
				place.offset + file.e_phoff + i * sizeof(part)))
			return damaged(what);
		if (part.p_type != PT_LOAD || !part.p_filesz)
			continue;
		if (!fits(part.p_offset, part.p_filesz, place.size))
			return damaged(what);
		OP_TRY(op_vector_push(&ret->ranges,
				      (struct op_kcore_range){
					      part.p_vaddr, part.p_filesz,
					      place.offset + part.p_offset }));
	}
	op_vector_sort(&ret->ranges, compare_ranges);
	return NULL;
}

struct op_error *op_kcore_open(int fd, struct op_file_section place,
			       struct op_kcore *ret)
{
	op_auto(kcore) struct op_kcore kcore = { .fd = -1 };

	OP_TRY(read_ranges(fd, place, &kcore));
	if (kcore.ranges.count &&
	    (kcore.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return op_error_os(errno, "cannot open the kernel's code");
	*ret = kcore;
	kcore = (struct op_kcore){};
	return NULL;
}

const struct op_kcore_range *op_kcore_find(const struct op_kcore *kcore,
					   uint64_t address)
{
	const struct op_kcore_range *ranges = kcore->ranges.items;
	size_t low = 0, high = kcore->ranges.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address < ranges[middle].address)
			high = middle;
		else if (address - ranges[middle].address < ranges[middle].size)
			return &ranges[middle];
		else
			low = middle + 1;
	}
	return NULL;
}

size_t op_kcore_read(const struct op_kcore *kcore, uint64_t address, void *to,
		     size_t size)
{
	const struct op_kcore_range *range = op_kcore_find(kcore, address);

	if (!range)
		return 0;
	uint64_t skipped = address - range->address;

	size = OP_MIN(size, range->size - skipped);
	return op_read_at(kcore->fd, to, size, range->offset + skipped) ? size :
									  0;
}

void op_kcore_clear(struct op_kcore *kcore)
{
	if (kcore->ranges.count)
		op_drop_fd(&kcore->fd);
	op_vector_clear(&kcore->ranges);
}

static struct op_error *load_part(int fd, struct op_file_section part,
				  size_t limit, const char *what,
				  struct op_buffer *ret)
{
	if (part.size > limit)
		return damaged(what);
	OP_TRY(op_vector_reserve(ret, part.size));
	if (part.size && !op_read_at(fd, ret->items, part.size, part.offset))
		return damaged(what);
	ret->count = part.size;
	return NULL;
}

static struct op_error *load_ours(int fd, struct op_aux_code *ret)
{
	struct op_aux_code_index index;

	if (!op_read_at(fd, &index, sizeof(index), OP_AUX_CODE_INDEX_OFFSET) ||
	    memcmp(index.magic, OP_AUX_CODE_MAGIC, sizeof(index.magic)) != 0)
		return NULL;
	if (index.kcore.size)
		OP_TRY(op_kcore_open(fd, index.kcore, &ret->kernel));
	OP_TRY(load_part(fd, index.kallsyms, MAX_KALLSYMS_SIZE,
			 "the list of the kernel's symbols", &ret->kallsyms));
	return load_part(fd, index.vdso, MAX_VDSO_SIZE, "the copy of the vdso",
			 &ret->vdso);
}

static struct op_error *load_perfs(int directory, struct op_aux_code *ret)
{
	op_auto(fd) int fd = op_open_regular(directory, "kcore_dir/kcore");

	if (fd < 0)
		return NULL;
	OP_TRY(op_kcore_open(fd, (struct op_file_section){ 0, INT64_MAX },
			     &ret->kernel));
	return op_read_file(directory, "kcore_dir/kallsyms", MAX_KALLSYMS_SIZE,
			    &ret->kallsyms);
}

struct op_error *op_aux_code_load(const struct op_perf_data *data,
				  struct op_aux_code *ret)
{
	*ret = (struct op_aux_code){};
	struct op_error *err = data->directory < 0 ?
				       load_ours(data->fd, ret) :
				       load_perfs(data->directory, ret);

	return err ? op_error_wrap(err, "%s", data->name) : NULL;
}

void op_aux_code_clear(struct op_aux_code *code)
{
	op_kcore_clear(&code->kernel);
	op_vector_clear(&code->kallsyms);
	op_vector_clear(&code->vdso);
}
