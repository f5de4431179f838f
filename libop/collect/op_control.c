/* The asking end of the control socket. */
#include <errno.h>
#include <fcntl.h>

#include "libop/collect/op_control_wire.h"

static bool daemon_is_gone(int code)
{
	return code == ENOENT || code == ENOTDIR || code == ECONNREFUSED ||
	       code == ECONNRESET || code == EPIPE;
}

static struct op_error *failure(int code, const char *session_dir)
{
	if (daemon_is_gone(code))
		return NULL;
	if (code == EAGAIN)
		return op_error_hint(
			op_error_os(ETIMEDOUT,
				    "the daemon of %s does not answer",
				    session_dir),
			"opcontrol --shutdown ends it");
	return op_error_os(code, "cannot reach the daemon of %s", session_dir);
}

/* Root may steer anyone's daemon, and so treats every reply as untrusted. */
static struct op_error *check_daemon(struct ucred peer, const char *session_dir)
{
	if (peer.uid == 0 || peer.uid == geteuid() || geteuid() == 0)
		return NULL;
	return op_error_os(EPERM, "the daemon of %s belongs to user %u",
			   session_dir, peer.uid);
}

static struct op_error *error_in(struct op_control_reply *reply)
{
	if (!reply->failed)
		return NULL;
	reply->message[sizeof(reply->message) - 1] = '\0';
	reply->hint[sizeof(reply->hint) - 1] = '\0';
	if (reply->kind == OP_ERROR_NOMEM)
		return op_error_nomem();
	struct op_error *err = op_error_new(
		reply->kind > OP_ERROR_BUSY ? OP_ERROR_DATA : reply->kind, "%s",
		reply->message);

	if (err->kind != OP_ERROR_NOMEM)
		err->os_code = reply->os_code;
	return *reply->hint ? op_error_hint(err, "%s", reply->hint) : err;
}

static void end_texts(struct op_health *health)
{
	health->target[sizeof(health->target) - 1] = '\0';
	health->sampling[sizeof(health->sampling) - 1] = '\0';
	health->last_left_out[sizeof(health->last_left_out) - 1] = '\0';
	health->user[sizeof(health->user) - 1] = '\0';
	health->group[sizeof(health->group) - 1] = '\0';
	health->trouble[sizeof(health->trouble) - 1] = '\0';
}

static struct op_error *exchange(int fd, const char *session_dir,
				 const struct op_control_request *request,
				 struct op_daemon_state *ret)
{
	struct op_control_reply reply;

	/* A daemon that refuses us has replied and hung up already. */
	if (send(fd, request, sizeof(*request), MSG_NOSIGNAL) < 0 &&
	    !daemon_is_gone(errno))
		return failure(errno, session_dir);
	ssize_t size = TEMP_FAILURE_RETRY(recv(fd, &reply, sizeof(reply), 0));

	/* That is reported once, ahead of the reply, if our request was unread.
	 */
	if (size < 0 && errno == ECONNRESET)
		size = recv(fd, &reply, sizeof(reply), 0);
	if (size <= 0)
		return size ? failure(errno, session_dir) : NULL;
	if (size != sizeof(reply))
		return op_error_new(OP_ERROR_DATA,
				    "the daemon of %s is of another version",
				    session_dir);
	*ret = reply.state;
	end_texts(&ret->health);
	return error_in(&reply);
}

/* Connect *@fd, or leave it at -1 if no daemon listens. */
static struct op_error *connect_to(const char *session_dir, int seconds,
				   int *ret)
{
	op_auto(fd) int dir =
		open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0)
		return failure(errno, session_dir);
	op_auto(fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = op_control_address(dir);
	struct timeval limit = { .tv_sec = seconds };

	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) ||
	    TEMP_FAILURE_RETRY(
		    connect(fd, (struct sockaddr *)&address, sizeof(address))))
		return failure(errno, session_dir);
	OP_TRY(check_daemon(op_control_peer(fd), session_dir));
	*ret = op_take_fd(&fd);
	return NULL;
}

struct op_error *op_control_ask(const char *session_dir,
				const struct op_control_request *request,
				struct op_daemon_state *ret)
{
	int seconds = request->action == OP_CONTROL_SHUTDOWN ?
			      OP_CONTROL_SHUTDOWN_SECONDS :
		      request->action == OP_CONTROL_STATUS ?
			      OP_CONTROL_STATUS_SECONDS :
			      OP_CONTROL_REPLY_SECONDS;
	op_auto(fd) int fd = -1;

	*ret = (struct op_daemon_state){ 0 };
	OP_TRY(connect_to(session_dir, seconds, &fd));
	return fd < 0 ? NULL : exchange(fd, session_dir, request, ret);
}

struct op_error *op_control_listener(const char *session_dir, pid_t *ret)
{
	op_auto(fd) int fd = -1;

	OP_TRY(connect_to(session_dir, OP_CONTROL_SHUTDOWN_SECONDS, &fd));
	*ret = fd < 0 ? 0 : op_control_peer(fd).pid;
	return NULL;
}
