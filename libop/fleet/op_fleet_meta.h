/* op_fleet_meta.h: what a fleet's database says about itself. */
#ifndef OP_FLEET_META_H
#define OP_FLEET_META_H
#include "libop/fleet/op_clickhouse.h"
#include "libop/fleet/op_fleet_schema.h"
#include "libutil/op_time.h"

struct op_fleet_meta {
	uint8_t secret[OP_FLEET_SECRET_BYTES];
	uint32_t horizon; /* the days before this one have been deleted */
	char cluster[256]; /* or empty */
	bool replicated;
};

/**
 * Fails with OP_ERROR_USAGE for another version of the schema, and with
 * OP_ERROR_MISSING before oppush --init.
 */
struct op_error *op_fleet_read_meta(struct op_clickhouse *server,
				    struct op_fleet_meta *ret);
/** The same from @table, which is meta or meta_local. */
struct op_error *op_fleet_read_meta_in(struct op_clickhouse *server,
				       const char *table,
				       struct op_fleet_meta *ret);

/** The nearest DateTime that all servers have: from 1970 to 2105. */
static inline uint32_t op_fleet_second(int64_t time)
{
	return OP_MIN(OP_MAX(time / OP_SECOND, 0), INT64_C(4291142399));
}

/** The Date of a DateTime. Old servers take day 0 for no date. */
static inline uint32_t op_fleet_day(uint32_t second)
{
	return OP_MAX(second / 86400, 1U);
}

/** The Sunday that ends the week of @day. */
static inline uint32_t op_fleet_week(uint32_t day)
{
	return day + 6 - (day + 3) % 7;
}
#endif
