#include "libop/format/op_protobuf.h"

#include <string.h>

enum {
	WIRE_VARINT = 0,
	WIRE_DELIMITED = 2,
	LONGEST_VARINT = 10,
	CHUNK = 64 << 10,
	GZIP_WRAPPER = 16, /* is added to zlib's window bits */
	MEMORY_LEVEL = 8,
};

struct op_error *op_proto_start(struct op_proto *proto, FILE *out)
{
	proto->out = out;
	if (deflateInit2(&proto->gzip, Z_BEST_SPEED, Z_DEFLATED,
			 MAX_WBITS + GZIP_WRAPPER, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return op_error_nomem();
	return NULL;
}

static void compress_pending(struct op_proto *proto, int flush)
{
	unsigned char packed[CHUNK];

	proto->gzip.next_in = proto->pending.items;
	proto->gzip.avail_in = proto->pending.count;
	do {
		proto->gzip.next_out = packed;
		proto->gzip.avail_out = sizeof(packed);
		deflate(&proto->gzip, flush);
		fwrite(packed, 1, sizeof(packed) - proto->gzip.avail_out,
		       proto->out);
	} while (!proto->gzip.avail_out);
	proto->pending.count = 0;
}

struct op_error *op_proto_finish(struct op_proto *proto)
{
	if (proto->failed)
		return op_error_nomem();
	compress_pending(proto, Z_FINISH);
	return NULL;
}

void op_drop_proto(struct op_proto *proto)
{
	deflateEnd(&proto->gzip);
	op_vector_clear(&proto->pending);
}

static bool make_room(struct op_proto *proto, size_t size)
{
	struct op_error *err = op_vector_reserve(&proto->pending, size);

	if (err)
		proto->failed = op_failed(err);
	return !proto->failed;
}

static size_t encode(unsigned char *to, uint64_t number)
{
	size_t size = 0;

	for (; number >= 0x80; number >>= 7)
		to[size++] = number | 0x80;
	to[size] = number;
	return size + 1;
}

void op_proto_varint(struct op_proto *proto, uint64_t number)
{
	struct op_buffer *pending = &proto->pending;

	if (make_room(proto, LONGEST_VARINT))
		pending->count +=
			encode(pending->items + pending->count, number);
}

void op_proto_bytes(struct op_proto *proto, const void *data, size_t size)
{
	proto->failed |=
		op_failed(op_buffer_append(&proto->pending, data, size));
}

void op_proto_number(struct op_proto *proto, unsigned int field,
		     uint64_t number)
{
	if (!number)
		return;
	op_proto_varint(proto, field << 3 | WIRE_VARINT);
	op_proto_varint(proto, number);
}

/* One byte is kept for the length, which is mostly enough. */
size_t op_proto_open(struct op_proto *proto, unsigned int field)
{
	op_proto_varint(proto, field << 3 | WIRE_DELIMITED);
	op_proto_varint(proto, 0);
	proto->depth++;
	return proto->pending.count;
}

void op_proto_close(struct op_proto *proto, size_t opened)
{
	struct op_buffer *pending = &proto->pending;
	size_t size = pending->count - opened;
	unsigned char length[LONGEST_VARINT];
	size_t extra = encode(length, size) - 1;

	if (!make_room(proto, extra))
		return;
	if (extra)
		memmove(pending->items + opened + extra,
			pending->items + opened, size);
	memcpy(pending->items + opened - 1, length, extra + 1);
	pending->count += extra;
	if (!--proto->depth && pending->count >= CHUNK)
		compress_pending(proto, Z_NO_FLUSH);
}
