#include <sys/stat.h>

#include "tests/unit/image_support.h"

static struct op_elf *open_elf(const char *path)
{
	struct op_elf *elf = NULL;

	assert_ok(op_elf_open_path(path, &elf));
	return elf;
}

TEST(build_ids_of_any_length_are_read)
{
	static const char *const ids[] = {
		"0123456789",
		"0123456789abcdef",
		"0123456789abcdef0123456789abcdef01234567",
		"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
	};

	for (size_t i = 0; i < OP_COUNT_OF(ids); i++) {
		op_auto(free) char *flag =
			op_format("-Wl,--build-id=0x%s", ids[i]);

		image_make_library("lib.so", flag);
		op_auto(elf) struct op_elf *elf = open_elf("lib.so");

		ck_assert_str_eq(op_elf_build_id(elf), ids[i]);
	}
}

TEST(file_without_build_id_is_known_by_its_content)
{
	const char *id, *same, *other;

	image_make_library("a", "-Wl,--build-id=none");
	unit_shell("cp a b && cp a c && echo >>c");
	op_auto(elf) struct op_elf *a = open_elf("a");
	op_auto(elf) struct op_elf *b = open_elf("b");
	op_auto(elf) struct op_elf *c = open_elf("c");

	assert_ok(op_elf_id(a, &id));
	assert_ok(op_elf_id(b, &same));
	assert_ok(op_elf_id(c, &other));
	ck_assert_str_eq(op_elf_build_id(a), "");
	ck_assert(op_starts_with(id, "xxh3:"));
	ck_assert_str_eq(id, same);
	ck_assert_str_ne(id, other);
}

TEST(file_offsets_turn_into_addresses)
{
	uint64_t address;
	size_t count;

	image_make_library("lib.so", "-Wl,-Ttext=0x345670");
	uint64_t offset = strtoull(
		image_ask("objdump -h lib.so | awk '$2==\".text\" {print $6}'"),
		NULL, 16);
	op_auto(elf) struct op_elf *elf = open_elf("lib.so");
	const struct op_elf_load *loads = op_elf_loads(elf, &count);

	ck_assert(op_elf_address(loads, count, offset + 5, &address));
	ck_assert_uint_eq(address, 0x345675);
	ck_assert(!op_elf_address(loads, count, 1 << 30, &address));
}

TEST(what_is_no_elf_file_is_refused_with_the_reason)
{
	struct op_elf *elf;

	unit_write_text("script", "#!/bin/sh\n");
	unit_write_text("empty", "");
	ck_assert_int_eq(mkfifo("fifo", 0600), 0);
	assert_fails(op_elf_open_path("script", &elf), OP_ERROR_DATA, "ELF");
	assert_fails(op_elf_open_path("empty", &elf), OP_ERROR_DATA, "ELF");
	assert_fails(op_elf_open_path("fifo", &elf), OP_ERROR_DATA, "regular");
	assert_fails(op_elf_open_path("gone", &elf), OP_ERROR_OS, "gone");
}

/* 3,000 functions of 16 bytes, whose names take 2 MB. */
static void make_large(const char *path, const char *stem, const char *id)
{
	FILE *source = fopen("large.s", "we");

	ck_assert_ptr_nonnull(source);
	for (int i = 0; i < 3000; i++)
		fprintf(source, "%s%0700d: .fill 16\n", stem, i);
	ck_assert_int_eq(fclose(source), 0);
	unit_shell(
		"gcc -nostdlib -static -Wl,-e0,-Ttext=0x100000,--build-id=%s "
		"large.s -o %s",
		id, path);
}

/* Whether a function is still named after @command. */
static bool named_after(const char *command)
{
	op_auto(free) char *expected = op_format("old%0700d", 7);

	unit_shell("rm -f run && cp -p old run");
	op_auto(symbols) struct op_symbols *symbols = image_open("run", NULL);

	unit_shell("%s", command);
	if (strcmp(image_name(symbols, 0x100070), "?") != 0) {
		assert_name(symbols, 0x100070, expected);
		return true;
	}
	assert_explains(symbols, "changed");
	return false;
}

TEST(large_table_gives_names_only_while_its_bytes_are_the_same)
{
	static const char *const ids[] = { "sha1", "none" };

	for (size_t i = 0; i < OP_COUNT_OF(ids); i++) {
		make_large("old", "old", ids[i]);
		make_large("new", "new", ids[i]);
		/* Symbols have no part in a build-id; code has. */
		unit_shell(
			"echo nop >>large.s && gcc -nostdlib -static -Wl,-e0,"
			"-Ttext=0x100000,--build-id=%s large.s -o new && "
			"truncate -r old new",
			ids[i]);
		ck_assert(named_after("true"));
		ck_assert(named_after("rm run"));
		ck_assert(named_after("chmod 700 run && mv run moved"));
		ck_assert(named_after("cp new next && mv next run"));
		ck_assert(!named_after("truncate -s 1500000 run"));
		ck_assert(!named_after("cp new run"));
		ck_assert(!named_after("cp new run && touch -r old run"));
	}
}

TEST(small_table_outlives_its_file)
{
	image_make_library("lib.so", "");
	uint64_t hidden = image_address("lib.so", "hidden");
	op_auto(symbols) struct op_symbols *symbols =
		image_open("lib.so", NULL);

	unit_write_text("lib.so", "overwritten");
	assert_name(symbols, hidden, "hidden");
	ck_assert(op_elf_changed(op_symbols_binary(symbols)));
}

TEST(large_files_without_a_build_id_differ_by_one_letter_of_a_name)
{
	const char *ids[2];
	op_auto(elf) struct op_elf *first = NULL;
	op_auto(elf) struct op_elf *second = NULL;

	/* The name lies far from both ends of the file. */
	unit_shell("for n in a b; do "
		   "echo \".fill 17000000; hot_$n: ret\" > x.s && "
		   "seq -f 'padding_%%020g: ret' 9000 >> x.s && "
		   "gcc -shared -nostdlib -Wl,--build-id=none x.s -o $n; done");
	assert_ok(op_elf_open_path("a", &first));
	assert_ok(op_elf_open_path("b", &second));
	assert_ok(op_elf_id(first, &ids[0]));
	assert_ok(op_elf_id(second, &ids[1]));
	ck_assert_str_ne(ids[0], ids[1]);
}
