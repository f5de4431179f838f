/* A server's replies, one after another, through all of opreport --fleet. */
#include "libop/fleet/op_http.h"
#include "pp/opreport_compare.h"
#include "pp/opreport_given.h"
#include "tests/fuzz/fuzz.h"

#define NEXT_REPLY "<|>"

static const char *const command_lines[][3] = {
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

static struct op_error *report(const char *const *words)
{
	op_auto(options) struct opreport_options options = {};
	op_auto(findings) struct opreport_findings findings = {};
	const char *argv[] = { "opreport", "--fleet=http://127.0.0.1:1",
			       words[0],   words[1],
			       words[2],   NULL };
	int argc = 0;

	while (argv[argc])
		argc++;
	/* popt leaves its strings to a program that would exit. */
	free(opreport_given.by);
	free(opreport_given.fleet);
	free(opreport_given.format);
	opreport_given = (struct opreport_given){};
	fuzz_must(opreport_parse(argc, argv, &options));
	options.source.search.names_packages = false;
	OP_TRY(opreport_find(&options, &findings));
	return options.format->write(fuzz_sink(), &findings.document);
}

FUZZ_TARGET(fleet)
{
	size_t choice = op_read_uint(&in, 1) % OP_COUNT_OF(command_lines);

	replies = in;
	setenv("OPSCOPE_FLEET_ATTEMPTS", "1", true);
	return fuzz_accepts(report(command_lines[choice]));
}
