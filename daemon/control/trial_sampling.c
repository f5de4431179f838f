/* Sampling itself, by the code that recordings use. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "daemon/control/trials.h"
#include "libop/perf/op_inbox.h"
#include "libop/unwind/op_cpu.h"
#include "libutil/op_time.h"

enum {
	/* It lasts until a timer that only ticks at 100 Hz has fired. */
	PATIENCE_MS = 100,
	/* With this much on each CPU, no default rate is lowered for stacks. */
	FULL_STACK_RING = 4 << 20,
	HIGHEST_DEFAULT_RATE = 4000,
};

/* A recording of this thread that is never stored. */
struct rehearsal {
	struct op_events events;
	struct op_sampler sampler;
	struct op_inbox *inbox;
};

static void op_drop_rehearsal(struct rehearsal *rehearsal)
{
	op_drop_inbox(&rehearsal->inbox);
	op_sampler_close(&rehearsal->sampler);
	op_events_clear(&rehearsal->events);
}

static struct op_error *rehearse(struct rehearsal *rehearsal,
				 uint64_t registers, size_t ring_size)
{
	uint32_t self = getpid();
	const struct op_sampler_options options = {
		.events = &rehearsal->events,
		.tasks = { &self, 1, 0 },
		.registers = registers,
		.copies_stacks = registers,
	};

	OP_TRY(op_events_add(
		&rehearsal->events, "cpu-clock",
		(struct op_event_rate){ HIGHEST_DEFAULT_RATE, false }));
	OP_TRY(op_sampler_open(&options, &rehearsal->sampler));
	return op_inbox_open(&rehearsal->sampler, ring_size, &rehearsal->inbox);
}

static struct op_error *note_sample(void *sampled,
				    const struct op_record *record)
{
	*(bool *)sampled |= record->type == OP_RECORD_SAMPLE;
	return NULL;
}

static struct op_error *take_a_sample(void)
{
	op_auto(rehearsal) struct rehearsal rehearsal = { 0 };
	bool sampled = false;

	OP_TRY(rehearse(&rehearsal, 0, 0));
	int64_t end =
		op_now(CLOCK_THREAD_CPUTIME_ID) + PATIENCE_MS * OP_MILLISECOND;

	op_sampler_set_sampling(&rehearsal.sampler, true);
	while (!sampled && op_now(CLOCK_THREAD_CPUTIME_ID) < end) {
		/* An ordinary user gets no samples of system calls. */
		for (volatile int spin = 0; spin < 20000; spin++)
			continue;
		OP_TRY(op_inbox_deliver(rehearsal.inbox, note_sample,
					&sampled));
	}
	return sampled ? NULL :
			 op_error_new(OP_ERROR_MISSING,
				      "cpu-clock gave no sample in %d ms",
				      PATIENCE_MS);
}

static void judge_rate(const struct machine *machine, struct finding *ret)
{
	long most = op_kernel_setting("perf_event_max_sample_rate",
				      OP_MAX_FREQUENCY);
	struct timespec step = { 0 };

	clock_getres(CLOCK_MONOTONIC, &step);
	if (step.tv_nsec >= OP_MILLISECOND / 2) {
		finding_set(ret, VERDICT_PARTLY,
			    "cpu-clock fires only with the tick, at %ld Hz",
			    (long)(OP_SECOND / step.tv_nsec));
		if (!machine->config->architecture ||
		    !finding_cure_by_options(ret, machine->config,
					     FEATURE_TIMER))
			finding_cure(
				ret,
				"it takes CONFIG_HIGH_RES_TIMERS=y, a timer with a one-shot mode, and a boot without highres=off");
	} else if (most < HIGHEST_DEFAULT_RATE) {
		finding_set(ret, VERDICT_PARTLY,
			    "the kernel throttles sampling above %ld Hz", most);
		finding_cure(
			ret,
			"give a lower --frequency, or have root run 'sysctl kernel.perf_event_max_sample_rate=%d'",
			OP_MAX_FREQUENCY);
	} else {
		finding_set(ret, VERDICT_YES, "cpu-clock gives samples");
	}
}

static struct op_error *opened(int fd, const char *what)
{
	if (fd < 0)
		return op_error_os(errno, "cannot create %s", what);
	close(fd);
	return NULL;
}

/* Kernels for small boards do without these. */
static struct op_error *try_recording_calls(void)
{
	op_auto(fd) int top = open("/", O_DIRECTORY | O_CLOEXEC);
	sigset_t none;

	if (flock(top, LOCK_UN) && errno == ENOSYS)
		return op_error_os(errno, "cannot lock files");
	sigemptyset(&none);
	OP_TRY(opened(signalfd(-1, &none, 0), "a signalfd"));
	return opened(socket(AF_UNIX, SOCK_SEQPACKET, 0), "a Unix socket");
}

static struct op_error *try_daemon_calls(void)
{
	OP_TRY(opened(epoll_create1(0), "an epoll instance"));
	OP_TRY(opened(timerfd_create(CLOCK_MONOTONIC, 0), "a timerfd"));
	return opened(memfd_create("check", 0), "a memfd");
}

static void explain_failure(const struct machine *machine, enum feature_id id,
			    struct op_error *err, struct finding *ret)
{
	bool unimplemented =
		err->os_code == ENOSYS || err->os_code == EAFNOSUPPORT;

	finding_from_error(
		ret, id == FEATURE_SAMPLING ? VERDICT_NO : VERDICT_PARTLY, err);
	if (!unimplemented)
		return;
	if (!machine->config->architecture) {
		if (!*ret->cure)
			finding_cure(
				ret,
				"'opcontrol --check --kernel-config=FILE' names the options that this kernel lacks");
	} else if (!finding_cure_by_options(ret, machine->config, id)) {
		finding_cure(
			ret,
			"the kernel has it, so a sandbox or emulator hides it: allow the system call there");
	}
}

void try_sampling(const struct machine *machine, struct finding *ret)
{
	struct op_error *err = take_a_sample();

	if (err || (err = try_recording_calls()))
		explain_failure(machine, FEATURE_SAMPLING, err, ret);
	else if ((err = try_daemon_calls()))
		explain_failure(machine, FEATURE_DAEMON,
				op_error_wrap(err, "operf only"), ret);
	else
		judge_rate(machine, ret);
}

bool clock_opens(struct op_perf_target target, bool in_kernel)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .disabled = 1,
					      .exclude_kernel = !in_kernel,
					      .exclude_hv = 1 };

	return op_perf_accepts(&attr, target);
}

void try_permissions(const struct machine *machine, struct finding *ret)
{
	(void)machine;
	long paranoid = op_kernel_setting("perf_event_paranoid", 2);

	if (clock_opens(WHOLE_CPU, true)) {
		finding_set(ret, VERDICT_YES,
			    "you may sample the whole system");
		return;
	}
	if (!is_refusal(errno)) {
		finding_set(ret, VERDICT_UNTRIED, "no event opens");
		return;
	}
	if (clock_opens(OWN_THREAD, true))
		finding_set(ret, VERDICT_PARTLY,
			    "your own processes only, so operf but no daemon");
	else if (clock_opens(OWN_THREAD, false))
		finding_set(ret, VERDICT_PARTLY,
			    "the user code of your own processes only");
	else
		finding_set(ret, VERDICT_NO, "you may sample nothing");
	if (geteuid() && paranoid > 0)
		finding_cure(
			ret,
			"use sudo, or lower kernel.perf_event_paranoid from %ld: %s%s0 allows the whole system",
			paranoid,
			paranoid > 2 ? "2 allows your own code, " : "",
			paranoid > 1 ? "1 adds the kernel, " : "");
	else
		finding_cure(
			ret,
			"a container or security policy refuses it: grant CAP_SYS_ADMIN, and allow perf_event_open in its seccomp profile");
}

static void judge_rings(struct rehearsal *rehearsal, struct finding *ret)
{
	size_t size = op_inbox_ring_size(rehearsal->inbox);

	if (size >= FULL_STACK_RING) {
		finding_set(
			ret, VERDICT_YES,
			"%zu KiB a CPU, enough for call stacks at full rate",
			size >> 10);
		return;
	}
	op_sampler_fit_rates(&rehearsal->sampler, &rehearsal->events, size,
			     &(struct op_notifier){ 0 });
	finding_set(
		ret, VERDICT_PARTLY,
		"%zu KiB a CPU, which limits call stacks to %u Hz", size >> 10,
		(unsigned int)(OP_SECOND /
			       rehearsal->events.items->attr.sample_period));
	/* A CPU has a second, smaller ring for the records of processes. */
	finding_cure(
		ret,
		"use sudo, or 'ulimit -l %zu' once memlock in /etc/security/limits.conf allows it",
		rehearsal->sampler.cpus.count * 2 * (FULL_STACK_RING >> 10));
}

void try_locked_memory(const struct machine *machine, struct finding *ret)
{
	op_auto(rehearsal) struct rehearsal rehearsal = { 0 };
	uint64_t registers = op_cpu_sampled_registers();

	if (!machine->samples) {
		finding_set(ret, VERDICT_UNTRIED, "sampling must work first");
		return;
	}
	if (!registers) {
		finding_set(
			ret, VERDICT_YES,
			"enough; call stacks are not supported on this CPU");
		return;
	}
	struct op_error *err = rehearse(&rehearsal, registers, FULL_STACK_RING);

	if (err)
		finding_from_error(ret, VERDICT_PARTLY,
				   op_error_wrap(err, "no call stacks"));
	else
		judge_rings(&rehearsal, ret);
}
