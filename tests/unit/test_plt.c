/* The right name is known by construction: call_X() calls X through the PLT. */
#include "tests/unit/image_support.h"

struct toolchain {
	const char *target; /* and options, for clang */
	const char *linker; /* and its options */
};

static const char source[] =
	"void first(void), second(void), pointed_to(void), picked(void);\n"
	"__attribute__((used)) static void *pick(void) { return 0; }\n"
	"__asm__(\".globl picked; .hidden picked; .set picked, pick\\n\"\n"
	"\".type picked,%gnu_indirect_function\");\n"
	"void call_picked(void) { picked(); }\n"
	"#ifndef STATIC\n"
	"void call_second(void) { second(); }\n"
	"void call_first(void) { first(); }\n"
	"void call_pointed_to(void) { pointed_to(); }\n"
	"void *pointer(void) { return pointed_to; }\n"
	"#endif\n";

static uint64_t called_by(const char *callee)
{
	return strtoull(
		image_ask(
			"llvm-objdump -d --no-show-raw-insn --mattr=+v7 "
			"--disassemble-symbols=call_%s out 2>/dev/null | "
			"awk '$2 ~ /^(call.?|blx?)$/ { to = $3 } END { print to }'",
			callee),
		NULL, 16);
}

static void assert_stub(struct op_symbols *symbols, struct toolchain tools,
			const char *callee)
{
	op_auto(free) char *expected = op_format("%s@plt", callee);
	uint64_t stub = called_by(callee);

	for (uint64_t address = stub; address < stub + 6; address++)
		ck_assert_msg(!strcmp(image_name(symbols, address), expected),
			      "%s, %s: %s instead of %s", tools.target,
			      tools.linker, image_name(symbols, address),
			      expected);
}

static bool have(struct toolchain tools)
{
	op_auto(free) char *name =
		strndup(tools.linker, strcspn(tools.linker, " "));

	if (*image_ask("{ command -v %s || echo; }", name))
		return true;
	unit_skip("needs every linker");
	return false;
}

static void link_with(struct toolchain tools, const char *compile,
		      const char *link)
{
	unit_write_text("code.c", source);
	unit_shell("clang -w --target=%s %s -c code.c && %s %s code.o -o out",
		   tools.target, compile, tools.linker, link);
}

static void assert_dynamic_stubs(struct toolchain tools, const char *path)
{
	op_auto(symbols) struct op_symbols *symbols = image_open(path, NULL);
	uint64_t header = strtoull(
		image_ask("readelf -SW out | sed -n 's/.* [.]plt  *[A-Z]*//p'"),
		NULL, 16);

	assert_stub(symbols, tools, "first");
	assert_stub(symbols, tools, "second");
	assert_stub(symbols, tools, "pointed_to");
	for (uint64_t address = header; address < header + 16; address++)
		assert_name(symbols, address, "?");
}

static void check_library(struct toolchain tools)
{
	if (!have(tools))
		return;
	link_with(tools, "-fPIC", "-shared");
	unit_shell("llvm-strip out -o stripped");
	assert_dynamic_stubs(tools, "out");
	assert_dynamic_stubs(tools, "stripped");
	op_auto(symbols) struct op_symbols *full = image_open("out", NULL);
	op_auto(symbols) struct op_symbols *bare = image_open("stripped", NULL);

	assert_stub(full, tools, "picked");
	assert_name(bare, called_by("picked"), "?");
}

#define LIBRARY_TEST(name, target, linker)                               \
	TEST(stubs_are_named_##name)                                     \
	{                                                                \
		check_library((struct toolchain){ (target), (linker) }); \
	}

#define X86_64 "x86_64-linux-gnu"
#define I386 "i386-linux-gnu"
#define ARM64 "aarch64-linux-gnu"
#define ARM "armv7-linux-gnueabihf"
#define CET " -fcf-protection"

LIBRARY_TEST(x86_64_ld, X86_64, X86_64 "-ld")
LIBRARY_TEST(x86_64_ld_now, X86_64, X86_64 "-ld -z now")
LIBRARY_TEST(x86_64_ld_ibt, X86_64 CET, X86_64 "-ld -z ibtplt")
LIBRARY_TEST(x86_64_gold, X86_64, X86_64 "-ld.gold")
LIBRARY_TEST(x86_64_lld, X86_64, "ld.lld")
LIBRARY_TEST(x86_64_lld_ibt, X86_64 CET, "ld.lld -z force-ibt")
LIBRARY_TEST(x86_64_mold, X86_64, "mold -m elf_x86_64")
LIBRARY_TEST(i386_ld, I386, X86_64 "-ld -m elf_i386")
LIBRARY_TEST(i386_ld_now, I386, X86_64 "-ld -m elf_i386 -z now -z relro")
LIBRARY_TEST(i386_ld_ibt, I386 CET, X86_64 "-ld -m elf_i386 -z ibtplt")
LIBRARY_TEST(i386_gold, I386, X86_64 "-ld.gold -m elf_i386")
LIBRARY_TEST(i386_lld, I386, "ld.lld")
LIBRARY_TEST(i386_mold, I386, "mold -m elf_i386")
LIBRARY_TEST(arm64_ld, ARM64, ARM64 "-ld")
LIBRARY_TEST(arm64_ld_pac, ARM64 " -mbranch-protection=standard",
	     ARM64 "-ld -z pac-plt")
LIBRARY_TEST(arm64_lld, ARM64, "ld.lld")
LIBRARY_TEST(arm64_lld_pac, ARM64 " -mbranch-protection=standard",
	     "ld.lld -z pac-plt")
LIBRARY_TEST(arm64_big_endian, "aarch64_be-linux-gnu", "ld.lld")
LIBRARY_TEST(arm64_mold, ARM64, "mold -m aarch64linux")
LIBRARY_TEST(arm_ld, ARM, "arm-linux-gnueabihf-ld")
LIBRARY_TEST(arm_ld_long, ARM, "arm-linux-gnueabihf-ld --long-plt")
LIBRARY_TEST(thumb_ld, ARM " -mthumb", "arm-linux-gnueabihf-ld")
LIBRARY_TEST(arm_lld, ARM, "ld.lld")
LIBRARY_TEST(arm_mold, ARM, "mold -m armelf_linux_eabi")

TEST(stubs_of_an_i386_program_that_is_not_pic_are_named)
{
	const struct toolchain tools = { I386, X86_64 "-ld -m elf_i386" };

	if (!have(tools))
		return;
	unit_write_text("lib.c", "void first(void) {} void second(void) {}\n"
				 "void pointed_to(void) {}\n");
	unit_shell("clang --target=" I386
		   " -fuse-ld=lld -nostdlib -shared lib.c -o lib.so");
	link_with(tools, "-fno-pic", "-e0 lib.so");
	assert_dynamic_stubs(tools, "out");
}

TEST(stubs_of_a_static_program_are_named_after_their_ifunc)
{
	static const struct toolchain all[] = {
		{ X86_64, X86_64 "-ld" }, { X86_64, X86_64 "-ld.gold" },
		{ X86_64, "ld.lld" },	  { I386, X86_64 "-ld -m elf_i386" },
		{ ARM64, "ld.lld" },	  { ARM, "ld.lld" },
	};

	for (size_t i = 0; i < OP_COUNT_OF(all); i++) {
		if (!have(all[i]))
			return;
		link_with(all[i], "-DSTATIC -fno-pic", "-static -e0");
		op_auto(symbols) struct op_symbols *symbols =
			image_open("out", NULL);

		assert_stub(symbols, all[i], "picked");
	}
}

TEST(stubs_of_the_c_library_agree_with_objdump)
{
	unit_shell(
		"cp \"$(gcc -print-file-name=libc.so.6)\" libc && "
		"objdump -d -j .plt -j .plt.got -j .plt.sec libc | "
		"sed -n 's/^\\([0-9a-f]*\\) <\\([^*]*@plt\\)>:$/\\1 \\2/p' >stubs");
	op_auto(symbols) struct op_symbols *symbols = image_open("libc", NULL);
	op_auto(file) FILE *stubs = fopen("stubs", "re");
	char line[256], *name;
	int count = 0;

	for (; fgets(line, sizeof(line), stubs); count++) {
		line[strcspn(line, "\n")] = '\0';
		uint64_t address = strtoull(line, &name, 16);

		assert_name(symbols, address, name + 1);
	}
	ck_assert_int_gt(count, 5);
}
