/* The collector's limits, each tried in a child with and without them. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "libop/collect/op_landlock.h"
#include "libop/collect/op_seccomp.h"
#include "libutil/op_scope.h"
#include "tests/unit/unit.h"

/* The errno of @attempt, or 0, in a child that has called @confine. */
static int outcome(bool (*confine)(void), long (*attempt)(void))
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(confine && !confine() ? 255 : attempt() < 0 ? errno : 0);
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert(WIFEXITED(status));
	return WEXITSTATUS(status);
}

#ifdef HAVE_SECCOMP
static pid_t test_process;

static bool filter_calls(void)
{
	return !op_failed(op_seccomp_enter());
}

static long run_program(void)
{
	return execl("/bin/true", "true", NULL);
}

/* Since glibc 2.41, fork() blocks SIGSYS, and so dies of a refusal. */
static long make_process(void)
{
	return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static long make_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM, 0);
}

static long trace(void)
{
	return ptrace(PTRACE_PEEKDATA, test_process, NULL, NULL);
}

static long signal_process(void)
{
	return kill(test_process, 0);
}

static long signal_thread(void)
{
	return syscall(SYS_tgkill, test_process, test_process, 0);
}

static long signal_by_descriptor(void)
{
	return fcntl(open("file", O_RDONLY), F_SETOWN, test_process);
}

static long truncate_by_reading(void)
{
	return open("file", O_RDONLY | O_TRUNC);
}

static long load_program(void)
{
	return syscall(SYS_bpf, BPF_PROG_LOAD, NULL, 0);
}

static long use_map(void)
{
	return syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, NULL, 0);
}

static void *note_errno_of_socket(void *code)
{
	*(int *)code = make_socket() < 0 ? errno : 0;
	return NULL;
}

static long make_socket_in_thread(void)
{
	pthread_t thread;
	int code = ECHILD;

	if (!pthread_create(&thread, NULL, note_errno_of_socket, &code))
		pthread_join(thread, NULL);
	errno = code;
	return code ? -1 : 0;
}

TEST(filter_refuses_what_would_reach_out_of_the_collector)
{
	long (*const attempts[])(void) = {
		run_program,	      make_process,
		make_socket,	      trace,
		signal_thread,	      signal_process,
		truncate_by_reading,  load_program,
		signal_by_descriptor, make_socket_in_thread,
	};

	test_process = getpid();
	unit_write_text("file", "");
	for (size_t i = 0; i < OP_COUNT_OF(attempts); i++) {
		ck_assert_msg(outcome(NULL, attempts[i]) != ENOSYS, "%zu", i);
		ck_assert_msg(outcome(filter_calls, attempts[i]) == ENOSYS,
			      "%zu", i);
	}
	ck_assert_int_eq(outcome(filter_calls, use_map),
			 outcome(NULL, use_map));
}

static long take_permissions_off(void)
{
	return fchmod(open("file", O_RDONLY), 0);
}

static mode_t mode_after(bool (*confine)(void))
{
	struct stat status;

	ck_assert_int_eq(outcome(confine, take_permissions_off), 0);
	ck_assert_int_eq(stat("file", &status), 0);
	return status.st_mode & ALLPERMS;
}

TEST(filter_keeps_modes_as_they_are)
{
	unit_shell("touch file; chmod 755 file");
	ck_assert_int_eq(mode_after(filter_calls), 0755);
	ck_assert_int_eq(mode_after(NULL), 0);
}

static void count_message(void *count, const char *message)
{
	*(int *)count += strstr(message, "system call kill (") ? 1 : 100;
}

static long count_reports(void)
{
	int count = 0;
	const struct op_notifier notifier = { count_message, &count };

	for (int i = 0; i < 2; i++) {
		signal_process();
		op_seccomp_report(&notifier);
	}
	errno = count;
	return -1;
}

TEST(refused_call_is_told_once_by_name)
{
	test_process = getpid();
	ck_assert_int_eq(outcome(filter_calls, count_reports), 1);
}
#endif

static bool keep_to_session(void)
{
	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       op_keep_beneath(open("session", O_RDONLY));
}

static long write_inside(void)
{
	return mkdir("session/new", 0700) ?: creat("session/new/file", 0600);
}

static long write_outside(void)
{
	return open("other", O_WRONLY);
}

static long read_outside(void)
{
	return open("other", O_RDONLY);
}

static long read_what_is_needed(void)
{
	if (open("session/new/file", O_RDONLY) < 0 ||
	    open("/proc/self/maps", O_RDONLY) < 0)
		return -1;
	errno = ELIBACC;
	return dlopen("libresolv.so.2", RTLD_LAZY) ? 0 : -1;
}

TEST(landlock_keeps_reads_and_writes_within_the_session)
{
	long (*const attempts[])(void) = { write_outside, read_outside };

	if (syscall(SYS_landlock_create_ruleset, NULL, 0, 1) < 0) {
		unit_skip("needs Landlock");
		return;
	}
	unit_shell("mkdir session; touch other");
	for (size_t i = 0; i < OP_COUNT_OF(attempts); i++) {
		ck_assert_int_eq(outcome(NULL, attempts[i]), 0);
		ck_assert_int_eq(outcome(keep_to_session, attempts[i]), EACCES);
	}
	ck_assert_int_eq(outcome(keep_to_session, write_inside), 0);
	ck_assert_int_eq(outcome(keep_to_session, read_what_is_needed), 0);
}

#ifdef HAVE_SECCOMP
static long ask_for_terminal(void)
{
	return isatty(open("/dev/null", O_RDONLY)) - 1;
}

TEST(the_c_library_may_ask_whether_a_file_is_a_terminal)
{
	ck_assert_int_eq(outcome(filter_calls, ask_for_terminal), ENOTTY);
}
#endif
