#include "libop/fleet/op_fleet_lookup.h"

#include "libop/db/op_schema.h"
#include "libutil/op_both.h"

#define IMAGE_COLUMNS                                              \
	"kind, path, build_id, owner, names, problem, debuglink, " \
	"debuglink_crc, link_base"
#define IMAGE_TYPES "8 4ss44ss48"

enum {
	MOST_IDS_AT_ONCE = 2000
};

struct op_error *op_fleet_need(struct op_fleet_ids *ids, uint64_t id,
			       uint32_t *position)
{
	const struct op_fleet_id item = { id, OP_NONE };
	uint32_t unused;

	return op_table_intern(&ids->list, &item, position ?: &unused);
}

/* Read the id at which a row begins, and give it @row. */
static struct op_error *meet_id(struct op_fleet_ids *ids,
				struct op_reply *reply, size_t row)
{
	uint32_t position = 0;

	OP_TRY(op_fleet_need(ids, op_reply_uint(reply, 8), &position));
	ids->list.items[position].row = row;
	return NULL;
}

/* A server sends a reply from one thread, so a long one is asked in halves. */
struct half {
	struct op_fleet_scope scope;
	const char *table, *columns, *types;
	struct op_ids wanted;
	struct op_reply reply;
};

static void op_drop_half(struct half *half)
{
	op_vector_clear(&half->wanted);
	op_reply_clear(&half->reply);
}

static struct op_error *ask_for_half(void *context)
{
	struct half *half = context;
	op_auto(sql) struct op_sql sql = {};
	/* This keeps ties from changing. Stacks are sorted by their reader. */
	bool sorts = strcmp(half->table, "stacks") != 0;

	op_sql_add(&sql, "id, %s FROM ", half->columns);
	op_fleet_add_names(&half->scope, &sql, half->table);
	op_sql_add(&sql, " AND id");
	return op_fleet_look_up(&half->scope, half->types, &sql, &half->wanted,
				sorts ? "ORDER BY id LIMIT 1 BY id" :
					"LIMIT 1 BY id",
				&half->reply);
}

static struct op_error *ask_for_both(struct half *low, struct half *high)
{
	struct op_buffer *bytes = &low->reply.bytes;

	OP_TRY(op_clickhouse_twin(low->scope.server, &high->scope.server));
	OP_TRY(op_run_both(ask_for_half, low, high));
	OP_TRY(op_buffer_append(bytes, high->reply.bytes.items,
				high->reply.bytes.count));
	low->reply.rows += high->reply.rows;
	low->reply.reader = op_reader_of(bytes->items, bytes->count);
	return NULL;
}

struct op_error *op_fleet_ask_for(const struct op_fleet_scope *scope,
				  const char *table, const char *columns,
				  const char *types,
				  const struct op_fleet_ids *ids,
				  struct op_reply *ret)
{
	op_auto(half) struct half low = { .scope = *scope,
					  .table = table,
					  .columns = columns,
					  .types = types };
	op_auto(half) struct half high = low;
	bool splits = ids->list.count > MOST_IDS_AT_ONCE;

	op_for_each (id, &ids->list) {
		struct half *half = splits && id->key >> 63 ? &high : &low;

		OP_TRY(op_vector_push(&half->wanted, id->key));
	}
	OP_TRY(splits ? ask_for_both(&low, &high) : ask_for_half(&low));
	*ret = low.reply;
	low.reply = (struct op_reply){};
	return NULL;
}

struct op_error *op_fleet_require(const struct op_fleet_scope *scope,
				  const char *table,
				  const struct op_fleet_ids *ids)
{
	op_for_each (id, &ids->list)
		if (id->row == OP_NONE)
			return op_error_hint(
				op_error_new(
					OP_ERROR_DATA,
					"%s: samples refer to a row that its table %s lacks",
					op_clickhouse_name(scope->server),
					table),
				"try again if a replica lags or old days are just being deleted; otherwise choose another time");
	return NULL;
}

struct op_error *op_fleet_read_texts(const struct op_fleet_scope *scope,
				     struct op_fleet_ids *ids,
				     struct op_profile *profile)
{
	op_auto(reply) struct op_reply reply = {};

	OP_TRY(op_fleet_ask_for(scope, "texts", "text", "8s", ids, &reply));
	while (op_reply_next(&reply)) {
		uint32_t at = 0;

		OP_TRY(op_fleet_need(ids, op_reply_uint(&reply, 8), &at));
		OP_TRY(op_reply_intern(&reply, &profile->strings,
				       &ids->list.items[at].row));
	}
	return op_fleet_require(scope, "texts", ids);
}

static struct op_error *add_image(struct op_reply *reply,
				  struct op_profile *profile)
{
	struct op_strings *pool = &profile->strings;
	struct op_image_info image = { .key.kind = op_reply_uint(reply, 4) };

	OP_TRY(op_reply_intern(reply, pool, &image.key.path));
	OP_TRY(op_reply_intern(reply, pool, &image.key.id));
	image.key.owner = op_reply_uint(reply, 4);
	image.names = op_reply_uint(reply, 4);
	OP_TRY(op_reply_intern(reply, pool, &image.problem));
	OP_TRY(op_reply_intern(reply, pool, &image.debuglink));
	image.debuglink_crc = op_reply_uint(reply, 4);
	image.link_base = op_reply_uint(reply, 8);
	if (image.key.kind >= OP_IMAGE_KINDS || image.names > OP_NAMES_COMPLETE)
		return op_error_new(
			OP_ERROR_DATA,
			"the fleet holds an image of an unknown kind");
	return op_vector_push(&profile->images, image);
}

static struct op_error *add_images(struct op_reply *reply,
				   struct op_fleet_ids *ids,
				   struct op_profile *profile)
{
	while (op_reply_next(reply)) {
		OP_TRY(meet_id(ids, reply, profile->images.count));
		OP_TRY(add_image(reply, profile));
	}
	return NULL;
}

/* Hosts may have named one image more or less well, under several ids. */
struct op_error *op_fleet_read_images(const struct op_fleet_scope *scope,
				      struct op_fleet_ids *ids,
				      struct op_profile *profile)
{
	op_auto(reply) struct op_reply reply = {};
	op_auto(profile) struct op_profile apart = {};
	op_auto(row_map) struct op_row_map map = {};

	OP_TRY(op_fleet_ask_for(scope, "images", IMAGE_COLUMNS, IMAGE_TYPES,
				ids, &reply));
	OP_TRY(add_images(&reply, ids, &apart));
	OP_TRY(op_fleet_require(scope, "images", ids));
	OP_TRY(op_profile_merge_head(profile, &apart, 0, &map));
	op_for_each (id, &ids->list)
		id->row = map.rows[OP_IMAGES][id->row];
	return NULL;
}

static struct op_error *ask_for_all(const struct op_fleet_scope *scope,
				    const char *table, const char *columns,
				    const char *types, struct op_reply *ret)
{
	op_auto(sql) struct op_sql sql = {};

	op_sql_add(&sql, "id, %s FROM ", columns);
	op_fleet_add_names(scope, &sql, table);
	op_sql_add(&sql, " LIMIT 1 BY id");
	return op_fleet_select(scope, types, &sql, ret);
}

struct op_error *op_fleet_list_images(const struct op_fleet_scope *scope,
				      struct op_fleet_ids *ids,
				      struct op_profile *profile)
{
	op_auto(reply) struct op_reply reply = {};

	OP_TRY(ask_for_all(scope, "images", IMAGE_COLUMNS, IMAGE_TYPES,
			   &reply));
	return add_images(&reply, ids, profile);
}

static struct op_error *add_event(struct op_reply *reply,
				  struct op_profile *profile)
{
	struct op_event_info event = {};

	OP_TRY(op_reply_intern(reply, &profile->strings, &event.key.name));
	event.key.period = op_reply_uint(reply, 8);
	event.key.frequency = op_reply_uint(reply, 4);
	event.key.unit_mask = op_reply_uint(reply, 4);
	event.key.flags = op_reply_uint(reply, 4) & ~OP_EVENT_ELAPSED;
	OP_TRY(op_reply_intern(reply, &profile->strings, &event.description));
	OP_TRY(op_reply_intern(reply, &profile->strings,
			       &event.mask_description));
	return op_vector_push(&profile->events, event);
}

struct op_error *op_fleet_list_events(const struct op_fleet_scope *scope,
				      struct op_fleet_ids *ids,
				      struct op_profile *profile)
{
	op_auto(reply) struct op_reply reply = {};

	OP_TRY(ask_for_all(scope, "events",
			   "name, period, frequency, unit_mask, flags, "
			   "description, mask_description",
			   "8 s8444ss", &reply));
	while (op_reply_next(&reply)) {
		OP_TRY(meet_id(ids, &reply, profile->events.count));
		OP_TRY(add_event(&reply, profile));
	}
	return NULL;
}

struct op_error *op_fleet_take_event(struct op_fleet_events *events,
				     uint64_t id, struct op_profile *profile,
				     uint32_t *ret)
{
	*ret = op_fleet_row(&events->ids, id);
	if (*ret == OP_NONE)
		return NULL;
	struct op_event_info event = events->all.events.items[*ret];
	op_string *texts[] = { &event.key.name, &event.description,
			       &event.mask_description };

	for (size_t i = 0; i < OP_COUNT_OF(texts); i++)
		OP_TRY(op_strings_intern(
			&profile->strings,
			op_profile_text(&events->all, *texts[i]), texts[i]));
	return op_table_intern(&profile->events, &event, ret);
}
