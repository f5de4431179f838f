/* DWARF that lies partly in other files. */
#include "tests/unit/lines_support.h"

#define SPLIT(compiler) compiler " -O2 -gsplit-dwarf"

static const char *const splitters[] = {
	SPLIT("gcc -gdwarf-4"),
	SPLIT("gcc -gdwarf-5"),
	SPLIT("gcc -gdwarf-5 -ffunction-sections -gz"),
	SPLIT("clang -gdwarf-4"),
	SPLIT("clang -gdwarf-5 -ffunction-sections"),
};

static void assert_only_lines(enum op_error_kind kind, const char *reason)
{
	op_auto(lines_image) struct lines_image image =
		lines_open("lib.so", OP_CODE_USER);
	uint64_t spot = image_address("lib.so", "spot");

	assert_line(&image, spot, SPOT_LINE);
	assert_ok(op_lines_explain(image.lines));
	assert_chain(&image, spot, SPOT_LINE);
	assert_fails(op_lines_explain(image.lines), kind, reason);
}

TEST(split_units_give_the_chain)
{
	for (size_t i = 0; i < OP_COUNT_OF(splitters); i++) {
		lines_build(splitters[i]);
		assert_spot("lib.so");
		unit_shell("mkdir -p moved && mv lib.so *.dwo moved");
		assert_spot("moved/lib.so");
	}
}

TEST(missing_split_unit_leaves_lines_and_a_reason)
{
	for (size_t i = 0; i < OP_COUNT_OF(splitters); i++) {
		lines_build(splitters[i]);
		unit_shell("rm lib.dwo");
		assert_only_lines(OP_ERROR_OS, "lib.dwo: No such file");
		unit_shell("mkfifo lib.dwo");
		assert_only_lines(OP_ERROR_DATA, "lib.dwo is not a regular");
		unit_shell("rm lib.dwo");
	}
}

TEST(split_unit_of_another_build_is_refused)
{
	for (size_t i = 0; i < OP_COUNT_OF(splitters); i++) {
		lines_build(splitters[i]);
		unit_shell("%s -Dmiddle=wrong -fPIC -c lib.c", splitters[i]);
		assert_only_lines(OP_ERROR_DATA, "lib.dwo is of another build");
	}
}

TEST(package_of_split_units_gives_the_chain)
{
	static const char *const builds[][2] = {
		{ SPLIT("gcc -gdwarf-4"), "dwp" },
		{ SPLIT("clang -gdwarf-4"), "llvm-dwp" },
		{ SPLIT("clang -gdwarf-5"), "llvm-dwp" },
	};

	for (size_t i = 0; i < OP_COUNT_OF(builds); i++) {
		lines_build(builds[i][0]);
		unit_shell("%s other.dwo lib.dwo -o lib.so.dwp && rm *.dwo",
			   builds[i][1]);
		assert_spot("lib.so");
	}
}

/* The names of the inlined functions are then in common.debug alone. */
static void share_with_dwz(const char *flags, const char *options)
{
	op_auto(free) char *compiler = op_format("gcc -O2 %s", flags);

	lines_build(compiler);
	unit_shell("rm -f common.debug && cp lib.so twin.so && "
		   "dwz %s -m common.debug -M common.debug lib.so twin.so && "
		   "grep -q middle common.debug && ! grep -q middle lib.so",
		   options);
}

TEST(names_that_dwz_moved_are_found)
{
	share_with_dwz("-gdwarf-4", "");
	assert_spot("lib.so");
	share_with_dwz("-gdwarf-5", "");
	assert_spot("lib.so");
	share_with_dwz("-gdwarf-5", "--dwarf-5");
	assert_spot("lib.so");
}

static void assert_no_names(const char *reason)
{
	op_auto(lines_image) struct lines_image image =
		lines_open("lib.so", OP_CODE_USER);

	assert_chain(&image, image_address("lib.so", "spot"),
		     "? include/inner.h:3, ? lib.c:4, ? lib.c:8");
	op_auto(error) struct op_error *err = op_lines_explain(image.lines);

	ck_assert_ptr_nonnull(err);
	ck_assert_msg(strstr(err->message, reason), "%s", err->message);
}

TEST(dwz_file_that_is_not_the_right_one_gives_no_names)
{
	static const char *const options[] = { "", "--dwarf-5" };

	for (size_t i = 0; i < OP_COUNT_OF(options); i++) {
		share_with_dwz("-g -Dinner=wrong", options[i]);
		unit_shell("mv common.debug wrong.debug");
		share_with_dwz("-g", options[i]);
		unit_shell("mv wrong.debug common.debug");
		assert_no_names("another build");
		unit_shell("rm common.debug");
		assert_no_names("common.debug");
		unit_shell("mkfifo common.debug");
		assert_no_names("common.debug is not a regular file");
	}
}

/* Open a stripped build with @flags, whose debug file is of one without. */
static struct lines_image open_changed_binary(const char *flags)
{
	static const char link[] = "gcc -g -w -fPIC -shared -nostdlib "
				   "-Wl,--build-id=0x11223344 other.c lib.c";

	lines_write_sources();
	unit_shell("%s -o old.so && %s %s -o full && "
		   "objcopy --only-keep-debug old.so names && "
		   "objcopy -S --add-gnu-debuglink=names full bare",
		   link, link, flags);
	return lines_open("./bare", OP_CODE_USER);
}

TEST(lines_follow_a_binary_that_was_moved)
{
	op_auto(lines_image) struct lines_image image =
		open_changed_binary("-Wl,--section-start=.text=0x5010");

	assert_chain(&image, image_address("full", "spot"), SPOT_CHAIN);
	assert_line(&image, image_address("old.so", "spot"), "");
}

TEST(rewritten_code_has_no_lines)
{
	op_auto(lines_image) struct lines_image image =
		open_changed_binary("-falign-functions=64");

	assert_line(&image, image_address("old.so", "spot"), "");
}
