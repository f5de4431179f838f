/* op_http.h: one POST after another to one server, through libcurl. */
#ifndef OP_HTTP_H
#define OP_HTTP_H
#include "libop/fleet/op_endpoint.h"

struct op_http;

struct op_exchange {
	const char *parameters; /* of the URL, escaped */
	const void *body;
	size_t size;
	bool is_gzipped;
	bool at_most_once;

	/* Filled also by a failure, with what came before it. */
	struct op_buffer *reply;
	long status;
	bool was_sent; /* at least in part */
	bool has_exception; /* by its headers or trailers */
};

/** @endpoint and @stop, which may be NULL, must outlive *@ret. */
struct op_error *op_http_open(const struct op_endpoint *endpoint,
			      const volatile sig_atomic_t *stop,
			      struct op_http **ret);
void op_http_close(struct op_http *http);

/**
 * Succeeds with any status, but only with a reply that is known to be whole.
 * Fails with OP_ERROR_BUSY where another attempt may help.
 */
struct op_error *op_http_post(struct op_http *http,
			      struct op_exchange *exchange,
			      struct op_traffic *traffic);
#endif
