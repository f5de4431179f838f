#include "libop/fleet/op_endpoint.h"

#include <arpa/inet.h>
#include <errno.h>

#include "libutil/op_file.h"
#include "libutil/op_text.h"
#include "libutil/op_time.h"
#include "libutil/op_units.h"

#define DATABASE_PARAMETER "?database="
#define WHERE_CREDENTIALS_GO                                                   \
	"put USER:PASSWORD in the file that OPSCOPE_FLEET_CREDENTIALS names, " \
	"or set OPSCOPE_FLEET_USER and OPSCOPE_FLEET_PASSWORD"

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static struct op_error *copy(const char *text, char **ret)
{
	return text && !(*ret = strdup(text)) ? op_error_nomem() : NULL;
}

static bool is_loopback(const char *authority)
{
	char host[16] = "";
	size_t length = strcspn(authority, ":/?");
	struct in_addr address;

	if (length < sizeof(host))
		memcpy(host, authority, length);
	if (inet_pton(AF_INET, host, &address) == 1)
		return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
	return !strcasecmp(host, "localhost") ||
	       op_starts_with(authority, "[::1]");
}

static bool has_tls(const char *url)
{
	return !strncasecmp(url, "https://", strlen("https://"));
}

/* "user:password" with its "@host" forgotten must not be shown as a port. */
static bool is_authority(const char *authority)
{
	const char *at =
		authority + strcspn(authority, *authority == '[' ? "]" : ":/?");

	if (at == authority)
		return false;
	at += *at == ']';
	if (*at == ':')
		at += 1 + strspn(at + 1, "0123456789");
	return !*at || *at == '/' || *at == '?';
}

/* A URL that is refused may hold a password, so no message repeats it. */
static struct op_error *bad_url(const char *fault, const char *cure)
{
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "the fleet's URL %s", fault), "%s",
		cure);
}

static struct op_error *read_url(const char *url, struct op_endpoint *endpoint)
{
	const char *form = "write it like https://HOST:8443 or "
			   "http://HOST:8123/?database=NAME";
	const char *parameters = url + strcspn(url, "?#");

	if (strchr(url, '@') || strcasestr(parameters, "password=") ||
	    strcasestr(parameters, "user="))
		return bad_url(
			"holds credentials, which other users can see in a command line",
			WHERE_CREDENTIALS_GO);
	if (!has_tls(url) && strncasecmp(url, "http://", strlen("http://")))
		return bad_url("starts with neither https:// nor http://",
			       form);
	const char *authority = strstr(url, "//") + 2;

	if (!is_authority(authority))
		return bad_url("has no valid host and port", form);
	if (*parameters &&
	    !(op_starts_with(parameters, DATABASE_PARAMETER) &&
	      op_sql_is_name(parameters + strlen(DATABASE_PARAMETER))))
		return bad_url(
			"takes one parameter, a database named in letters, digits and _",
			form);
	endpoint->is_local = is_loopback(authority);
	endpoint->url = strndup(url, parameters - url);
	if (!endpoint->url)
		return op_error_nomem();
	return copy(*parameters ? strchr(parameters, '=') + 1 : "opscope",
		    &endpoint->database);
}

static struct op_error *split_credentials(char *text, const char *path,
					  struct op_endpoint *endpoint)
{
	if (op_starts_with(text, "\xef\xbb\xbf"))
		text += 3;
	text += strspn(text, " \t\r\n");
	char *end = text + strcspn(text, "\r\n");
	char *colon = memchr(text, ':', end - text);

	if (!colon || colon == text || end[strspn(end, " \t\r\n")])
		return op_error_new(OP_ERROR_USAGE,
				    "%s must hold one line, USER:PASSWORD",
				    path);
	*colon = *end = '\0';
	OP_TRY(copy(text, &endpoint->user));
	return copy(colon + 1, &endpoint->password);
}

/* It may be a pipe, as from a password manager. */
static struct op_error *read_credentials(const char *path,
					 struct op_endpoint *endpoint)
{
	if (!path) {
		const char *password = variable("OPSCOPE_FLEET_PASSWORD");

		OP_TRY(copy(password, &endpoint->password));
		return copy(variable("OPSCOPE_FLEET_USER") ?:
				    password		   ? "default" :
							     NULL,
			    &endpoint->user);
	}
	op_auto(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	op_auto(vector) struct op_buffer text = {};
	const char *name = "the file of credentials";

	/* What stands in place of the path may be the password itself. */
	if (fd < 0)
		return op_error_os(errno, "cannot open %s", name);
	OP_TRY(op_read_all(fd, name, 4096, &text));
	return split_credentials((char *)text.items, path, endpoint);
}

static struct op_error *check_secrecy(const struct op_endpoint *endpoint)
{
	if (!endpoint->password || !*endpoint->password || endpoint->is_local ||
	    has_tls(endpoint->url) ||
	    !strcmp(variable("OPSCOPE_FLEET_PLAIN_HTTP") ?: "", "1"))
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE,
			     "the password would go to %s unencrypted",
			     endpoint->url),
		"use https://, or set OPSCOPE_FLEET_PLAIN_HTTP=1 if the network is private");
}

static struct op_error *read_limits(const struct op_clickhouse_options *options,
				    struct op_endpoint *endpoint)
{
	uint64_t attempts = options->attempts;

	if (!attempts &&
	    (!op_parse_number(variable("OPSCOPE_FLEET_ATTEMPTS") ?: "4", 10,
			      &attempts) ||
	     attempts < 1 || attempts > 100))
		return op_error_new(
			OP_ERROR_USAGE,
			"OPSCOPE_FLEET_ATTEMPTS must be a number from 1 to 100");
	endpoint->attempts = attempts;
	endpoint->timeout = options->timeout;
	if (!endpoint->timeout &&
	    (op_failed(op_parse_duration(variable("OPSCOPE_FLEET_TIMEOUT") ?:
									     "2m",
					 &endpoint->timeout)) ||
	     endpoint->timeout <= 0))
		return op_error_new(
			OP_ERROR_USAGE,
			"OPSCOPE_FLEET_TIMEOUT must be a duration, like 30s or 5m");
	return NULL;
}

struct op_error *op_endpoint_read(const struct op_clickhouse_options *options,
				  struct op_endpoint *ret)
{
	OP_TRY(read_url(options->url, ret));
	OP_TRY(read_credentials(options->credentials_file ?:
					variable("OPSCOPE_FLEET_CREDENTIALS"),
				ret));
	OP_TRY(check_secrecy(ret));
	OP_TRY(copy(options->ca_file ?: variable("OPSCOPE_FLEET_CA"),
		    &ret->ca_file));
	if (ret->ca_file && access(ret->ca_file, R_OK))
		return op_error_os(errno, "cannot read the CA certificate %s",
				   ret->ca_file);
	return read_limits(options, ret);
}

void op_endpoint_clear(struct op_endpoint *endpoint)
{
	if (endpoint->password)
		explicit_bzero(endpoint->password, strlen(endpoint->password));
	free(endpoint->url);
	free(endpoint->database);
	free(endpoint->user);
	free(endpoint->password);
	free(endpoint->ca_file);
	*endpoint = (struct op_endpoint){};
}
