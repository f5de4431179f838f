/* SIGKILL at random points, aimed at each phase in turn. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/ledger/ledger.h"
#include "tests/ledger/phase.h"
#include "tests/ledger/trials.h"

enum {
	READERS = 2,
	READER_PAUSE_US = 2000,
	/* No phase is rarer than this. */
	MOST_FLUSHES_A_LIFE = 10000
};

struct progress {
	_Atomic int committed, audits;
	_Atomic bool is_over;
};

static pid_t fork_child(void)
{
	pid_t child = fork();

	if (child < 0 || (!child && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0))
		fail("cannot fork: %m");
	return child;
}

static _Noreturn void keep_auditing(const char *path, struct progress *progress)
{
	for (; !progress->is_over; progress->audits++) {
		ledger_audit(path, progress->committed);
		usleep(READER_PAUSE_US);
	}
	_exit(EXIT_SUCCESS);
}

static _Noreturn void keep_writing(const char *path, struct progress *progress)
{
	struct ledger ledger = {};

	phase_enter(PHASE_OTHER);
	must(ledger_open(&ledger, path));
	for (int i = 0; i < MOST_FLUSHES_A_LIFE; i++) {
		must(ledger_append(&ledger, progress->committed + 1));
		progress->committed++;
	}
	fail("a phase never came");
}

static void kill_once(const char *path, enum phase aim,
		      struct progress *progress)
{
	long seed = lrand48();
	pid_t writer = fork_child();
	int status = 0;

	if (!writer) {
		srand48(seed);
		phase_doom(aim);
		keep_writing(path, progress);
	}
	waitpid(writer, &status, 0);
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		fail("the writer failed, waiting for %s", phase_names[aim]);
	int last = ledger_audit(path, progress->committed);

	/* One more may have been committed without its call returning. */
	if (last > progress->committed + 1)
		fail("flush %d was never written", last);
	progress->committed = last;
}

static enum phase least_hit(const int hits[PHASES])
{
	enum phase least = PHASE_FLUSH;

	for (enum phase phase = least; phase < PHASES; phase++)
		if (hits[phase] < hits[least])
			least = phase;
	return least;
}

static void await_readers(struct progress *progress)
{
	int status = 0;

	progress->is_over = true;
	while (wait(&status) > 0)
		if (status)
			fail("a reader failed");
}

void run_kills(const char *path, int count, long seed)
{
	struct progress *progress = shared_memory(sizeof(*progress));
	int hits[PHASES] = {};

	srand48(seed);
	progress->committed = ledger_begin(path);
	for (int i = 0; i < READERS; i++)
		if (!fork_child())
			keep_auditing(path, progress);
	/* One in ten is aimed at the recovery from the one before. */
	for (int round = 1; round - hits[PHASE_OTHER] <= count; round++) {
		kill_once(path, round % 10 ? least_hit(hits) : PHASE_OTHER,
			  progress);
		hits[phase_now()]++;
	}
	await_readers(progress);
	for (enum phase phase = 0; phase < PHASES; phase++)
		printf("%s %d\n", phase_names[phase], hits[phase]);
	printf("flushes %d\naudits %d\n",
	       ledger_recover(path, progress->committed), progress->audits);
}
