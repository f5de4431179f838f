#include "libop/collect/op_run.h"

#include <math.h>
#include <sys/utsname.h>

#include "libop/collect/op_waits.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

/* The value in a line "key : value" of /proc/cpuinfo, or NULL. */
static const char *value_of(char *line, const char *key)
{
	char *colon = strchr(line, ':');

	if (!colon || !op_starts_with(line, key))
		return NULL;
	colon[strcspn(colon, "\n")] = '\0';
	return colon + 1 + strspn(colon + 1, " \t");
}

/* Only the first CPU's paragraph: the kernel is slow to write each. */
static struct op_error *describe_cpu(struct op_strings *strings,
				     struct op_run *run)
{
	op_auto(file) FILE *info = fopen("/proc/cpuinfo", "re");
	const char *value;
	char line[256];

	run->cpu_model = run->machine;
	while (info && fgets(line, sizeof(line), info) && line[0] != '\n') {
		if ((value = value_of(line, "model name")))
			OP_TRY(op_strings_intern(strings, value,
						 &run->cpu_model));
		if ((value = value_of(line, "cpu MHz"))) {
			run->cpu_mhz = strtoul(value, NULL, 10);
			break;
		}
	}
	return NULL;
}

void op_run_start_now(struct op_run *run)
{
	run->begin = run->end = op_now(CLOCK_REALTIME);
	run->monotonic_begin = run->begin - op_wall_offset();
	run->finished = false;
}

static struct op_error *add_run(struct op_profile *profile,
				const struct op_collector_setup *setup)
{
	struct op_strings *strings = &profile->strings;
	struct op_run run = { .separation = setup->settings->separation };
	struct utsname names;
	char boot_id[64] = "";

	memcpy(run.key.id, setup->run_id, sizeof(run.key.id));
	uname(&names);
	op_read_line("/proc/sys/kernel/random/boot_id", boot_id,
		     sizeof(boot_id));
	OP_TRY(op_strings_intern(strings, names.nodename, &run.host));
	OP_TRY(op_strings_intern(strings, names.release, &run.kernel_release));
	OP_TRY(op_strings_intern(strings, names.machine, &run.machine));
	OP_TRY(op_strings_intern(strings, boot_id, &run.boot_id));
	OP_TRY(op_strings_intern(strings, setup->settings->target,
				 &run.target));
	OP_TRY(op_strings_intern(strings, setup->settings->unwinder,
				 &run.unwinder));
	OP_TRY(describe_cpu(strings, &run));
	op_run_start_now(&run);
	return op_vector_push(&profile->runs, run);
}

static struct op_error *add_event(struct op_profile *profile,
				  const struct op_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct op_strings *strings = &profile->strings;
	const struct op_account account = { .key.event =
						    profile->events.count };
	struct op_event_info info = {
		.key.period = attr->freq ? 0 : attr->sample_period,
		.key.frequency = attr->freq ? attr->sample_freq : 0,
		.key.unit_mask = event->unit_mask,
		.key.flags = (attr->exclude_kernel ? 0 : OP_EVENT_KERNEL) |
			     (attr->exclude_user ? 0 : OP_EVENT_USER) |
			     (event->is_clock ? OP_EVENT_CLOCK : 0),
	};

	OP_TRY(op_strings_intern(strings, event->name, &info.key.name));
	OP_TRY(op_strings_intern(strings, event->description,
				 &info.description));
	OP_TRY(op_strings_intern(strings, event->mask_description,
				 &info.mask_description));
	OP_TRY(op_vector_push(&profile->events, info));
	return op_vector_push(&profile->accounts, account);
}

struct op_error *op_run_begin(struct op_profile *profile,
			      const struct op_collector_setup *setup)
{
	int64_t resolution = setup->settings->resolution;

	profile->resolution = resolution ? resolution : OP_SECOND;
	OP_TRY(add_run(profile, setup));
	op_for_each (event, &setup->settings->events)
		OP_TRY(add_event(profile, event));
	return setup->settings->off_cpu ? op_waits_add_events(profile) : NULL;
}

struct op_error *op_run_continue(struct op_profile *profile,
				 const struct op_profile *previous)
{
	struct op_profile heading = { .resolution = previous->resolution,
				      .strings = previous->strings,
				      .runs = previous->runs,
				      .events = previous->events,
				      .accounts = previous->accounts };

	OP_TRY(op_profile_merge(profile, &heading, 0));
	op_run_start_now(&profile->runs.items[0]);
	op_for_each (account, &profile->accounts)
		memset(account->counters, 0, sizeof(account->counters));
	return NULL;
}

static void describe_rate(FILE *out, const struct op_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->freq)
		fprintf(out, "%s at %llu Hz", event->name,
			(unsigned long long)attr->sample_freq);
	else if (event->is_clock)
		fprintf(out, "%s at %.6g Hz", event->name,
			round(100.0 * OP_SECOND / (double)attr->sample_period) /
				100);
	else
		fprintf(out, "%s every %llu", event->name,
			(unsigned long long)attr->sample_period);
}

void op_describe_sampling(const struct op_collector_settings *settings,
			  char *text, size_t size)
{
	memset(text, 0, size);
	op_auto(file) FILE *out = fmemopen(text, size - 1, "w");

	if (!out)
		return;
	op_for_each (event, &settings->events) {
		describe_rate(out, event);
		fputs(", ", out);
	}
	fputs(settings->max_depth ? "with stacks" : "without stacks", out);
}
