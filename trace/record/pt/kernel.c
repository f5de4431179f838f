#include "trace/record/pt/kernel.h"

#include <elf.h>
#include <errno.h>

#include "libutil/op_file.h"

enum {
	MAX_LIST_SIZE = 256 << 20,
	PAGE = 4096,
	/* How far a function may reach if no symbol follows it soon. */
	MAX_FUNCTION_SIZE = 64 << 10,
	BLOCK_SIZE = 1 << 20,
};

OP_DEFINE_VECTOR(parts, Elf64_Phdr);

struct copier {
	const struct op_kcore *memory;
	struct pt_file *file;
	uint64_t start; /* of the core in the file */
	struct parts parts;
	unsigned char *block;
};

static struct op_error *read_symbols(struct pt_kernel *kernel)
{
	OP_TRY(op_read_file(AT_FDCWD, "/proc/kallsyms", MAX_LIST_SIZE,
			    &kernel->list));
	op_auto(file) FILE *list =
		fmemopen(kernel->list.items, kernel->list.count, "r");

	return list ? op_kallsyms_read(&kernel->symbols, list) :
		      op_error_nomem();
}

static uint64_t address_of(const struct pt_kernel *kernel, const char *ending)
{
	const char *list = (const char *)kernel->list.items;
	const char *line = strstr(list, ending);

	while (line && line > list && line[-1] != '\n')
		line--;
	return line ? strtoull(line, NULL, 16) : 0;
}

struct op_error *pt_kernel_open(struct pt_kernel *kernel)
{
	op_auto(fd) int fd = op_open_regular(AT_FDCWD, "/proc/kcore");
	int cause = errno;

	if (fd < 0)
		return op_error_hint(
			op_error_os(cause, "cannot read the kernel's code from "
					   "/proc/kcore"),
			cause == ENOENT ?
				"that takes a kernel with "
				"CONFIG_PROC_KCORE" :
				"that takes root, outside a container, "
				"and a kernel that is not locked down");
	OP_TRY(op_kcore_open(fd, (struct op_file_section){ 0, UINT64_MAX },
			     &kernel->memory));
	OP_TRY(read_symbols(kernel));
	kernel->start = address_of(kernel, " _stext\n");
	kernel->end = address_of(kernel, " _etext\n");
	if (kernel->start && kernel->end > kernel->start)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "/proc/kallsyms hides the kernel's "
			     "addresses"),
		"that takes root, and kernel.kptr_restrict below 2");
}

static struct op_error *keep(struct copier *copier, uint64_t address,
			     const void *bytes, size_t size)
{
	struct parts *parts = &copier->parts;
	Elf64_Phdr *last =
		parts->count ? &parts->items[parts->count - 1] : NULL;

	if (!last || last->p_vaddr + last->p_filesz != address) {
		if (parts->count == PN_XNUM - 1)
			return NULL;
		OP_TRY(op_vector_push(
			parts, (Elf64_Phdr){ .p_type = PT_LOAD,
					     .p_flags = PF_R | PF_X,
					     .p_offset = pt_file_position(
								 copier->file) -
							 copier->start,
					     .p_vaddr = address,
					     .p_align = 1 }));
		last = &parts->items[parts->count - 1];
	}
	last->p_memsz = last->p_filesz += size;
	op_write_bytes(&copier->file->out, bytes, size);
	return NULL;
}

/*
 * A page that is not mapped reads as zeros. Those would pass for instructions
 * if a module came to lie there later.
 */
static struct op_error *keep_mapped(struct copier *copier, uint64_t address,
				    size_t size)
{
	static const unsigned char zeros[PAGE];

	for (size_t at = 0, step; at < size; at += step) {
		step = OP_MIN(size - at, PAGE - (address + at) % PAGE);
		if (step < PAGE || memcmp(copier->block + at, zeros, PAGE) != 0)
			OP_TRY(keep(copier, address + at, copier->block + at,
				    step));
	}
	return pt_file_flush(copier->file);
}

static struct op_error *copy(struct copier *copier, uint64_t start,
			     uint64_t end)
{
	for (size_t got = 1; got && start < end; start += got) {
		got = op_kcore_read(
			copier->memory, start, copier->block,
			OP_MIN(end - start, BLOCK_SIZE - start % PAGE));
		OP_TRY(keep_mapped(copier, start, got));
	}
	return NULL;
}

static bool is_loaded_code(const struct op_kallsyms *symbols,
			   const struct op_sort_entry *symbol)
{
	const char *name = (const char *)symbols->texts.items + symbol->item;

	return *name && name[strlen(name) + 1];
}

/* Only their symbols tell where modules have code, and where data. */
static struct op_error *copy_loaded(struct copier *copier,
				    const struct op_kallsyms *symbols)
{
	const struct op_sort_entry *last =
		symbols->symbols.items + symbols->symbols.count - 1;
	uint64_t start = 0, end = 0;

	op_for_each (symbol, &symbols->symbols) {
		if (!is_loaded_code(symbols, symbol))
			continue;
		if (symbol->key != end) {
			OP_TRY(copy(copier, start, end));
			start = symbol->key;
		}
		end = (symbol->key + MAX_FUNCTION_SIZE) / PAGE * PAGE;
		if (symbol < last)
			end = OP_MIN(end, symbol[1].key);
	}
	return copy(copier, start, end);
}

static struct op_error *finish_core(struct copier *copier)
{
	struct pt_file *file = copier->file;
	const Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			     ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = pt_file_position(file) - copier->start,
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = copier->parts.count,
	};

	op_write_bytes(&file->out, copier->parts.items,
		       copier->parts.count * sizeof(Elf64_Phdr));
	return pt_file_patch(file, copier->start, &header, sizeof(header));
}

static struct op_error *write_core(const struct pt_kernel *kernel,
				   struct copier *copier)
{
	op_write_bytes(&copier->file->out, &(Elf64_Ehdr){}, sizeof(Elf64_Ehdr));
	OP_TRY(copy(copier, kernel->start, kernel->end));
	if (!copier->parts.count)
		return op_error_hint(
			op_error_new(OP_ERROR_MISSING,
				     "/proc/kcore lacks the kernel's code"),
			"trace user code only, with intel_pt//u");
	OP_TRY(copy_loaded(copier, &kernel->symbols));
	pt_put_padding(&copier->file->out,
		       pt_file_position(copier->file) - copier->start);
	return finish_core(copier);
}

struct op_error *pt_kernel_save(struct pt_kernel *kernel, struct pt_file *file,
				struct op_aux_code_index *index)
{
	if (!kernel->start)
		return NULL;
	op_auto(free) unsigned char *block = malloc(BLOCK_SIZE);
	struct copier copier = { &kernel->memory, file, pt_file_position(file),
				 .block = block };
	struct op_error *err =
		block ? write_core(kernel, &copier) : op_error_nomem();

	op_vector_clear(&copier.parts);
	OP_TRY(err);
	index->kcore =
		(struct op_file_section){ copier.start, pt_file_position(file) -
								copier.start };
	return pt_file_add_section(file, &kernel->list, &index->kallsyms);
}

void pt_kernel_clear(struct pt_kernel *kernel)
{
	op_kcore_clear(&kernel->memory);
	op_vector_clear(&kernel->list);
	op_kallsyms_clear(&kernel->symbols);
	*kernel = (struct pt_kernel){};
}
