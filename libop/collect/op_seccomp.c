#include "libop/collect/op_seccomp.h"

#ifdef HAVE_SECCOMP
#include <asm/termbits.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "libutil/op_scope.h"

/* Each architecture has only some of these; libseccomp skips the rest. */
// clang-format off
static const int allowed[] = {
	/* Descriptors. */
	SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(write), SCMP_SYS(writev),
	SCMP_SYS(pwrite64), SCMP_SYS(lseek), SCMP_SYS(_llseek), SCMP_SYS(close),
	SCMP_SYS(dup), SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(ppoll_time64),
	SCMP_SYS(epoll_ctl), SCMP_SYS(signalfd4), SCMP_SYS(memfd_create),
	SCMP_SYS(timerfd_settime), SCMP_SYS(timerfd_settime64),
	/* Files. */
	SCMP_SYS(fstat), SCMP_SYS(fstat64),
	SCMP_SYS(newfstatat), SCMP_SYS(fstatat64), SCMP_SYS(statx),
	SCMP_SYS(fstatfs), SCMP_SYS(fstatfs64), SCMP_SYS(getdents64),
	SCMP_SYS(readlink), SCMP_SYS(readlinkat), SCMP_SYS(getcwd),
	SCMP_SYS(access), SCMP_SYS(faccessat), SCMP_SYS(faccessat2),
	SCMP_SYS(mkdirat), SCMP_SYS(unlinkat), SCMP_SYS(renameat),
	SCMP_SYS(renameat2), SCMP_SYS(ftruncate), SCMP_SYS(ftruncate64),
	SCMP_SYS(fsync), SCMP_SYS(fdatasync),
#ifndef __GLIBC__
	SCMP_SYS(stat), SCMP_SYS(lstat), SCMP_SYS(readv),
#elif !__GLIBC_PREREQ(2, 33)
	SCMP_SYS(stat), SCMP_SYS(stat64), SCMP_SYS(lstat), SCMP_SYS(lstat64),
#endif
	/* The sockets that it was born with, none of which takes an address. */
	SCMP_SYS(accept4), SCMP_SYS(getsockopt), SCMP_SYS(send), SCMP_SYS(recv),
	SCMP_SYS(sendto), SCMP_SYS(recvfrom), SCMP_SYS(sendmsg),
	SCMP_SYS(recvmsg),
	/* Memory, which is also how libraries are loaded at first use. */
	SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(mmap2), SCMP_SYS(mremap),
	SCMP_SYS(munmap), SCMP_SYS(mprotect), SCMP_SYS(madvise),
	/* Threads and signals. */
	SCMP_SYS(futex), SCMP_SYS(futex_time64), SCMP_SYS(set_robust_list),
	SCMP_SYS(rseq), SCMP_SYS(sched_yield), SCMP_SYS(sched_getaffinity),
	SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask), SCMP_SYS(sigaltstack),
	SCMP_SYS(rt_sigreturn), SCMP_SYS(sigreturn), SCMP_SYS(restart_syscall),
	SCMP_SYS(exit), SCMP_SYS(exit_group),
	/* Time, and facts about itself. */
	SCMP_SYS(clock_gettime), SCMP_SYS(clock_gettime64), SCMP_SYS(time),
	SCMP_SYS(clock_getres), SCMP_SYS(clock_getres_time64),
	SCMP_SYS(gettimeofday), SCMP_SYS(clock_nanosleep),
	SCMP_SYS(clock_nanosleep_time64), SCMP_SYS(getrandom), SCMP_SYS(getpid),
	SCMP_SYS(gettid), SCMP_SYS(getuid), SCMP_SYS(getuid32),
	SCMP_SYS(geteuid), SCMP_SYS(geteuid32), SCMP_SYS(getrusage),
	SCMP_SYS(ugetrlimit), SCMP_SYS(uname), SCMP_SYS(sysinfo),
	/* Without capabilities these only choose among ids that it has. */
	SCMP_SYS(setfsuid), SCMP_SYS(setfsuid32),
};
// clang-format on

/* A call that is allowed if its argument, under the mask, has the value. */
struct condition {
	int call;
	unsigned argument;
	uint64_t mask, value;
};

#define WITH(call, argument, value)                         \
	{                                                   \
		SCMP_SYS(call), argument, UINT32_MAX, value \
	}
#define FCNTL(command) WITH(fcntl, 1, command), WITH(fcntl64, 1, command)

static const struct condition conditions[] = {
	{ SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD },
	/* Before Linux 6.2, Landlock lets a reader truncate. */
	{ SCMP_SYS(openat), 2, O_TRUNC, 0 },
#ifndef __GLIBC__
	{ SCMP_SYS(open), 1, O_TRUNC, 0 },
#endif
	WITH(prlimit64, 0, 0),
	/* Not F_SETOWN, which has signals sent. */
	FCNTL(F_GETFD),
	FCNTL(F_SETFD),
	FCNTL(F_GETFL),
	FCNTL(F_DUPFD_CLOEXEC),
	FCNTL(F_OFD_GETLK),
	FCNTL(F_OFD_SETLK),
	WITH(ioctl, 1, PERF_EVENT_IOC_ENABLE),
	WITH(ioctl, 1, PERF_EVENT_IOC_DISABLE),
	WITH(ioctl, 1, TCGETS),
#ifdef TCGETS2
	WITH(ioctl, 1, TCGETS2), /* isatty(), since glibc 2.42 */
#endif
	/* Maps that it was given; it can neither make nor find any. */
	WITH(bpf, 0, BPF_MAP_LOOKUP_ELEM),
	WITH(bpf, 0, BPF_MAP_UPDATE_ELEM),
	WITH(bpf, 0, BPF_MAP_DELETE_ELEM),
	WITH(bpf, 0, BPF_MAP_GET_NEXT_KEY),
	WITH(bpf, 0, BPF_MAP_UPDATE_BATCH),
	WITH(bpf, 0, BPF_MAP_DELETE_BATCH),
	WITH(bpf, 0, BPF_OBJ_GET_INFO_BY_FD),
	WITH(bpf, 0, BPF_ITER_CREATE), /* from a link that it was given */
	/* Newer C libraries and sanitizers name threads and their stacks. */
	WITH(prctl, 0, PR_SET_NAME),
	WITH(prctl, 0, PR_SET_VMA),
};

/* Calls that do nothing, and are not worth a warning. */
static const struct {
	int call, code;
} answers[] = {
	/* Its flags lie out of a filter's sight; the C library then clones. */
	{ SCMP_SYS(clone3), ENOSYS },
	/*
	 * Root's uid owns most files, and Landlock does not guard modes. Under
	 * the collector's umask, new files have the right ones already.
	 */
	{ SCMP_SYS(fchmod), 0 },
};

enum {
	MAX_REFUSED = 16
};

/* The numbers of calls, each plus one. */
static atomic_int refused[MAX_REFUSED];

static void set_result(ucontext_t *context, long result)
{
#if defined(__x86_64__)
	context->uc_mcontext.gregs[REG_RAX] = result;
#elif defined(__aarch64__)
	context->uc_mcontext.regs[0] = result;
#elif defined(__arm__)
	context->uc_mcontext.arm_r0 = result;
#else
	(void)context;
	(void)result;
	signal(SIGSYS, SIG_DFL);
	raise(SIGSYS);
#endif
}

/* A C library that tries a new call falls back on the old one after ENOSYS. */
static void refuse(int number, siginfo_t *info, void *context)
{
	(void)number;
	if (info->si_code <= 0) /* sent by a process */
		return;
	for (size_t i = 0; i < MAX_REFUSED; i++) {
		int found = 0;

		if (atomic_compare_exchange_strong(&refused[i], &found,
						   info->si_syscall + 1) ||
		    found == info->si_syscall + 1)
			break;
	}
	set_result(context, -ENOSYS);
}

void op_seccomp_report(const struct op_notifier *notifier)
{
	static size_t told;

	for (; told < MAX_REFUSED && refused[told]; told++) {
		int call = refused[told] - 1;
		op_auto(free) char *name = seccomp_syscall_resolve_num_arch(
			SCMP_ARCH_NATIVE, call);

		op_notify(notifier,
			  "the collector was refused the system call %s (%d), "
			  "so names or samples may be missing; report this as "
			  "a bug, or build with --without-seccomp",
			  name ? name : "of unknown name", call);
	}
}

static int allow_if(scmp_filter_ctx filter, const struct condition *condition)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, condition->call, 1,
				SCMP_CMP(condition->argument,
					 SCMP_CMP_MASKED_EQ, condition->mask,
					 condition->value));
}

/* 0, or a negative errno. */
static int add_rules(scmp_filter_ctx filter)
{
	const struct condition aborting = WITH(tgkill, 0, getpid());
	int code = allow_if(filter, &aborting);

	for (size_t i = 0; !code && i < OP_COUNT_OF(allowed); i++)
		code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	for (size_t i = 0; !code && i < OP_COUNT_OF(conditions); i++)
		code = allow_if(filter, &conditions[i]);
	for (size_t i = 0; !code && i < OP_COUNT_OF(answers); i++)
		code = seccomp_rule_add(filter, SCMP_ACT_ERRNO(answers[i].code),
					answers[i].call, 0);
	return code;
}

static void catch_refusals(void)
{
	const struct sigaction action = { .sa_sigaction = refuse,
					  .sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t signals;

	sigaction(SIGSYS, &action, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGSYS);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

OP_DEFINE_DROP(filter, scmp_filter_ctx, seccomp_release)

struct op_error *op_seccomp_enter(void)
{
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) < 0 &&
	    errno == EINVAL)
		return NULL;
	op_auto(filter) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRAP);

	if (!filter)
		return op_error_nomem();
	seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH,
			 SCMP_ACT_KILL_PROCESS);
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
	/* Before Linux 5.16 a filter would turn store speculation off. */
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	catch_refusals();
	int code = add_rules(filter) ?: seccomp_load(filter);

	return code ? op_error_os(-code,
				  "cannot limit the collector's system calls") :
		      NULL;
}
#else
struct op_error *op_seccomp_enter(void)
{
	return NULL;
}

void op_seccomp_report(const struct op_notifier *notifier)
{
	(void)notifier;
}
#endif
