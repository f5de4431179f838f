/* The line of progress, on a terminal and off one. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "libutil/op_file.h"
#include "libutil/op_progress.h"
#include "tests/unit/unit.h"

/* Make stderr a terminal, and return its other end. */
static int open_screen(unsigned short columns)
{
	int screen = posix_openpt(O_RDWR | O_NOCTTY);

	ck_assert(screen >= 0 && !unlockpt(screen));
	op_auto(fd) int terminal = open(ptsname(screen), O_RDWR | O_NOCTTY);

	ck_assert(!ioctl(terminal, TIOCSWINSZ,
			 &(struct winsize){ .ws_col = columns }));
	ck_assert_int_eq(dup2(terminal, STDERR_FILENO), STDERR_FILENO);
	return screen;
}

static void assert_shown(int screen, const char *expected)
{
	char shown[256] = "";

	fputc('$', stderr);
	for (size_t at = 0; !strchr(shown, '$'); at++)
		ck_assert(at + 1 < sizeof(shown) &&
			  read(screen, shown + at, 1) == 1);
	*strchr(shown, '$') = '\0';
	ck_assert_str_eq(shown, expected);
}

static void update_when_due(struct op_progress *progress, uint64_t done)
{
	ck_assert(progress->due);
	progress->due = 1;
	op_progress_update(progress, done);
}

TEST(progress_waits_then_shows_a_percentage_and_is_wiped)
{
	op_auto(fd) int screen = open_screen(80);
	struct op_progress progress = op_progress_begin("Copying", 200);

	progress.due = INT64_MAX;
	op_progress_update(&progress, 10);
	assert_shown(screen, "");
	update_when_due(&progress, 50);
	assert_shown(screen, "\rCopying: 25%");
	update_when_due(&progress, 999);
	assert_shown(screen, "\rCopying: 100%");
	op_progress_end(&progress);
	op_progress_update(&progress, 200);
	assert_shown(screen, "\r             \r");
}

TEST(progress_never_wraps_and_covers_a_longer_line)
{
	op_auto(fd) int screen = open_screen(10);
	struct op_progress outer = op_progress_begin("Reading samples", 0);
	struct op_progress inner = op_progress_begin("Ids", 0);

	update_when_due(&outer, 7);
	update_when_due(&inner, 42);
	op_progress_wipe();
	assert_shown(screen, "\rReading s\rIds: 42  \r         \r");
}

TEST(progress_is_never_due_in_a_file)
{
	op_auto(fd) int log = creat("log", 0600);

	ck_assert_int_eq(dup2(log, STDERR_FILENO), STDERR_FILENO);
	ck_assert(!op_progress_begin("Copying", 1).due);
}
