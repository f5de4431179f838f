#include <string.h>

#include "daemon/control/daemonrc.h"
#include "libop/db/op_profile.h"
#include "tests/unit/unit.h"

static struct op_error *parse(const char *text, struct settings *ret)
{
	op_auto(free) char *copy = strdup(text);
	struct op_buffer file = { (unsigned char *)copy, strlen(text), 0 };

	settings_clear(ret);
	assert_ok(settings_init(ret));
	return daemonrc_parse(&file, ret);
}

TEST(daemonrc_reads_as_people_save_it)
{
	op_auto(settings) struct settings settings = { 0 };

	assert_ok(
		parse("\xef\xbb\xbfSESSION_DIR = /data/my#dir/ \r\n\r\n"
		      "# a comment\r\n"
		      "  callgraph=0x10 # deep\r"
		      "CHOSEN_EVENTS_1=\"cycles:5000\"\n"
		      "CHOSEN_EVENTS_0=cpu-clock\n"
		      "CHOSEN_EVENTS_2=left-over\n"
		      "NR_CHOSEN=2\nXENIMAGE=none\nNOTE_SIZE=0\nVMLINUX=none\n"
		      "IMAGE_FILTER=/a, /b,\nSEPARATE_KERNEL=1",
		      &settings));
	ck_assert_str_eq(settings.session_dir, "/data/my#dir");
	ck_assert_uint_eq(settings.callgraph, 16);
	ck_assert_uint_eq(settings.events.count, 2);
	ck_assert_str_eq(settings.events.items[0], "cpu-clock:0:0:1:1");
	ck_assert_str_eq(settings.events.items[1], "cycles:5000:0:1:1");
	ck_assert_ptr_null(settings.vmlinux);
	ck_assert_uint_eq(settings.images.count, 2);
	ck_assert_str_eq(settings.images.items[1], "/b");
	ck_assert_uint_eq(settings.separation,
			  OP_SEPARATE_KERNEL | OP_SEPARATE_LIB);
}

TEST(daemonrc_errors_name_their_line)
{
	op_auto(settings) struct settings settings = { 0 };

	assert_fails(parse("\r\n\nCALLGRAPH=deep", &settings), OP_ERROR_USAGE,
		     "line 3: CALLGRAPH");
	assert_fails(parse("SESSION_DIR /x", &settings), OP_ERROR_DATA,
		     "line 1");
	assert_fails(parse("SESSION_DIR=~/x", &settings), OP_ERROR_USAGE,
		     "absolute");
	assert_fails(parse("SEPARATE_CPU=yes", &settings), OP_ERROR_USAGE,
		     "0 or 1");
	assert_fails(parse("CHOSEN_EVENTS_24=x", &settings), OP_ERROR_USAGE,
		     "below 24");
	assert_fails(parse("CHOSEN_EVENTS_0=a,b,c,d,e,f,g,h,i,j,k,l\n"
			   "CHOSEN_EVENTS_1=m,n,o,p,q,r,s,t,u,v,w,x,y",
			   &settings),
		     OP_ERROR_USAGE, "at most 24 events");
	assert_fails(parse("NR_CHOSEN=1", &settings), OP_ERROR_DATA,
		     "CHOSEN_EVENTS_0");
}

static void random_path(char path[static 12], uint64_t *seed)
{
	static const char awkward[] = " \t\r\n\\x41,#'\"=\xff";
	size_t length = 2 + unit_random(seed) % 10;

	path[0] = '/';
	for (size_t at = 1; at < length; at++)
		path[at] = awkward[unit_random(seed) % strlen(awkward)];
	path[length] = '\0';
}

TEST(any_path_survives_daemonrc)
{
	uint64_t seed = 2;

	for (int round = 0; round < 1000; round++) {
		op_auto(settings) struct settings written = { 0 }, read = { 0 };
		char path[12];

		random_path(path, &seed);
		assert_ok(settings_init(&written));
		assert_ok(
			settings_apply(&written, SET_SESSION_DIR, path, true));
		assert_ok(settings_apply(&written, SET_IMAGE, path, true));
		assert_ok(settings_apply(&written, SET_IMAGE, "/last", false));
		op_auto(free) char *text = daemonrc_format(&written);

		assert_ok(parse(text, &read));
		ck_assert_str_eq(read.session_dir, path);
		ck_assert_uint_eq(read.images.count, 2);
		ck_assert_str_eq(read.images.items[0], path);
	}
}

TEST(the_root_is_listed_once_however_it_is_spelt)
{
	op_auto(settings) struct settings settings = { 0 };

	assert_ok(parse("IMAGE_FILTER=/,/./,//././/.", &settings));
	ck_assert_uint_eq(settings.images.count, 1);
	ck_assert_str_eq(settings.images.items[0], "/");
}

TEST(a_name_keeps_the_spaces_that_it_begins_with)
{
	static const char *const names[] = { " x", "\xc2\xa0x" };

	for (size_t i = 0; i < OP_COUNT_OF(names); i++) {
		op_auto(settings) struct settings written = { 0 }, read = { 0 };

		assert_ok(settings_init(&written));
		assert_ok(settings_apply(&written, SET_GROUP, names[i], true));
		op_auto(free) char *text = daemonrc_format(&written);

		assert_ok(parse(text, &read));
		ck_assert_str_eq(read.group, names[i]);
	}
}
