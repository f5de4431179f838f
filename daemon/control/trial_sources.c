/* Events beyond the clock and the PMU: tracepoints, cgroups and Intel PT. */
#include <mntent.h>
#include <string.h>

#include "daemon/control/trials.h"
#include "events/op_event.h"
#include "libutil/op_file.h"

#define TRACEFS "/sys/kernel/tracing"
#define TRACEPOINT "sched:sched_switch"

OP_DEFINE_DROP(mounts, FILE *, endmntent)

static bool file_mentions(const char *path, const char *word)
{
	op_auto(vector) struct op_buffer text = { 0 };

	return !op_failed(op_read_file(AT_FDCWD, path, 16 << 20, &text)) &&
	       strstr((char *)text.items, word);
}

static void explain_missing_tracepoints(const struct machine *machine,
					struct finding *ret)
{
	int cause = access(TRACEFS "/events", X_OK) ? errno : 0;

	if (is_refusal(cause)) {
		finding_set(ret, VERDICT_NO,
			    "you may not read it, so no tracepoint events");
		finding_cure(ret, "use sudo");
	} else if (cause && file_mentions("/proc/filesystems", "\ttracefs\n") &&
		   access(TRACEFS "/trace", F_OK)) {
		finding_set(ret, VERDICT_NO,
			    "not mounted, so no tracepoint events");
		finding_cure(ret,
			     "as root, 'mount -t tracefs none " TRACEFS "'");
	} else {
		finding_set(ret, VERDICT_NO,
			    "the kernel offers no tracepoint events");
		finding_cure_by_options(ret, machine->config,
					FEATURE_TRACEPOINTS);
	}
}

void try_tracefs(const struct machine *machine, struct finding *ret)
{
	op_auto(events) struct op_events events = { 0 };
	struct op_event_rate rate = { OP_DAEMON_FREQUENCY, false };

	if (op_failed(op_events_add(&events, TRACEPOINT, rate))) {
		explain_missing_tracepoints(machine, ret);
		return;
	}
	struct perf_event_attr *attr = &events.items->attr;

	attr->disabled = 1;
	if (op_perf_accepts(attr, OWN_THREAD))
		finding_set(ret, VERDICT_YES,
			    "tracepoints such as " TRACEPOINT " are events");
	else
		finding_from_error(
			ret, VERDICT_NO,
			op_perf_refusal(errno, TRACEPOINT, attr, OWN_THREAD));
}

/* With version 1, only the hierarchy with the perf_event controller will do. */
static bool samples_a_cgroup(struct finding *ret)
{
	op_auto(mounts) FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct op_perf_target target = WHOLE_CPU;

	for (struct mntent *entry; mounts && (entry = getmntent(mounts));) {
		if (!op_starts_with(entry->mnt_type, "cgroup"))
			continue;
		op_auto(fd) int dir =
			open(entry->mnt_dir, O_DIRECTORY | O_CLOEXEC);

		target.cgroup = dir;
		if (dir >= 0 && clock_opens(target, true)) {
			finding_set(ret, VERDICT_YES, "--cgroup works under %s",
				    entry->mnt_dir);
			return true;
		}
	}
	return false;
}

void try_cgroups(const struct machine *machine, struct finding *ret)
{
	if (samples_a_cgroup(ret))
		return;
	finding_set(ret, VERDICT_NO, "the kernel cannot sample by cgroup");
	bool known = machine->config->architecture ||
		     !file_mentions("/proc/cgroups", "perf_event");

	if (known &&
	    finding_cure_by_options(ret, machine->config, FEATURE_CGROUPS))
		return;
	if (!clock_opens(WHOLE_CPU, true)) {
		finding_set(ret, VERDICT_NO,
			    "--cgroup needs whole-system permission");
		return;
	}
	finding_set(ret, VERDICT_NO,
		    "no mounted hierarchy has the perf_event controller");
	finding_cure(ret, "as root, 'mount -t cgroup2 none /sys/fs/cgroup'");
}

void try_intel_pt(const struct machine *machine, struct finding *ret)
{
	struct perf_event_attr attr = { .disabled = 1,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	char type[16];

	if (op_read_line("/sys/bus/event_source/devices/intel_pt/type", type,
			 sizeof(type))) {
		attr.type = strtoul(type, NULL, 10);
		if (op_perf_accepts(&attr, OWN_THREAD))
			finding_set(ret, VERDICT_YES,
				    "optrace can record instructions");
		else
			finding_set(ret, VERDICT_PARTLY,
				    "present, but does not open (%s)",
				    strerror(errno));
	} else if (file_mentions("/proc/cpuinfo", " intel_pt")) {
		finding_set(ret, VERDICT_NO, "the CPU has it, the kernel not");
		finding_cure_by_options(ret, machine->config, FEATURE_INTEL_PT);
	} else {
		finding_set(
			ret, VERDICT_NO,
			"none here; only optrace's instruction traces need it");
	}
}
