/*
 * interrupts MILLISECONDS: for that long, keep the kernel busy in soft
 * interrupts while this process sleeps. Paced TCP connections over loopback
 * send their small packets from a timer, and they are received there as well.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "workload.h"

enum {
	CONNECTIONS = 16, /* each sends at most one batch a millisecond */
	SEGMENT_BYTES = 256,
	BYTES_A_SECOND = 400000,
	WAKE_MILLISECONDS = 50
};

static char buffer[64 * 1024];

static void set_option(int fd, int level, int name, int value)
{
	require(!setsockopt(fd, level, name, &value, sizeof(value)), "option");
}

static void connect_pair(int *sender, int *receiver)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	struct sockaddr *generic = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	require(!bind(listener, generic, size) && !listen(listener, 1) &&
			!getsockname(listener, generic, &size),
		"listen");
	*sender = socket(AF_INET, SOCK_STREAM, 0);
	require(!setsockopt(*sender, IPPROTO_TCP, TCP_CONGESTION, "reno", 4),
		"reno");
	set_option(*sender, IPPROTO_TCP, TCP_MAXSEG, SEGMENT_BYTES);
	set_option(*sender, SOL_SOCKET, SO_SNDBUF, 4 * sizeof(buffer));
	set_option(*sender, SOL_SOCKET, SO_MAX_PACING_RATE, BYTES_A_SECOND);
	require(!connect(*sender, generic, size), "connect");
	*receiver = accept(listener, NULL, NULL);
	require(*receiver >= 0, "accept");
	/* Below this mark, packets are acknowledged at once, though unread. */
	set_option(*receiver, SOL_SOCKET, SO_RCVLOWAT, 2 * sizeof(buffer));
}

int main(int argc, char **argv)
{
	int64_t wakes = amount(argc, argv) / WAKE_MILLISECONDS;
	int senders[CONNECTIONS], receivers[CONNECTIONS];

	for (int i = 0; i < CONNECTIONS; i++)
		connect_pair(&senders[i], &receivers[i]);
	while (wakes--) {
		for (int i = 0; i < CONNECTIONS; i++) {
			recv(receivers[i], buffer, sizeof(buffer),
			     MSG_DONTWAIT);
			send(senders[i], buffer, sizeof(buffer), MSG_DONTWAIT);
		}
		sleep_for(WAKE_MILLISECONDS * MILLISECOND);
	}
	print_truth("total", cpu_time());
	return 0;
}
