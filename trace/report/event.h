/* event.h: one traced event, and access to its fields within its bounds. */
#ifndef TRACE_REPORT_EVENT_H
#define TRACE_REPORT_EVENT_H
#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum trace_field_kind {
	TRACE_FIELD_NUMBER,
	TRACE_FIELD_TEXT,
	TRACE_FIELD_ARRAY, /* of numbers; bytes if nothing better is known */
};

enum trace_field_place {
	TRACE_PLACE_FIXED,
	TRACE_PLACE_REST, /* from its offset to the end of the event */
	TRACE_PLACE_DYNAMIC, /* __data_loc */
	TRACE_PLACE_RELATIVE, /* __rel_loc */
};

struct trace_field {
	const char *name, *c_type;
	enum trace_field_kind kind;
	enum trace_field_place place;
	uint32_t offset, size;
	uint32_t
		item_size; /* of the number, or an array's each: 1, 2, 4 or 8 */
	bool is_signed, is_pointer, big_endian;
};

/** A kind of event. It lives as long as the source that it came from. */
struct trace_type {
	const char *system, *name;
	uint32_t
		index; /* small and unique: for arrays of what a writer keeps */
	struct trace_field *fields; /* without the common_ ones */
	size_t field_count;
	struct tep_event *parsed;
};

/** Valid only during the call that hands it over. */
struct trace_event {
	const struct trace_type *type;
	int64_t time; /* not negative; see trace_source for its unit */
	uint32_t cpu;
	int32_t tid; /* 0 is a CPU's idle task */
	const char *comm; /* untrusted; "<idle>", or "<...>" if unknown */
	const char *instance; /* "" at the top level */
	uint8_t flags, preempt_count;
	const unsigned char *data;
	uint32_t size;
};

struct trace_bytes {
	const unsigned char *data;
	size_t size;
};

/** NULL if @type has no such field. Look up once a type, not once an event. */
const struct trace_field *trace_type_field(const struct trace_type *type,
					   const char *name);

/** An unsigned number of 1, 2, 4 or 8 bytes; else 0. */
static inline uint64_t trace_load(const void *at, size_t size, bool big_endian)
{
	uint16_t two;
	uint32_t four;
	uint64_t eight;

	switch (size) {
	case 1:
		return *(const uint8_t *)at;
	case 2:
		memcpy(&two, at, 2);
		return big_endian ? be16toh(two) : le16toh(two);
	case 4:
		memcpy(&four, at, 4);
		return big_endian ? be32toh(four) : le32toh(four);
	case 8:
		memcpy(&eight, at, 8);
		return big_endian ? be64toh(eight) : le64toh(eight);
	default:
		return 0;
	}
}

/** The @field->size bytes of @field, unsigned; 0 if the event ends before. */
static inline uint64_t trace_field_bits(const struct trace_field *field,
					const struct trace_event *event)
{
	if (field->offset + field->size > event->size)
		return 0;
	return trace_load(event->data + field->offset, field->size,
			  field->big_endian);
}

static inline uint64_t trace_field_extend(const struct trace_field *field,
					  uint64_t bits)
{
	unsigned spare = 64 - 8 * field->item_size;

	return field->is_signed ?
		       (uint64_t)((int64_t)(bits << spare) >> spare) :
		       bits;
}

/** Of a TRACE_FIELD_NUMBER. Cast it to int64_t if the field is signed. */
static inline uint64_t trace_field_number(const struct trace_field *field,
					  const struct trace_event *event)
{
	return trace_field_extend(field, trace_field_bits(field, event));
}

/** The content of any field, as far as it lies within the event. */
static inline struct trace_bytes
trace_field_bytes(const struct trace_field *field,
		  const struct trace_event *event)
{
	uint32_t offset = field->offset, size = field->size;

	if (field->place == TRACE_PLACE_REST) {
		size = event->size;
	} else if (field->place != TRACE_PLACE_FIXED) {
		uint32_t location = trace_field_bits(field, event);

		offset = field->place == TRACE_PLACE_RELATIVE ? offset + size :
								0;
		offset += location & 0xffff;
		size = location >> 16;
	}
	if (offset > event->size)
		offset = event->size;
	if (size > event->size - offset)
		size = event->size - offset;
	return (struct trace_bytes){ event->data + offset, size };
}

/** The same up to the first NUL. Untrusted, and not always followed by one. */
static inline struct trace_bytes
trace_field_text(const struct trace_field *field,
		 const struct trace_event *event)
{
	struct trace_bytes text = trace_field_bytes(field, event);

	text.size = strnlen((const char *)text.data, text.size);
	return text;
}

/** Number @i, below @array.size / @field->item_size, of a field's bytes. */
static inline uint64_t trace_field_item(const struct trace_field *field,
					struct trace_bytes array, size_t i)
{
	return trace_field_extend(
		field, trace_load(array.data + i * field->item_size,
				  field->item_size, field->big_endian));
}
#endif
