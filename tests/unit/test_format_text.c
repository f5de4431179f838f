#include "libop/format/op_cells.h"
#include "tests/unit/made_profile.h"

#define BY_APPLICATION (OP_SEPARATE_LIB | OP_SEPARATE_KERNEL)
#define MILL .image = "/opt/mill"
#define GEAR .image = "/lib/libgear.so.1", .application = "/opt/mill"
#define GRIND MILL, .function = "grind", .start = 0x401a40
#define TURN GEAR, .function = "gear_turn", .start = 0x1130

static void make_mill(uint32_t separation)
{
	made_session(separation, { 540, GRIND, .offset = 0x12 },
		     { 180, GRIND, .offset = 0x1b },
		     { 180, TURN, .offset = 8 });
}

TEST(percentages_take_seven_characters)
{
	char text[OP_NUMBER_SIZE];

	ck_assert_str_eq(op_percent_text(0, text), "      0");
	ck_assert_str_eq(op_percent_text(0.00095, text), "9.5e-04");
	ck_assert_str_eq(op_percent_text(0.0012, text), " 0.0012");
	ck_assert_str_eq(op_percent_text(200.0 / 3, text), "66.6667");
	ck_assert_str_eq(op_percent_text(99.99996, text), "100.000");
	ck_assert_str_eq(op_percent_text(100, text), "100.000");
	/* Weights in a damaged file can overflow their total. */
	ck_assert_str_eq(op_percent_text(1e21, text), "100.000");
}

TEST(summary_nests_libraries_under_their_application)
{
	made_session(OP_SEPARATE_LIB, { 720, GRIND }, { 180, TURN },
		     { 100, .image = OP_PATH_NO_VMLINUX,
		       .kind = OP_IMAGE_KERNEL, .application = "/opt/mill" });
	assert_report("", MADE_HEADER "CPU_CLK_UNHALT...|\n"
				      "  samples|      %|\n"
				      "------------------\n"
				      "      900 90.0000 mill\n"
				      "\tCPU_CLK_UNHALT...|\n"
				      "\t  samples|      %|\n"
				      "\t------------------\n"
				      "\t      720 80.0000 mill\n"
				      "\t      180 20.0000 libgear.so.1\n"
				      "      100 10.0000 no-vmlinux\n");
	assert_report("-nf% -t 15", "      900 90.0000 /opt/mill\n"
				    "\t      720 72.0000 /opt/mill\n"
				    "\t      180 18.0000 /lib/libgear.so.1\n");
	assert_report("-nr -m lib", "      100 10.0000 no-vmlinux\n"
				    "      180 18.0000 libgear.so.1\n"
				    "      720 72.0000 mill\n");
	assert_report("-nx --separate=kernel", "      720 100.000 mill\n");
}

TEST(details_are_shares_of_their_symbol)
{
	make_mill(BY_APPLICATION);
	assert_report(
		"-d", MADE_HEADER
		"vma      samples  %        image name               symbol name\n"
		"00401a40 720      80.0000  mill                     grind\n"
		"  00401a52 540      75.0000\n"
		"  00401a5b 180      25.0000\n"
		"00001130 180      20.0000  libgear.so.1             gear_turn\n"
		"  00001138 180      100.000\n");
	assert_report("-dn% -t 50", "00401a40 720      80.0000  grind\n"
				    "  00401a52 540      60.0000\n"
				    "  00401a5b 180      20.0000\n");
}

TEST(unseparated_images_are_shown_as_applications)
{
	make_mill(0);
	assert_report(
		"-la", MADE_HEADER
		"samples  cum. samples  %        cum. %     app name                 symbol name\n"
		"720      720           80.0000  80.0000    mill                     grind\n"
		"180      900           20.0000  100.000    libgear.so.1             gear_turn\n");
}

TEST(each_cpu_gets_its_own_columns)
{
	made_session(OP_SEPARATE_CPU, { 30, GRIND, .cpu = 10 },
		     { 10, MILL, .function = "sieve", .cpu = 10 },
		     { 5, MILL, .function = "sieve", .cpu = 2 });
	assert_report("-l", MADE_HEADER
		      "Samples on CPU 2\n"
		      "Samples on CPU 10\n"
		      "samples  %        samples  %        symbol name\n"
		      "5        100.000  10       25.0000  sieve\n"
		      "0              0  30       75.0000  grind\n");
	assert_contains(made_report("")->out,
			"            cpu:2|           cpu:10|\n"
			"  samples|      %|  samples|      %|\n"
			"------------------------------------\n"
			"        5 100.000        40 100.000 mill\n");
}

TEST(kernel_addresses_are_those_of_vmlinux)
{
	made_session(0,
		     { 3, .image = "/boot/vmlinux", .kind = OP_IMAGE_KERNEL,
		       .link_base = 0xffffffff81000000, .function = "read_zero",
		       .start = 0x4200 },
		     { 1, GRIND });
	assert_report(
		"-lwn",
		"ffffffff81004200 3        75.0000  vmlinux                  read_zero\n"
		"0000000000401a40 1        25.0000  mill                     grind\n");
}

TEST(control_characters_are_escaped_in_text)
{
	made_session(0, { 1, .image = "/a\033[2J", .function = "b\nc\xff" });
	assert_report("-ln", "1        100.000  b\\x0ac\\xff\n");
	assert_report("-n", "        1 100.000 a\\x1b[2J\n");
}

TEST(output_file_survives_a_failed_query)
{
	make_mill(0);
	assert_report("-ln -o report /opt/mill", "");
	assert_refused("-o report /nothing", "match");
	unit_shell("test \"$(cat report)\" = '720      100.000  grind'");
	assert_refused("-o /dev/full", "No space left");
}

TEST(stats_account_for_every_sample)
{
	made_segment((struct made_run){ .counters = { [OP_RECEIVED] = 12,
						      [OP_STORED] = 7,
						      [OP_FILTERED_IDLE] = 5,
						      [OP_RECEIVED_WEIGHT] = 30,
						      [OP_EVENT_COUNT] = 40 } },
		     (struct made_samples[]){ { 7, GRIND }, {} });
	const char *out = made_report("--stats")->out;

	assert_contains(
		out,
		"Run: mill\n  90.000 s from 1970-01-01T00:00:00Z, finished\n");
	assert_contains(out,
			"  samples received                           12\n"
			"    stored                                    7\n"
			"    filtered: idle                            5\n");
	assert_contains(out, "own count              75.0%\n");
}
