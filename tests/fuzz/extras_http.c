/*
 * A server's reply as libcurl hands it over. The library is replaced by the few
 * functions here, so nothing is sent anywhere.
 */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <stdarg.h>

#include "libop/fleet/op_http.h"
#include "libop/fleet/op_refusal.h"
#include "tests/fuzz/extras.h"

#define PASSWORD "sesame"

static struct {
	curl_write_callback on_header, on_data;
	void *context;
} client;

static struct {
	long status;
	CURLcode outcome;
	size_t piece; /* of the body, for each call */
	struct op_reader headers, body;
} served;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typeof(dlopen) __real_dlopen, __wrap_dlopen;
typeof(op_http_open) __real_op_http_open;
typeof(op_http_post) __real_op_http_post;

void *__wrap_dlopen(const char *name, int flags)
{
	return __real_dlopen(
		name && op_starts_with(name, "libcurl") ? NULL : name, flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */

CURL *curl_easy_init(void)
{
	return (CURL *)&client;
}

void curl_easy_cleanup(CURL *curl)
{
	(void)curl;
}

struct curl_slist *curl_slist_append(struct curl_slist *list, const char *data)
{
	static struct curl_slist any;

	(void)list, (void)data;
	return &any;
}

void curl_slist_free_all(struct curl_slist *list)
{
	(void)list;
}

const char *curl_easy_strerror(CURLcode code)
{
	(void)code;
	return "it failed";
}

CURLcode(curl_easy_setopt)(CURL *curl, CURLoption option, ...)
{
	va_list value;

	(void)curl;
	va_start(value, option);
	if (option == CURLOPT_HEADERFUNCTION)
		client.on_header = va_arg(value, curl_write_callback);
	else if (option == CURLOPT_WRITEFUNCTION)
		client.on_data = va_arg(value, curl_write_callback);
	else if (option == CURLOPT_WRITEDATA)
		client.context = va_arg(value, void *);
	va_end(value);
	return CURLE_OK;
}

CURLcode(curl_easy_getinfo)(CURL *curl, CURLINFO info, ...)
{
	va_list ret;

	(void)curl;
	va_start(ret, info);
	if (info == CURLINFO_RESPONSE_CODE)
		*va_arg(ret, long *) = served.status;
	va_end(ret);
	return CURLE_OK;
}

/* libcurl promises no NUL after it. */
static bool hand_over(curl_write_callback callback, struct op_reader *from,
		      size_t size)
{
	op_auto(vector) struct op_buffer copy =
		fuzz_buffer(op_reader_of(op_read_bytes(from, size), size));

	return callback((char *)copy.items, 1, size, client.context) == size;
}

CURLcode curl_easy_perform(CURL *curl)
{
	size_t left;

	(void)curl;
	while ((left = op_reader_left(&served.headers))) {
		const unsigned char *start = served.headers.at;
		const unsigned char *end = memchr(start, '\n', left);

		if (!hand_over(client.on_header, &served.headers,
			       end ? (size_t)(end + 1 - start) : left))
			return CURLE_WRITE_ERROR;
	}
	while ((left = op_reader_left(&served.body)))
		if (!hand_over(client.on_data, &served.body,
			       OP_MIN(left, served.piece)))
			return CURLE_WRITE_ERROR;
	return served.outcome;
}

static const struct op_endpoint endpoint = { .url = "http://server",
					     .user = "agent",
					     .password = PASSWORD };

static struct op_error *post(struct op_http *http, struct op_buffer *reply)
{
	struct op_exchange exchange = { .parameters = "", .reply = reply };
	struct op_traffic traffic = {};

	return __real_op_http_post(http, &exchange, &traffic);
}

static void read_as_refusal(const struct op_buffer *reply)
{
	op_auto(vector) struct op_buffer exact =
		fuzz_buffer(op_reader_of(reply->items, reply->count));
	struct op_reader text = op_reader_of(exact.items, exact.count);
	struct op_error *err = op_refusal(&endpoint, served.status, text);

	fuzz_assert(err && !strstr(err->message, PASSWORD));
	fuzz_assert(op_holds_exception(text) ||
		    !strstr(err->message, "Code: "));
	fuzz_accepts(err);
}

/* Whatever came before on its connection, a good reply arrives unchanged. */
static void check_next_reply(struct op_http *http, struct op_reader body,
			     size_t size)
{
	static const char headers[] =
		"HTTP/2 200\r\ncontent-encoding: gzip\r\n";
	op_auto(vector) struct op_buffer plain = fuzz_repeat(body, size);
	op_auto(vector) struct op_buffer packed = fuzz_gzip(&plain, 1),
					 reply = {};

	served.status = 200;
	served.outcome = CURLE_OK;
	served.headers = op_reader_of(headers, strlen(headers));
	served.body = op_reader_of(packed.items, packed.count);
	fuzz_must(post(http, &reply));
	fuzz_assert(reply.count == plain.count &&
		    !memcmp(reply.items, plain.items, plain.count));
	read_as_refusal(&reply);
}

/*
 * The status, libcurl's outcome, the size of pieces, and that of a second reply
 * which repeats the body; then the headers and the body.
 */
bool fuzz_http(struct op_reader in)
{
	op_auto(vector) struct op_buffer reply = {};
	struct op_http *http;

	served.status = (long)op_read_uint(&in, 2);
	served.outcome = op_read_uint(&in, 1) % CURL_LAST;
	served.piece = 1 + op_read_uint(&in, 2);
	size_t second_size = 2 * op_read_uint(&in, 2);

	served.headers = fuzz_cut(&in, "\r\n\r\n");
	served.body = in;
	if (served.outcome == CURLE_OUT_OF_MEMORY)
		return false;
	fuzz_must(__real_op_http_open(&endpoint, NULL, &http));
	bool is_whole = fuzz_accepts(post(http, &reply));

	read_as_refusal(&reply);
	check_next_reply(http, in, second_size);
	op_http_close(http);
	return is_whole;
}
