/* op_http.h: one POST after another to one server, through libcurl. */
#ifndef OP_HTTP_H
#define OP_HTTP_H
#include "libop/fleet/op_endpoint.h"

struct op_http;

/* Between the parts of a form. No table of hashes holds it by chance. */
#define OP_FORM_BOUNDARY "opscope-7c1e94d2b86f4035a9e1c57d"

enum op_body_kind {
	OP_BODY_PLAIN,
	OP_BODY_FORM,
	OP_BODY_KINDS
};

struct op_exchange {
	const char *parameters; /* of the URL, escaped */
	const void *body;
	size_t size;
	enum op_body_kind kind;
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
/** For use in a thread that blocks signals, whose handlers are another's. */
void op_http_leave_signals(struct op_http *http);

/**
 * Succeeds with any status, but only with a reply that is known to be whole.
 * Fails with OP_ERROR_BUSY where another attempt may help.
 */
struct op_error *op_http_post(struct op_http *http,
			      struct op_exchange *exchange,
			      struct op_traffic *traffic);
#endif
