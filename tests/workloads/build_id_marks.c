/*
 * For LD_PRELOAD: a kernel whose mark for a build-id "spreads" to the records
 * of other events, as $MARK says, or never reaches them. It creates $LOG if a
 * recording asks for the build-ids of a whole CPU.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "interposer.h"

static void meddle(struct perf_event_attr *event, int task)
{
	if (task < 0 && event->build_id && event->sample_id_all)
		close(creat(getenv("LOG") ?: "", 0600));
	if (task || !event->mmap2 || event->build_id)
		return;
	if (!strcmp(getenv("MARK") ?: "", "spreads"))
		event->build_id = 1;
	else
		event->mmap = event->mmap2 = 0;
}

static int intercept(long number, void *const *words)
{
	if (number == SYS_perf_event_open)
		meddle(words[0], (int)(long)words[1]);
	return 0;
}
