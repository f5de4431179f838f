#include "tests/ledger/saboteur.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/ledger/ledger.h"
#include "tests/ledger/phase.h"

const char *const fault_names[FAULTS] = {
	"error", "outage", "short-write", "disk-full", "kill", "kill-and-loss"
};

enum kind {
	READS,
	CHANGES,
	SYNCS
};

#define CALL(name, kind, error)                \
	{                                      \
#name, SYS_##name, kind, error \
	}

static const struct call {
	const char *name;
	int number;
	enum kind kind;
	int error;
} calls[] = {
	CALL(openat, READS, EMFILE),	 CALL(read, READS, EIO),
	CALL(pread64, READS, EIO),	 CALL(getdents64, READS, EIO),
	CALL(write, CHANGES, ENOSPC),	 CALL(pwrite64, CHANGES, ENOSPC),
	CALL(writev, CHANGES, ENOSPC),	 CALL(close, CHANGES, EIO),
	CALL(ftruncate, CHANGES, EIO),	 CALL(fallocate, CHANGES, ENOSPC),
	CALL(fchmod, CHANGES, EROFS),	 CALL(fchown, CHANGES, EROFS),
	CALL(mkdirat, CHANGES, ENOSPC),	 CALL(linkat, CHANGES, ENOSPC),
	CALL(renameat, CHANGES, ENOSPC), CALL(renameat2, CHANGES, ENOSPC),
	CALL(unlinkat, CHANGES, EROFS),
#ifdef SYS_rename
	CALL(mkdir, CHANGES, ENOSPC),	 CALL(rename, CHANGES, ENOSPC),
	CALL(unlink, CHANGES, EROFS),
#endif
	CALL(fsync, SYNCS, EIO),	 CALL(fdatasync, SYNCS, EIO),
	CALL(syncfs, SYNCS, EIO),
};

/* Give the calls of @kind and of later kinds the verdict @action. */
static int install_filter(enum kind kind, uint32_t action, unsigned int flags)
{
	struct sock_filter code[2 * OP_COUNT_OF(calls) + 2] = { BPF_STMT(
		BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)) };
	struct sock_fprog program = { 1, code };

	for (size_t i = 0; i < OP_COUNT_OF(calls); i++) {
		if (calls[i].kind < kind)
			continue;
		code[program.len++] = (struct sock_filter)BPF_JUMP(
			BPF_JMP | BPF_JEQ, calls[i].number, 0, 1);
		code[program.len++] =
			(struct sock_filter)BPF_STMT(BPF_RET, action);
	}
	code[program.len++] =
		(struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	long result =
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);

	if (result < 0)
		fail("cannot install a seccomp filter: %m");
	return (int)result;
}

void suppress_syncs(void)
{
	install_filter(SYNCS, SECCOMP_RET_ERRNO, 0);
}

struct worker {
	void (*work)(void *context);
	void *context;
	int listener;
	sem_t is_filtered;
};

static void *work_under_filter(void *context)
{
	struct worker *worker = context;

	worker->listener = install_filter(READS, SECCOMP_RET_USER_NOTIF,
					  SECCOMP_FILTER_FLAG_NEW_LISTENER);
	sem_post(&worker->is_filtered);
	worker->work(worker->context);
	return NULL;
}

static struct call identify(const struct seccomp_data *data)
{
	const struct call *call = calls;

	while (call->number != data->nr)
		call++;
	if (data->nr == SYS_openat && data->args[2] & O_CREAT)
		return (struct call)CALL(openat, CHANGES, ENOSPC);
	return *call;
}

/* Closing what was only read cannot fail. */
static bool is_harmless(const struct seccomp_data *data)
{
	return data->nr == SYS_close &&
	       (fcntl((int)data->args[0], F_GETFL) & O_ACCMODE) == O_RDONLY;
}

static void refuse(const struct seccomp_data *data,
		   struct seccomp_notif_resp *answer)
{
	answer->flags = 0;
	answer->error = -identify(data).error;
	/* As in the kernel, the descriptor goes whatever the result. */
	if (data->nr == SYS_close)
		close((int)data->args[0]);
}

static void strike(struct sabotage *sabotage, const struct seccomp_data *data,
		   struct seccomp_notif_resp *answer)
{
	struct call call = identify(data);
	bool writes_half = sabotage->fault == FAULT_SHORT_WRITE ||
			   sabotage->fault == FAULT_DISK_FULL;

	if (writes_half && data->nr != SYS_write)
		return;
	sabotage->victim = call.name;
	sabotage->phase = phase_now();
	if (sabotage->fault >= FAULT_KILL)
		raise(SIGKILL);
	answer->flags = 0;
	if (writes_half)
		answer->val = write((int)data->args[0],
				    (const void *)(uintptr_t)data->args[1],
				    (data->args[2] + 1) / 2);
	else
		refuse(data, answer);
}

static void decide(struct sabotage *sabotage, const struct seccomp_data *data,
		   struct seccomp_notif_resp *answer)
{
	struct call call = identify(data);
	bool lasts =
		(sabotage->fault == FAULT_OUTAGE && call.kind != READS) ||
		(sabotage->fault == FAULT_DISK_FULL && data->nr == SYS_write);

	if (is_harmless(data))
		return;
	if (phase_now() == PHASE_OTHER)
		sabotage->calls_to_open++;
	else
		sabotage->course = sabotage->course * 1000003 +
				   (uint64_t)data->nr * PHASES + phase_now();
	if (sabotage->calls++ == sabotage->at)
		strike(sabotage, data, answer);
	else if (sabotage->victim && lasts)
		refuse(data, answer);
}

/* False once the worker has ended. */
static bool answer_one(int listener, struct sabotage *sabotage)
{
	struct pollfd watched = { listener, POLLIN, 0 };
	struct seccomp_notif request = {};

	if (poll(&watched, 1, -1) < 0 || !(watched.revents & POLLIN) ||
	    ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
		return false;
	struct seccomp_notif_resp answer = {
		.id = request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE
	};

	decide(sabotage, &request.data, &answer);
	return !ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void sabotage_run(struct sabotage *sabotage, void (*work)(void *context),
		  void *context)
{
	struct worker worker = { .work = work, .context = context };
	pthread_t thread;

	sem_init(&worker.is_filtered, 0, 0);
	if (pthread_create(&thread, NULL, work_under_filter, &worker))
		fail("cannot start a thread");
	sem_wait(&worker.is_filtered);
	while (answer_one(worker.listener, sabotage))
		continue;
	close(worker.listener);
	pthread_join(thread, NULL);
}
