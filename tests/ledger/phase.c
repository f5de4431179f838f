#include "tests/ledger/phase.h"

#include <signal.h>

#include "tests/ledger/ledger.h"

const char *const phase_names[PHASES] = { "other", "flush", "compaction",
					  "roll-up", "retention" };

/* A phase that is over sooner found nothing to do. */
static const int64_t least_work = OP_MILLISECOND / 20;

static volatile struct {
	enum phase now;
	int64_t since; /* 0 if it was interrupted by another */
	int64_t lengths[PHASES];
} * shared;

static enum phase doomed = PHASES;
static timer_t fuse;

void phase_share(void)
{
	shared = shared_memory(sizeof(*shared));
}

enum phase phase_now(void)
{
	return shared->now;
}

void phase_doom(enum phase phase)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = SIGKILL };

	if (timer_create(CLOCK_MONOTONIC, &event, &fuse) < 0)
		fail("cannot make a timer: %m");
	doomed = phase;
	shared->since = 0;
}

/* 0 puts it out. */
static void set_fuse(int64_t delay)
{
	const struct itimerspec when = { .it_value = { delay / OP_SECOND,
						       delay % OP_SECOND } };

	timer_settime(fuse, 0, &when, NULL);
}

static void switch_to(enum phase phase, int64_t since)
{
	int64_t length = op_now(CLOCK_MONOTONIC) - shared->since;

	/* Opening comes only once, so that fuse is left to burn. */
	if (shared->now == doomed && doomed != PHASE_OTHER)
		set_fuse(0);
	if (shared->since && length > least_work)
		shared->lengths[shared->now] = length;
	shared->since = since;
	shared->now = phase;
}

enum phase phase_enter(enum phase phase)
{
	enum phase outer = shared->now;

	switch_to(phase, op_now(CLOCK_MONOTONIC));
	if (phase == doomed)
		set_fuse(least_work +
			 (int64_t)(drand48() * (double)shared->lengths[phase]));
	return outer;
}

void phase_leave(enum phase outer)
{
	switch_to(outer, 0);
}
