/* turns: first() burns until a SIGUSR1, then second() until the next, and so
 * on. */
#include <signal.h>

#include "workload.h"

DEFINE_BURNER(first)
DEFINE_BURNER(second)

static volatile sig_atomic_t turn;

static void change_turn(int number)
{
	(void)number;
	turn = !turn;
}

int main(void)
{
	signal(SIGUSR1, change_turn);
	puts("ready");
	fflush(stdout);
	for (;;) {
		(turn ? second : first)(2 * MILLISECOND);
		sleep_for(between(2 * MILLISECOND, 6 * MILLISECOND));
	}
}
