#include "trace/report/formats.h"

#include "libutil/op_choice.h"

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
	size_t at;

	OP_TRY(op_choose(what, name, table, &at));
	*ret = &table[at];
	return NULL;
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
