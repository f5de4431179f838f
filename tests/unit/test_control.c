#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "libop/collect/op_control_wire.h"
#include "libutil/op_file.h"
#include "tests/unit/unit.h"

enum {
	NOBODY = 65534
};

struct fixture {
	int dir;
	struct op_control_server *server;
	pid_t collector;
};

static struct op_error *handle(void *context,
			       const struct op_control_request *request,
			       struct op_daemon_state *state)
{
	(void)context;
	*state = (struct op_daemon_state){ .pid = getpid(), .sampling = 1 };
	if (request->action == OP_CONTROL_RESET) {
		memset(&state->health, 'x', sizeof(state->health));
		return op_error_new(99, "nonsense");
	}
	if (request->action == OP_CONTROL_SHUTDOWN)
		raise(SIGKILL);
	if (request->action == OP_CONTROL_SAVE)
		return op_error_hint(op_error_os(ENOSPC, "%s", request->name),
				     "make room");
	return NULL;
}

static void start_collector(struct fixture *fixture)
{
	struct pollfd ready = { op_control_fd(fixture->server), POLLIN, 0 };

	fixture->collector = fork();
	ck_assert_int_ge(fixture->collector, 0);
	if (fixture->collector)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (poll(&ready, 1, -1) > 0)
		op_control_serve(fixture->server, handle, NULL);
	_exit(1);
}

static struct fixture serve_in(const char *path)
{
	struct fixture fixture;

	assert_ok(op_make_directories(path, 0755));
	fixture.dir = open(path, O_RDONLY | O_DIRECTORY);
	assert_ok(op_control_listen(fixture.dir, &fixture.server));
	start_collector(&fixture);
	return fixture;
}

static void op_drop_fixture(struct fixture *fixture)
{
	kill(fixture->collector, SIGKILL);
	waitpid(fixture->collector, NULL, 0);
	op_control_close(fixture->server);
	close(fixture->dir);
}

static pid_t answering_pid(const char *path, enum op_control_action action)
{
	struct op_daemon_state state;

	assert_ok(op_control_ask(
		path, &(struct op_control_request){ .action = action },
		&state));
	return state.pid;
}

static int connect_raw(int dir)
{
	struct sockaddr_un address = op_control_address(dir);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	ck_assert_int_eq(
		connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

TEST(daemon_answers_under_a_path_too_long_for_a_socket)
{
	char path[256] = { 0 };
	pid_t listener;

	memset(path, 'x', sizeof(path) - 1);
	op_auto(fixture) struct fixture fixture = serve_in(path);

	ck_assert_int_eq(answering_pid(path, OP_CONTROL_STATUS),
			 fixture.collector);
	assert_ok(op_control_listener(path, &listener));
	ck_assert_int_eq(listener, getpid());
}

TEST(error_comes_back_with_cause_and_cure)
{
	op_auto(fixture) struct fixture fixture = serve_in("dir");
	struct op_daemon_state state;
	op_auto(error) struct op_error *err = op_control_ask(
		"dir", &(struct op_control_request){ OP_CONTROL_SAVE, "%s" },
		&state);

	ck_assert(err && err->kind == OP_ERROR_OS && err->os_code == ENOSPC);
	ck_assert_str_eq(err->message, "%s: No space left on device");
	ck_assert_str_eq(err->hint, "make room");
	ck_assert_int_eq(state.pid, fixture.collector);
}

TEST(a_reply_is_not_trusted_to_end_its_texts)
{
	op_auto(fixture) struct fixture fixture = serve_in("s");
	const struct op_control_request request = { .action =
							    OP_CONTROL_RESET };
	struct op_daemon_state state;

	ck_assert_int_gt(fixture.collector, 0);
	assert_fails(op_control_ask("s", &request, &state), OP_ERROR_DATA,
		     "nonsense");
	ck_assert_uint_eq(strlen(state.health.user), LOGIN_NAME_MAX - 1);
	ck_assert_uint_eq(strlen(state.health.group), LOGIN_NAME_MAX - 1);
}

TEST(missing_directory_and_stale_socket_mean_no_daemon)
{
	op_auto(fd) int dir = open(".", O_RDONLY | O_DIRECTORY);
	struct sockaddr_un address = op_control_address(dir);
	int dead = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	ck_assert_int_eq(
		bind(dead, (struct sockaddr *)&address, sizeof(address)), 0);
	close(dead);
	ck_assert_int_eq(answering_pid("absent", OP_CONTROL_DUMP), 0);
	ck_assert_int_eq(answering_pid(".", OP_CONTROL_DUMP), 0);
	op_auto(fixture) struct fixture fixture = serve_in(".");

	ck_assert_int_eq(answering_pid(".", OP_CONTROL_DUMP),
			 fixture.collector);
}

TEST(restarted_collector_serves_the_same_socket)
{
	op_auto(fixture) struct fixture fixture = serve_in("dir");
	op_auto(fd) int stalled __attribute__((unused)) =
		connect_raw(fixture.dir);

	ck_assert_int_eq(answering_pid("dir", OP_CONTROL_SHUTDOWN), 0);
	waitpid(fixture.collector, NULL, 0);
	start_collector(&fixture);
	ck_assert_int_eq(answering_pid("dir", OP_CONTROL_STATUS),
			 fixture.collector);
}

TEST(stalling_clients_neither_block_nor_pile_up)
{
	op_auto(fixture) struct fixture fixture = serve_in("dir");
	struct op_control_request request = { .action = OP_CONTROL_STATUS };
	struct op_control_reply reply;
	int stalled[40];

	for (size_t i = 0; i < OP_COUNT_OF(stalled); i++)
		stalled[i] = connect_raw(fixture.dir);
	ck_assert_int_eq(answering_pid("dir", OP_CONTROL_STATUS),
			 fixture.collector);
	ck_assert_int_eq(recv(stalled[0], &reply, sizeof(reply), 0),
			 sizeof(reply));
	ck_assert(reply.failed && reply.kind == OP_ERROR_BUSY);
	send(stalled[39], &request, sizeof(request), 0);
	ck_assert_int_eq(recv(stalled[39], &reply, sizeof(reply), 0),
			 sizeof(reply));
	ck_assert(!reply.failed);
}

static void assert_not_understood(int dir, const void *packet, size_t size)
{
	op_auto(fd) int fd = connect_raw(dir);
	struct op_control_reply reply;

	send(fd, packet, size, 0);
	ck_assert_int_eq(recv(fd, &reply, sizeof(reply), 0), sizeof(reply));
	ck_assert(reply.failed && reply.kind == OP_ERROR_DATA &&
		  !reply.state.pid);
}

TEST(malformed_requests_never_reach_the_handler)
{
	op_auto(fixture) struct fixture fixture = serve_in("dir");
	struct op_control_request requests[2] = {
		{ .action = OP_CONTROL_DUMP }, { .action = OP_CONTROL_ACTIONS }
	};

	assert_not_understood(fixture.dir, requests, sizeof(requests));
	assert_not_understood(fixture.dir, requests, 4);
	assert_not_understood(fixture.dir, &requests[1], sizeof(requests[1]));
	memset(requests[0].name, 'x', sizeof(requests[0].name));
	assert_not_understood(fixture.dir, requests, sizeof(requests[0]));
}

/* Only root can be two users; others check the socket's mode alone. */
TEST(another_user_is_refused_even_if_the_mode_lets_them_in)
{
	op_auto(fixture) struct fixture fixture __attribute__((unused)) =
		serve_in("dir");
	struct op_control_request request = { .action = OP_CONTROL_DUMP };
	struct op_daemon_state state;
	struct stat status;

	ck_assert_int_eq(stat("dir/control", &status), 0);
	ck_assert_uint_eq(status.st_mode & 077, 0);
	if (geteuid())
		return;
	ck_assert(!chmod(".", 0755) && !chmod("dir", 0755) &&
		  !chmod("dir/control", 0666));
	ck_assert_int_eq(seteuid(NOBODY), 0);
	struct op_error *err = op_control_ask("dir", &request, &state);

	ck_assert_int_eq(seteuid(0), 0);
	assert_fails(err, OP_ERROR_OS, "another user's");
	ck_assert_int_eq(state.pid, 0);
}
