#include "libop/fleet/op_fleet_sums.h"

#include <inttypes.h>

#include "libop/fleet/op_fleet_code.h"
#include "libop/fleet/op_fleet_costliest.h"
#include "libop/fleet/op_fleet_kinds.h"
#include "libutil/op_sort.h"

enum column {
	KIND,
	LABELS,
	EVENT,
	TIME,
	CPU,
	TID,
	TGID,
	COMM,
	CGROUP,
	APPLICATION,
	STACK,
	DISPLACEMENT,
	FUNCTION,
	SAMPLES,
	WEIGHT,
	COLUMNS
};

static const struct {
	const char *value;
	uint32_t dimension;
} plain_columns[COLUMNS] = {
	[CPU] = { "toUInt64(cpu)", OP_DIMENSION_CPU },
	[TID] = { "toUInt64(tid)", OP_DIMENSION_TID },
	[TGID] = { "toUInt64(tgid)", OP_DIMENSION_TGID },
	[COMM] = { "comm", OP_DIMENSION_COMM },
	[CGROUP] = { "cgroup", OP_DIMENSION_CGROUP },
	[STACK] = { "stack", OP_DIMENSION_CALLERS },
};

struct summing {
	struct op_fleet_scope *scope;
	struct op_fleet_runs *runs;
	const struct op_fleet_plan *plan;
	struct op_profile *profile;
	struct op_fleet_kinds kinds;

	struct op_sql values[SAMPLES]; /* UInt64; empty if they are not asked */
	uint32_t examples; /* a bit for each column that is no key */
	uint64_t defaults[COLUMNS];
	struct op_reply reply;
	uint64_t factors[COLUMNS]; /* in the key */
	size_t offsets[COLUMNS],
		row_size; /* 0 for a column that is not there */

	struct op_fleet_ids events, texts;
	struct op_fleet_code code;
};

static void op_drop_summing(struct summing *summing)
{
	op_fleet_kinds_clear(&summing->kinds);
	for (int column = 0; column < SAMPLES; column++)
		op_sql_clear(&summing->values[column]);
	op_reply_clear(&summing->reply);
	op_drop_fleet_ids(&summing->events);
	op_drop_fleet_ids(&summing->texts);
	op_fleet_code_clear(&summing->code);
}

static bool is_asked(const struct summing *summing, enum column column)
{
	if (column == WEIGHT)
		return summing->runs->weighted;
	return column == SAMPLES || summing->values[column].writer.buffer.count;
}

static struct op_error *choose_code_columns(struct summing *summing)
{
	const struct op_fleet_plan *plan = summing->plan;
	struct op_sql *values = summing->values;

	if (plan->applications)
		op_sql_add(&values[APPLICATION], "application");
	if (!plan->functions)
		return NULL;
	op_sql_add(&values[FUNCTION], "function");
	summing->code.only_costliest = plan->only_costliest;
	if (plan->only_costliest)
		return op_fleet_choose_costliest(summing->scope, summing->runs,
						 &summing->code.costliest,
						 &values[DISPLACEMENT]);
	op_sql_add(&values[DISPLACEMENT], "%sdisplacement",
		   plan->addresses ? "" : "unnamed_");
	return NULL;
}

static struct op_error *choose_columns(struct summing *summing)
{
	const struct op_fleet_plan *plan = summing->plan;
	const struct op_fleet_ids *events = &summing->runs->events.ids;
	struct op_sql *values = summing->values;
	uint64_t *defaults = summing->defaults;

	if (*op_sql_text(&summing->kinds.of_count))
		op_sql_add(&values[KIND], "toUInt64(%s)",
			   op_sql_text(&summing->kinds.of_count));
	if (summing->runs->label_keys->count)
		op_sql_add(&values[LABELS], "label_hash");
	if (events->list.count == 1)
		defaults[EVENT] = events->list.items->key;
	else
		op_sql_add(&values[EVENT], "event");
	if (plan->kept & OP_DIMENSION_TIME)
		op_sql_add(&values[TIME],
			   "toUInt64(intDiv(" OP_FLEET_COUNT_TIME ", %" PRId64
			   "))",
			   plan->time_step);
	defaults[CPU] = defaults[TID] = defaults[TGID] = OP_NONE;
	for (int column = 0; column < SAMPLES; column++) {
		uint32_t dimension = plain_columns[column].dimension;

		if (dimension & (plan->kept | plan->exemplified))
			op_sql_add(&values[column], "%s",
				   plain_columns[column].value);
		if (dimension & plan->exemplified & ~plan->kept)
			summing->examples |= 1U << column;
	}
	return choose_code_columns(summing);
}

/*
 * A server groups by one number three times as fast as by two. So the key is a
 * hash, as the ids are: the function's id, plus a multiple of each other value.
 * Ids from tables that no other column refers to are hashes as they are.
 */
static uint64_t factor_of(enum column column)
{
	uint64_t factor = 1;

	if (column == APPLICATION || column == STACK)
		return 1;
	for (size_t power = 0; power <= column; power++)
		factor *= 0x9e3779b97f4a7c15;
	return factor;
}

static bool is_in_key(const struct summing *summing, enum column column)
{
	return is_asked(summing, column) && !(summing->examples & 1U << column);
}

static void add_key(const struct summing *summing, struct op_sql *sql)
{
	op_sql_add(sql, "%s",
		   is_asked(summing, FUNCTION) ? "function" :
						 "bitAnd(batch, 0)");
	for (int column = 0; column < FUNCTION; column++) {
		if (!is_in_key(summing, column))
			continue;
		op_sql_add(sql, " + %s", op_sql_text(&summing->values[column]));
		if (factor_of(column) != 1)
			op_sql_add(sql, " * %" PRIu64, factor_of(column));
	}
}

/* Labels belong to batches: a host's may change while its run goes on. */
static void add_labelled_counts(const struct summing *summing,
				struct op_sql *sql)
{
	op_sql_add(sql, "%s.counts GLOBAL ALL INNER JOIN (SELECT batch, any(",
		   op_clickhouse_database(summing->scope->server));
	op_fleet_add_label_hash(summing->runs, sql);
	op_sql_add(sql, ") AS label_hash FROM ");
	op_fleet_add_live_batches(summing->scope, sql);
	op_sql_add(sql, " GROUP BY batch) AS labelled USING batch WHERE ");
	op_fleet_add_count_times(summing->scope, sql);
}

static struct op_error *ask(struct summing *summing)
{
	op_auto(sql) struct op_sql sql = {};
	char types[COLUMNS + 1] = "88";

	for (int column = 0; column < SAMPLES; column++)
		OP_TRY(op_sql_check(&summing->values[column]));
	for (int column = 0; column < FUNCTION; column++) {
		if (!is_asked(summing, column))
			continue;
		op_sql_add(&sql, "any(%s), ",
			   op_sql_text(&summing->values[column]));
		types[strlen(types)] = '8';
	}
	add_key(summing, &sql);
	op_sql_add(&sql, " AS sum_key, sum(samples)");
	if (is_asked(summing, WEIGHT)) {
		op_sql_add(&sql, ", sum(weight)");
		types[strlen(types)] = '8';
	}
	op_sql_add(&sql, " FROM ");
	if (is_asked(summing, LABELS))
		add_labelled_counts(summing, &sql);
	else
		op_fleet_add_counts(summing->scope, &sql, "");
	op_sql_append(&sql, &summing->scope->on_counts);
	op_sql_add(&sql, " GROUP BY sum_key");
	return op_fleet_select(summing->scope, types, &sql, &summing->reply);
}

/* A batch whose weights must be summed may have come since the runs were read.
 */
static struct op_error *ask_with_weights_if_needed(struct summing *summing)
{
	OP_TRY(ask(summing));
	if (summing->runs->weighted)
		return NULL;
	OP_TRY(op_fleet_find_weighted(summing->scope,
				      &summing->runs->weighted));
	return summing->runs->weighted ? ask(summing) : NULL;
}

/* Where each column lies in a row, all of which have one size. */
static void lay_out(struct summing *summing)
{
	summing->row_size = 1;
	for (int column = 0; column < COLUMNS; column++) {
		if (column < FUNCTION && is_in_key(summing, column))
			summing->factors[column] = factor_of(column);
		if (column != FUNCTION && !is_asked(summing, column))
			continue;
		summing->offsets[column] = summing->row_size;
		summing->row_size += sizeof(uint64_t);
	}
}

static uint64_t value_at(const struct summing *summing, size_t row,
			 enum column column)
{
	uint64_t value;

	if (!summing->offsets[column])
		return summing->defaults[column];
	memcpy(&value,
	       summing->reply.bytes.items + row * summing->row_size +
		       summing->offsets[column],
	       sizeof(value));
	return le64toh(value);
}

/* What the key holds besides the other values is the function. */
static void read_sum(const struct summing *summing, size_t row, uint64_t *sum)
{
	uint64_t others = 0;

	for (int column = 0; column < COLUMNS; column++) {
		sum[column] = value_at(summing, row, column);
		others += summing->factors[column] * sum[column];
	}
	sum[FUNCTION] -= others;
}

static struct op_error *need(struct op_fleet_ids *ids, uint64_t id)
{
	return id ? op_fleet_need(ids, id, NULL) : NULL;
}

/* Its key in @order becomes the position of its stack's id. */
static struct op_error *note_needs(struct summing *summing,
				   struct op_sort_entry *order)
{
	uint64_t stack = value_at(summing, order->item, STACK);
	uint32_t position = OP_NONE;

	if (stack)
		OP_TRY(op_fleet_need(&summing->code.stacks, stack, &position));
	order->key = position;
	OP_TRY(op_fleet_need(&summing->events,
			     value_at(summing, order->item, EVENT), NULL));
	OP_TRY(need(&summing->texts, value_at(summing, order->item, COMM)));
	return need(&summing->texts, value_at(summing, order->item, CGROUP));
}

static op_string text_of(struct summing *summing, uint64_t id)
{
	return id ? op_fleet_row(&summing->texts, id) : 0;
}

/* Its application is a position among the images' ids, for now. */
static struct op_error *find_task(struct summing *summing, const uint64_t *sum,
				  uint32_t run, uint32_t *ret)
{
	struct op_task task = { { run, OP_NONE, sum[TGID], sum[TID],
				  text_of(summing, sum[COMM]),
				  text_of(summing, sum[CGROUP]) } };

	if (sum[APPLICATION])
		OP_TRY(op_fleet_need(&summing->code.images, sum[APPLICATION],
				     &task.key.application));
	return op_table_intern(&summing->profile->tasks, &task, ret);
}

/* A run or an event that began between two queries is left out. */
static struct op_error *add_count(struct summing *summing, const uint64_t *sum,
				  uint32_t caller)
{
	const struct op_fleet_kind wanted = { .key = { sum[KIND],
						       sum[LABELS] } };
	const struct op_fleet_kind *kind =
		op_table_find(&summing->kinds.list, &wanted.key);
	struct op_count count = {
		.key.time =
			(int64_t)OP_MIN(sum[TIME] * summing->plan->time_step,
					(uint64_t)OP_FLEET_LAST_DAY * OP_DAY),
		.key.event = op_fleet_row(&summing->events, sum[EVENT]),
		.key.cpu = sum[CPU],
		.samples = sum[SAMPLES],
		.weight = sum[WEIGHT],
	};

	if (!kind || count.key.event == OP_NONE)
		return NULL;
	if (!is_asked(summing, WEIGHT))
		count.weight = count.samples *
			       summing->profile->events.items[count.key.event]
				       .key.period;
	OP_TRY(find_task(summing, sum, kind->run, &count.key.task));
	if (summing->plan->functions)
		OP_TRY(op_fleet_add_node(&summing->code, caller, sum[FUNCTION],
					 sum[DISPLACEMENT], &count.key.stack));
	return op_vector_push(&summing->profile->counts, count);
}

static struct op_error *add_only_stack(struct op_profile *profile)
{
	struct op_image_info image = { .key.kind = OP_IMAGE_UNKNOWN };
	struct op_frame frame = { .key.function = OP_NONE };

	OP_TRY(op_table_intern(&profile->images, &image, &frame.key.image));
	OP_TRY(op_vector_push(&profile->frames, frame));
	return op_vector_push(&profile->stacks,
			      (struct op_stack){ .key.caller = OP_NONE });
}

static void resolve_applications(const struct summing *summing)
{
	const struct op_fleet_id *images = summing->code.images.list.items;

	op_for_each (task, &summing->profile->tasks)
		if (task->key.application != OP_NONE)
			task->key.application =
				images[task->key.application].row;
	op_table_reindex(&summing->profile->tasks);
}

/* In the order of their callers, in which reports walk them fastest. */
static struct op_error *add_in_order(struct summing *summing,
				     struct op_sort_entry *order)
{
	size_t rows = summing->reply.rows;
	uint64_t sum[COLUMNS];

	for (size_t i = 0; i < rows; i++)
		if (order[i].key != OP_NONE)
			order[i].key =
				summing->code.stacks.list.items[order[i].key]
					.row;
	OP_TRY(op_sort(order, rows));
	OP_TRY(op_vector_reserve(&summing->profile->counts, rows));
	for (size_t i = 0; i < rows; i++) {
		read_sum(summing, order[i].item, sum);
		OP_TRY(add_count(summing, sum, order[i].key));
	}
	return NULL;
}

static struct op_error *add_counts(struct summing *summing)
{
	const struct op_fleet_scope *scope = summing->scope;
	struct op_profile *profile = summing->profile;
	op_auto(free) struct op_sort_entry *order =
		calloc(summing->reply.rows + 1, sizeof(*order));

	if (!order)
		return op_error_nomem();
	for (size_t row = 0; row < summing->reply.rows; row++) {
		order[row].item = row;
		OP_TRY(note_needs(summing, &order[row]));
	}
	op_for_each (event, &summing->events.list)
		OP_TRY(op_fleet_take_event(&summing->runs->events, event->key,
					   profile, &event->row));
	OP_TRY(op_fleet_read_texts(scope, &summing->texts, profile));
	OP_TRY(op_fleet_read_stacks(scope,
				    summing->plan->addresses &&
					    !summing->plan->only_costliest,
				    &summing->code));
	OP_TRY(add_in_order(summing, order));
	OP_TRY(op_fleet_read_code(scope, &summing->code, profile));
	resolve_applications(summing);
	return summing->plan->functions ? NULL : add_only_stack(profile);
}

struct op_error *op_fleet_read_counts(struct op_fleet_scope *scope,
				      struct op_fleet_runs *runs,
				      const struct op_fleet_plan *plan,
				      struct op_profile *profile)
{
	op_auto(summing) struct summing summing = {
		.scope = scope, .runs = runs, .plan = plan, .profile = profile
	};

	OP_TRY(op_fleet_find_kinds(scope, runs, plan, profile, &summing.kinds));
	OP_TRY(choose_columns(&summing));
	OP_TRY(ask_with_weights_if_needed(&summing));
	lay_out(&summing);
	return add_counts(&summing);
}

struct op_error *op_fleet_count_samples(const struct op_fleet_scope *scope,
					uint32_t lacking, uint64_t *ret)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(sql) struct op_sql sql = {};
	char on_batches[64] = "";

	if (lacking)
		snprintf(on_batches, sizeof(on_batches), OP_FLEET_LACKING,
			 lacking);
	op_sql_add(&sql, "sum(samples) FROM ");
	op_fleet_add_counts(scope, &sql, on_batches);
	OP_TRY(op_fleet_select(scope, "8", &sql, &reply));
	op_reply_next(&reply);
	*ret = op_reply_uint(&reply, 8);
	return NULL;
}
