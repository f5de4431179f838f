#include "trace/report/formats.h"

static const struct trace_format formats[] = {
	{ .name = "text", .write = trace_write_text },
	{ .name = "json", .write = trace_write_json },
	{ .name = "graph", .write = trace_write_graph },
	{ .name = "html", .write = trace_write_html },
	{ .name = "chrome", .write = trace_write_chrome },
#ifdef HAVE_CTF
	{ .name = "ctf", .write = trace_write_ctf, .directory = true },
#endif
	{},
};

static const struct trace_format summaries[] = {
	{ .name = "sched", .write = trace_write_sched_summary },
	{ .name = "functions", .write = trace_write_function_summary },
	{},
};

static struct op_error *find(const struct trace_format *table, const char *what,
			     const char *name, const struct trace_format **ret)
{
	char names[128] = "";

	for (const struct trace_format *entry = table; entry->name; entry++) {
		size_t used = strlen(names);

		if (!strcasecmp(entry->name, name)) {
			*ret = entry;
			return NULL;
		}
		snprintf(names + used, sizeof(names) - used, "%s%s",
			 used ? ", " : "", entry->name);
	}
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "unknown %s \"%s\"", what, name),
		"choose one of %s", names);
}

struct op_error *trace_find_format(const char *name,
				   const struct trace_format **ret)
{
	return find(formats, "format", name, ret);
}

struct op_error *trace_find_summary(const char *name,
				    const struct trace_format **ret)
{
	return find(summaries, "summary", name, ret);
}
