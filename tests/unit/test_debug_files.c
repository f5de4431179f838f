#include "libop/image/op_debuginfod.h"
#include "libop/image/op_elf_parts.h"
#include "libop/image/op_symbols_private.h"
#include "tests/unit/image_support.h"

#define ID "aa112233445566778899"
#define OTHER_ID "bb112233445566778899"
#define BY_ID "debug/.build-id/aa/112233445566778899.debug"

/* Make "full", and of it bin/lib.so and lib.debug; returns hidden's address. */
static uint64_t split_library(const char *flags)
{
	image_make_library("full", flags);
	unit_shell(
		"mkdir -p bin && objcopy --only-keep-debug full lib.debug && "
		"objcopy -S --add-gnu-debuglink=lib.debug full bin/lib.so");
	return image_address("full", "hidden");
}

static void move(const char *from, const char *to)
{
	unit_shell("mkdir -p \"$(dirname %s)\" && mv %s %s", to, from, to);
}

TEST(stripped_library_says_what_is_missing_and_where_it_was_sought)
{
	uint64_t hidden = split_library("-Wl,--build-id=0x" ID);
	op_auto(symbols) struct op_symbols *symbols =
		image_open("bin/lib.so", NULL);

	assert_name(symbols, hidden, "?");
	ck_assert_int_eq(op_symbols_source(symbols), OP_SOURCE_EXPORTED);
	assert_explains(symbols, "bin/lib.so (build-id " ID ")");
	assert_explains(symbols, "looked for lib.debug in /usr/lib/debug, bin");
	assert_explains(symbols, "--debug-dir");
}

static void check_each_place(const char *flags, const char *const *places)
{
	op_auto(search) struct op_search search = { .root = strdup("root") };
	uint64_t hidden = split_library(flags);

	assert_ok(op_texts_add(&search.debug_dirs, "debug"));
	for (; *places; places++) {
		move("lib.debug", *places);
		op_auto(symbols) struct op_symbols *symbols =
			image_open("bin/lib.so", &search);

		assert_name(symbols, hidden, "hidden");
		ck_assert_str_eq(op_symbols_path(symbols), *places);
		ck_assert_ptr_null(op_symbols_explain(symbols));
		move(*places, "lib.debug");
	}
}

TEST(debug_file_is_found_by_build_id)
{
	check_each_place("-Wl,--build-id=0x" ID,
			 (const char *[]){ (BY_ID), ("root/usr/lib/" BY_ID),
					   "bin/lib.debug", NULL });
}

TEST(debug_file_is_found_by_link_and_crc)
{
	check_each_place("-Wl,--build-id=none",
			 (const char *[]){ "bin/lib.debug",
					   "bin/.debug/lib.debug",
					   "debug/bin/lib.debug",
					   "root/bin/lib.debug", NULL });
}

TEST(debug_file_of_another_build_is_refused_with_both_ids)
{
	uint64_t hidden = split_library("-Wl,--build-id=0x" ID);

	image_make_library("bin/lib.debug", "-Wl,--build-id=0x" OTHER_ID);
	op_auto(symbols) struct op_symbols *symbols =
		image_open("bin/lib.so", NULL);

	assert_name(symbols, hidden, "?");
	assert_explains(symbols, "refused bin/lib.debug");
	assert_explains(symbols, OTHER_ID ", not " ID);
}

TEST(debug_file_with_another_crc_is_refused)
{
	uint64_t hidden = split_library("-Wl,--build-id=none");

	unit_shell("cp lib.debug bin && echo >>bin/lib.debug");
	op_auto(symbols) struct op_symbols *symbols =
		image_open("bin/lib.so", NULL);

	assert_name(symbols, hidden, "?");
	/* A gzip file ends with the CRC and the length of its content. */
	assert_explains(symbols,
			image_ask("gzip <lib.debug | tail -c8 | od -An "
				  "-N4 -tx4 --endian=little"));
}

TEST(replaced_binary_is_refused_and_the_debug_file_still_names)
{
	uint64_t hidden = split_library("-Wl,--build-id=0x" ID);
	struct op_build build = { .path = "bin/lib.so",
				  .id = ID,
				  .debuglink = "lib.debug" };

	image_make_library("bin/lib.so", "-Wl,--build-id=0x" OTHER_ID);
	op_auto(symbols) struct op_symbols *without = image_search(build, NULL);

	assert_name(without, hidden, "?");
	ck_assert_int_eq(op_symbols_source(without), OP_SOURCE_NONE);
	assert_explains(without, OTHER_ID ", not " ID);

	move("lib.debug", "bin/lib.debug");
	op_auto(symbols) struct op_symbols *with = image_search(build, NULL);

	assert_name(with, hidden, "hidden");
	ck_assert_ptr_null(op_symbols_binary(with));
}

TEST(file_at_the_path_is_not_believed_without_an_id)
{
	image_make_library("lib.so", "");
	op_auto(symbols) struct op_symbols *symbols = image_search(
		(struct op_build){ .path = "lib.so", .id = "" }, NULL);

	assert_name(symbols, image_address("lib.so", "shown"), "?");
	assert_explains(symbols, "refused lib.so");
}

TEST(unstripped_copy_that_the_user_names_is_used)
{
	op_auto(search) struct op_search search = {};
	uint64_t hidden = split_library("-Wl,--build-id=0x" ID);

	image_make_library("unrelated", "-Wl,--build-id=0x" OTHER_ID);
	assert_ok(op_texts_split(&search.files, "unrelated,full"));
	op_auto(symbols) struct op_symbols *symbols =
		image_open("bin/lib.so", &search);

	assert_name(symbols, hidden, "hidden");
	ck_assert_str_eq(op_symbols_path(symbols), "full");
}

TEST(missing_binary_is_found_in_a_tree_among_its_namesakes)
{
	op_auto(search) struct op_search search = {};
	uint64_t hidden = split_library("-Wl,--build-id=0x" ID);

	image_make_library("other", "-Wl,--build-id=0x" OTHER_ID);
	move("other", "tree/a/lib.so");
	move("bin/lib.so", "tree/b/deep/lib.so");
	move("lib.debug", "tree/c/lib.debug");
	unit_shell("ln -s .. tree/c/loop");
	char *tree = realpath("tree", NULL);

	assert_ok(op_vector_push(&search.image_paths, tree));
	op_auto(symbols) struct op_symbols *symbols = image_search(
		(struct op_build){ .path = "/gone/lib.so", .id = ID }, &search);

	assert_name(symbols, hidden, "hidden");
	ck_assert(strstr(op_elf_path(op_symbols_binary(symbols)), "/b/deep/"));
}

TEST(file_of_a_stranger_is_not_believed)
{
	op_auto(elf) struct op_elf *elf = NULL;
	struct op_build build = { .owner = 4001 };

	image_make_library("lib.so", "");
	assert_ok(op_elf_open_path("lib.so", &elf));
	assert_ok(op_build_trust(&build, elf));
	/* Only root could give the file away. */
	((struct stat *)op_elf_status(elf))->st_uid = geteuid() + 4002;
	assert_fails(op_build_trust(&build, elf), OP_ERROR_DATA, "belongs to");
	build.owner = geteuid() + 4002;
	assert_ok(op_build_trust(&build, elf));
}

#ifdef HAVE_DEBUGINFOD
TEST(source_file_is_downloaded_by_its_path)
{
	op_auto(free) char *here = realpath(".", NULL);
	op_auto(free) char *url = op_format("file://%s/server", here);
	op_auto(free) char *copy = NULL;
	struct op_search search = {};

	unit_shell("mkdir -p server/buildid/" ID "/source/src && "
		   "echo text >server/buildid/" ID "/source/src/a.c");
	setenv("DEBUGINFOD_URLS", url, true);
	setenv("DEBUGINFOD_CACHE_PATH", "cache", true);
	assert_ok(op_debuginfod_create(NULL, &search.debuginfod));
	op_auto(symbols) struct op_symbols *symbols = image_search(
		(struct op_build){ .path = "gone", .id = ID }, &search);

	assert_ok(op_symbols_download_source(symbols, &search, "/src/a.c",
					     &copy));
	unit_shell("grep -qx text '%s'", copy);
	op_debuginfod_destroy(search.debuginfod);
	unsetenv("DEBUGINFOD_URLS");
}
#endif
