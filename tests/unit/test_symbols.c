#include "tests/unit/image_support.h"

enum {
	TEXT = 0x100000
};

/* A program of @assembly alone, which starts at TEXT. */
static struct op_symbols *assemble(const char *assembly)
{
	unit_write_text("code.s", assembly);
	unit_shell("gcc -nostdlib -static -Wa,-L -Wl,-e0,-Ttext=%#x,"
		   "--discard-none code.s -o code",
		   TEXT);
	return image_open("code", NULL);
}

TEST(function_covers_its_size_and_no_more)
{
	op_auto(symbols) struct op_symbols *symbols = assemble(
		ASM_GLOBAL(first, 10) ".fill 6\n" ASM_FUNCTION(second, 4));
	struct op_symbol symbol;

	ck_assert(op_symbols_find(symbols, TEXT + 9, &symbol));
	ck_assert_str_eq(symbol.name, "first");
	ck_assert_uint_eq(symbol.start, TEXT);
	ck_assert_uint_eq(symbol.size, 10);
	assert_name(symbols, TEXT - 1, "?");
	assert_name(symbols, TEXT + 10, "?");
	assert_name(symbols, TEXT + 19, "second");
	assert_name(symbols, TEXT + 20, "?");
	ck_assert_int_eq(op_symbols_source(symbols), OP_SOURCE_COMPLETE);
	ck_assert_ptr_null(op_symbols_explain(symbols));
}

TEST(label_reaches_to_the_next_symbol_or_the_end_of_its_section)
{
	op_auto(symbols) struct op_symbols *symbols = assemble(
		"bare: .fill 8\n.Ljump: .fill 8\n"
		"sized: .fill 8\ninside: .fill 8\n.size sized,16\n.fill 16\n"
		"before_data: .fill 16\n"
		".type table,%object\ntable: .fill 16\n.size table,16\n"
		"last: .fill 16\n.section .more,\"ax\"\n.fill 16\n");

	assert_name(symbols, TEXT + 15, "bare");
	assert_name(symbols, TEXT + 31, "sized");
	assert_name(symbols, TEXT + 32, "?");
	assert_name(symbols, TEXT + 63, "before_data");
	assert_name(symbols, TEXT + 64, "?");
	assert_name(symbols, TEXT + 95, "last");
	assert_name(symbols, TEXT + 96, "?");
}

TEST(library_of_global_labels_is_named)
{
	unit_write_text("code.s", ".globl a, b\na: .fill 16\nb: .fill 16\n");
	unit_shell("gcc -nostdlib -shared code.s -o lib.so");
	op_auto(symbols) struct op_symbols *symbols =
		image_open("lib.so", NULL);

	assert_name(symbols, image_address("lib.so", "b") - 1, "a");
}

TEST(aliases_give_the_public_name)
{
	op_auto(symbols) struct op_symbols *symbols = assemble(
		".macro name binding, symbol\n\\binding \\symbol\n"
		".type \\symbol,%function\n.size \\symbol,16\n\\symbol:\n.endm\n"
		"name .globl __libc_malloc\nname .globl malloc\n"
		"name .local m\n.fill 16\n"
		"name .weak read\nname .globl __read\n.fill 16\n"
		"name .globl memcmp\nname .weak bcmp\n.fill 16\n"
		"name .globl open64\nname .globl open\n.fill 16\n");

	for (int round = 0; round < 2; round++) {
		assert_name(symbols, TEXT, "malloc");
		assert_name(symbols, TEXT + 16, "read");
		assert_name(symbols, TEXT + 32, "memcmp");
		assert_name(symbols, TEXT + 48, "open");
	}
}

TEST(versions_are_left_out_and_a_resolver_keeps_its_own_name)
{
	unit_write_text("versions", "V1 { global: copy; stat; local: *; };\n");
	unit_write_text("code.c",
			"int stat_v1(void) { return 1; }\n"
			"__asm__(\".symver stat_v1,stat@@V1\");\n"
			"static void *pick(void) { return stat_v1; }\n"
			"int copy(void) __attribute__((ifunc(\"pick\")));\n");
	unit_shell("gcc -shared -fPIC -Wl,--version-script=versions code.c "
		   "-o lib.so");
	op_auto(symbols) struct op_symbols *symbols =
		image_open("lib.so", NULL);

	assert_name(symbols, image_address("lib.so", "stat_v1"), "stat");
	assert_name(symbols, image_address("lib.so", "pick"), "pick");
}

static void make_label_before_static_code(void)
{
	unit_write_text("code.c",
			"__asm__(\".text\\n.globl label\\nlabel: nop\\n\");\n"
			"static int hidden(int x) { return x * 7; }\n"
			"int shown(int x) { return hidden(x); }\n");
	unit_shell("gcc -c -fPIC code.c && gcc -shared code.o -o full.so");
}

TEST(label_never_swallows_stripped_code)
{
	static const char *const commands[] = {
		"strip full.so -o lib.so",
		"strip -x full.so -o lib.so",
		"strip -K label full.so -o lib.so",
		"gcc -shared -Wl,-x code.o -o lib.so",
		"strip -N hidden full.so -o lib.so",
		"strip -x code.o -o part.o && gcc -shared part.o -o lib.so",
	};

	make_label_before_static_code();
	uint64_t hidden = image_address("full.so", "hidden");
	uint64_t shown = image_address("full.so", "shown");

	for (size_t i = 0; i < OP_COUNT_OF(commands); i++) {
		unit_shell("%s", commands[i]);
		op_auto(symbols) struct op_symbols *symbols =
			image_open("lib.so", NULL);

		ck_assert_msg(!strcmp(image_name(symbols, hidden), "?"), "%s",
			      commands[i]);
		assert_name(symbols, shown, "shown");
	}
}

TEST(table_is_complete_only_if_no_function_was_stripped)
{
	static const struct {
		const char *command;
		enum op_symbol_source source;
	} cases[] = {
		{ "strip -g full.so -o lib.so", OP_SOURCE_COMPLETE },
		{ "strip -K frame_dummy full.so -o lib.so",
		  OP_SOURCE_EXPORTED },
		{ "strip --strip-unneeded full.so -o lib.so",
		  OP_SOURCE_EXPORTED },
		{ "gcc -shared -Wl,-x code.o -o lib.so", OP_SOURCE_EXPORTED },
		{ "gcc -shared -fuse-ld=lld -Wl,-x code.o -o lib.so",
		  OP_SOURCE_EXPORTED },
		{ "gcc -shared -fuse-ld=lld code.o -o lib.so",
		  OP_SOURCE_COMPLETE },
		{ "gcc -shared -fuse-ld=gold code.o -o lib.so",
		  OP_SOURCE_COMPLETE },
	};

	make_label_before_static_code();
	for (size_t i = 0; i < OP_COUNT_OF(cases); i++) {
		unit_shell("%s", cases[i].command);
		op_auto(symbols) struct op_symbols *symbols =
			image_open("lib.so", NULL);

		ck_assert_msg(op_symbols_source(symbols) == cases[i].source,
			      "%s", cases[i].command);
	}
}

TEST(partly_stripped_table_is_known_to_be_so)
{
	make_label_before_static_code();
	unit_shell("strip -x -R .eh_frame_hdr full.so -o lib.so");
	op_auto(symbols) struct op_symbols *symbols =
		image_open("lib.so", NULL);

	assert_name(symbols, image_address("full.so", "hidden"), "?");
	ck_assert_int_eq(op_symbols_source(symbols), OP_SOURCE_EXPORTED);
	assert_explains(symbols, "lib.so is partly stripped");
}

TEST(exported_names_need_no_section_headers)
{
	static const char *const flags[] = {
		"-Wl,--hash-style=gnu,--build-id=0x12345678",
		"-Wl,--hash-style=sysv,--build-id=0x12345678",
	};

	for (size_t i = 0; i < OP_COUNT_OF(flags); i++) {
		image_make_library("full.so", flags[i]);
		unit_shell("llvm-objcopy --strip-sections full.so lib.so");
		op_auto(symbols) struct op_symbols *symbols =
			image_open("lib.so", NULL);

		assert_name(symbols, image_address("full.so", "shown"),
			    "shown");
		assert_name(symbols, image_address("full.so", "hidden"), "?");
		assert_explains(symbols, "build-id 12345678");
	}
}

static struct op_symbols *cross_assemble(const char *target,
					 const char *assembly)
{
	unit_write_text("code.s", assembly);
	unit_shell("llvm-mc -triple=%s -filetype=obj code.s -o code.o && "
		   "ld.lld -e0 -Ttext=%#x --build-id=0xabcdef01 code.o -o code",
		   target, TEXT);
	return image_open("code", NULL);
}

TEST(both_classes_and_byte_orders_are_read)
{
	static const char *const targets[] = { "i386", "aarch64", "powerpc",
					       "aarch64_be" };

	for (size_t i = 0; i < OP_COUNT_OF(targets); i++) {
		op_auto(symbols) struct op_symbols *symbols = cross_assemble(
			targets[i], ASM_GLOBAL(one, 12) ASM_FUNCTION(two, 8));

		assert_name(symbols, TEXT + 11, "one");
		assert_name(symbols, TEXT + 12, "two");
		assert_name(symbols, TEXT + 20, "?");
		ck_assert_str_eq(op_elf_build_id(op_symbols_binary(symbols)),
				 "abcdef01");
	}
}

TEST(thumb_bit_is_cleared_and_mapping_symbols_are_no_names)
{
	op_auto(symbols) struct op_symbols *symbols = cross_assemble(
		"armv7",
		".arch armv7-a\n.thumb\n.thumb_func\nthumb: nop\nnop\n.size thumb,4\n"
		"nop\nnop\nbare: nop\nnop\n.word 1\n.arm\nnop\n");

	assert_name(symbols, TEXT, "thumb");
	assert_name(symbols, TEXT + 4, "?");
	assert_name(symbols, TEXT + 12, "bare");
	assert_name(symbols, TEXT + 16, "bare");
}
