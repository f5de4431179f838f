#include "tests/ledger/phase.h"

#include <signal.h>

#include "tests/ledger/ledger.h"

const char *const phase_names[PHASES] = { "other", "flush", "compaction",
					  "roll-up", "retention" };

static struct {
	enum phase now;
	int64_t since;
	int64_t lengths[PHASES]; /* each one's latest, up to the next inside it
				  */
} volatile *shared;

static enum phase doomed = PHASES;
static double doomed_share;

void phase_share(void)
{
	shared = shared_memory(sizeof(*shared));
}

enum phase phase_now(void)
{
	return shared->now;
}

void phase_doom(enum phase phase, double share)
{
	doomed = phase;
	doomed_share = share;
	shared->now = PHASE_OTHER;
	shared->since = 0;
}

static void die_in(int64_t delay)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = SIGKILL };
	const struct itimerspec when = { .it_value = { delay / OP_SECOND,
						       delay % OP_SECOND } };
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0 ||
	    timer_settime(timer, 0, &when, NULL) < 0)
		fail("cannot set a timer: %m");
}

static void switch_to(enum phase phase, int64_t since)
{
	if (shared->since)
		shared->lengths[shared->now] =
			op_now(CLOCK_MONOTONIC) - shared->since;
	shared->since = since;
	shared->now = phase;
}

enum phase phase_enter(enum phase phase)
{
	enum phase outer = shared->now;

	switch_to(phase, op_now(CLOCK_MONOTONIC));
	if (phase == doomed) {
		die_in(1 + (int64_t)(doomed_share *
				     (double)shared->lengths[phase]));
		doomed = PHASES;
	}
	return outer;
}

void phase_leave(enum phase outer)
{
	switch_to(outer, 0);
}
