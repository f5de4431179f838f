#include "libutil/op_file.h"
#include "tests/unit/made_profile.h"

#define ID "00112233445566778899aabbccddeeff00112233"
#define MILL .image = "/gone/mill", .id = ID

/* A program with this build-id whose grind() is 0x40 bytes at 0x10000. */
static void build_mill(const char *path, const char *id)
{
	unit_write_text("mill.s", ".text\n.type grind, %function\n"
				  "grind: .skip 0x40\n.size grind, 0x40\n");
	unit_shell(
		"cc -nostdlib -static -Wl,-e,0,-Ttext=0x10000,--build-id=0x%s -o %s mill.s",
		id, path);
}

TEST(builds_at_one_path_are_told_apart)
{
	made_session(
		0, { 3, MILL },
		{ 1, .image = "/gone/mill", .id = "xxh3:fedcba9876543210" },
		{ 4, .image = "/oven", .id = "77" });
	assert_report("-n", "        4 50.0000 oven\n"
			    "        3 37.5000 mill#00112233\n"
			    "        1 12.5000 mill#fedcba98\n");
}

TEST(functions_that_read_alike_are_told_apart)
{
	made_session(0, { 4, MILL, .function = "helper", .start = 0x100 },
		     { 3, MILL, .function = "helper", .start = 0x200 },
		     { 2, MILL, .function = "_ZN4mill4turn17h0123456789abcdefE",
		       .start = 0x300 },
		     { 1, MILL, .function = "_ZN4mill4turn17hfedcba9876543210E",
		       .start = 0x400 });
	assert_report("-ln",
		      "4        40.0000  helper@0x100\n"
		      "3        30.0000  helper@0x200\n"
		      "2        20.0000  mill::turn::h0123456789abcdef\n"
		      "1        10.0000  mill::turn::hfedcba9876543210\n");
	assert_report("-ln -i helper@0x200", "3        100.000  helper\n");
	assert_report("-ln -i mill::turn -t 50",
		      "2        66.6667  mill::turn\n");
}

TEST(unnamed_code_keeps_its_rows_and_is_explained_once)
{
	made_session(0, { 6, MILL, .function = "", .start = 0x1a40 },
		     { 2, MILL, .offset = 1 }, { 2, MILL, .offset = 2 });
	assert_report("-ln", "6        60.0000  [mill+0x1a40]\n"
			     "4        40.0000  /gone/mill\n");
	const char *err = made_report("-l")->err;

	assert_contains(err, "10 samples (100.0%) have no name");
	assert_contains(err, ID);
	ck_assert_str_eq(strchr(err, '\n'), "\n");
	ck_assert_str_eq(made_report("")->err, "");
}

TEST(only_stats_list_an_image_with_few_unnamed_samples)
{
	made_session(0, { 999, MILL, .function = "grind" },
		     { 1, .image = "[heap]", .kind = OP_IMAGE_ANONYMOUS });
	ck_assert_str_eq(made_report("-l")->err, "");
	assert_contains(made_report("--stats")->out,
			"Unnamed: [heap]\n  1 samples (0.10%)\n  reason: ");
}

#define RANGE(name) .image = (name), .kind = OP_IMAGE_ANONYMOUS
TEST(small_anonymous_ranges_share_one_message)
{
	made_session(0, { 985, MILL, .function = "grind" }, { 4, RANGE("a") },
		     { 6, RANGE("b") }, { 4, RANGE("c") },
		     { 1, RANGE("d"), .problem = "its map is odd" });
	const char *err = made_report("-l")->err;

	assert_contains(err, "14 samples (1.4%) have no name: b, like 2 more");
	ck_assert_str_eq(strchr(err, '\n'), "\n");
	assert_contains(made_report("--stats")->out, "Unnamed: c\n  4 samples");
	assert_contains(made_report("--stats")->out, "and its map is odd");
}

TEST(kernel_without_names_gets_its_reason_and_cure)
{
	made_session(0,
		     { 5, .image = OP_PATH_NO_VMLINUX, .kind = OP_IMAGE_KERNEL,
		       .problem = "kallsyms shows zeros" });
	assert_report("-ln no-vmlinux", "5        100.000  /no-vmlinux\n");
	assert_contains(made_report("-l")->err, "kallsyms shows zeros");
	assert_contains(made_report("-l")->err, "kptr_restrict");
}

TEST(debug_file_installed_later_names_old_samples)
{
	made_session(0, { 3, MILL, .offset = 0x1003f },
		     { 1, MILL, .offset = 0x10040 });
	unit_shell("mkdir -p debug/.build-id/00");
	build_mill(
		"debug/.build-id/00/112233445566778899aabbccddeeff00112233.debug",
		ID);
	assert_report("-ln --debug-dir=debug",
		      "3        75.0000  grind\n"
		      "1        25.0000  /gone/mill\n");
}

TEST(named_file_chooses_and_names_its_own_build_alone)
{
	made_session(0, { 3, MILL, .offset = 0x10000 },
		     { 1, .image = "/oven" });
	build_mill("copy", ID);
	build_mill("other", "0123456789abcdef");
	assert_report("-ln copy", "3        100.000  grind\n");
	assert_refused("-l other", "no samples");
}

TEST(unread_file_joins_the_row_of_its_build)
{
	char offset[32];

	build_mill("copy", ID);
	unit_shell(
		"objdump -h copy | awk '$2 == \".text\" { print $6 }' >offset");
	ck_assert(op_read_line("offset", offset, sizeof(offset)));
	made_session(0, { 3, MILL, .function = "grind", .start = 0x10000 },
		     { 1, MILL, .kind = OP_IMAGE_FILE_OFFSETS,
		       .offset = strtoull(offset, NULL, 16) + 4 });
	assert_report("-n", "        4 100.000 mill\n");
	assert_report("-dn copy", "00010000 4        100.000  grind\n"
				  "  00010000 3        75.0000\n"
				  "  00010004 1        25.0000\n");
}

TEST(names_are_borrowed_only_from_a_believable_owner)
{
	made_session(0,
		     { 4, MILL, .owner = 1000, .function = "forged",
		       .start = 0x100 },
		     { 3, .image = "/root's", .id = ID, .function = "grind",
		       .start = 0x300 },
		     { 2, .image = "/victim", .id = ID, .owner = 1001,
		       .offset = 0x110 },
		     { 1, .image = "/victim", .id = ID, .owner = 1001,
		       .offset = 0x310 });
	assert_report("-ln /victim", "2        66.6667  /victim\n"
				     "1        33.3333  grind\n");
}

static void build_vmlinux(const char *path, const char *id)
{
	unit_write_text(
		"kernel.s",
		".text\n.globl _stext\n_stext: .skip 0x20\n"
		".type schedule, %function\n"
		"schedule: .skip 0x40\n.size schedule, 0x40\n_etext:\n"
		".section .init.text, \"ax\"\nstart_kernel: .skip 8\n"
		".section __ksymtab, \"a\"\n.skip 8\n"
		".section __param, \"a\"\n.skip 8\n"
		".section .rodata\nlinux_banner: .asciz \"Linux version 6.1.0 (a@b)\"\n");
	unit_shell(
		"cc -nostdlib -static -Wl,-e,0,-Ttext=0x1000000,--build-id=0x%s -o %s kernel.s",
		id, path);
}

TEST(kernel_file_chooses_the_kernel_unless_it_is_another_build)
{
	made_session(0,
		     { 3, .image = OP_PATH_KALLSYMS, .kind = OP_IMAGE_KERNEL,
		       .id = ID, .names = OP_NAMES_RUNTIME,
		       .function = "from_kallsyms", .start = 0x20 },
		     { 1, .image = "/oven", .function = "bake" });
	build_vmlinux("vmlinux", ID);
	build_vmlinux("newer", "0123456789abcdef");
	unit_shell("strip -o stripped vmlinux && mkdir modules");
	assert_report("-lwn vmlinux -p modules",
		      "01000020 3        100.000  schedule\n");
	assert_report("-n --threshold=5 --symbols stripped",
		      "3        100.000  from_kallsyms\n");
	assert_refused("-l newer", ID);
	assert_refused("-l newer", "0123456789abcdef");
}

/* Enough of them for several threads to share the demangling. */
TEST(each_of_many_functions_keeps_its_own_name)
{
	enum {
		FUNCTIONS = 3000
	};
	static char names[FUNCTIONS][16];
	static struct made_samples samples[FUNCTIONS + 1];

	for (unsigned i = 0; i < FUNCTIONS; i++) {
		snprintf(names[i], sizeof(names[i]), "_Z5f%04ui", i + 1);
		samples[i] = (struct made_samples){ i + 1, MILL,
						    .function = names[i],
						    .start = i * 0x100ULL };
	}
	made_segment((struct made_run){}, samples);
	assert_report("-lnr -o report", "");
	unit_shell(
		"awk '$1 != NR || $3 != sprintf(\"f%%04d(int)\", NR) { wrong++ } "
		"END { exit wrong || NR != %d }' report",
		FUNCTIONS);
}
