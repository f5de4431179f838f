#include "libop/query/op_fleet_filter.h"

#include "libop/query/op_filter.h"
#include "libop/query/op_images.h"
#include "libop/query/op_task_filter.h"

static struct op_error *require(struct op_fleet_scope *scope,
				struct op_sql *conditions, const char *value,
				const struct op_ids *ids)
{
	op_sql_add(conditions, " AND ");
	return op_fleet_among(scope, conditions, value, ids);
}

/* Keep the batches for which the expression @value matches one of @globs. */
static struct op_error *choose_by_text(struct op_fleet_scope *scope,
				       const char *value,
				       const struct op_texts *globs)
{
	op_auto(free) char *hash = op_format("sipHash64(%s)", value);
	op_auto(reply) struct op_reply reply = {};
	op_auto(vector) struct op_ids chosen = {};
	op_auto(sql) struct op_sql sql = {};

	if (!hash)
		return op_error_nomem();
	op_sql_add(&sql,
		   "sipHash64(met), met FROM (SELECT DISTINCT %s AS met FROM ",
		   value);
	op_fleet_add_batches(scope, &sql);
	op_sql_add(&sql, ")");
	OP_TRY(op_fleet_select(scope, "8s", &sql, &reply));
	while (op_reply_next(&reply)) {
		uint64_t id = op_reply_uint(&reply, 8);
		const char *text;

		OP_TRY(op_reply_text(&reply, &text));
		if (op_allows_name(globs, text))
			OP_TRY(op_vector_push(&chosen, id));
	}
	return require(scope, &scope->on_batches, hash, &chosen);
}

struct op_error *op_fleet_choose_batches(const struct op_spec *spec,
					 struct op_fleet_scope *scope)
{
	if (spec->texts[OP_TAG_HOST].count)
		OP_TRY(choose_by_text(scope, "host",
				      &spec->texts[OP_TAG_HOST]));
	op_for_each (label, &spec->labels) {
		op_auto(sql) struct op_sql value = {};

		op_fleet_add_label(&value, label->key);
		OP_TRY(op_sql_check(&value));
		OP_TRY(choose_by_text(scope, op_sql_text(&value),
				      &label->globs));
	}
	return NULL;
}

static struct op_error *choose_events(const struct op_query *query,
				      const struct op_fleet_events *events,
				      struct op_fleet_scope *scope)
{
	op_auto(vector) struct op_ids chosen = {};

	op_for_each (id, &events->ids.list) {
		const struct op_event_info *event =
			&events->all.events.items[id->row];
		bool is_wait = event->key.flags & OP_EVENT_WAITS;

		if (op_filter_event(&query->spec, &events->all, event) &&
		    query->time_kind !=
			    (is_wait ? OP_TIME_ON_CPU : OP_TIME_OFF_CPU))
			OP_TRY(op_vector_push(&chosen, id->key));
	}
	if (chosen.count == events->ids.list.count)
		return NULL;
	return require(scope, &scope->on_counts, "event", &chosen);
}

static struct op_error *choose_numbers(const struct op_values *values,
				       const char *column,
				       struct op_fleet_scope *scope)
{
	op_auto(vector) struct op_ids chosen = {};

	if (!values->count)
		return NULL;
	op_for_each (value, values)
		if (*value <= UINT32_MAX)
			OP_TRY(op_vector_push(&chosen, *value));
	return require(scope, &scope->on_counts, column, &chosen);
}

typedef struct op_error *text_judge(const struct op_spec *spec,
				    const char *text, bool *ret);

static struct op_error *allows_comm(const struct op_spec *spec,
				    const char *comm, bool *ret)
{
	*ret = op_allows_comm(spec, comm);
	return NULL;
}

static struct op_error *choose_texts(const struct op_spec *spec,
				     const char *column, text_judge *allows,
				     struct op_fleet_scope *scope)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(vector) struct op_ids chosen = {};
	op_auto(sql) struct op_sql sql = {};
	const char *text = "";
	uint64_t id = 0;

	op_sql_add(&sql, "id, text FROM ");
	op_fleet_add_names(scope, &sql, "texts");
	op_sql_add(&sql, " AND id GLOBAL IN (SELECT DISTINCT %s FROM ", column);
	op_fleet_add_counts(scope, &sql, "");
	op_sql_add(&sql, ") LIMIT 1 BY id");
	OP_TRY(op_fleet_select(scope, "8s", &sql, &reply));
	for (;;) {
		bool allowed = false;

		OP_TRY(allows(spec, text, &allowed));
		if (allowed)
			OP_TRY(op_vector_push(&chosen, id));
		if (!op_reply_next(&reply))
			return require(scope, &scope->on_counts, column,
				       &chosen);
		id = op_reply_uint(&reply, 8);
		OP_TRY(op_reply_text(&reply, &text));
	}
}

/* All that the fleet has, apart from the report's profile. */
struct images {
	struct op_fleet_ids ids;
	struct op_profile profile;
};

static void op_drop_images(struct images *images)
{
	op_drop_fleet_ids(&images->ids);
	op_profile_clear(&images->profile);
}

static struct op_error *choose_by_image(struct op_spec *spec,
					enum op_image_tag tag,
					const struct images *images,
					struct op_fleet_scope *scope)
{
	op_auto(vector) struct op_ids matching = {};
	struct op_sql *sql = &scope->on_counts;

	op_for_each (id, &images->ids.list) {
		bool match = false;

		OP_TRY(op_patterns_match(&spec->images[tag], &images->profile,
					 &images->profile.images.items[id->row],
					 &match));
		if (match)
			OP_TRY(op_vector_push(&matching, id->key));
	}
	op_sql_add(sql, " AND %s(function GLOBAL IN (SELECT id FROM ",
		   tag == OP_TAG_IMAGE_EXCLUDE ? "NOT " : "");
	op_fleet_add_names(scope, sql, "functions");
	OP_TRY(require(scope, sql, "image", &matching));
	op_sql_add(sql, ")");
	if (tag == OP_TAG_IMAGE || tag == OP_TAG_BARE) {
		op_sql_add(sql, " OR ");
		OP_TRY(op_fleet_among(scope, sql, "application", &matching));
	}
	op_sql_add(sql, ")");
	return NULL;
}

static struct op_error *choose_images(struct op_spec *spec, const char *release,
				      struct op_fleet_scope *scope)
{
	op_auto(images) struct images images = {};
	struct op_run run = {};

	OP_TRY(op_strings_intern(&images.profile.strings, release,
				 &run.kernel_release));
	OP_TRY(op_vector_push(&images.profile.runs, run));
	OP_TRY(op_fleet_list_images(scope, &images.ids, &images.profile));
	for (int tag = 0; tag < OP_IMAGE_TAGS; tag++)
		if (spec->images[tag].count)
			OP_TRY(choose_by_image(spec, tag, &images, scope));
	return NULL;
}

struct op_error *op_fleet_choose_counts(struct op_query *query,
					const struct op_fleet_runs *runs,
					const struct op_profile *profile,
					struct op_fleet_scope *scope)
{
	struct op_spec *spec = &query->spec;
	uint32_t dimensions = op_filter_dimensions(spec);

	OP_TRY(choose_events(query, &runs->events, scope));
	OP_TRY(choose_numbers(&spec->numbers[OP_TAG_CPU], "toUInt64(cpu)",
			      scope));
	OP_TRY(choose_numbers(&spec->numbers[OP_TAG_TID], "toUInt64(tid)",
			      scope));
	OP_TRY(choose_numbers(&spec->numbers[OP_TAG_TGID], "toUInt64(tgid)",
			      scope));
	if (dimensions & OP_DIMENSION_COMM)
		OP_TRY(choose_texts(spec, "comm", allows_comm, scope));
	if (dimensions & OP_DIMENSION_CGROUP)
		OP_TRY(choose_texts(spec, "cgroup", op_allows_cgroup, scope));
	if (!op_spec_names_images(spec))
		return NULL;
	return choose_images(spec, op_kernel_release(profile), scope);
}
