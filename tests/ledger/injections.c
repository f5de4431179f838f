/* Each system call of an append is spoiled in turn, on a copy of the session.
 */
#include <signal.h>
#include <sys/wait.h>

#include "libutil/op_file.h"
#include "libutil/op_text.h"
#include "tests/ledger/ledger.h"
#include "tests/ledger/phase.h"
#include "tests/ledger/saboteur.h"
#include "tests/ledger/trials.h"

enum {
	LARGEST_FILE = 16 << 20,
	FLUSHES_AN_OPENING = 64 /* which is much the same each time */
};

struct trial {
	const char *path, *copy;
	int flush;
	struct sabotage *sabotage; /* shared with the child */
	struct ledger ledger;
	bool has_failed;
	struct op_numbers courses; /* that appends have been tried in */
};

static DIR *list_session(const char *path)
{
	op_auto(free) char *session = op_format("%s/samples/current", path);

	must(op_make_directories(session, 0700));
	return opendir(session);
}

static void copy_file(int from, int to, const char *name)
{
	op_auto(vector) struct op_buffer data = {};
	op_auto(fd) int fd = openat(to, name, O_WRONLY | O_CREAT, 0600);

	must(op_read_file(from, name, LARGEST_FILE, &data));
	if (write(fd, data.items, data.count) != (ssize_t)data.count)
		fail("cannot copy %s: %m", name);
}

static void copy_session(const struct trial *trial)
{
	op_auto(dir) DIR *from = list_session(trial->path);
	op_auto(dir) DIR *to = list_session(trial->copy);
	const struct dirent *file;

	while ((file = readdir(to)))
		unlinkat(dirfd(to), file->d_name, 0);
	while ((file = readdir(from)))
		if (file->d_name[0] != '.')
			copy_file(dirfd(from), dirfd(to), file->d_name);
}

static void open_and_append(void *context)
{
	struct trial *trial = context;

	trial->has_failed =
		op_failed(ledger_open(&trial->ledger, trial->copy)) ||
		op_failed(ledger_append(&trial->ledger, trial->flush));
}

/* What an append answers must be the truth, and its writer must carry on. */
static _Noreturn void suffer(struct trial *trial)
{
	phase_leave(PHASE_OTHER);
	sabotage_run(trial->sabotage, open_and_append, trial);
	if (!trial->sabotage->victim)
		_exit(trial->has_failed);
	int last = trial->flush - trial->has_failed;

	if (trial->has_failed && trial->sabotage->fault == FAULT_SHORT_WRITE)
		fail("a short write was taken for a failure");
	if (ledger_audit(trial->copy, last) != last)
		fail("flush %d was refused, yet it is there", trial->flush);
	must(ledger_open(&trial->ledger, trial->copy));
	must(ledger_append(&trial->ledger, last + 1));
	ledger_audit(trial->copy, last + 1);
	_exit(EXIT_SUCCESS);
}

static int wait_for(pid_t child)
{
	int status = 0;

	if (waitpid(child, &status, 0) != child)
		fail("cannot fork: %m");
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? 0 : status;
}

/* A merged segment may now lie beside those that it was made from. */
static void rebuild_manifest(const char *path)
{
	op_auto(dir) DIR *session = list_session(path);
	op_auto(ledger) struct ledger ledger = {};

	unlinkat(dirfd(session), "manifest", 0);
	must(ledger_open(&ledger, path));
}

static bool survives(struct trial *trial)
{
	pid_t child = fork();

	if (!child)
		suffer(trial);
	if (wait_for(child))
		return false;
	if (!trial->sabotage->victim)
		return true;
	child = fork();
	if (!child) {
		if (trial->sabotage->fault == FAULT_KILL_AND_LOSS)
			rebuild_manifest(trial->copy);
		ledger_recover(trial->copy, trial->flush - 1);
		_exit(EXIT_SUCCESS);
	}
	return !wait_for(child);
}

static void run_trial(struct trial *trial, enum fault fault, int at)
{
	struct sabotage *sabotage = trial->sabotage;

	*sabotage = (struct sabotage){ .fault = fault, .at = at };
	copy_session(trial);
	if (!survives(trial))
		fail("that was flush %d, with %s at call %d (%s, in %s)",
		     trial->flush, fault_names[fault], at,
		     sabotage->victim ? sabotage->victim : "none",
		     phase_names[sabotage->phase]);
	if (sabotage->victim)
		printf("%s %s %s\n", phase_names[sabotage->phase],
		       fault_names[fault], sabotage->victim);
}

static void try_calls(struct trial *trial, int begin, int end, int stride)
{
	for (int at = begin; at < end; at++)
		for (enum fault fault = 0; fault < FAULTS; fault++)
			if (lrand48() % stride == 0)
				run_trial(trial, fault, at);
}

/* An append that makes the very calls of an earlier one is passed over. */
static void try_flush(struct trial *trial, int stride)
{
	run_trial(trial, FAULT_ERROR, -1);
	const struct sabotage plain = *trial->sabotage;

	if (trial->flush % FLUSHES_AN_OPENING == 2)
		try_calls(trial, 0, plain.calls_to_open, stride);
	if (op_numbers_contain(&trial->courses, (uint32_t)plain.course))
		return;
	must(op_vector_push(&trial->courses, (uint32_t)plain.course));
	try_calls(trial, plain.calls_to_open, plain.calls, stride);
}

void run_injections(const char *path, int flushes, int stride, long seed)
{
	op_auto(free) char *copy = op_format("%s/copy", path);
	struct trial trial = { .path = path,
			       .copy = copy,
			       .flush = ledger_begin(path) + 1,
			       .sabotage =
				       shared_memory(sizeof(struct sabotage)) };

	srand48(seed);
	for (; trial.flush <= flushes; trial.flush++) {
		op_auto(ledger) struct ledger ledger = {};

		try_flush(&trial, stride);
		must(ledger_open(&ledger, path));
		must(ledger_append(&ledger, trial.flush));
	}
	ledger_audit(path, flushes);
	op_vector_clear(&trial.courses);
}
