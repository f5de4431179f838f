/* out.h: millions of short lines, written without stdio's cost for each part.
 */
#ifndef TRACE_REPORT_OUT_H
#define TRACE_REPORT_OUT_H
#include "libutil/op_error.h"
#include "trace/report/event.h"

enum {
	TRACE_OUT_SIZE = 64 << 10
};

/** Zeroed but for file. A failure to write is kept for trace_out_status(). */
struct trace_out {
	FILE *file;
	int failure;
	size_t used;
	char data[TRACE_OUT_SIZE];
};

/** Write what is buffered, and return trace_out_status(). */
struct op_error *trace_out_finish(struct trace_out *out);
void trace_out_flush(struct trace_out *out);
void trace_put_long(struct trace_out *out, const void *data, size_t size);

static inline struct op_error *trace_out_status(const struct trace_out *out)
{
	return out->failure ?
		       op_error_os(out->failure, "cannot write the report") :
		       NULL;
}

/** Room for @size bytes, at most TRACE_OUT_SIZE. The caller adds to used. */
static inline char *trace_out_room(struct trace_out *out, size_t size)
{
	if (size > TRACE_OUT_SIZE - out->used)
		trace_out_flush(out);
	return out->data + out->used;
}

static inline void trace_put(struct trace_out *out, const void *data,
			     size_t size)
{
	if (size > TRACE_OUT_SIZE - out->used) {
		trace_put_long(out, data, size);
		return;
	}
	memcpy(out->data + out->used, data, size);
	out->used += size;
}

static inline void trace_put_char(struct trace_out *out, char c)
{
	*trace_out_room(out, 1) = c;
	out->used++;
}

/** For our own words only. */
static inline void trace_put_string(struct trace_out *out, const char *text)
{
	trace_put(out, text, strlen(text));
}

static inline struct trace_bytes trace_bytes_of(const char *text)
{
	return (struct trace_bytes){ (const void *)text, strlen(text) };
}

/** Nothing if @count is negative. */
void trace_put_spaces(struct trace_out *out, long count);
/** As %*u pads: on the right if @width is negative. @fill is ' ' or '0'. */
void trace_put_unsigned(struct trace_out *out, uint64_t value, int width,
			char fill);
void trace_put_signed(struct trace_out *out, int64_t value, int width,
		      char fill);
void trace_put_hex(struct trace_out *out, uint64_t value, int width, char fill);
/** @value with a point before its last 3, 6 or 9 @places, @width columns in. */
void trace_put_fixed(struct trace_out *out, uint64_t value, int width,
		     int places);

/** Untrusted text, with control characters and invalid UTF-8 as \xHH. */
void trace_put_text(struct trace_out *out, struct trace_bytes text);
/** The same, padded as %*s does. */
void trace_put_padded(struct trace_out *out, struct trace_bytes text,
		      int width);
/** The same for a message that may have lines and tabs of its own. */
void trace_put_lines(struct trace_out *out, struct trace_bytes text);
/** A JSON string, with its quotes. An invalid byte becomes the text \xHH. */
void trace_put_json(struct trace_out *out, struct trace_bytes text);
/** A field's value as a JSON number, string or array. */
void trace_put_json_field(struct trace_out *out,
			  const struct trace_field *field,
			  const struct trace_event *event);
#endif
