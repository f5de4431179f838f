#include "pp/top/top_lists.h"

#include "libop/query/op_call_graph.h"
#include "libop/query/op_cgroup_names.h"

#define op_drop_graph op_call_graph_clear

static struct op_error *add_function(const struct top_view *view,
				     const struct op_report *report,
				     const struct op_row *function,
				     struct top_row row, struct top_rows *rows)
{
	row.target = top_function_key(view, function->key.place);
	row.key += row.target;
	return top_rows_add(
		rows, row,
		op_image_label(&report->labels, function->key.place.image),
		function->symbol);
}

static struct op_error *list_code(const struct top_view *view,
				  const struct op_report_options *options,
				  struct top_rows *rows)
{
	op_auto(report) struct op_report report = {};

	OP_TRY(op_report_build(&view->selection, options, &report));
	op_for_each (item, &report.rows) {
		struct top_row row = { .self = *op_row_tallies(&report, item) };
		uint32_t image = item->key.place.image;

		if (options->level == OP_REPORT_SYMBOLS) {
			OP_TRY(add_function(view, &report, item, row, rows));
			continue;
		}
		row.key = row.target = view->image_keys[image];
		OP_TRY(top_rows_add(rows, row, "",
				    op_image_label(&report.labels, image)));
	}
	return NULL;
}

static struct op_error *list_totals(const struct top_view *view,
				    const struct op_report_options *options,
				    struct top_rows *rows)
{
	op_auto(graph) struct op_call_graph graph = {};

	OP_TRY(op_call_graph_build(&view->selection, options, &graph));
	op_for_each (function, &graph.report.rows) {
		struct top_row row = {
			.self = *op_row_tallies(&graph.report, function),
			.total = *op_row_totals(&graph, function),
		};

		OP_TRY(add_function(view, &graph.report, function, row, rows));
	}
	return top_rows_sort(rows, true);
}

struct group {
	uint64_t key;
	const struct op_task *task; /* that names it */
	struct op_tally sum;
};

struct groups {
	OP_TABLE(struct group) table;
};

static void op_drop_groups(struct groups *groups)
{
	op_table_clear(&groups->table);
}

static struct op_error *sum_tasks(const struct op_profile *profile,
				  enum top_axis axis, struct groups *groups)
{
	op_auto(free) struct op_tally *sums =
		calloc(profile->tasks.count + 1, sizeof(*sums));

	if (!sums)
		return op_error_nomem();
	op_for_each (count, &profile->counts)
		op_tally_add(
			&sums[count->key.task],
			(struct op_tally){ count->samples, count->weight });
	for (size_t i = 0; i < profile->tasks.count; i++) {
		const struct op_task *task = &profile->tasks.items[i];
		struct group group = { top_task_key(profile, task, axis),
				       task,
				       {} };
		uint32_t at = 0;

		if (!sums[i].samples)
			continue;
		OP_TRY(op_table_intern(&groups->table, &group, &at));
		op_tally_add(&groups->table.items[at].sum, sums[i]);
		if (task->key.tid == task->key.tgid)
			groups->table.items[at].task = task;
	}
	return NULL;
}

/* The caller frees it. */
static char *name_of(const struct op_profile *profile, enum top_axis axis,
		     const struct op_task *task)
{
	const char *cgroup = op_profile_text(profile, task->key.cgroup);
	const char *comm = op_profile_text(profile, task->key.comm);
	uint32_t application = task->key.application;

	if (axis == TOP_CGROUP)
		return op_cgroup_readable(
			op_whole_path(*cgroup ? cgroup : "[unknown]"));
	if (axis == TOP_THREAD || application == OP_NONE)
		return strdup(*comm ? comm : "[unknown]");
	return op_format(
		"%-15s  %s", comm,
		op_profile_text(profile,
				profile->images.items[application].key.path));
}

static struct op_error *add_group(const struct op_profile *profile,
				  enum top_axis axis, const struct group *group,
				  struct top_rows *rows)
{
	const struct op_task *task = group->task;
	struct top_row row = { group->key, group->key, .self = group->sum };
	uint32_t id = axis == TOP_THREAD ? task->key.tid : task->key.tgid;
	op_auto(free) char *name = name_of(profile, axis, task);
	char number[sizeof("4294967295")] = "";

	if (axis != TOP_CGROUP && id != OP_NONE)
		snprintf(number, sizeof(number), "%u", id);
	return name ? top_rows_add(rows, row, number, name) : op_error_nomem();
}

static struct op_error *list_tasks(const struct op_profile *profile,
				   enum top_axis axis, struct top_rows *rows)
{
	op_auto(groups) struct groups groups = {};

	OP_TRY(sum_tasks(profile, axis, &groups));
	op_for_each (group, &groups.table)
		OP_TRY(add_group(profile, axis, group, rows));
	return top_rows_sort(rows, false);
}

struct op_error *top_list(const struct top_view *view, enum top_axis axis,
			  bool totals, struct op_label_style style,
			  struct top_rows *rows)
{
	static const struct top_titles titles[TOP_AXES] = {
		[TOP_FUNCTION] = { "Self", NULL, "Image", "Function" },
		[TOP_IMAGE] = { "Self", NULL, NULL, "Image" },
		[TOP_PROCESS] = { "Self", NULL, "PID", "Process" },
		[TOP_THREAD] = { "Self", NULL, "TID", "Thread" },
		[TOP_CGROUP] = { "Self", NULL, NULL, "Cgroup" },
	};
	struct op_report_options options = { OP_REPORT_SYMBOLS,
					     .style = style };

	totals &= axis == TOP_FUNCTION;
	rows->titles = titles[axis];
	rows->titles.total = totals ? "Total" : NULL;
	rows->whole = view->whole;
	if (!view->whole.samples)
		return NULL;
	if (axis > TOP_IMAGE)
		return list_tasks(&view->selection.profile, axis, rows);
	if (axis == TOP_IMAGE) {
		options.level = OP_REPORT_IMAGES;
		options.style.long_filenames = true;
	}
	return (totals ? list_totals : list_code)(view, &options, rows);
}

/* One function may be both, and the cursor must tell the rows apart. */
enum side {
	CALLERS = 1,
	CALLEES,
	OWN_CODE
};

static struct op_error *add_arcs(const struct top_view *view,
				 const struct op_call_graph *graph,
				 const struct op_row *function, enum side side,
				 struct top_rows *rows)
{
	struct op_arcs arcs = side == CALLERS ? op_callers(graph, function) :
						op_callees(graph, function);

	for (size_t i = 0; i < arcs.count; i++) {
		const struct op_arc *arc =
			&graph->arcs.items[arcs.items[i].item];
		uint32_t other =
			side == CALLERS ? arc->key.caller : arc->key.callee;
		struct top_row row = { side,
				       .self = *op_arc_tallies(graph, arc) };

		if (other != OP_NONE) {
			OP_TRY(add_function(view, &graph->report,
					    &graph->report.rows.items[other],
					    row, rows));
		} else if (row.self.samples) {
			row.key = OWN_CODE;
			OP_TRY(top_rows_add(rows, row, "", "[its own code]"));
		}
	}
	return NULL;
}

static struct op_error *add_calls(const struct top_view *view,
				  const struct op_call_graph *graph,
				  const struct op_row *function,
				  struct top_rows *rows)
{
	rows->whole = *op_row_totals(graph, function);
	OP_TRY(top_rows_say(rows, TOP_ROW_HEADING, "Callers"));
	OP_TRY(add_arcs(view, graph, function, CALLERS, rows));
	size_t callers = rows->list.count - 1;

	OP_TRY(top_rows_say(rows, TOP_ROW_HEADING, "Callees"));
	OP_TRY(add_arcs(view, graph, function, CALLEES, rows));
	rows->first = callers ? 1 : OP_MIN(2, rows->list.count - 1);
	return NULL;
}

struct op_error *top_list_calls(const struct top_view *view, uint64_t key,
				struct op_label_style style,
				struct top_rows *rows)
{
	const struct op_report_options options = { OP_REPORT_SYMBOLS,
						   .style = style };
	op_auto(graph) struct op_call_graph graph = {};

	rows->titles =
		(struct top_titles){ "Share", NULL, "Image", "Function" };
	if (!view->whole.samples)
		return NULL;
	OP_TRY(op_call_graph_build(&view->selection, &options, &graph));
	op_for_each (function, &graph.report.rows)
		if (top_function_key(view, function->key.place) == key)
			return add_calls(view, &graph, function, rows);
	return NULL;
}
