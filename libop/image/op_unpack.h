/* op_unpack.h: compressed bytes of an untrusted file, as a file in memory. */
#ifndef OP_UNPACK_H
#define OP_UNPACK_H
#include <stdint.h>

#include "libutil/op_error.h"

enum op_packing {
	OP_NOT_PACKED,
	OP_PACKED_GZIP,
	OP_PACKED_XZ,
	OP_PACKED_ZSTD,
};

struct op_packed {
	enum op_packing packing;
	int fd;
	uint64_t offset, size;
};

/** By its name, as in "e1000.ko.xz". Only modules come compressed. */
enum op_packing op_module_packing(const char *path);

/**
 * The caller closes *@ret. Messages call the bytes "it", for the caller to
 * wrap. Fails with OP_ERROR_DATA if they are damaged or grow past the limit.
 */
struct op_error *op_unpack(const struct op_packed *packed, int limit_mib,
			   int *ret);
#endif
