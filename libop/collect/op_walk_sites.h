/*
 * op_walk_sites.h: what a walk asks about the addresses of one sample, answered
 * from the collector's images. Rules that the kernel lacked are taught on the
 * way.
 */
#ifndef OP_WALK_SITES_H
#define OP_WALK_SITES_H
#include "libop/collect/op_frames.h"

/** Set the first five, and zero the rest. */
struct op_walk_sites {
	struct op_frames *frames;
	const struct op_record *record;
	const struct op_cpu *cpu;
	struct op_sighting sighting;
	uint64_t missed; /* the pc at which the kernel handed over, or 0 */

	bool met_missed; /* so what follows is taught */
	bool marked_mapping; /* one that the kernel has not been taught */
};

/** @ret refers to @sites. */
struct op_error *op_walk_sites_host(struct op_walk_sites *sites,
				    struct op_walk_host *ret);
#endif
