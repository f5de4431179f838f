/* The unwinder in the kernel, loaded and attached as for a recording. */
#include <string.h>

#include "daemon/control/trials.h"
#include "libop/collect/op_unwinder.h"
#include "libop/unwind/op_cpu.h"
#include "libutil/op_file.h"

#define op_drop_unwinder op_unwinder_clear
#define op_drop_collector_settings op_collector_settings_clear

static struct op_error *attach_walker(struct op_unwinder *unwinder)
{
	op_auto(collector_settings) struct op_collector_settings settings = {
		.max_depth = 1,
		.unwinding = OP_UNWIND_KERNEL,
	};
	struct op_sampler_options options = { .events = &settings.events,
					      .tasks = *unwinder->roots };
	op_auto(sampler) struct op_sampler sampler = { 0 };

	OP_TRY(op_events_add(&settings.events, "cpu-clock",
			     (struct op_event_rate){ 1, false }));
	OP_TRY(op_unwinder_choose(unwinder, &settings, &options));
	return op_sampler_open(&options, &sampler);
}

/* The kernel answers a missing option and a setting with the same error. */
static void find_cure(const struct kconfig *config, struct finding *ret)
{
	char locks[64];

	if (kconfig_predates(config, 5, 17))
		finding_cure(ret, "it takes Linux 5.17 or newer");
	else if (op_read_line("/sys/kernel/security/lockdown", locks,
			      sizeof(locks)) &&
		 strstr(locks, "[confidentiality]"))
		finding_cure(ret, "boot with lockdown=integrity");
	else if (!op_kernel_setting("../net/core/bpf_jit_enable", 1))
		finding_cure(ret, "'sysctl net.core.bpf_jit_enable=1'");
	else if (config->architecture)
		finding_cure_by_options(ret, config, FEATURE_UNWINDER);
}

static void judge_walker(const struct machine *machine, struct finding *ret)
{
	uint32_t self = getpid();
	struct op_numbers roots = { &self, 1, 0 };
	op_auto(unwinder) struct op_unwinder unwinder = { .roots = &roots };
	struct op_error *err = attach_walker(&unwinder);

	if (!err) {
		finding_set(ret, VERDICT_YES,
			    "stacks are walked in the kernel");
		return;
	}
	finding_from_error(ret, VERDICT_PARTLY,
			   op_error_wrap(err, "from copies"));
	if (unwinder.refusal && unwinder.refusal->os_code)
		find_cure(machine->config, ret);
}

void try_unwinding(const struct machine *machine, struct finding *ret)
{
	if (!machine->samples) {
		finding_set(ret, VERDICT_UNTRIED, "sampling must work first");
	} else if (op_cpu_sampled_registers()) {
		judge_walker(machine, ret);
	} else {
		finding_set(ret, VERDICT_PARTLY,
			    "only by frame pointers on this CPU");
		finding_cure(ret, "record with --unwind=fp");
	}
}

/* A check has no business to put a probe into the scheduler. */
void try_off_cpu(const struct machine *machine, struct finding *ret)
{
	if (!machine->walks_in_kernel) {
		finding_set(
			ret, VERDICT_NO,
			"--off-cpu needs stacks that are walked in the kernel");
		return;
	}
	if (strverscmp(machine->system->release, "5.18") < 0) {
		finding_set(ret, VERDICT_NO, "this kernel is too old");
		finding_cure(ret, "it takes Linux 5.18 or newer");
		return;
	}
	struct op_error *err = op_walker_check_waits();

	if (err)
		finding_from_error(ret, VERDICT_NO, err);
	else
		finding_set(ret, VERDICT_YES, "operf --off-cpu can time waits");
}
