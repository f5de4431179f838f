#include "daemon/service/journal.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>

#include "libutil/op_text.h"
#include "libutil/op_time.h"

enum {
	BURST = 50, /* lines of one priority */
	/* Even with each byte escaped, a line is one atomic write to a pipe. */
	MAX_MESSAGE = (PIPE_BUF - 16) / 4,
};

/* After a burst: one line in this time. */
static const int64_t line_interval = 10 * OP_SECOND;

/* One for each priority, so that no flood of warnings hides a reload's error.
 */
struct channel {
	int64_t paid_until;
	uint64_t left_out;
};

static struct channel *channels;
static bool on_terminal;

struct op_error *journal_open(void)
{
	void *shared =
		mmap(NULL, (LOG_DEBUG + 1) * sizeof(*channels),
		     PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return op_error_nomem();
	channels = shared;
	on_terminal = isatty(STDERR_FILENO);
	return NULL;
}

static bool admit(struct channel *channel)
{
	int64_t now = op_now(CLOCK_MONOTONIC);
	int64_t paid_until = OP_MAX(channel->paid_until, now);

	if (paid_until > now + (BURST - 1) * line_interval)
		return false;
	channel->paid_until = paid_until + line_interval;
	return true;
}

static bool write_line(int priority, const char *message)
{
	struct pollfd room = { STDERR_FILENO, POLLOUT, 0 };
	char cut[MAX_MESSAGE], line[PIPE_BUF];
	op_auto(file) FILE *out = fmemopen(line, sizeof(line), "w");

	if (!out)
		return false;
	snprintf(cut, sizeof(cut), "%s", message);
	if (!on_terminal)
		fprintf(out, "<%d>", priority);
	op_write_printable(out, cut);
	fputs(strlen(message) < sizeof(cut) ? "\n" : "...\n", out);
	return !fflush(out) && poll(&room, 1, 0) > 0 &&
	       write(STDERR_FILENO, line, ftell(out)) > 0;
}

static void log_message(void *context, const char *message)
{
	int priority = *(const int *)context;
	struct channel *channel = &channels[priority];
	bool admitted = admit(channel);
	char note[64];

	snprintf(note, sizeof(note), "messages left out: %llu",
		 (unsigned long long)channel->left_out);
	if (admitted && channel->left_out && write_line(priority, note))
		channel->left_out = 0;
	if (!admitted || !write_line(priority, message))
		channel->left_out++;
}

const struct op_notifier journal_error = { log_message, &(int){ LOG_ERR } };
const struct op_notifier journal_warning = { log_message,
					     &(int){ LOG_WARNING } };
const struct op_notifier journal_info = { log_message, &(int){ LOG_INFO } };

/* Not libsystemd's call, which would load six libraries into a root process. */
void journal_tell_state(const char *state, const char *status)
{
	const char *name = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char text[PIPE_BUF];

	if (!name || strlen(name) >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, name, strlen(name));
	if (*name == '@')
		address.sun_path[0] = '\0';
	op_auto(fd) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	op_auto(file) FILE *out = fmemopen(text, sizeof(text), "w");

	if (fd < 0 || !out)
		return;
	/* MONOTONIC_USEC is how Type=notify-reload knows that it is its reload.
	 */
	fprintf(out, "%s\nMONOTONIC_USEC=%lld\nSTATUS=", state,
		(long long)(op_now(CLOCK_MONOTONIC) / 1000));
	op_write_printable(out, status);
	fflush(out);
	sendto(fd, text, strnlen(text, sizeof(text)), MSG_NOSIGNAL,
	       (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + strlen(name));
}
