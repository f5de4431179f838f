/* on_terminal COMMAND...: relay between our streams and a command's terminal.
 */
#include <poll.h>
#include <pty.h>

#include "workload.h"

static bool relay(int from, int to)
{
	char bytes[4096];
	ssize_t size = read(from, bytes, sizeof(bytes));

	return size > 0 && write(to, bytes, size) == size;
}

int main(int argc, char **argv)
{
	const struct winsize size = { .ws_row = 24, .ws_col = 100 };
	int terminal = -1;

	require(argc > 1, "no command");
	pid_t child = forkpty(&terminal, NULL, NULL, &size);

	if (!child)
		require(!execvp(argv[1], argv + 1), argv[1]);
	struct pollfd ends[] = { { STDIN_FILENO, POLLIN, 0 },
				 { terminal, POLLIN, 0 } };

	while (child > 0 && poll(ends, 2, -1) > 0) {
		if (ends[0].revents && !relay(STDIN_FILENO, terminal))
			ends[0].fd = -1;
		if (ends[1].revents && !relay(terminal, STDOUT_FILENO))
			break;
	}
	wait_for_child(child);
	return 0;
}
