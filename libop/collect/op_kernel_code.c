#include "libop/collect/op_kernel_code.h"

#include <sys/utsname.h>

#include "libop/image/op_kernel_file.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

static FILE *open_list(const struct op_kernel_code *kernel,
		       enum op_broker_file file)
{
	const struct op_broker_request request = { .file = file };

	return op_stream_of(op_broker_open(kernel->broker, &request), "r");
}

static const char *under_root(const struct op_kernel_code *kernel,
			      const char *path, char full[PATH_MAX])
{
	snprintf(full, PATH_MAX, "%s%s", kernel->broker->root, path);
	return full;
}

/* Loading a module leaves no perf record, but it does send a uevent. */
struct op_error *op_kernel_code_refresh(struct op_kernel_code *kernel,
					int64_t time)
{
	char uevents[sizeof(kernel->uevents)] = "", path[PATH_MAX];
	bool is_first = !kernel->modules_checked, changed = false;

	if (kernel->broker->past ||
	    (!is_first && time <= kernel->modules_checked))
		return NULL;
	kernel->modules_checked = op_now(CLOCK_MONOTONIC);
	if (op_read_line(under_root(kernel, "/sys/kernel/uevent_seqnum", path),
			 uevents, sizeof(uevents)) &&
	    !strcmp(uevents, kernel->uevents))
		return NULL;
	memcpy(kernel->uevents, uevents, sizeof(uevents));
	op_auto(file) FILE *list = open_list(kernel, OP_BROKER_MODULES);

	if (list)
		OP_TRY(op_modules_update(
			&kernel->modules, list,
			under_root(kernel, "/sys/module", path),
			is_first ? 0 : kernel->modules_checked, &changed));
	if (changed) {
		kernel->generation++;
		op_kallsyms_clear(&kernel->kallsyms);
	}
	return NULL;
}

struct op_error *
op_kernel_code_apply(struct op_kernel_code *kernel,
		     const struct op_kernel_code_record *record)
{
	kernel->generation++;
	for (size_t i = kernel->generated.count; i--;) {
		struct op_generated_code *old = &kernel->generated.items[i];

		if (old->start < record->start + record->size &&
		    record->start < old->start + old->size) {
			free(old->name);
			*old = kernel->generated
				       .items[--kernel->generated.count];
		}
	}
	if (record->removed)
		return NULL;
	OP_TRY(op_vector_reserve(&kernel->generated, 1));
	struct op_generated_code code = { record->start, record->size,
					  strdup(record->name) };

	return code.name ? op_vector_push(&kernel->generated, code) :
			   op_error_nomem();
}

/* The user's file may lie where only the broker can reach it. */
static struct op_elf *open_given_vmlinux(const struct op_kernel_code *kernel)
{
	const struct op_broker_request request = { .file = OP_BROKER_PATH,
						   .path = kernel->vmlinux };
	int fd =
		kernel->vmlinux ? op_broker_open(kernel->broker, &request) : -1;
	op_auto(elf) struct op_elf *elf = NULL;

	if (fd < 0 || op_failed(op_elf_open(fd, kernel->vmlinux, &elf)) ||
	    !*kernel->id || strcmp(op_elf_build_id(elf), kernel->id) != 0)
		return NULL;
	return op_take(&elf);
}

static struct op_error *look_at_kernel(struct op_kernel_code *kernel)
{
	op_auto(file) FILE *list = open_list(kernel, OP_BROKER_KALLSYMS);
	char path[PATH_MAX];
	struct utsname names;

	kernel->text_start = list ? op_kallsyms_text_start(list) : 0;
	free(kernel->id);
	kernel->id = op_read_build_id_note(
		under_root(kernel, "/sys/kernel/notes", path));
	if (!kernel->id && !(kernel->id = strdup("")))
		return op_error_nomem();
	uname(&names);
	op_auto(elf) struct op_elf *given = open_given_vmlinux(kernel);
	const struct op_build build = { .code = OP_CODE_KERNEL,
					.path = OP_PATH_KALLSYMS,
					.id = kernel->id,
					.debuglink = "",
					.kernel_release = names.release };

	return op_symbols_open(&build, given, kernel->search, &kernel->symbols);
}

static struct op_error *read_kallsyms(struct op_kernel_code *kernel)
{
	if (kernel->query || kernel->kallsyms.texts.count)
		return NULL;
	op_auto(file) FILE *list = open_list(kernel, OP_BROKER_KALLSYMS);

	return list ? op_kallsyms_read(&kernel->kallsyms, list) : NULL;
}

static void describe_kernel(const struct op_kernel_code *kernel,
			    struct op_image_description *ret)
{
	bool has_vmlinux =
		op_symbols_source(kernel->symbols) == OP_SOURCE_COMPLETE;

	*ret = (struct op_image_description){
		.kind = OP_IMAGE_KERNEL,
		.path = kernel->vmlinux ? kernel->vmlinux :
			has_vmlinux	? op_symbols_path(kernel->symbols) :
					  OP_PATH_KALLSYMS,
		.id = kernel->id,
		.names = has_vmlinux ? OP_NAMES_COMPLETE : OP_NAMES_RUNTIME,
		.link_base = op_symbols_link_base(kernel->symbols),
	};
}

/* Addresses in @ret count from @base. */
static void place(const struct op_kernel_symbol *symbol, uint64_t address,
		  uint64_t base, struct op_location *ret)
{
	ret->address = address - base;
	ret->function = (struct op_symbol){ symbol->start - base, symbol->size,
					    symbol->name };
}

static void place_in_generated(const struct op_kernel_symbol *symbol,
			       uint64_t address, struct op_location *ret)
{
	ret->image = (struct op_image_description){
		.kind = OP_IMAGE_KERNEL_CODE,
		.path = op_starts_with(symbol->name, "bpf_") ? "[bpf]" :
							       "[trampolines]",
		.names = OP_NAMES_COMPLETE,
	};
	place(symbol, address, symbol->start, ret);
}

static bool find_generated(const struct op_kernel_code *kernel,
			   uint64_t address, struct op_location *ret)
{
	op_for_each (code, &kernel->generated) {
		if (address - code->start >= code->size)
			continue;
		place_in_generated(&(struct op_kernel_symbol){ code->start,
							       code->size,
							       code->name, "" },
				   address, ret);
		return true;
	}
	return false;
}

static void place_outside_kernel(const struct op_kernel_code *kernel,
				 const struct op_kernel_symbol *symbol,
				 uint64_t address, int64_t time,
				 struct op_location *ret)
{
	const struct op_module *module =
		op_modules_find(&kernel->modules, symbol->module, address);

	if (module && time >= module->certain_since) {
		ret->image = (struct op_image_description){
			.kind = OP_IMAGE_MODULE,
			.path = module->name,
			.id = module->id,
			.names = OP_NAMES_RUNTIME,
		};
		place(symbol, address, module->text, ret);
	} else if (kernel->query &&
		   (!strcmp(symbol->module, "bpf") ||
		    op_starts_with(symbol->module, "__builtin__"))) {
		/* The list lacks sizes, and unlisted code lies between these.
		 */
		place_in_generated(symbol, address, ret);
	}
}

static void place_nowhere(const struct op_kernel_code *kernel,
			  struct op_location *ret)
{
	*ret = (struct op_location){ .image.kind = OP_IMAGE_UNKNOWN };
	if (kernel->text_start) {
		ret->image.path = "[unknown kernel code]";
		ret->image.problem =
			"the kernel has no symbol for it: a seccomp filter, "
			"firmware, a module that was just loaded or unloaded, "
			"or BPF with net.core.bpf_jit_kallsyms at 0";
	} else {
		ret->image.path = OP_PATH_NO_VMLINUX;
		ret->image.problem =
			"/proc/kallsyms hid the kernel's addresses; record as "
			"root, with kernel.kptr_restrict at 0 or 1 and a "
			"kernel that has CONFIG_KALLSYMS";
	}
}

struct op_error *op_kernel_code_locate(struct op_kernel_code *kernel,
				       uint64_t address, int64_t time,
				       struct op_location *ret)
{
	const struct op_past *past = kernel->broker->past;
	struct op_kernel_symbol symbol;

	if (past && find_generated(kernel, address, ret))
		return NULL;
	if (past)
		return past->locate_kernel(past->context, address, ret);
	if (!kernel->symbols)
		OP_TRY(look_at_kernel(kernel));
	place_nowhere(kernel, ret);
	if (!kernel->text_start || find_generated(kernel, address, ret))
		return NULL;
	if (op_symbols_source(kernel->symbols) == OP_SOURCE_COMPLETE &&
	    op_symbols_find(kernel->symbols, address - kernel->text_start,
			    &ret->function)) {
		describe_kernel(kernel, &ret->image);
		ret->address = address - kernel->text_start;
		return NULL;
	}
	OP_TRY(read_kallsyms(kernel));
	if (kernel->query ?
		    !op_kallsyms_query_find(kernel->query, address, &symbol) :
		    !op_kallsyms_find(&kernel->kallsyms, address, &symbol))
		return NULL;
	if (*symbol.module) {
		place_outside_kernel(kernel, &symbol, address, time, ret);
		return NULL;
	}
	describe_kernel(kernel, &ret->image);
	place(&symbol, address, kernel->text_start, ret);
	return NULL;
}

bool op_is_idle_loop(const char *function)
{
	static const char *const prefixes[] = {
		"acpi_idle_",	  "acpi_processor_ffh_cstate_enter",
		"acpi_safe_halt", "arch_cpu_idle",
		"call_cpuidle",	  "cpu_do_idle",
		"cpu_idle_poll",  "cpu_startup_entry",
		"cpu_v7_do_idle", "cpuidle_",
		"default_idle",	  "do_idle",
		"intel_idle",	  "io_idle",
		"mwait_idle",	  "native_safe_halt",
		"poll_idle",	  "pv_native_safe_halt",
		"tdx_safe_halt",  "xen_hypercall_sched_op",
	};

	for (size_t i = 0; i < OP_COUNT_OF(prefixes); i++)
		if (op_starts_with(function, prefixes[i]))
			return true;
	return false;
}

void op_kernel_code_clear(struct op_kernel_code *kernel)
{
	op_for_each (code, &kernel->generated)
		free(code->name);
	op_vector_clear(&kernel->generated);
	op_modules_clear(&kernel->modules);
	op_kallsyms_clear(&kernel->kallsyms);
	op_symbols_close(op_take(&kernel->symbols));
	free(op_take(&kernel->id));
}
