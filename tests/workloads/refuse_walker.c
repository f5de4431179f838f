/*
 * For LD_PRELOAD: a kernel that loads BPF programs, but refuses what $REFUSE
 * names: "attach" them to an event, or open their "output". Given a pid, it
 * says what Linux 6.1 does once that process has ended and its group has not.
 */
#include <ctype.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "interposer.h"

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

static int intercept(long number, void *const *words)
{
	if (!is_refused(number, words))
		return 0;
	return number == SYS_pidfd_open ? EINVAL : EACCES;
}
