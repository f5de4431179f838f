#include "libop/collect/op_import_machine.h"

#include <fnmatch.h>

static void identify(void *context, struct op_backing *backing)
{
	struct op_import_machine *machine = context;

	op_import_identify(&machine->origin, &machine->statuses, backing);
}

static struct op_error *
open_file(void *context, const struct op_backing *backing, struct op_elf **ret)
{
	const struct op_import_machine *machine = context;

	return op_import_open(&machine->origin, machine->kernel.search, backing,
			      ret);
}

static struct op_error *locate_kernel(void *context, uint64_t address,
				      struct op_location *ret)
{
	struct op_import_machine *machine = context;

	return op_import_kernel_locate(&machine->kernel, address, ret);
}

static void find_jit_file(void *context, const struct op_process *process,
			  struct op_jit_file *file)
{
	const struct op_import_machine *machine = context;

	op_import_find_jit_file(&machine->origin, process, file);
}

void op_import_machine_init(struct op_import_machine *machine,
			    struct op_perf_data *data,
			    const struct op_search *search)
{
	*machine = (struct op_import_machine){
		.origin = { .data = data, .header = op_perf_data_header(data) },
		.kernel = { .origin = &machine->origin, .search = search },
		.past = { .identify = identify,
			  .open = open_file,
			  .locate_kernel = locate_kernel,
			  .find_jit_file = find_jit_file,
			  .context = machine },
	};
}

/* Without a name, the registers that perf asks for tell the architecture. */
static const char *architecture_of(const struct op_perf_header *header)
{
	op_for_each (event, &header->events) {
		switch (header->machine ? 0 : event->attr.sample_regs_user) {
		case 0xff0fff:
			return "x86_64";
		case 0x1ffffffff:
			return "aarch64";
		case 0xfff:
			return "i686";
		default:
			break;
		}
	}
	return header->machine ?: "";
}

static void choose_cpus(struct op_import_machine *machine, const char *name)
{
	struct op_past *past = &machine->past;

	if (machine->origin.header->big_endian)
		return;
	machine->arm = op_cpu_arm;
	if (!strcmp(name, "x86_64") || !fnmatch("i?86", name, 0)) {
		past->wide_cpu = &op_cpu_x86_64;
		past->narrow_cpu = &op_cpu_i386;
	} else if (!strcmp(name, "aarch64")) {
		past->wide_cpu = &op_cpu_arm64;
		past->narrow_cpu = &machine->arm;
		machine->arm.sampled_pc = op_cpu_arm64.sampled_pc;
	} else if (op_starts_with(name, "arm")) {
		past->narrow_cpu = &machine->arm;
		machine->arm.sampled_pc = 15;
	}
}

struct op_error *op_import_machine_describe(struct op_import_machine *machine,
					    struct op_profile *profile)
{
	const struct op_perf_header *header = machine->origin.header;
	struct op_strings *strings = &profile->strings;
	struct op_run *run = &profile->runs.items[0];

	/* The collector has described this machine. */
	if (machine->origin.is_this_boot) {
		choose_cpus(machine,
			    header->machine ?:
				    op_profile_text(profile, run->machine));
		return NULL;
	}
	const char *architecture = architecture_of(header);

	choose_cpus(machine, architecture);
	run->boot_id = run->cpu_mhz = 0;
	OP_TRY(op_strings_intern(strings, header->host, &run->host));
	OP_TRY(op_strings_intern(strings, header->release,
				 &run->kernel_release));
	OP_TRY(op_strings_intern(strings, architecture, &run->machine));
	return op_strings_intern(strings,
				 header->cpu_model     ?:
					 *architecture ? architecture :
							 "unknown",
				 &run->cpu_model);
}

void op_import_machine_clear(struct op_import_machine *machine)
{
	op_import_kernel_clear(&machine->kernel);
	op_path_statuses_clear(&machine->statuses);
}
