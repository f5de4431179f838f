/* op_control_wire.h: what the two ends of the control socket share. */
#ifndef OP_CONTROL_WIRE_H
#define OP_CONTROL_WIRE_H
#include <sys/socket.h>
#include <sys/un.h>

#include "libop/collect/op_control.h"

#define OP_CONTROL_SOCKET "control"

/* A request is one packet that holds a struct op_control_request. */
struct op_control_reply {
	struct op_daemon_state state;
	uint32_t failed; /* if so, the rest is a struct op_error */
	uint32_t kind;
	int32_t os_code;
	char message[PATH_MAX + 512], hint[1024];
};

/** The socket in @dir, by a name that fits however long the path of @dir is. */
static inline struct sockaddr_un op_control_address(int dir)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path),
		 "/proc/self/fd/%d/" OP_CONTROL_SOCKET, dir);
	return address;
}

/** The other end of @fd. If that is unknown, its uid is nobody's. */
static inline struct ucred op_control_peer(int fd)
{
	struct ucred peer = { 0, -1, -1 };
	socklen_t size = sizeof(peer);

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer;
}
#endif
