/*
 * The threads that answer one collector. One more is always waiting, for the
 * request after one that never returns. The last to leave frees all.
 */
#include <errno.h>
#include <linux/close_range.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

#include "libop/collect/op_broker_private.h"

enum {
	MAX_THREADS = 64,
	STACK_SIZE = 256 << 10
};

struct server {
	int socket;
	atomic_int threads, idle;
	struct op_holdings holdings;
};

static void send_answer(int socket, const struct op_question *asked,
			struct op_answer *answer)
{
	bool has_code = asked->kind == OP_BROKER_CODE && !answer->result;
	op_auto(fd) int fd = op_asks_for_file(asked) ? answer->result : -1;
	union op_descriptor_slot slot = { .bytes = {} };
	struct iovec data = { answer, offsetof(struct op_answer, code) +
					      (has_code ? OP_CODE_BLOCK : 0) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (fd >= 0) {
		slot.header.cmsg_len = CMSG_LEN(sizeof(fd));
		slot.header.cmsg_level = SOL_SOCKET;
		slot.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&slot.header), &fd, sizeof(fd));
		message.msg_control = &slot;
		message.msg_controllen = sizeof(slot);
	}
	if (sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0 ||
	    fd < 0)
		return;
	/* Too many descriptors are in flight; the asker must not wait. */
	answer->result = -errno;
	send(socket, answer, data.iov_len, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Returns an errno, or 0. Signals are for the main thread. */
static int start_thread(void *(*run)(void *), void *context)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	int code = pthread_create(&thread, &attributes, run, context);

	pthread_attr_destroy(&attributes);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return code;
}

static void *serve(void *context);

static void add_thread(struct server *server)
{
	server->idle++;
	if (++server->threads <= MAX_THREADS && !start_thread(serve, server))
		return;
	server->threads--;
	server->idle--;
}

static bool answer_one(struct server *server)
{
	struct op_question asked = {};
	struct op_answer answer;

	if (TEMP_FAILURE_RETRY(
		    recv(server->socket, &asked, sizeof(asked) - 1, 0)) <= 0)
		return false;
	if (!--server->idle)
		add_thread(server);
	op_broker_answer(&server->holdings, "", &asked, &answer);
	server->idle++;
	send_answer(server->socket, &asked, &answer);
	return true;
}

static void *serve(void *context)
{
	struct server *server = context;

	while (answer_one(server))
		;
	if (--server->threads)
		return NULL;
	op_holdings_clear(&server->holdings);
	close(server->socket);
	free(server);
	return NULL;
}

struct launch {
	struct server *server;
	bool is_apart;
	sem_t done;
};

/*
 * With a table of descriptors of their own, these threads pass none on to the
 * next collector, and one that hangs keeps neither the lock nor the events.
 * Before Linux 5.9 they share the process's.
 */
static void *begin(void *context)
{
	struct launch *launch = context;
	struct server *server = launch->server;
	unsigned socket = server->socket;

	launch->is_apart =
		!syscall(SYS_close_range, socket + 1, ~0U, CLOSE_RANGE_UNSHARE);
	if (launch->is_apart && socket)
		syscall(SYS_close_range, 0, socket - 1, 0);
	sem_post(&launch->done);
	return serve(server);
}

struct op_error *op_broker_serve(int socket)
{
	op_auto(fd) int ours = socket;
	struct launch launch = { .server = malloc(sizeof(struct server)) };

	if (!launch.server)
		return op_error_nomem();
	*launch.server =
		(struct server){ .socket = socket, .threads = 1, .idle = 1 };
	sem_init(&launch.done, 0, 0);
	int code = start_thread(begin, &launch);

	if (code) {
		free(launch.server);
		return op_error_os(code, "cannot start a thread");
	}
	TEMP_FAILURE_RETRY(sem_wait(&launch.done));
	if (!launch.is_apart)
		op_take_fd(&ours);
	return NULL;
}
