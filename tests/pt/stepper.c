/* stepper.c: what a program executes, found by single-stepping it. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "libutil/op_file.h"
#include "tests/pt/truth.h"

enum {
	BREAKPOINT = 0xcc,
	MAX_THREADS = 64,
};

/* nopl 0x7074(%rax) */
static const uint8_t round_mark[] = { 0x0f, 0x1f, 0x80, 0x74, 0x70, 0, 0 };

struct thread {
	pid_t tid;
	bool is_stopped;
	int signal; /* that it is about to get */
	struct user_regs_struct registers;
};

struct stepper {
	struct run *run;
	const struct options *options;
	struct thread threads[MAX_THREADS];
	size_t thread_count;
	bool is_over, has_signalled;
};

static uint64_t peek(pid_t tid, uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, tid, address, 0);
}

static bool is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					  0x66, 0x67, 0xf0, 0xf2, 0xf3 };

	return byte >> 4 == 4 || memchr(legacy, byte, sizeof(legacy));
}

/* For a conditional branch, *@length is set too. */
static enum kind classify(const uint8_t code[16], unsigned *length)
{
	unsigned at = 0;

	while (at < 14 && is_prefix(code[at]))
		at++;
	uint8_t first = code[at], second = code[at + 1];

	*length = at + (first == 0x0f ? 6 : 2);
	switch (first) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return TAKEN;
	case 0x0f:
		return second >> 4 == 8 ? TAKEN :
		       second == 5	? SYSTEM_CALL :
					  PLAIN;
	case 0xc2:
	case 0xc3:
		return RETURN;
	case 0xe8:
		return CALL;
	case 0xe9:
	case 0xeb:
		return JUMP;
	case 0xff:
		return (second >> 3 & 7) == 2 ? INDIRECT_CALL :
		       (second >> 3 & 7) == 4 ? INDIRECT_JUMP :
						PLAIN;
	default:
		return PLAIN;
	}
}

static void add_mapping(struct run *run, struct mapping map, const char *path)
{
	op_for_each (old, &run->mappings)
		if (old->start == map.start && !strcmp(old->path, path))
			return;
	map.path = strdup(path);
	must(op_vector_push(&run->mappings, map));
}

static void read_mappings(struct run *run)
{
	char line[PATH_MAX + 128], access[5];

	snprintf(line, sizeof(line), "/proc/%u/maps", run->pid);
	op_auto(file) FILE *file = fopen(line, "re");

	while (file && fgets(line, sizeof(line), file)) {
		struct mapping map = { .since = run->steps.count };
		int path = 0;

		line[strcspn(line, "\n")] = 0;
		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote it */
		sscanf(line,
		       "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64
		       " %n",
		       &map.start, &map.end, access, &map.offset, &map.major,
		       &map.minor, &map.inode, &path);
		if (path && access[2] == 'x')
			add_mapping(run, map, line + path);
	}
}

static struct thread *thread_of(struct stepper *stepper, pid_t tid)
{
	for (size_t i = 0; i < stepper->thread_count; i++)
		if (stepper->threads[i].tid == tid)
			return &stepper->threads[i];
	if (stepper->thread_count == MAX_THREADS)
		errx(EXIT_FAILURE, "too many threads");
	stepper->threads[stepper->thread_count].tid = tid;
	return &stepper->threads[stepper->thread_count++];
}

/* Wait for news of @tid, or with -1 of any thread. */
static void await(struct stepper *stepper, pid_t tid, int flags)
{
	int status;

	tid = waitpid(tid, &status, __WALL | flags);
	if (tid < 0)
		stepper->is_over = true;
	if (tid <= 0 || !WIFSTOPPED(status))
		return;
	if (status >> 16 == PTRACE_EVENT_CLONE) {
		ptrace(PTRACE_SINGLESTEP, tid, 0, 0);
		return;
	}
	struct thread *thread = thread_of(stepper, tid);
	int signal = WSTOPSIG(status);

	thread->is_stopped = true;
	thread->signal = signal == SIGTRAP || signal == SIGSTOP ? 0 : signal;
	ptrace(PTRACE_GETREGS, tid, 0, &thread->registers);
	if (thread->registers.orig_rax == SYS_mmap ||
	    thread->registers.orig_rax == SYS_mprotect)
		read_mappings(stepper->run);
}

static void resume(struct thread *thread)
{
	ptrace(PTRACE_SINGLESTEP, thread->tid, 0, (long)thread->signal);
	thread->is_stopped = false;
}

/* One that is blocked would let an instruction slip through. */
static void signal_if_due(struct stepper *stepper, struct thread *thread)
{
	size_t due = stepper->options->signal_at;
	uint64_t blocked = 0;

	if (!due || stepper->run->steps.count < due || stepper->has_signalled)
		return;
	ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(blocked), &blocked);
	if (blocked >> (SIGUSR1 - 1) & 1)
		return;
	thread->signal = SIGUSR1;
	stepper->has_signalled = true;
}

static void finish_step(struct stepper *stepper, struct thread *thread,
			struct step step, unsigned length)
{
	step.next = thread->registers.rip;
	/* It was interrupted first, or is a string instruction half done. */
	if (step.next == step.address && (thread->signal || step.kind == PLAIN))
		return;
	if (step.kind == TAKEN && step.next == step.address + length)
		step.kind = NOT_TAKEN;
	if (step.kind == CALL || step.kind == INDIRECT_CALL)
		step.return_address = peek(thread->tid, thread->registers.rsp);
	must(op_vector_push(&stepper->run->steps, step));
	signal_if_due(stepper, thread);
}

/* A system call may block, so its end is not waited for. */
static void step_once(struct stepper *stepper, struct thread *thread)
{
	uint64_t address = thread->registers.rip;
	uint64_t words[] = { peek(thread->tid, address),
			     peek(thread->tid, address + 8) };
	uint8_t code[sizeof(words)];
	unsigned length;

	memcpy(code, words, sizeof(code));
	struct step step = {
		.address = address,
		.tid = thread->tid,
		.kind = classify(code, &length),
		.begins_round = !memcmp(code, round_mark, sizeof(round_mark)),
	};

	if (thread->signal) {
		/* This stops at the handler's start, with nothing executed. */
		resume(thread);
		await(stepper, thread->tid, 0);
	} else if (code[0] == BREAKPOINT) {
		stepper->is_over = true;
	} else if (step.kind == SYSTEM_CALL) {
		must(op_vector_push(&stepper->run->steps, step));
		resume(thread);
	} else {
		resume(thread);
		await(stepper, thread->tid, 0);
		finish_step(stepper, thread, step, length);
	}
}

static void take_turns(struct stepper *stepper)
{
	while (!stepper->is_over) {
		bool has_run = false;

		for (size_t i = 0; i < stepper->thread_count; i++) {
			struct thread *thread = &stepper->threads[i];

			for (int left = stepper->options->turn;
			     left && thread->is_stopped && !stepper->is_over;
			     left--) {
				step_once(stepper, thread);
				has_run = true;
			}
		}
		await(stepper, -1, has_run ? WNOHANG : 0);
	}
}

/* Steps are several times faster when both sides share a CPU. */
static void stay_on_this_cpu(void)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	sched_setaffinity(0, sizeof(set), &set);
}

static pid_t launch(const char **command)
{
	pid_t pid = fork();

	if (pid < 0)
		err(EXIT_FAILURE, "fork");
	if (pid)
		return pid;
	personality(ADDR_NO_RANDOMIZE);
	setenv("PT_TRUTH", "1", 1);
	if (!ptrace(PTRACE_TRACEME, 0, 0, 0))
		execvp(command[0], (char **)command);
	err(EXIT_FAILURE, "cannot trace %s", command[0]);
}

void single_step(const char **command, const struct options *options,
		 struct run *ret)
{
	struct stepper stepper = { .run = ret, .options = options };
	char path[64];

	stay_on_this_cpu();
	pid_t pid = launch(command);

	ret->pid = pid;
	await(&stepper, pid, 0);
	ptrace(PTRACE_SETOPTIONS, pid, 0,
	       PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
	if (!options->whole) {
		ptrace(PTRACE_CONT, pid, 0, 0);
		await(&stepper, pid, 0);
	}
	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	if (!op_read_line(path, ret->name, sizeof(ret->name)))
		errx(EXIT_FAILURE, "%s ended before its first int3",
		     command[0]);
	read_mappings(ret);
	take_turns(&stepper);
}
