/* op_segment.h: a profile as the bytes of one file. See doc/database.md. */
#ifndef OP_SEGMENT_H
#define OP_SEGMENT_H
#include "libop/db/op_profile.h"

#define OP_SEGMENT_MAGIC "OPSCOPEs"

enum {
	OP_SESSION_ID_BYTES = 16,
	/* Bounds the file, and apart from that all that is decoded from it. */
	OP_SEGMENT_LIMIT = 1 << 30,
	/* No file decodes to more than this many times its size. */
	OP_SEGMENT_EXPANSION = 2048,
};

/** Which part of which session a segment is. */
struct op_segment_label {
	uint8_t session[OP_SESSION_ID_BYTES];
	uint64_t first_flush, last_flush;
	uint64_t samples;
};

/**
 * Replace @ret with the segment that holds @profile, and set the samples of
 * @label. Fails with OP_ERROR_DATA past OP_SEGMENT_LIMIT.
 */
struct op_error *op_segment_encode(const struct op_profile *profile,
				   struct op_segment_label *label,
				   struct op_buffer *ret);

/** The same for a profile that op_order.h has put in order. */
struct op_error *op_segment_encode_ordered(const struct op_profile *profile,
					   struct op_segment_label *label,
					   struct op_buffer *ret);

/**
 * Fill the empty @ret from @file, which may be hostile: on success every
 * position, text and enum is in range. Where a dimension in @unwanted is
 * skipped, it is set in merged_away, and counts may have equal keys. Fails with
 * OP_ERROR_DATA for damage and with OP_ERROR_USAGE for another format version.
 * The caller clears @ret, also after a failure.
 */
struct op_error *op_segment_decode(const struct op_buffer *file,
				   uint32_t unwanted,
				   struct op_segment_label *label,
				   struct op_profile *ret);
#endif
