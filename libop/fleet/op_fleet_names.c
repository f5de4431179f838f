#include "libop/fleet/op_fleet_names.h"

#include <sha1.h>

#include "libop/db/op_segment.h"
#include "libop/fleet/op_fleet_meta.h"

enum {
	/* Beyond this they are forgotten, which only costs sending them again.
	 */
	MOST_SENT_IDS = (1 << 18) - 1,
	FRAME_BYTES = 16,
};

uint64_t op_fleet_id(const uint8_t *secret, const void *data, size_t size)
{
	uint8_t digest[SHA1_DIGEST_LENGTH];
	SHA1_CTX sha1;

	SHA1Init(&sha1);
	SHA1Update(&sha1, secret, OP_FLEET_SECRET_BYTES);
	SHA1Update(&sha1, data, size);
	SHA1Final(digest, &sha1);
	struct op_reader reader = op_reader_of(digest, sizeof(digest));

	return op_read_uint(&reader, sizeof(uint64_t));
}

void op_fleet_names_settle(struct op_fleet_names *names)
{
	names->names.arrived = names->names.ids.count;
	names->stacks.arrived = names->stacks.ids.count;
}

static void keep_arrived(struct op_sent_ids *sent)
{
	sent->ids.count = sent->arrived;
	op_table_reindex(&sent->ids);
}

static void forget(struct op_sent_ids *sent)
{
	op_table_clear(&sent->ids);
	sent->arrived = 0;
}

void op_fleet_names_undo(struct op_fleet_names *names)
{
	keep_arrived(&names->names);
	keep_arrived(&names->stacks);
	for (int table = 0; table < OP_FLEET_FUNCTIONS; table++)
		op_native_clear(&names->rows[table]);
	op_cargo_clear(&names->cargo);
}

void op_fleet_names_clear(struct op_fleet_names *names)
{
	op_fleet_names_undo(names);
	forget(&names->names);
	forget(&names->stacks);
}

static struct op_error *meet(const struct op_fleet_names *names,
			     struct op_sent_ids *sent, uint64_t id,
			     bool *must_send)
{
	uint32_t position = 0;

	if (sent->ids.count == MOST_SENT_IDS)
		forget(sent);
	size_t known = sent->ids.count;

	OP_TRY(op_table_intern(&sent->ids, &(struct op_sent_id){ id },
			       &position));
	*must_send = position == known && !names->is_silent;
	return NULL;
}

/* The value of a column: the text, or without one the number. */
struct value {
	uint64_t number;
	const char *text;
};

struct name {
	enum op_fleet_table table;
	const struct value *values; /* of the columns after day and id */
	size_t count;
	bool is_unnamed; /* a function */
};

#define NUMBER(n) ((struct value){ .number = (n) })
#define TEXT(t) ((struct value){ .text = op_profile_text(namer->profile, t) })

static struct op_error *load_function(struct op_cargo *cargo,
				      const struct value *values, uint64_t id)
{
	const struct op_cargo_function function = {
		.key = id,
		.image = values[0].number,
		.start = values[2].number,
		.size = values[3].number,
		.ticket = values[4].number,
	};

	return op_cargo_add_function(cargo, function, values[1].text);
}

static void write_row(struct op_fleet_names *names, struct name name,
		      uint64_t id)
{
	struct op_native *rows = &names->rows[name.table];

	rows->layout = op_fleet_layouts[name.table].columns;
	op_native_number(rows, names->week);
	op_native_number(rows, id);
	for (size_t i = 0; i < name.count; i++) {
		if (name.values[i].text)
			op_native_text(rows, name.values[i].text);
		else
			op_native_number(rows, name.values[i].number);
	}
}

/* The server makes a function's id too, in op_cargo_sql.c. */
static struct op_error *identify(struct op_fleet_namer *namer, struct name name,
				 uint64_t *ret)
{
	struct op_writer *content = &namer->content;
	bool must_send = false;

	content->buffer.count = 0;
	op_write_uint(content, name.table, 1);
	for (size_t i = 0; i < name.count; i++) {
		const char *text = name.values[i].text;

		op_write_uint(content,
			      text ? strlen(text) : name.values[i].number, 8);
		if (text)
			op_write_bytes(content, text, strlen(text));
	}
	if (content->failed)
		return op_error_nomem();
	uint64_t id = op_fleet_id(namer->names->secret, content->buffer.items,
				  content->buffer.count);

	*ret = (id & ~(uint64_t)OP_FLEET_UNNAMED) |
	       (name.is_unnamed ? OP_FLEET_UNNAMED : 0);
	OP_TRY(meet(namer->names, &namer->names->names, *ret, &must_send));
	if (must_send && name.table == OP_FLEET_FUNCTIONS)
		return load_function(&namer->names->cargo, name.values, *ret);
	if (must_send)
		write_row(namer->names, name, *ret);
	return NULL;
}

static struct op_error *name_text(struct op_fleet_namer *namer, op_string text,
				  uint64_t *ret)
{
	if (text && !namer->texts[text])
		OP_TRY(identify(
			namer,
			(struct name){ OP_FLEET_TEXTS, &TEXT(text), 1, false },
			&namer->texts[text]));
	*ret = namer->texts[text];
	return NULL;
}

static struct op_error *identify_event(struct op_fleet_namer *namer,
				       uint32_t row)
{
	const struct op_event_info *event = &namer->profile->events.items[row];
	const struct value values[] = {
		TEXT(event->key.name),	       NUMBER(event->key.period),
		NUMBER(event->key.frequency),  NUMBER(event->key.unit_mask),
		NUMBER(event->key.flags),      TEXT(event->description),
		TEXT(event->mask_description),
	};

	return identify(namer,
			(struct name){ OP_FLEET_EVENTS, values,
				       OP_COUNT_OF(values), false },
			&namer->events[row]);
}

struct op_error *op_fleet_name_event(struct op_fleet_namer *namer,
				     uint32_t event, uint64_t *ret)
{
	if (!namer->events[event])
		OP_TRY(identify_event(namer, event));
	*ret = namer->events[event];
	return NULL;
}

static struct op_error *identify_image(struct op_fleet_namer *namer,
				       uint32_t row)
{
	const struct op_image_info *image = &namer->profile->images.items[row];
	const struct value values[] = {
		NUMBER(image->key.kind),  TEXT(image->key.path),
		TEXT(image->key.id),	  NUMBER(image->key.owner),
		NUMBER(image->names),	  TEXT(image->problem),
		TEXT(image->debuglink),	  NUMBER(image->debuglink_crc),
		NUMBER(image->link_base),
	};

	return identify(namer,
			(struct name){ OP_FLEET_IMAGES, values,
				       OP_COUNT_OF(values), false },
			&namer->images[row]);
}

static struct op_error *name_image(struct op_fleet_namer *namer, uint32_t image,
				   uint64_t *ret)
{
	if (image != OP_NONE && !namer->images[image])
		OP_TRY(identify_image(namer, image));
	*ret = image == OP_NONE ? 0 : namer->images[image];
	return NULL;
}

static uint64_t ticket_id(const struct op_fleet_namer *namer, uint64_t ticket)
{
	uint8_t content[OP_SESSION_ID_BYTES + sizeof(ticket)];
	uint64_t number = htole64(ticket);

	if (!ticket)
		return 0;
	memcpy(content, namer->session, OP_SESSION_ID_BYTES);
	memcpy(content + OP_SESSION_ID_BYTES, &number, sizeof(number));
	return op_fleet_id(namer->names->secret, content, sizeof(content));
}

static struct op_error *identify_function(struct op_fleet_namer *namer,
					  const struct op_function *function,
					  uint64_t *ret)
{
	uint64_t image = 0;

	OP_TRY(name_image(namer, function->key.image, &image));
	const struct value values[] = {
		NUMBER(image),
		TEXT(function->key.name),
		NUMBER(function->key.start),
		NUMBER(function->key.size),
		NUMBER(ticket_id(namer, function->key.ticket)),
	};

	return identify(namer,
			(struct name){ OP_FLEET_FUNCTIONS, values,
				       OP_COUNT_OF(values),
				       !function->key.name },
			ret);
}

static struct op_error *name_frame(struct op_fleet_namer *namer, uint32_t row,
				   uint64_t *function, uint64_t *displacement)
{
	const struct op_frame *frame = &namer->profile->frames.items[row];
	const struct op_function outside = { .key.image = frame->key.image };
	const struct op_function *within = &outside;
	uint64_t *id = &namer->outsides[frame->key.image];

	if (frame->key.function != OP_NONE) {
		within = &namer->profile->functions.items[frame->key.function];
		id = &namer->functions[frame->key.function];
	}
	if (!*id)
		OP_TRY(identify_function(namer, within, id));
	*function = *id;
	*displacement = frame->key.address - within->key.start;
	return NULL;
}

static struct op_error *spell_out(struct op_fleet_namer *namer, uint32_t row)
{
	const struct op_stack *stacks = namer->profile->stacks.items;
	struct op_buffer *frames = &namer->frames;
	size_t size = 0;

	for (uint32_t at = row; at != OP_NONE; at = stacks[at].key.caller)
		size += FRAME_BYTES;
	frames->count = 0;
	OP_TRY(op_vector_reserve(frames, size));
	frames->count = size;
	for (uint32_t at = row; at != OP_NONE; at = stacks[at].key.caller) {
		uint64_t function = 0, displacement = 0;

		OP_TRY(name_frame(namer, stacks[at].key.frame, &function,
				  &displacement));
		size -= FRAME_BYTES;
		memcpy(frames->items + size,
		       (uint64_t[]){ htole64(function), htole64(displacement) },
		       FRAME_BYTES);
	}
	return NULL;
}

static struct op_error *identify_stack(struct op_fleet_namer *namer,
				       uint32_t row)
{
	struct op_fleet_names *names = namer->names;
	bool must_send = false;

	OP_TRY(spell_out(namer, row));
	uint64_t id = op_fleet_id(names->secret, namer->frames.items,
				  namer->frames.count);

	namer->stacks[row] = id;
	OP_TRY(meet(names, &names->stacks, id, &must_send));
	return must_send ?
		       op_cargo_add_stack(&names->cargo, id, &namer->frames) :
		       NULL;
}

static struct op_error *name_stack(struct op_fleet_namer *namer, uint32_t row,
				   struct op_cargo_count *count)
{
	const struct op_stack *stack = &namer->profile->stacks.items[row];
	uint32_t callers = stack->key.caller;

	if (callers != OP_NONE && !namer->stacks[callers])
		OP_TRY(identify_stack(namer, callers));
	count->stack = callers == OP_NONE ? 0 : namer->stacks[callers];
	return name_frame(namer, stack->key.frame, &count->function,
			  &count->displacement);
}

struct op_error *op_fleet_name_count(struct op_fleet_namer *namer,
				     const struct op_count *count,
				     struct op_cargo_count *ret)
{
	const struct op_task *task =
		&namer->profile->tasks.items[count->key.task];

	*ret = (struct op_cargo_count){
		.samples = count->samples,
		.weight = count->weight,
		.moment.time = op_fleet_second(count->key.time),
		.moment.nanoseconds = OP_MAX(count->key.time, 0) % OP_SECOND,
		.moment.tgid = task->key.tgid,
		.moment.tid = task->key.tid,
		.moment.cpu = count->key.cpu,
	};
	OP_TRY(name_text(namer, task->key.comm, &ret->moment.comm));
	OP_TRY(name_text(namer, task->key.cgroup, &ret->moment.cgroup));
	OP_TRY(name_image(namer, task->key.application,
			  &ret->moment.application));
	OP_TRY(op_fleet_name_event(namer, count->key.event,
				   &ret->moment.event));
	return name_stack(namer, count->key.stack, ret);
}

static uint64_t *new_ids(size_t count)
{
	return calloc(count + 1, sizeof(uint64_t));
}

struct op_error *op_fleet_namer_open(struct op_fleet_namer *namer,
				     struct op_fleet_names *names,
				     const uint8_t *session,
				     const struct op_profile *profile)
{
	*namer = (struct op_fleet_namer){
		.names = names,
		.profile = profile,
		.session = session,
		.texts = new_ids(profile->strings.starts.count),
		.events = new_ids(profile->events.count),
		.images = new_ids(profile->images.count),
		.functions = new_ids(profile->functions.count),
		.stacks = new_ids(profile->stacks.count),
		.outsides = new_ids(profile->images.count),
	};
	if (!namer->texts || !namer->events || !namer->images ||
	    !namer->functions || !namer->stacks || !namer->outsides)
		return op_error_nomem();
	for (size_t i = 0; i < profile->functions.count; i++)
		if (op_function_redeems(&profile->functions.items[i]))
			OP_TRY(identify_function(namer,
						 &profile->functions.items[i],
						 &namer->functions[i]));
	return NULL;
}

void op_drop_fleet_namer(struct op_fleet_namer *namer)
{
	free(namer->texts);
	free(namer->events);
	free(namer->images);
	free(namer->functions);
	free(namer->stacks);
	free(namer->outsides);
	free(namer->content.buffer.items);
	op_vector_clear(&namer->frames);
}
