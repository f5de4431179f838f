#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "daemon/service/journal.h"
#include "tests/unit/unit.h"

/* Each test has a process of its own, so stderr need not be put back. */
static int open_into_pipe(void)
{
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	dup2(ends[1], STDERR_FILENO);
	close(ends[1]);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	assert_ok(journal_open());
	return ends[0];
}

static const char *take_all(int reader)
{
	static char text[1 << 17];
	ssize_t size = read(reader, text, sizeof(text) - 1);

	text[OP_MAX(size, 0)] = '\0';
	return text;
}

TEST(journal_keeps_a_name_on_its_line)
{
	op_auto(fd) int reader = open_into_pipe();
	char hostile[3 * PIPE_BUF] = "";

	op_notify(&journal_warning, "a\n<0>b\x1b[2J\xff");
	op_notify(&journal_info, "caf\xc3\xa9");
	ck_assert_str_eq(take_all(reader),
			 "<4>a\\x0a<0>b\\x1b[2J\\xff\n<6>caf\xc3\xa9\n");
	memset(hostile, '\n', sizeof(hostile) - 1);
	op_notify(&journal_error, "%s", hostile);
	const char *line = take_all(reader);

	ck_assert_uint_le(strlen(line), PIPE_BUF);
	ck_assert_str_eq(strchr(line, '.'), "...\n");
}

TEST(journal_bounds_a_flood_but_lets_errors_through)
{
	op_auto(fd) int reader = open_into_pipe();

	for (int i = 0; i < 1000; i++)
		op_notify(&journal_warning, "x");
	ck_assert_uint_eq(strlen(take_all(reader)), 50 * strlen("<4>x\n"));
	op_notify(&journal_error, "y");
	ck_assert_str_eq(take_all(reader), "<3>y\n");
}

TEST(journal_does_not_wait_for_a_stalled_reader)
{
	op_auto(fd) int reader = open_into_pipe();
	static const char filler[1 << 16];
	int room = fcntl(reader, F_SETPIPE_SZ, sizeof(filler));

	ck_assert_int_eq(write(STDERR_FILENO, filler, sizeof(filler)), room);
	op_notify(&journal_info, "one");
	op_notify(&journal_info, "two");
	take_all(reader);
	op_notify(&journal_info, "three");
	ck_assert_str_eq(take_all(reader),
			 "<6>messages left out: 2\n<6>three\n");
}
