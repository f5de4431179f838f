/* op_protobuf.h: writing one large protocol buffer, gzipped as it grows. */
#ifndef OP_PROTOBUF_H
#define OP_PROTOBUF_H
#include <stdbool.h>
#include <stdint.h>
#include <zlib.h>

#include "libutil/op_vector.h"

/** Begin with a zeroed one. Lack of memory is told by op_proto_finish(). */
struct op_proto {
	FILE *out; /* whose errors the caller checks */
	struct op_buffer pending;
	unsigned int depth;
	bool failed;
	z_stream gzip;
};

struct op_error *op_proto_start(struct op_proto *proto, FILE *out);
struct op_error *op_proto_finish(struct op_proto *proto);
void op_drop_proto(struct op_proto *proto);

/** A field of any integer type, unless it is 0. Fields are below 16. */
void op_proto_number(struct op_proto *proto, unsigned int field,
		     uint64_t number);
/** Open a message, a string or a packed list; the result closes it. */
size_t op_proto_open(struct op_proto *proto, unsigned int field);
void op_proto_close(struct op_proto *proto, size_t opened);
/** The content of a string, and an item of a packed list. */
void op_proto_bytes(struct op_proto *proto, const void *data, size_t size);
void op_proto_varint(struct op_proto *proto, uint64_t number);
#endif
