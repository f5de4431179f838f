#include "trace/record/origin.h"

#include <inttypes.h>
#include <string.h>

#include "libop/perf/op_namespaces.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

#define TASK_LIST "set_event_pid"

static void put(struct op_writer *out, const char *label, const char *text)
{
	op_write_bytes(out, label, strlen(label));
	op_write_bytes(out, text, strlen(text));
}

static bool reads_as(struct tracefs_instance *buffer, const char *file,
		     const char *text)
{
	op_auto(free) char *content =
		tracefs_instance_file_read(buffer, file, NULL);

	return content && !strcmp(content, text);
}

/* With descendants, the kernel's list gains the new and loses the dead. */
static struct op_error *put_tasks(struct op_writer *out,
				  struct tracefs_instance *buffer,
				  const struct trace_plan *plan)
{
	bool children = reads_as(buffer, "options/event-fork", "1\n");
	op_auto(texts) struct op_texts tids = {};

	OP_TRY(trace_fs_get_list(buffer, TASK_LIST, "\n", &tids));
	for (size_t i = 0; children && plan && i < plan->steps.count; i++)
		if (!strcmp(plan->steps.items[i].file, TASK_LIST))
			OP_TRY(op_texts_add(&tids, "%s",
					    plan->steps.items[i].value));
	put(out, " tasks=", tids.count || children ? "" : "all");
	op_for_each (list, &tids)
		for (char *rest = *list, *tid; (tid = strsep(&rest, " "));)
			put(out, tid == tids.items[0] ? "" : ",", tid);
	put(out, "", children ? " children" : "");
	return NULL;
}

static struct op_error *put_wall_offset(struct op_writer *out,
					struct tracefs_instance *buffer)
{
	op_auto(free) char *clock = NULL;
	char offset[24];

	OP_TRY(trace_fs_get_setting(buffer, "trace_clock", &clock));
	snprintf(offset, sizeof(offset), "%" PRId64,
		 op_wall_offset() + op_monotonic_offset());
	if (!strcmp(clock, "mono"))
		put(out, " wall=", offset);
	return NULL;
}

struct op_error *trace_origin_write(struct op_writer *out,
				    struct tracefs_instance *buffer,
				    const struct trace_plan *plan)
{
	op_auto(free) char *cpus = tracefs_instance_get_affinity(buffer);
	char boot_id[64] = "";

	op_read_line("/proc/sys/kernel/random/boot_id", boot_id,
		     sizeof(boot_id));
	put(out, "optrace " PACKAGE_VERSION " boot=", boot_id);
	put(out, " cpus=", cpus ?: "");
	OP_TRY(put_wall_offset(out, buffer));
	/* A filter on switches can hide those of any task. */
	if (reads_as(buffer, "events/sched/sched_switch/filter", "none\n"))
		OP_TRY(put_tasks(out, buffer, plan));
	op_write_bytes(out, "", 1);
	return out->failed ? op_error_nomem() : NULL;
}
