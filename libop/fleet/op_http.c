#include "libop/fleet/op_http.h"

#ifdef HAVE_CURL
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#include "libutil/op_text.h"
#include "libutil/op_time.h"
#include "libutil/op_units.h"

#define MAX_REPLY_MIB (sizeof(size_t) > 4 ? 8192U : 512U)
#define UNPACKED_AT_ONCE 65536U
#define CONNECT_TIME (10 * OP_SECOND)
/* So that a server cannot hold us for ever with a byte now and then. */
#define TIMEOUTS_PER_EXCHANGE 10

struct op_http {
	const struct op_endpoint *endpoint;
	const volatile sig_atomic_t *stop;
	void *library;
	CURL *curl;
	struct curl_slist *headers[OP_BODY_KINDS];
	char detail[CURL_ERROR_SIZE];

	struct op_exchange *exchange;
	struct op_error *failure; /* why a callback gave up */
	bool has_end; /* the reply's headers tell where it ends */
	bool is_gzipped, gzip_ended;
	z_stream gzip;
	int64_t began, last_moved;
	curl_off_t moved;
};

/* Linking libcurl would triple the time of a small local report. */
#define CALL(http, function) \
	((typeof(&(function)))dlsym((http)->library, #function))
#define SET(http, option, value) \
	CALL(http, curl_easy_setopt)((http)->curl, CURLOPT_##option, value)
#define GET(http, info, ret) \
	CALL(http, curl_easy_getinfo)((http)->curl, CURLINFO_##info, ret)

static struct op_error *make_room(struct op_buffer *reply, size_t size)
{
	if ((reply->count + size) >> 20 < MAX_REPLY_MIB)
		return op_vector_reserve(reply, size);
	return op_error_hint(op_error_new(OP_ERROR_DATA,
					  "the reply exceeds %u MiB",
					  MAX_REPLY_MIB),
			     "ask for less time or fewer hosts");
}

/* libcurl could do this, but takes a stream that stops short for a whole one.
 */
static struct op_error *unpack(struct op_http *http, const void *data,
			       size_t size)
{
	struct op_buffer *reply = http->exchange->reply;
	z_stream *stream = &http->gzip;

	stream->next_in = data;
	stream->avail_in = size;
	do {
		OP_TRY(make_room(reply, UNPACKED_AT_ONCE));
		stream->next_out = reply->items + reply->count;
		stream->avail_out = UNPACKED_AT_ONCE;
		int result = inflate(stream, Z_NO_FLUSH);

		reply->count += UNPACKED_AT_ONCE - stream->avail_out;
		http->gzip_ended = result == Z_STREAM_END;
		if (http->gzip_ended ? stream->avail_in :
				       result != Z_OK && result != Z_BUF_ERROR)
			return op_error_new(OP_ERROR_BUSY,
					    "the compressed reply is damaged");
	} while (!http->gzip_ended && (stream->avail_in || !stream->avail_out));
	return NULL;
}

static size_t on_data(char *data, size_t one, size_t size, void *context)
{
	struct op_http *http = context;
	struct op_buffer *reply = http->exchange->reply;

	if (http->is_gzipped)
		http->failure = unpack(http, data, size);
	else
		http->failure = make_room(reply, size) ?:
					op_buffer_append(reply, data, size);
	return http->failure ? 0 : one * size;
}

static bool begins(const char *line, size_t size, const char *start)
{
	return size >= strlen(start) &&
	       !strncasecmp(line, start, strlen(start));
}

static size_t on_header(char *line, size_t one, size_t size, void *context)
{
	struct op_http *http = context;

	if (begins(line, size, "HTTP/"))
		http->has_end = !begins(line, size, "HTTP/1");
	if (begins(line, size, "Content-Length:") ||
	    (begins(line, size, "Transfer-Encoding:") &&
	     memmem(line, size, "chunked", strlen("chunked"))))
		http->has_end = true;
	if (begins(line, size, "Content-Encoding: gzip"))
		http->is_gzipped = true;
	if (begins(line, size, "X-ClickHouse-Exception-Code:"))
		http->exchange->has_exception = true;
	return one * size;
}

static int on_progress(void *context, curl_off_t to_receive,
		       curl_off_t received, curl_off_t to_send, curl_off_t sent)
{
	struct op_http *http = context;
	int64_t now = op_now(CLOCK_MONOTONIC), limit = http->endpoint->timeout;

	(void)to_receive, (void)to_send;
	if (received + sent != http->moved)
		http->last_moved = now;
	http->moved = received + sent;
	if (http->failure)
		return 1;
	if (http->stop && *http->stop)
		http->failure = op_error_os(EINTR, "gave up");
	else if (now - http->last_moved > limit ||
		 (now - http->began) / TIMEOUTS_PER_EXCHANGE > limit)
		http->failure = op_error_hint(
			op_error_new(OP_ERROR_BUSY, "no answer within %s",
				     op_duration_text(limit).text),
			"if the server is only slow, raise OPSCOPE_FLEET_TIMEOUT");
	return http->failure != NULL;
}

static bool add_header(struct op_http *http, struct curl_slist **list,
		       const char *header)
{
	struct curl_slist *longer =
		CALL(http, curl_slist_append)(*list, header);

	*list = longer ?: *list;
	return longer;
}

static bool add_headers(struct op_http *http, enum op_body_kind kind)
{
	struct curl_slist **list = &http->headers[kind];
	const char *type =
		kind == OP_BODY_FORM ?
			"Content-Type: multipart/form-data; boundary=" OP_FORM_BOUNDARY :
			"Content-Type: application/octet-stream";

	return add_header(http, list, "Expect:") &&
	       add_header(http, list, "Accept:") &&
	       add_header(http, list, type) &&
	       (http->endpoint->is_local ||
		add_header(http, list, "Accept-Encoding: gzip"));
}

/* libcurl verifies certificates and names, and follows no redirection. */
static bool set_options(struct op_http *http)
{
	const struct op_endpoint *to = http->endpoint;

	if (to->ca_file &&
	    (SET(http, CAINFO, to->ca_file) || SET(http, CAPATH, NULL)))
		return false;
	if (to->user && (SET(http, USERNAME, to->user) ||
			 SET(http, PASSWORD, to->password ?: "")))
		return false;
	if (to->is_local && SET(http, NOPROXY, "*"))
		return false;
	return !(SET(http, ERRORBUFFER, http->detail) ||
		 SET(http, SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) ||
		 SET(http, USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION) ||
		 SET(http, TCP_KEEPALIVE, 1L) || SET(http, MAXCONNECTS, 1L) ||
		 SET(http, CONNECTTIMEOUT, (long)(CONNECT_TIME / OP_SECOND)) ||
		 SET(http, BUFFERSIZE, 256L * 1024) ||
		 SET(http, WRITEFUNCTION, on_data) ||
		 SET(http, WRITEDATA, http) ||
		 SET(http, HEADERFUNCTION, on_header) ||
		 SET(http, HEADERDATA, http) ||
		 SET(http, XFERINFOFUNCTION, on_progress) ||
		 SET(http, XFERINFODATA, http) || SET(http, NOPROGRESS, 0L));
}

static struct op_error *load(struct op_http *http)
{
	http->library = dlopen("libcurl.so.4", RTLD_LAZY);
	if (!http->library)
		return op_error_hint(op_error_new(OP_ERROR_USAGE,
						  "a fleet needs libcurl: %s",
						  dlerror()),
				     "install libcurl4");
	http->curl = CALL(http, curl_easy_init)();
	if (!http->curl || inflateInit2(&http->gzip, 16 + MAX_WBITS) != Z_OK)
		return op_error_nomem();
	for (int kind = 0; kind < OP_BODY_KINDS; kind++)
		if (!add_headers(http, kind))
			return op_error_nomem();
	if (!set_options(http))
		return op_error_new(OP_ERROR_USAGE, "this libcurl lacks TLS");
	return NULL;
}

struct op_error *op_http_open(const struct op_endpoint *endpoint,
			      const volatile sig_atomic_t *stop,
			      struct op_http **ret)
{
	struct op_http *http = malloc(sizeof(*http));

	if (!http)
		return op_error_nomem();
	*http = (struct op_http){ .endpoint = endpoint, .stop = stop };
	struct op_error *err = load(http);

	if (err)
		op_http_close(http);
	else
		*ret = http;
	return err;
}

void op_http_close(struct op_http *http)
{
	if (http && http->library) {
		inflateEnd(&http->gzip);
		CALL(http, curl_easy_cleanup)(http->curl);
		for (int kind = 0; kind < OP_BODY_KINDS; kind++)
			CALL(http, curl_slist_free_all)(http->headers[kind]);
	}
	free(http);
}

void op_http_leave_signals(struct op_http *http)
{
	if (http)
		SET(http, NOSIGNAL, 1L);
}

static struct op_error *explain(struct op_http *http, CURLcode code)
{
	const char *detail = *http->detail ?
				     http->detail :
				     CALL(http, curl_easy_strerror)(code);

	switch (code) {
	case CURLE_OUT_OF_MEMORY:
		return op_error_nomem();
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "%s", detail),
			"use the name in the server's certificate, and name a private authority's certificate in OPSCOPE_FLEET_CA");
	case CURLE_URL_MALFORMAT:
	case CURLE_UNSUPPORTED_PROTOCOL:
		return op_error_new(OP_ERROR_USAGE, "%s", detail);
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_CONNECT:
	case CURLE_SSL_CONNECT_ERROR:
		return op_error_hint(
			op_error_new(OP_ERROR_BUSY, "%s", detail),
			"check that ClickHouse runs there; its ports are usually 8123 for http:// and 8443 for https://");
	default:
		return op_error_new(OP_ERROR_BUSY, "the exchange broke off: %s",
				    detail);
	}
}

static void count_traffic(struct op_http *http, struct op_traffic *traffic)
{
	long request = 0, headers = 0;
	curl_off_t sent = 0, received = 0;

	GET(http, REQUEST_SIZE, &request);
	GET(http, HEADER_SIZE, &headers);
	GET(http, SIZE_UPLOAD_T, &sent);
	GET(http, SIZE_DOWNLOAD_T, &received);
	GET(http, RESPONSE_CODE, &http->exchange->status);
	http->exchange->was_sent = request || sent;
	traffic->requests++;
	/* Whether the request's size includes its body varies. */
	traffic->sent += request > sent ? request : request + sent;
	traffic->received += headers + received;
}

struct op_error *op_http_post(struct op_http *http,
			      struct op_exchange *exchange,
			      struct op_traffic *traffic)
{
	op_auto(free) char *url =
		op_format("%s?%s", http->endpoint->url, exchange->parameters);

	exchange->reply->count = 0;
	exchange->status = 0;
	exchange->was_sent = exchange->has_exception = false;
	http->exchange = exchange;
	http->has_end = http->is_gzipped = http->gzip_ended = false;
	inflateReset(&http->gzip);
	http->began = http->last_moved = op_now(CLOCK_MONOTONIC);
	*http->detail = '\0';
	/* libcurl sends again by itself if a kept connection gives no reply. */
	if (!url || SET(http, URL, url) ||
	    SET(http, FRESH_CONNECT, (long)exchange->at_most_once) ||
	    SET(http, HTTPHEADER, http->headers[exchange->kind]) ||
	    SET(http, POSTFIELDSIZE_LARGE, (curl_off_t)exchange->size) ||
	    SET(http, POSTFIELDS, exchange->body ?: ""))
		return op_error_nomem();
	CURLcode code = CALL(http, curl_easy_perform)(http->curl);

	count_traffic(http, traffic);
	if (http->failure)
		return op_take(&http->failure);
	if (code)
		return explain(http, code);
	if (http->gzip.total_in && !http->gzip_ended)
		return op_error_new(OP_ERROR_BUSY,
				    "the compressed reply is cut");
	if (!http->has_end && exchange->status == 200)
		return op_error_hint(
			op_error_new(
				OP_ERROR_DATA,
				"the reply does not say where it ends, so it may be cut"),
			"have the proxy before ClickHouse speak HTTP/1.1");
	return NULL;
}
#else
static struct op_error *left_out(void)
{
	return op_error_new(
		OP_ERROR_USAGE,
		"this build has no fleet: it was made without libcurl");
}

struct op_error *op_http_open(const struct op_endpoint *endpoint,
			      const volatile sig_atomic_t *stop,
			      struct op_http **ret)
{
	(void)endpoint, (void)stop, (void)ret;
	return left_out();
}

void op_http_close(struct op_http *http)
{
	(void)http;
}

void op_http_leave_signals(struct op_http *http)
{
	(void)http;
}

struct op_error *op_http_post(struct op_http *http,
			      struct op_exchange *exchange,
			      struct op_traffic *traffic)
{
	(void)http, (void)exchange, (void)traffic;
	return left_out();
}
#endif
