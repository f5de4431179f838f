#include "trace/record/comms.h"

#include "libutil/op_time.h"
#include "trace/record/control.h"

/* A longer memory costs more to read, and takes longer to forget. */
static const int64_t pause_per_name = OP_MILLISECOND;

struct op_error *trace_comms_update(struct trace_comms *comms)
{
	op_auto(free) char *text = NULL;

	OP_TRY(trace_fs_get(NULL, "saved_cmdlines", &text));
	comms->due = op_now(CLOCK_MONOTONIC);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char *name;
		struct trace_comm comm = { .key = strtoul(line, &name, 10) };
		uint32_t at;

		comms->due += pause_per_name;
		/* A name may hold a newline; readers stop at a line out of
		 * form. */
		if (!comm.key || *name++ != ' ' ||
		    !name[strspn(name, " \t\r")] || !strcmp(name, "<...>"))
			continue;
		snprintf(comm.name, sizeof(comm.name), "%s", name);
		OP_TRY(op_table_intern(&comms->table, &comm, &at));
		comms->table.items[at] = comm;
	}
	return NULL;
}
