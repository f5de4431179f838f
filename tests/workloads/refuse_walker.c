/*
 * For LD_PRELOAD: a kernel that loads BPF programs, but refuses what $REFUSE
 * names: "attach" them to an event, or open their "output". Given a pid, it
 * says what Linux 6.1 does once that process has ended and its group has not.
 */
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_refused(long number, void *const *words)
{
	const char *what = getenv("REFUSE") ?: "";
	const struct perf_event_attr *event = words[0];
	const union bpf_attr *request = words[1];

	if (isdigit(*what))
		return number == SYS_pidfd_open &&
		       (int)(long)words[0] == strtol(what, NULL, 10);
	if (!strcmp(what, "attach"))
		return number == SYS_bpf &&
		       (int)(long)words[0] == BPF_LINK_CREATE &&
		       request->link_create.attach_type == BPF_PERF_EVENT;
	return number == SYS_perf_event_open &&
	       event->type == PERF_TYPE_SOFTWARE &&
	       event->config == PERF_COUNT_SW_BPF_OUTPUT;
}

long syscall(long number, ...)
{
	typeof(syscall) *real = dlsym(RTLD_NEXT, "syscall");
	void *words[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, void *);
	va_end(list);
	if (!is_refused(number, words))
		return real(number, words[0], words[1], words[2], words[3],
			    words[4], words[5]);
	errno = number == SYS_pidfd_open ? EINVAL : EACCES;
	return -1;
}
