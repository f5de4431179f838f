/* A server's replies, one after another, through all of opreport --fleet. */
#include "libop/fleet/op_http.h"
#include "libutil/op_both.h"
#include "tests/fuzz/report.h"

#define NEXT_REPLY "<|>"

static const char *const command_lines[][FUZZ_WORDS] = {
	{ "--format=folded" },
	{ "--format=html" },
	{ "--callgraph", "--wall" },
	{ "--details" },
	{ "--stats" },
	{ "--by=host,label:a,time", "--format=json" },
	{ "--symbols", "label:a=*", "comm:*" },
	{ "--format=pprof", "image:*", "time:start+1s.." },
};

static struct op_reader replies;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typeof(op_http_open) __wrap_op_http_open;
typeof(op_http_post) __wrap_op_http_post;
typeof(op_run_both) __wrap_op_run_both;

/* So that the replies are taken in one order. */
struct op_error *__wrap_op_run_both(op_job *job, void *first, void *second)
{
	return job(first) ?: job(second);
}

struct op_error *__wrap_op_http_open(const struct op_endpoint *endpoint,
				     const volatile sig_atomic_t *stop,
				     struct op_http **ret)
{
	(void)endpoint, (void)stop;
	*ret = NULL;
	return NULL;
}

struct op_error *__wrap_op_http_post(struct op_http *http,
				     struct op_exchange *exchange,
				     struct op_traffic *traffic)
{
	(void)http, (void)traffic;
	op_vector_clear(exchange->reply);
	*exchange->reply = fuzz_buffer(fuzz_cut(&replies, NEXT_REPLY));
	exchange->status = 200;
	return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */

FUZZ_TARGET(fleet)
{
	size_t choice = op_read_uint(&in, 1) % OP_COUNT_OF(command_lines);

	replies = in;
	setenv("OPSCOPE_FLEET_ATTEMPTS", "1", true);
	return fuzz_report("--fleet=http://127.0.0.1:1", command_lines[choice]);
}
