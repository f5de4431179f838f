#include "libop/collect/op_import_kernel.h"

#include "libop/collect/op_import_files.h"
#include "libop/image/op_elf_parts.h"
#include "libop/image/op_kernel_file.h"
#include "libop/image/op_perf_cache.h"
#include "libutil/op_file.h"

enum {
	MAX_MODULES = 1 << 14,
	/* No code lies further before the symbol that perf refers to. */
	HEAD_SIZE = 1 << 20,
};

static void write_hex(const uint8_t *id, size_t size,
		      char to[OP_MAPPED_ID_SIZE])
{
	for (size_t i = 0; i < size; i++)
		snprintf(to + 2 * i, 3, "%02x", id[i]);
}

/* From "[nf_nat]" or "/lib/modules/6.1/nf-nat.ko.xz", as the kernel has it. */
static void name_module(struct op_past_code *module)
{
	const char *name = basename(module->path);

	name += *name == '[';
	snprintf(module->name, sizeof(module->name), "%.*s",
		 (int)strcspn(name, ".]"), name);
	for (char *dash = module->name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

struct op_error *op_import_kernel_map(struct op_import_kernel *kernel,
				      const struct op_mmap_record *mapping)
{
	bool is_text = op_starts_with(mapping->path, OP_PERF_KERNEL_PATH);
	struct op_past_code code = { .start = mapping->start,
				     .size = mapping->size,
				     .offset = mapping->offset };

	if (is_text ? kernel->text.path != NULL :
		      kernel->modules.count >= MAX_MODULES)
		return NULL;
	OP_TRY(op_vector_reserve(&kernel->modules, 1));
	code.path = strdup(is_text ? OP_PERF_KERNEL_PATH : mapping->path);
	if (!code.path)
		return op_error_nomem();
	write_hex(mapping->identity.build_id, mapping->identity.build_id_size,
		  code.id);
	if (is_text) {
		snprintf(code.name, sizeof(code.name), "%s",
			 mapping->path + strlen(OP_PERF_KERNEL_PATH));
		kernel->text = code;
		kernel->origin->kernel_address = code.offset;
		return NULL;
	}
	/* Any other is a second mapping of some of the kernel's own code. */
	if (*code.path == '/' || *code.path == '[')
		name_module(&code);
	kernel->modules.items[kernel->modules.count++] = code;
	return NULL;
}

static void identify(const struct op_import_kernel *kernel,
		     struct op_past_code *code)
{
	const struct op_perf_build_id *id =
		op_perf_data_build_id(kernel->origin->data, code->path);

	if (id && !*code->id)
		write_hex(id->bytes, id->size, code->id);
}

/* 0 if it is not listed. */
static uint64_t address_in(const struct op_kallsyms *list, const char *name)
{
	op_for_each (symbol, &list->symbols)
		if (!strcmp((const char *)list->texts.items + symbol->item,
			    name))
			return symbol->key;
	return 0;
}

static struct op_error *read_list(struct op_kallsyms *list, const char *path)
{
	if (list->texts.count || !path)
		return NULL;
	op_auto(file) FILE *file =
		op_stream_of(op_open_regular(AT_FDCWD, path), "r");

	return file ? op_kallsyms_read(list, file) : NULL;
}

struct op_error *op_import_kernel_take_list(struct op_import_kernel *kernel,
					    const struct op_buffer *text)
{
	if (!text->count)
		return NULL;
	op_auto(file) FILE *list = fmemopen(text->items, text->count, "r");

	kernel->has_own_list = true;
	return list ? op_kallsyms_read(&kernel->cached, list) :
		      op_error_nomem();
}

/* The list may be of another boot, with another random base. */
static void try_list(struct op_import_kernel *kernel,
		     const struct op_kallsyms *list)
{
	uint64_t start = address_in(list, "_stext");
	uint64_t reference = start ? address_in(list, kernel->text.name) : 0;

	if (!reference)
		return;
	kernel->list = list;
	kernel->list_start = start;
	kernel->text_start = kernel->text.offset - reference + start;
}

/* With privilege, the running kernel can be asked for just what was sampled. */
static bool can_ask_kernel(struct op_import_kernel *kernel)
{
	if (!kernel->is_running_build || !kernel->text_start)
		return false;
	kernel->list_start = op_running_text_start();
	kernel->query = kernel->list_start ? op_kallsyms_query_open() : NULL;
	return kernel->query;
}

/* perf's own copy is read in a fraction of the time. */
static struct op_error *find_list(struct op_import_kernel *kernel)
{
	op_auto(free) char *path =
		op_perf_cache_path(kernel->text.id, "kallsyms");

	OP_TRY(read_list(&kernel->cached, path));
	try_list(kernel, &kernel->cached);
	if (kernel->list || !kernel->is_running_build)
		return NULL;
	OP_TRY(read_list(&kernel->running, OP_PATH_KALLSYMS));
	try_list(kernel, &kernel->running);
	return NULL;
}

static struct op_error *find_vmlinux(struct op_import_kernel *kernel)
{
	const struct op_build build = {
		.code = OP_CODE_KERNEL,
		.path = OP_PATH_KALLSYMS,
		.id = kernel->text.id,
		.debuglink = "",
		.kernel_release = kernel->origin->header->release ?: "",
	};
	op_auto(symbols) struct op_symbols *symbols = NULL;
	op_auto(elf) struct op_elf *elf = NULL;
	GElf_Shdr first;

	OP_TRY(op_symbols_open(&build, NULL, kernel->search, &symbols));
	if (op_symbols_source(symbols) != OP_SOURCE_COMPLETE)
		return NULL;
	/* _text is where the first section of code starts. */
	if (!strcmp(kernel->text.name, "_text") &&
	    !op_failed(op_elf_open_path(op_symbols_path(symbols), &elf)) &&
	    (op_elf_find_section(elf, ".head.text", &first) ||
	     op_elf_find_section(elf, ".text", &first)))
		kernel->text_start = kernel->text.offset - first.sh_addr +
				     op_symbols_link_base(symbols);
	if (kernel->text_start)
		kernel->symbols = op_take(&symbols);
	return NULL;
}

/* On x86-64, _text and _stext have been one since Linux 4.9. */
static bool refers_to_stext(const struct op_import_kernel *kernel)
{
	const struct op_perf_header *header = kernel->origin->header;

	return !strcmp(kernel->text.name, "_stext") ||
	       (!strcmp(kernel->text.name, "_text") && header->machine &&
		header->release && !strcmp(header->machine, "x86_64") &&
		strverscmp(header->release, "4.9") >= 0);
}

static struct op_error *examine(struct op_import_kernel *kernel)
{
	op_auto(free) char *running =
		op_read_build_id_note("/sys/kernel/notes");
	struct op_past_code *text = &kernel->text;

	kernel->is_examined = true;
	identify(kernel, text);
	if (!*text->id && running && kernel->origin->is_this_boot)
		snprintf(text->id, sizeof(text->id), "%s", running);
	kernel->is_running_build =
		running && op_is_saved_build_id(running, text->id);
	if (refers_to_stext(kernel))
		kernel->text_start = text->offset;
	if (kernel->has_own_list)
		try_list(kernel, &kernel->cached);
	if (!*text->id || kernel->list)
		return NULL;
	OP_TRY(find_vmlinux(kernel));
	return kernel->symbols || can_ask_kernel(kernel) ? NULL :
							   find_list(kernel);
}

static const char *why_unnamed(const struct op_import_kernel *kernel)
{
	if (kernel->symbols || kernel->list || kernel->query)
		return NULL;
	if (!*kernel->text.id)
		return "perf had saved no build-id for the kernel; record with perf record --buildid-mmap";
	return kernel->text_start ?
		       NULL :
		       "the kernel's addresses could not be placed without its symbols; import it again with --vmlinux, or with what perf archive packs";
}

/* Addresses that do not count from _stext must never get a vmlinux's names. */
static void describe_text(const struct op_import_kernel *kernel,
			  struct op_image_description *ret)
{
	bool is_listed = kernel->list || kernel->query;

	*ret = (struct op_image_description){
		.kind = OP_IMAGE_KERNEL,
		.path = is_listed ? OP_PATH_KALLSYMS : OP_PATH_NO_VMLINUX,
		.id = kernel->text_start ? kernel->text.id : "",
		.names = is_listed ? OP_NAMES_RUNTIME : OP_NAMES_NONE,
		.problem = why_unnamed(kernel),
	};
	if (!kernel->symbols)
		return;
	ret->path = op_symbols_path(kernel->symbols);
	ret->names = OP_NAMES_COMPLETE;
	ret->link_base = op_symbols_link_base(kernel->symbols);
}

/* Look for the function of @module at @offset from @base, in @list if any. */
static bool find_listed(const struct op_import_kernel *kernel,
			const struct op_kallsyms *list, const char *module,
			uint64_t base, uint64_t offset, struct op_symbol *ret)
{
	struct op_kernel_symbol symbol;

	if (!(list ? op_kallsyms_find(list, base + offset, &symbol) :
		     kernel->query &&
			      op_kallsyms_query_find(kernel->query,
						     base + offset, &symbol)) ||
	    strcmp(symbol.module, module) != 0)
		return false;
	*ret = (struct op_symbol){ symbol.start - base, symbol.size,
				   symbol.name };
	return true;
}

/* Old versions of perf let the kernel start at about 0. */
static bool is_in_text(const struct op_past_code *text, uint64_t address)
{
	return address >= text->offset - text->offset % HEAD_SIZE &&
	       (!text->size || address - text->start < text->size);
}

static bool locate_in_text(struct op_import_kernel *kernel, uint64_t address,
			   struct op_location *ret)
{
	uint64_t offset = address - (kernel->text_start ?: kernel->text.offset);
	struct op_symbol function = {};
	bool is_found =
		kernel->symbols ?
			op_symbols_find(kernel->symbols, offset, &function) :
			find_listed(kernel, kernel->list, "",
				    kernel->list_start, offset, &function);

	if (!is_found && !is_in_text(&kernel->text, address))
		return false;
	describe_text(kernel, &ret->image);
	ret->address = offset;
	ret->function = is_found ? function : (struct op_symbol){};
	return true;
}

static struct op_error *read_loaded_modules(struct op_import_kernel *kernel)
{
	op_auto(file) FILE *list =
		kernel->has_read_modules ? NULL : fopen("/proc/modules", "re");
	bool changed;

	kernel->has_read_modules = true;
	return list ? op_modules_update(&kernel->loaded, list, "/sys/module", 0,
					&changed) :
		      NULL;
}

/* Its build-id proves it, or else that it has stayed where it was. */
static const struct op_module *
find_loaded(const struct op_import_kernel *kernel,
	    const struct op_past_code *module)
{
	op_for_each (loaded, &kernel->loaded) {
		if (strcmp(loaded->name, module->name) != 0)
			continue;
		if (*module->id ?
			    op_is_saved_build_id(loaded->id ?: "", module->id) :
			    kernel->origin->is_this_boot &&
				    loaded->text == module->start &&
				    loaded->size == module->size)
			return loaded;
	}
	return NULL;
}

static struct op_error *locate_in_module(struct op_import_kernel *kernel,
					 struct op_past_code *module,
					 uint64_t address,
					 struct op_location *ret)
{
	identify(kernel, module);
	*ret = (struct op_location){
		.image = { .kind = OP_IMAGE_MODULE,
			   .path = module->name,
			   .id = module->id },
		.address = address - module->start,
	};
	if (kernel->has_own_list) {
		ret->image.names = OP_NAMES_RUNTIME;
		find_listed(kernel, &kernel->cached, module->name,
			    module->start, ret->address, &ret->function);
		return NULL;
	}
	if (kernel->is_running_build)
		OP_TRY(read_loaded_modules(kernel));
	const struct op_module *loaded = find_loaded(kernel, module);

	if (!loaded)
		return NULL;
	if (!kernel->query)
		OP_TRY(read_list(&kernel->running, OP_PATH_KALLSYMS));
	ret->image.id = loaded->id;
	ret->image.names = OP_NAMES_RUNTIME;
	find_listed(kernel, kernel->query ? NULL : &kernel->running,
		    module->name, loaded->text, ret->address, &ret->function);
	return NULL;
}

/* A module's size counts its data too, which may lie elsewhere. */
static struct op_past_code *module_at(const struct op_import_kernel *kernel,
				      uint64_t address)
{
	struct op_past_code *found = NULL;

	op_for_each (module, &kernel->modules)
		if (module->start && address - module->start < module->size &&
		    (!found || module->start > found->start))
			found = module;
	return found;
}

struct op_error *op_import_kernel_locate(struct op_import_kernel *kernel,
					 uint64_t address,
					 struct op_location *ret)
{
	struct op_past_code *module = module_at(kernel, address);

	*ret = (struct op_location){ .image.kind = OP_IMAGE_UNKNOWN };
	if (kernel->text.offset && !kernel->is_examined)
		OP_TRY(examine(kernel));
	if (module && *module->name)
		return locate_in_module(kernel, module, address, ret);
	if (module)
		address += module->offset - module->start;
	if (!kernel->text.offset) {
		ret->image.path = OP_PATH_NO_VMLINUX;
		ret->image.problem =
			"perf was not shown where the kernel lay; record as root, with kernel.kptr_restrict at 0 or 1";
	} else if (!locate_in_text(kernel, address, ret)) {
		ret->image.path = "[unknown kernel code]";
		ret->image.problem =
			"perf saved no mapping for it, as for a seccomp filter, firmware, a module that was loaded meanwhile, or an address that a precise event took across a change of mode; load modules before recording";
	}
	return NULL;
}

void op_import_kernel_clear(struct op_import_kernel *kernel)
{
	free(op_take(&kernel->text.path));
	op_for_each (module, &kernel->modules)
		free(module->path);
	op_vector_clear(&kernel->modules);
	op_symbols_close(op_take(&kernel->symbols));
	op_kallsyms_query_close(op_take(&kernel->query));
	op_kallsyms_clear(&kernel->cached);
	op_kallsyms_clear(&kernel->running);
	op_modules_clear(&kernel->loaded);
}
