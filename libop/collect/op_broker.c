/* The asking side of op_broker.h. */
#include <errno.h>
#include <string.h>
#include <sys/time.h>

#include "libop/collect/op_broker_private.h"

/*
 * The start of a path, like "/mnt/nfs/", whose answer is still out. Each
 * image's search would otherwise wait for the same dead file system again.
 */
static struct stall {
	uint64_t serial; /* 0 if unused */
	char top[256];
} stalls[16];

static void note_stall(const struct op_question *asked)
{
	struct stall *stall = &stalls[asked->serial % OP_COUNT_OF(stalls)];
	const char *first = strchr(asked->path + 1, '/');
	const char *second = first ? strchr(first + 1, '/') : NULL;

	if (asked->kind != OP_BROKER_PATH || !second)
		return;
	stall->serial = asked->serial;
	snprintf(stall->top, sizeof(stall->top), "%.*s",
		 (int)(second + 1 - asked->path), asked->path);
}

static void end_stall(uint64_t serial)
{
	struct stall *stall = &stalls[serial % OP_COUNT_OF(stalls)];

	if (stall->serial == serial)
		stall->serial = 0;
}

static bool is_stalled(const struct op_question *asked)
{
	for (size_t i = 0; i < OP_COUNT_OF(stalls); i++)
		if (asked->kind == OP_BROKER_PATH && stalls[i].serial &&
		    op_starts_with(asked->path, stalls[i].top))
			return true;
	return false;
}

struct op_error *op_broker_connect(int *served, int *asking)
{
	const struct timeval patience = { OP_BROKER_PATIENCE_SECONDS, 0 };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return op_error_os(errno, "cannot connect to the broker");
	setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &patience,
		   sizeof(patience));
	setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &patience,
		   sizeof(patience));
	*served = ends[0];
	*asking = ends[1];
	return NULL;
}

/* False, with errno set, if none came. *@fd is what came with it, if any. */
static bool receive(int socket, struct op_answer *answer, int *fd)
{
	union op_descriptor_slot slot;
	struct iovec data = { answer, sizeof(*answer) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &slot,
				  .msg_controllen = sizeof(slot) };
	ssize_t size =
		TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	if (!size)
		errno = EPIPE;
	if (size > 0 && CMSG_FIRSTHDR(&message))
		memcpy(fd, CMSG_DATA(&slot.header), sizeof(*fd));
	return size > 0;
}

static void ask_other_process(int socket, struct op_question *asked,
			      struct op_answer *ret)
{
	static uint64_t serial;
	size_t size =
		offsetof(struct op_question, path) + strlen(asked->path) + 1;
	op_auto(fd) int fd = -1;

	ret->result = -ETIMEDOUT;
	if (is_stalled(asked))
		return;
	asked->serial = ++serial;
	bool connected =
		TEMP_FAILURE_RETRY(send(socket, asked, size, MSG_NOSIGNAL)) > 0;

	while (connected && (connected = receive(socket, ret, &fd)) &&
	       ret->serial != asked->serial) {
		end_stall(ret->serial);
		op_drop_fd(&fd);
	}
	if (!connected)
		ret->result = errno == EAGAIN ? -ETIMEDOUT : -errno;
	else if (ret->result >= 0 && op_asks_for_file(asked))
		ret->result = fd < 0 ? -EMFILE : op_take_fd(&fd);
	if (!connected && ret->result == -ETIMEDOUT)
		note_stall(asked);
}

/* The result, or -1 with errno set. */
static int ask(const struct op_broker *broker, struct op_question *asked,
	       struct op_answer *ret)
{
	static struct op_holdings own_holdings;

	/* Yama shows a command's memory to its parent, but not to a sibling. */
	if (broker->has_privilege ||
	    (asked->kind == OP_BROKER_CODE && broker->socket >= 0))
		ask_other_process(broker->socket, asked, ret);
	else
		op_broker_answer(&own_holdings, broker->root, asked, ret);
	if (ret->result >= 0)
		return ret->result;
	errno = -ret->result;
	return -1;
}

int op_broker_open(const struct op_broker *broker,
		   const struct op_broker_request *request)
{
	struct op_question asked = { .kind = request->file,
				     .tid = request->tid,
				     .start = request->start,
				     .end = request->end };
	struct op_answer answer;

	snprintf(asked.path, sizeof(asked.path), "%s",
		 request->path ? request->path : "");
	return ask(broker, &asked, &answer);
}

int op_broker_hold_tmp(const struct op_broker *broker, uint32_t tid)
{
	struct op_question asked = { .kind = OP_BROKER_HOLD_TMP, .tid = tid };
	struct op_answer answer;

	return ask(broker, &asked, &answer);
}

void op_broker_release_tmp(const struct op_broker *broker, int *held)
{
	struct op_question asked = { .kind = OP_BROKER_RELEASE_TMP,
				     .start = *held };
	struct op_answer answer;

	if (*held >= 0)
		ask(broker, &asked, &answer);
	*held = -1;
}

bool op_broker_read_code(const struct op_broker *broker, uint32_t tid,
			 uint64_t address, unsigned char block[OP_CODE_BLOCK])
{
	struct op_question asked = { .kind = OP_BROKER_CODE,
				     .tid = tid,
				     .start = address };
	struct op_answer answer;

	if (ask(broker, &asked, &answer) < 0)
		return false;
	memcpy(block, answer.code, OP_CODE_BLOCK);
	return true;
}

static int open_for_procfs(void *context, uint32_t tid, enum op_proc_file file)
{
	const struct op_broker_request request = {
		.file = file == OP_PROC_MAPS ? OP_BROKER_MAPS :
					       OP_BROKER_EXECUTABLE,
		.tid = tid,
	};

	return op_broker_open(context, &request);
}

struct op_proc_opener op_broker_opener(const struct op_broker *broker)
{
	return (struct op_proc_opener){ open_for_procfs, (void *)broker };
}

static int open_for_search(const void *context, const char *path)
{
	const struct op_broker_request request = { .file = OP_BROKER_PATH,
						   .path = path };

	return op_broker_open(context, &request);
}

struct op_search op_broker_search(const struct op_broker *broker,
				  const struct op_search *search)
{
	struct op_search brokered = *search;

	if (broker->has_privilege) {
		brokered.open = open_for_search;
		brokered.opener = broker;
	}
	return brokered;
}
