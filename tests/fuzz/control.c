#include "tests/fuzz/control.h"

#include <fcntl.h>
#include <pthread.h>

#include "libop/collect/op_control_wire.h"

enum {
	LARGEST_PACKET = 2 * sizeof(struct op_control_reply)
};

static struct op_error *handle(void *was_called,
			       const struct op_control_request *request,
			       struct op_daemon_state *state)
{
	(void)state;
	*(bool *)was_called = true;
	fuzz_assert(request->action < OP_CONTROL_ACTIONS);
	fuzz_assert(strlen(request->name) < sizeof(request->name));
	return op_error_new(OP_ERROR_USAGE, "%s", request->name);
}

static void send_packet(int fd, struct op_reader in)
{
	size_t size = OP_MIN(op_reader_left(&in), (size_t)LARGEST_PACKET);

	fuzz_assert(send(fd, in.at, size, MSG_NOSIGNAL) == (ssize_t)size);
}

bool fuzz_control_request(struct op_reader in)
{
	op_auto(fd) int dir = open(".", O_PATH | O_CLOEXEC);
	op_auto(fd) int client =
		socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	op_auto(control_server) struct op_control_server *server = NULL;
	struct sockaddr_un address = op_control_address(dir);
	bool was_called = false;

	fuzz_must(op_control_listen(dir, &server));
	fuzz_assert(!connect(client, (void *)&address, sizeof(address)));
	send_packet(client, in);
	op_control_serve(server, handle, &was_called);
	return was_called;
}

struct false_daemon {
	int listener;
	struct op_reader reply;
};

static void *reply_once(void *context)
{
	const struct false_daemon *daemon = context;
	op_auto(fd) int fd = accept(daemon->listener, NULL, NULL);
	struct op_control_request request;

	fuzz_assert(recv(fd, &request, sizeof(request), 0) > 0);
	send_packet(fd, daemon->reply);
	return NULL;
}

#define assert_ends(text) fuzz_assert(memchr(text, '\0', sizeof(text)))

static void check_texts(const struct op_health *health)
{
	assert_ends(health->target);
	assert_ends(health->sampling);
	assert_ends(health->last_left_out);
	assert_ends(health->user);
	assert_ends(health->group);
	assert_ends(health->trouble);
}

/* Bytes are repeated to the size of a reply, unless the first says not to. */
static struct op_reader fit(struct op_reader in, struct op_control_reply *room)
{
	bool as_it_is = op_read_uint(&in, 1) & 1;
	size_t size = op_reader_left(&in);

	if (as_it_is || !size)
		return in;
	for (size_t at = 0; at < sizeof(*room); at += size)
		memcpy((char *)room + at, in.at,
		       OP_MIN(size, sizeof(*room) - at));
	return op_reader_of(room, sizeof(*room));
}

bool fuzz_control_reply(struct op_reader in)
{
	op_auto(fd) int dir = open(".", O_PATH | O_CLOEXEC);
	op_auto(fd) int listener =
		socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = op_control_address(dir);
	const struct op_control_request request = { .action = OP_CONTROL_DUMP };
	struct op_control_reply room;
	struct false_daemon daemon = { listener, fit(in, &room) };
	struct op_daemon_state state;
	pthread_t thread;

	unlink(OP_CONTROL_SOCKET);
	fuzz_assert(!bind(listener, (void *)&address, sizeof(address)) &&
		    !listen(listener, 1) &&
		    !pthread_create(&thread, NULL, reply_once, &daemon));
	op_auto(error) struct op_error *err =
		op_control_ask(".", &request, &state);

	pthread_join(thread, NULL);
	check_texts(&state.health);
	if (!err)
		return true;
	fuzz_assert(err->kind <= OP_ERROR_BUSY);
	fuzz_use(err->message);
	fuzz_use(err->hint);
	return false;
}
