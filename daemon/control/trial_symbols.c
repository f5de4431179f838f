/* The three ways to the kernel's names. */
#include <string.h>

#include "daemon/control/trials.h"
#include "libop/image/op_kallsyms_query.h"
#include "libop/image/op_kernel_file.h"
#include "libop/image/op_symbols.h"

static void explain_hidden_addresses(struct finding *ret)
{
	long restriction = op_kernel_setting("kptr_restrict", 0);

	finding_set(ret, VERDICT_NO, "/proc/kallsyms hides its addresses");
	if (restriction > 1)
		finding_cure(
			ret,
			"'sysctl kernel.kptr_restrict=1' shows them to root");
	else if (!geteuid())
		finding_cure(ret, "a container needs CAP_SYSLOG");
	else if (restriction)
		finding_cure(
			ret,
			"use sudo, or set kernel.kptr_restrict to 0 and kernel.perf_event_paranoid to 1 or less");
	else
		finding_cure(
			ret,
			"use sudo, or set kernel.perf_event_paranoid to 1 or less");
}

void try_kernel_names(const struct machine *machine, struct finding *ret)
{
	uint64_t start = op_running_text_start();
	int cause = errno;

	if (start) {
		finding_set(ret, VERDICT_YES, "from /proc/kallsyms");
	} else if (!cause) {
		explain_hidden_addresses(ret);
	} else {
		finding_set(ret, VERDICT_NO, "/proc/kallsyms: %s",
			    strerror(cause));
		if (cause == ENOENT &&
		    !finding_cure_by_options(ret, machine->config,
					     FEATURE_KERNEL_NAMES))
			finding_cure(
				ret,
				"mount /proc; the kernel needs CONFIG_KALLSYMS=y");
	}
}

static void explain_missing_vmlinux(const struct machine *machine,
				    const struct op_symbols *symbols,
				    struct finding *ret)
{
	const char *path = op_symbols_path(symbols);

	if (path)
		finding_set(ret, VERDICT_PARTLY,
			    "%s matches, but has no source lines", path);
	else
		finding_set(
			ret, VERDICT_NO,
			"found none of this build with symbols and source lines");
	if (!machine->config->architecture ||
	    !finding_cure_by_options(ret, machine->config, FEATURE_VMLINUX))
		finding_cure(
			ret,
			"install linux-image-%s-dbg (Debian), -dbgsym (Ubuntu) or kernel-debuginfo (Fedora), or 'opcontrol --vmlinux=FILE'",
			machine->system->release);
}

static struct op_error *find_vmlinux(const struct machine *machine,
				     struct finding *ret)
{
	char *given = machine->settings->vmlinux;
	op_auto(free) char *id = op_read_build_id_note("/sys/kernel/notes");
	const struct op_build build = {
		.code = OP_CODE_KERNEL,
		.path = given ? given : "",
		.id = id ? id : "",
		.debuglink = "",
		.kernel_release = machine->system->release,
	};
	const struct op_search search = {
		.debug_dirs = machine->settings->debug_dirs
	};
	op_auto(symbols) struct op_symbols *symbols = NULL;
	op_auto(elf) struct op_elf *lines = NULL;

	OP_TRY(settings_check(machine->settings, 1 << SET_VMLINUX));
	OP_TRY(op_symbols_open(&build, NULL, &search, &symbols));
	OP_TRY(op_symbols_dwarf_file(symbols, &search, &lines));
	if (lines)
		finding_set(ret, VERDICT_YES, "%s matches, with source lines",
			    op_elf_path(lines));
	else
		explain_missing_vmlinux(machine, symbols, ret);
	return NULL;
}

void try_vmlinux(const struct machine *machine, struct finding *ret)
{
	struct op_error *err = find_vmlinux(machine, ret);

	if (err)
		finding_from_error(ret, VERDICT_NO, err);
}

void try_bpf(const struct machine *machine, struct finding *ret)
{
	op_auto(kallsyms_query) struct op_kallsyms_query *query =
		op_kallsyms_query_open();
	int cause = errno;

	if (query) {
		finding_set(ret, VERDICT_YES,
			    "programs load, which makes kernel names quicker");
		return;
	}
	finding_set(ret, VERDICT_NO, "%s, so kernel names take longer",
		    is_refusal(cause) ? "refused" : "unavailable");
	if ((cause == ENOSYS || machine->config->architecture) &&
	    finding_cure_by_options(ret, machine->config, FEATURE_BPF))
		return;
	if (geteuid())
		finding_cure(ret, "use sudo");
	else if (is_refusal(cause))
		finding_cure(ret, "a container needs CAP_BPF and CAP_PERFMON");
	else
		finding_cure(ret, "it takes Linux 5.13 or newer");
}
