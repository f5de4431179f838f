#include "libop/fleet/op_refusal.h"

#include "libutil/op_text.h"

enum {
	SEARCHED_BYTES = 32768, /* at the end; messages are cut at 16 KiB */
	SHOWN_BYTES = 400,
};

#define SHARD_CURE "every shard must answer: start it, or add a replica"
#define FULL_CURE "free some of the server's disk, or shorten the retention"

/* By the numbers in ClickHouse's ErrorCodes.cpp. Others are not retried. */
static const struct meaning {
	unsigned code;
	enum op_error_kind kind;
	const char *cure;
} meanings[] = {
	{ 3, OP_ERROR_BUSY, NULL }, /* unexpected end of file */
	{ 32, OP_ERROR_BUSY, NULL }, /* read after the end */
	{ 33, OP_ERROR_BUSY, NULL }, /* cannot read all data */
	{ 60, OP_ERROR_MISSING, "oppush --init creates the tables" },
	{ 75, OP_ERROR_BUSY, FULL_CURE },
	{ 81, OP_ERROR_MISSING, "oppush --init creates the database" },
	{ 159, OP_ERROR_BUSY, NULL }, /* timeout */
	{ 164, OP_ERROR_USAGE, "use an account that may write" },
	{ 198, OP_ERROR_BUSY, SHARD_CURE }, /* DNS */
	{ 201, OP_ERROR_BUSY, NULL }, /* quota */
	{ 202, OP_ERROR_BUSY, NULL }, /* too many queries */
	{ 203, OP_ERROR_BUSY, NULL }, /* no free connection */
	{ 209, OP_ERROR_BUSY, NULL }, /* socket timeout */
	{ 210, OP_ERROR_BUSY, NULL }, /* network */
	{ 225, OP_ERROR_BUSY, NULL }, /* no ZooKeeper */
	{ 236, OP_ERROR_BUSY, NULL }, /* aborted */
	{ 241, OP_ERROR_BUSY, "the server is short of memory" },
	{ 242, OP_ERROR_BUSY, NULL }, /* a replica is read-only */
	{ 243, OP_ERROR_BUSY, FULL_CURE },
	{ 252, OP_ERROR_BUSY, NULL }, /* too many parts */
	{ 279, OP_ERROR_BUSY, SHARD_CURE },
	{ 285, OP_ERROR_BUSY, NULL }, /* too few replicas */
	{ 319, OP_ERROR_BUSY, NULL }, /* unknown status of an insert */
	{ 369, OP_ERROR_BUSY, SHARD_CURE }, /* all replicas are stale */
	{ 394, OP_ERROR_BUSY, NULL }, /* cancelled, as by a shutdown */
	{ 425, OP_ERROR_BUSY, NULL }, /* a system call failed */
	{ 497, OP_ERROR_USAGE, "grant the account that right" },
	{ 519, OP_ERROR_BUSY, SHARD_CURE },
	{ 999, OP_ERROR_BUSY, NULL }, /* ZooKeeper */
	{ 1000, OP_ERROR_BUSY, NULL }, /* Poco: mostly the network */
};

/* Step to "Code: N" in @text, and return N; or 0. */
static unsigned find_code(struct op_reader *text)
{
	static const char label[] = "Code: ";
	size_t size = OP_MIN(op_reader_left(text), (size_t)SEARCHED_BYTES);
	const unsigned char *start =
		size ? memmem(text->end - size, size, label, strlen(label)) :
		       NULL;
	unsigned code = 0;

	if (!start)
		return 0;
	for (const unsigned char *at = start + strlen(label);
	     at < text->end && *at >= '0' && *at <= '9' && code < 100000; at++)
		code = code * 10 + (*at - '0');
	if (code)
		text->at = start;
	return code;
}

bool op_holds_exception(struct op_reader text)
{
	return find_code(&text);
}

static void blot_out(char *text, const char *secret)
{
	if (secret && *secret)
		while ((text = strstr(text, secret)))
			text = (char *)memset(text, '*', strlen(secret)) +
			       strlen(secret);
}

/* The start of @text on one line, without credentials. NULL without memory. */
static char *excerpt(const struct op_endpoint *endpoint, struct op_reader text)
{
	size_t size = OP_MIN(op_reader_left(&text), (size_t)SEARCHED_BYTES);
	char *line = strndup(size ? (const char *)text.at : "", size);

	if (!line)
		return NULL;
	blot_out(line, endpoint->password);
	char *end = strstr(line, "\r\n") ?: line + strlen(line);

	end = OP_MIN(end, line + OP_MIN(size, (size_t)SHOWN_BYTES));
	while (end > line && strchr(" \n.", end[-1]))
		end--;
	*end = '\0';
	for (char *at = line; (at = strchr(at, '\n'));)
		*at = ' ';
	return line;
}

static bool refuses_account(long status, unsigned code)
{
	return (code >= 192 && code <= 195) || code == 516 ||
	       (!code && (status == 401 || status == 403 || status == 407));
}

/* Not ClickHouse's own words, which may repeat our request and its headers. */
static struct op_error *foreign_reply(long status)
{
	bool passing = status >= 500 || status == 408 || status == 429;

	if (passing)
		return op_error_new(OP_ERROR_BUSY, "HTTP status %ld", status);
	return op_error_hint(
		status == 200 ?
			op_error_new(OP_ERROR_DATA,
				     "the reply is not the result asked for") :
			op_error_new(OP_ERROR_DATA, "HTTP status %ld", status),
		"check that the URL is that of ClickHouse's HTTP interface");
}

struct op_error *op_refusal(const struct op_endpoint *endpoint, long status,
			    struct op_reader text)
{
	unsigned code = find_code(&text);

	if (refuses_account(status, code))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "the user or password was refused"),
			"check the file that OPSCOPE_FLEET_CREDENTIALS names, or OPSCOPE_FLEET_USER and OPSCOPE_FLEET_PASSWORD");
	if (!code)
		return foreign_reply(status);
	op_auto(free) char *message = excerpt(endpoint, text);
	struct meaning meaning = { code, OP_ERROR_DATA, NULL };

	if (!message)
		return op_error_nomem();
	for (size_t i = 0; i < OP_COUNT_OF(meanings); i++)
		if (meanings[i].code == code)
			meaning = meanings[i];
	/* These name the account. */
	if (code == 164 || code == 201 || code == 497)
		blot_out(message, endpoint->user);
	struct op_error *err = op_error_new(meaning.kind, "%s", message);

	return meaning.cure ? op_error_hint(err, "%s", meaning.cure) : err;
}
