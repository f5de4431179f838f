#include <sys/stat.h>

#include "daemon/service/config.h"
#include "tests/unit/unit.h"

static struct op_error *read_text(const char *text, struct config *ret)
{
	config_clear(ret);
	unit_write_text("c", text);
	ck_assert_int_eq(chmod("c", 0644), 0);
	return config_read("c", ret);
}

TEST(config_reads_as_people_save_it)
{
	op_auto(config) struct config config = {};

	assert_ok(read_text(
		"\xef\xbb\xbfSession_Dir=/data/My#dir \r\n\r\n"
		"# comment\r\n\tFREQUENCY =\t499 Hz # fast\r"
		"stacks =\xc2\xa0Off\nevent=a\nevent = 'b, c'\n"
		"cgroup = /sys/a\\x2db.slice\n"
		"keep-seconds = 90 Minutes\nmax-age = Forever\nmax-size = 2G",
		&config));
	ck_assert_str_eq(config_session_dir(&config), "/data/My#dir");
	ck_assert_uint_eq(config.frequency, 499);
	ck_assert(!config.stacks);
	ck_assert_uint_eq(config.events.count, 2);
	ck_assert_str_eq(config.events.items[1], "b, c");
	ck_assert_uint_eq(config.event_lines[1], 7);
	/* systemd's escapes are part of a cgroup's name. */
	ck_assert_str_eq(config.cgroup, "/sys/a\\x2db.slice");
	ck_assert_int_eq(config.retention.detail, 5400 * OP_SECOND);
	ck_assert_int_eq(config.retention.age, 0);
	ck_assert_uint_eq(config.retention.bytes, 2147483648U);
}

TEST(config_defaults_are_bounded_and_have_stacks)
{
	op_auto(config) struct config config = {};

	assert_ok(read_text("", &config));
	ck_assert_str_eq(config_session_dir(&config), "/var/lib/opscope");
	ck_assert(config.stacks);
	ck_assert(config.retention.age && config.retention.bytes);
}

TEST(config_errors_name_file_line_and_cure)
{
	static const char *const cases[][2] = {
		{ "\r\n\nfrequncy = 5", "c: line 3: unknown key \"frequncy\"" },
		{ "frequncy = 5", "did you mean frequency?" },
		{ "evnet = x", "did you mean event?" },
		{ "sessiondir = x", "did you mean session-dir?" },
		{ "cgruop = x", "did you mean cgroup?" },
		{ "Size = x", "did you mean max-size?" },
		{ "zzz = x", "lists the keys" },
		{ "frequency = 0", "from 1 to 100000" },
		{ "frequency = 100001", "from 1 to 100000" },
		{ "frequency = -97", "from 1 to 100000" },
		{ "frequency = 1,000", "from 1 to 100000" },
		{ "stacks = maybe", "give on or off" },
		{ "cgroup = # none", "line 1: cgroup has no value" },
		{ "cgroup = system.slice", "not an absolute path" },
		{ "user = a\nUSER = b",
		  "line 2: user is already set on line 1" },
		{ "max-age = 30", "line 1: max-age: \"30\" lacks a unit" },
		{ "max-age = 0s", "or as forever" },
		{ "max-size = 500", "under 1M" },
	};
	op_auto(config) struct config config = {};

	for (size_t i = 0; i < OP_COUNT_OF(cases); i++)
		assert_fails(read_text(cases[i][0], &config), OP_ERROR_USAGE,
			     cases[i][1]);
	assert_fails(read_text("\nstacks: on", &config), OP_ERROR_DATA,
		     "c: line 2: expected KEY=value");
}

TEST(config_past_its_limits_is_refused)
{
	op_auto(config) struct config config = {};
	static char text[CONFIG_LIMIT + 2];
	char *end = text;

	for (int i = 0; i < 65; i++)
		end = stpcpy(end, "event=a\n");
	assert_fails(read_text(text, &config), OP_ERROR_USAGE, "line 65");
	memset(text, '\n', CONFIG_LIMIT);
	assert_ok(read_text(text, &config));
	text[CONFIG_LIMIT] = '\n';
	assert_fails(read_text(text, &config), OP_ERROR_DATA, "65536 bytes");
}

TEST(config_that_others_can_write_is_refused)
{
	op_auto(config) struct config config = {};

	unit_write_text("c", "");
	unit_shell("chmod 664 c");
	assert_fails(config_read("c", &config), OP_ERROR_USAGE, "chmod go-w");
	unit_shell("chmod 646 c && mkfifo fifo");
	assert_fails(config_read("c", &config), OP_ERROR_USAGE, "chmod go-w");
	assert_fails(config_read("fifo", &config), OP_ERROR_USAGE, "regular");
	if (geteuid())
		return;
	unit_shell("chmod 644 c && chown 65534 c");
	assert_fails(config_read("c", &config), OP_ERROR_USAGE, "uid 65534");
}

TEST(config_of_random_pieces_is_read_or_blamed_on_a_line)
{
	static const char *const pieces[] = {
		"event", "max-age", "max-size", "cgroup", "frequency", "=",
		"=",	 " ",	    "\n",	"\r",	  "#",	       "\"",
		"/",	 "9",	    "h",	"G",	  "-",	       "\xff"
	};
	op_auto(config) struct config config = {};
	uint64_t seed = 6;

	for (int round = 0; round < 2000; round++) {
		char text[128] = "", *end = text;

		for (int i = 0; i <= round % 10; i++)
			end = stpcpy(end, pieces[unit_random(&seed) %
						 OP_COUNT_OF(pieces)]);
		op_auto(error) struct op_error *err = read_text(text, &config);

		ck_assert(!err || op_starts_with(err->message, "c: line "));
	}
}
