/* op_endpoint.h: where a server is and who we are to it, from the options. */
#ifndef OP_ENDPOINT_H
#define OP_ENDPOINT_H
#include "libop/fleet/op_clickhouse.h"

/** A zeroed one is empty. */
struct op_endpoint {
	char *url; /* without parameters */
	char *database;
	char *user, *password, *ca_file; /* or NULL */
	bool is_local;
	int64_t timeout;
	unsigned attempts;
};

/** The caller clears the empty @ret, also after a failure. */
struct op_error *op_endpoint_read(const struct op_clickhouse_options *options,
				  struct op_endpoint *ret);
void op_endpoint_clear(struct op_endpoint *endpoint);
#define op_drop_endpoint op_endpoint_clear
#endif
