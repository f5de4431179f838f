/*
 * op_control.h: the socket through which opcontrol steers a daemon. Each
 * connection carries one request and one reply. Both ends check that the other
 * runs as the same user, or as root.
 */
#ifndef OP_CONTROL_H
#define OP_CONTROL_H
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "libutil/op_error.h"

enum op_control_action {
	OP_CONTROL_STATUS,
	OP_CONTROL_START, /* replies once sampling has begun */
	OP_CONTROL_DUMP, /* replies once all samples so far are on disk */
	OP_CONTROL_STOP, /* dump, and pause */
	OP_CONTROL_RESET,
	OP_CONTROL_SAVE,
	OP_CONTROL_SHUTDOWN, /* dump, reply, and exit */
	OP_CONTROL_ACTIONS
};

struct op_control_request {
	uint32_t action; /* enum op_control_action */
	char name[NAME_MAX + 1]; /* of the session, for OP_CONTROL_SAVE */
};

/** Counts are since the daemon started, and times since the epoch. */
struct op_health {
	uint64_t stored, lost, dropped;
	uint64_t waiting; /* in memory, for the disk */
	int64_t started, last_flush; /* 0 if there was none */
	double samples_a_second; /* in that flush */
	uint32_t is_service;
	uint32_t collector; /* its pid, or 0 between two */
	uint32_t restarts, images_left_out;
	char target[512], sampling[256], last_left_out[256];
	char user[LOGIN_NAME_MAX], group[LOGIN_NAME_MAX]; /* as given, or "" */
	char trouble[512]; /* what keeps samples from the disk now, or "" */
};

/** The daemon as the request found it. */
struct op_daemon_state {
	uint32_t pid; /* the one in the lock file */
	uint32_t sampling;
	struct op_health health;
};

/**
 * Ask the daemon of @session_dir and wait for its reply. With no daemon there,
 * or one that ends before it replies, this succeeds and the pid in @ret is 0.
 * An error of the daemon's comes back with its kind, cause and cure.
 */
struct op_error *op_control_ask(const char *session_dir,
				const struct op_control_request *request,
				struct op_daemon_state *ret);

/** After these, op_control_ask() fails with ETIMEDOUT. */
enum {
	OP_CONTROL_REPLY_SECONDS = 120,
	OP_CONTROL_STATUS_SECONDS = 15,
	OP_CONTROL_SHUTDOWN_SECONDS = 5,
};

/**
 * The process that called op_control_listen() for @session_dir, or 0. It is the
 * kernel's word, needs no reply, and so is the only pid that is safe to signal.
 */
struct op_error *op_control_listener(const char *session_dir, pid_t *ret);

struct op_control_server;

/** Listen in the locked session directory @dir, whose descriptor is kept. */
struct op_error *op_control_listen(int dir, struct op_control_server **ret);
/** Remove the socket and free @server. */
void op_control_close(struct op_control_server *server);
OP_DEFINE_DROP(control_server, struct op_control_server *, op_control_close)

/** Readable when op_control_serve() has work. It survives a fork. */
int op_control_fd(const struct op_control_server *server);

/** Carries out a checked request, and fills in @state even if that fails. */
typedef struct op_error *
op_control_handler(void *context, const struct op_control_request *request,
		   struct op_daemon_state *state);

/** Answer the requests that have arrived. A stalling client never blocks it. */
void op_control_serve(struct op_control_server *server,
		      op_control_handler *handler, void *context);
/** Call this before forking another server, which would share our clients. */
void op_control_hang_up(struct op_control_server *server);
#endif
