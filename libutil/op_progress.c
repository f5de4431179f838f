#include "libutil/op_progress.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#include "libutil/op_scope.h"
#include "libutil/op_time.h"

#define PATIENCE (500 * OP_MILLISECOND)
#define INTERVAL (100 * OP_MILLISECOND)

/* The terminal has one such line, however deeply the work nests. */
static int shown_length;

struct op_progress op_progress_begin(const char *task, uint64_t total)
{
	struct op_progress progress = { task, total, 0 };

	if (isatty(STDERR_FILENO))
		progress.due = op_now(CLOCK_MONOTONIC_COARSE) + PATIENCE;
	return progress;
}

/* A terminal that does not control us has no foreground to be out of. */
static _Bool in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

/* Blanks do the wiping, so a terminal without escape sequences works too. */
static void draw(const char *line, int length)
{
	struct winsize window = { 0 };

	/* A line that wrapped could not be wiped. */
	if (!ioctl(STDERR_FILENO, TIOCGWINSZ, &window) && window.ws_col)
		length = OP_MIN(length, window.ws_col - 1);
	shown_length = OP_MAX(shown_length, length);
	fprintf(stderr, "\r%-*.*s", shown_length, length, line);
}

void op_progress_update(struct op_progress *progress, uint64_t done)
{
	if (!progress->due)
		return;
	int64_t now = op_now(CLOCK_MONOTONIC_COARSE);
	char line[128];

	if (now < progress->due)
		return;
	progress->due = now + INTERVAL;
	if (in_background())
		return;
	if (progress->total)
		done = 100.0 * OP_MIN(done, progress->total) / progress->total;
	draw(line, snprintf(line, sizeof(line), "%.100s: %" PRIu64 "%s",
			    progress->task, done, progress->total ? "%" : ""));
}

void op_progress_wipe(void)
{
	if (shown_length)
		fprintf(stderr, "\r%*s\r", shown_length, "");
	shown_length = 0;
}

void op_progress_end(struct op_progress *progress)
{
	progress->due = 0;
	op_progress_wipe();
}
