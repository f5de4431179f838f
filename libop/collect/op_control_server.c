/*
 * The answering end of the control socket.
 *
 * The process that listens is not the one that serves, and the one that serves
 * may be replaced. They share the epoll set, but a client leaves it when its
 * only descriptor closes, so a server that dies leaves nothing behind.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "libop/collect/op_control_wire.h"
#include "libutil/op_time.h"

enum {
	MAX_CLIENTS = 16,
	REQUEST_SECONDS = 5, /* from connecting to asking */
};

struct client {
	int fd;
	int64_t deadline;
};

struct op_control_server {
	int dir; /* the caller's */
	int listener, timer, epoll;
	uid_t owner; /* whatever user the serving process becomes */
	struct client clients[MAX_CLIENTS]; /* yet to ask; oldest first */
	size_t client_count;
};

static bool watch(const struct op_control_server *server, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return fd >= 0 && !epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd, &event);
}

static bool open_descriptors(struct op_control_server *server)
{
	struct sockaddr_un address = op_control_address(server->dir);

	server->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (server->epoll < 0)
		return false;
	server->timer =
		timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (!watch(server, server->timer))
		return false;
	/* We hold the lock, so any socket there is a dead daemon's. */
	unlinkat(server->dir, OP_CONTROL_SOCKET, 0);
	server->listener = socket(
		AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	/* bind() gives the file the socket's mode. */
	return server->listener >= 0 && !fchmod(server->listener, 0600) &&
	       !bind(server->listener, (struct sockaddr *)&address,
		     sizeof(address)) &&
	       !listen(server->listener, SOMAXCONN) &&
	       watch(server, server->listener);
}

struct op_error *op_control_listen(int dir, struct op_control_server **ret)
{
	op_auto(control_server) struct op_control_server *server =
		malloc(sizeof(*server));

	if (!server)
		return op_error_nomem();
	*server = (struct op_control_server){ .dir = dir,
					      .listener = -1,
					      .timer = -1,
					      .epoll = -1,
					      .owner = geteuid() };
	if (!open_descriptors(server))
		return op_error_os(
			errno,
			"cannot create the socket '%s' in the session directory",
			OP_CONTROL_SOCKET);
	*ret = op_take(&server);
	return NULL;
}

static void remove_client(struct op_control_server *server, size_t at)
{
	struct client *client = &server->clients[at];

	/* A child that was forked meanwhile may hold a copy. */
	epoll_ctl(server->epoll, EPOLL_CTL_DEL, client->fd, NULL);
	close(client->fd);
	server->client_count--;
	memmove(client, client + 1,
		(server->client_count - at) * sizeof(*client));
}

void op_control_hang_up(struct op_control_server *server)
{
	while (server->client_count)
		remove_client(server, 0);
}

void op_control_close(struct op_control_server *server)
{
	if (!server)
		return;
	unlinkat(server->dir, OP_CONTROL_SOCKET, 0);
	op_control_hang_up(server);
	op_drop_fd(&server->listener);
	op_drop_fd(&server->timer);
	op_drop_fd(&server->epoll);
	free(server);
}

int op_control_fd(const struct op_control_server *server)
{
	return server->epoll;
}

/* Destroys @err. The only packet on a connection always finds room. */
static void send_reply(int fd, struct op_daemon_state state,
		       struct op_error *err)
{
	struct op_control_reply reply = { .state = state,
					  .failed = err != NULL };

	if (err) {
		reply.kind = err->kind;
		reply.os_code = err->os_code;
		snprintf(reply.message, sizeof(reply.message), "%s",
			 err->message);
		snprintf(reply.hint, sizeof(reply.hint), "%s",
			 err->hint ? err->hint : "");
	}
	op_error_destroy(err);
	send(fd, &reply, sizeof(reply), MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* False if the client has yet to ask. */
static bool answer(int fd, op_control_handler *handler, void *context)
{
	struct op_control_request request;
	struct op_daemon_state state = { 0 };
	ssize_t size = recv(fd, &request, sizeof(request), MSG_TRUNC);

	if (size <= 0)
		return !size || errno != EAGAIN;
	bool valid = size == sizeof(request) &&
		     request.action < OP_CONTROL_ACTIONS &&
		     memchr(request.name, '\0', sizeof(request.name));
	struct op_error *err =
		valid ? handler(context, &request, &state) :
			op_error_new(
				OP_ERROR_DATA,
				"the daemon does not understand the request");

	send_reply(fd, state, err);
	return true;
}

static bool admit(const struct op_control_server *server, int fd)
{
	uid_t uid = op_control_peer(fd).uid;

	if (uid == 0 || uid == server->owner)
		return true;
	send_reply(fd, (struct op_daemon_state){ 0 },
		   op_error_os(EPERM, "the daemon is another user's"));
	return false;
}

/* With the table full, the client that has stalled longest makes way. */
static void keep_waiting(struct op_control_server *server, int *fd)
{
	if (!watch(server, *fd))
		return;
	if (server->client_count == MAX_CLIENTS) {
		send_reply(server->clients[0].fd, (struct op_daemon_state){ 0 },
			   op_error_new(OP_ERROR_BUSY,
					"the daemon has too many clients"));
		remove_client(server, 0);
	}
	server->clients[server->client_count++] =
		(struct client){ op_take_fd(fd),
				 op_now(CLOCK_MONOTONIC) +
					 REQUEST_SECONDS * OP_SECOND };
}

/*
 * A bounded number at a time, so that the rings are drained in between. False
 * if one has to wait for a descriptor, or for memory.
 */
static bool accept_clients(struct op_control_server *server,
			   op_control_handler *handler, void *context)
{
	for (int i = 0; i < MAX_CLIENTS; i++) {
		op_auto(fd) int fd = accept4(server->listener, NULL, NULL,
					     SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return errno == EAGAIN;
		if (admit(server, fd) && !answer(fd, handler, context))
			keep_waiting(server, &fd);
	}
	return true;
}

static bool has_expired(const struct client *client)
{
	if (op_now(CLOCK_MONOTONIC) < client->deadline)
		return false;
	send_reply(client->fd, (struct op_daemon_state){ 0 },
		   op_error_os(ETIMEDOUT, "the daemon got no request"));
	return true;
}

/* Setting a timer also clears its readiness. */
static void set_timer(const struct op_control_server *server, bool soon)
{
	int64_t next = server->client_count ? server->clients[0].deadline : 0;

	if (soon)
		next = op_now(CLOCK_MONOTONIC) + 100 * OP_MILLISECOND;
	struct itimerspec when = { .it_value = { next / OP_SECOND,
						 next % OP_SECOND } };

	timerfd_settime(server->timer, TFD_TIMER_ABSTIME, &when, NULL);
}

void op_control_serve(struct op_control_server *server,
		      op_control_handler *handler, void *context)
{
	for (size_t at = 0; at < server->client_count;) {
		const struct client *client = &server->clients[at];

		if (answer(client->fd, handler, context) || has_expired(client))
			remove_client(server, at);
		else
			at++;
	}
	bool accepts = accept_clients(server, handler, context);

	/* Or a client that cannot be accepted would keep us spinning. */
	epoll_ctl(server->epoll, EPOLL_CTL_MOD, server->listener,
		  &(struct epoll_event){ .events = accepts ? EPOLLIN : 0 });
	set_timer(server, !accepts);
}
