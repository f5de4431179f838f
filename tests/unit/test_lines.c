#include "tests/unit/lines_support.h"

static void assert_spot_with_each(const char *const *compilers)
{
	for (; *compilers; compilers++) {
		lines_build(*compilers);
		assert_spot("lib.so");
	}
}

#define assert_spot_with(...) \
	assert_spot_with_each((const char *const[]){ __VA_ARGS__, NULL })

TEST(every_dwarf_version_of_gcc_gives_the_chain)
{
	assert_spot_with("gcc -O2 -gdwarf-2", "gcc -O2 -gdwarf-3",
			 "gcc -O2 -gdwarf-4", "gcc -O2 -gdwarf-5", "gcc -g",
			 "gcc -O2 -g1", "gcc -O2 -g -gdwarf64",
			 "gcc -O2 -g -gno-as-loc-support");
}

TEST(clang_needs_no_aranges)
{
	assert_spot_with("clang -O2 -gdwarf-4", "clang -O2 -gdwarf-5",
			 "clang -O2 -gdwarf-4 -ffunction-sections",
			 "clang -O2 -gline-tables-only");
	lines_build("gcc -O2 -g");
	unit_shell("clang -O2 -g -c lib.c && "
		   "gcc -shared other.o lib.o -o mixed.so");
	assert_spot("mixed.so");
}

#define CROSS(target) "clang -O2 -g -fuse-ld=lld --target=" target

TEST(other_machines_and_byte_orders_give_the_chain)
{
	assert_spot_with(CROSS("i386-linux-gnu"), CROSS("aarch64-linux-gnu"),
			 CROSS("arm-linux-gnueabihf"),
			 CROSS("arm-linux-gnueabihf -mthumb"),
			 CROSS("powerpc-linux-gnu"),
			 CROSS("aarch64_be-linux-gnu -gdwarf-4"));
}

TEST(link_time_optimization_keeps_names_in_other_units)
{
	assert_spot_with("gcc -O2 -g -flto", "gcc -O2 -gdwarf-4 -flto",
			 "clang -O2 -g -flto -fuse-ld=lld");
}

TEST(compressed_sections_are_read)
{
	static const char *const kinds[] = { "zlib", "zlib-gnu", "zstd" };

	for (int version = 4; version <= 5; version++) {
		lines_build(version == 4 ? "gcc -O2 -gdwarf-4" : "gcc -O2 -g");
		for (size_t i = 0; i < OP_COUNT_OF(kinds); i++) {
			unit_shell("objcopy --compress-debug-sections=%s "
				   "lib.so small.so && readelf -SW small.so | "
				   "grep -Eq 'zdebug_info|debug_info.* C '",
				   kinds[i]);
			assert_spot("small.so");
		}
	}
}

TEST(debug_file_serves_a_binary_that_kept_its_symbols)
{
	lines_build("gcc -O2 -g");
	unit_shell("objcopy --only-keep-debug lib.so lib.debug && "
		   "objcopy -g --add-gnu-debuglink=lib.debug lib.so");
	assert_spot("lib.so");
}

TEST(program_without_dwarf_has_no_lines_and_a_reason)
{
	lines_build("gcc -O2 -g0");
	op_auto(lines_image) struct lines_image image =
		lines_open("lib.so", OP_CODE_USER);

	assert_chain(&image, image_address("lib.so", "spot"), "");
	assert_fails(op_lines_explain(image.lines), OP_ERROR_MISSING,
		     "has no line numbers");
}

TEST(addresses_may_repeat_and_come_in_any_order)
{
	lines_build("gcc -O2 -g");
	op_auto(lines_image) struct lines_image image =
		lines_open("lib.so", OP_CODE_USER);
	uint64_t spot = image_address("lib.so", "spot");
	uint64_t addresses[] = { spot, UINT64_MAX,
				 image_address("lib.so", "other"), 0, spot };
	static const uint32_t depths[] = { 3, 0, 1, 0, 3 };
	struct op_source_chain chains[OP_COUNT_OF(addresses)];

	assert_ok(op_lines_find(image.lines, addresses, OP_COUNT_OF(addresses),
				OP_LINES_AND_INLINES, chains));
	for (size_t i = 0; i < OP_COUNT_OF(addresses); i++)
		ck_assert_uint_eq(chains[i].count, depths[i]);
	ck_assert_str_eq(chains[2].places[0].function, "other");
	ck_assert_ptr_eq(chains[0].places[1].file, chains[4].places[2].file);
}

/* At address 0, the discarded function would reach over all that was kept. */
TEST(discarded_code_and_gaps_have_no_lines)
{
	static const char *const linkers[] = { "bfd", "gold", "lld" };
	static const char *const compilers[] = { "gcc -gdwarf-4", "gcc -g",
						 "clang -g" };

	lines_write_sources();
	unit_shell("(echo 'static inline __attribute__((always_inline)) "
		   "void pad(void) { __asm__ volatile(\".fill 64\"); }'; "
		   "echo 'void dead(void) {'; yes 'pad();' | head -300; "
		   "echo '}') >dead.c && cat dead.c >>lib.c && "
		   "sed -i 's/dead/gone/' dead.c");
	unit_write_text("gap.s", ".text\n" ASM_GLOBAL(gap, 64));
	unit_shell("gcc -c gap.s");
	for (size_t i = 0; i < 9; i++) {
		unit_shell("%s -O2 -ffunction-sections -fuse-ld=%s -nostdlib "
			   "-pie -Wl,--gc-sections,-e,outer,-u,gap,-u,other "
			   "-Wl,-z,noexecstack dead.c lib.c gap.o other.c -o "
			   "program && ! nm program | grep -E 'dead|gone'",
			   compilers[i / 3], linkers[i % 3]);
		op_auto(lines_image) struct lines_image image =
			lines_open("program", OP_CODE_USER);

		assert_spot("program");
		assert_chain(&image, image_address("program", "gap"), "");
		assert_chain(&image, image_address("program", "gap") + 63, "");
	}
}

TEST(functions_within_functions_and_types_are_found)
{
	unit_write_text(
		"local.cc",
		"int (*get())(int) {\n"
		"	struct Local {\n"
		"		static int twice(int x) {\n"
		"			asm volatile(\"nop\\nspot: nop\");\n"
		"			return 2 * x;\n"
		"		}\n"
		"	};\n"
		"	return Local::twice;\n"
		"}\n");
	unit_shell("g++ -O2 -g -fPIC -shared local.cc -o lib.so");
	op_auto(lines_image) struct lines_image image =
		lines_open("lib.so", OP_CODE_USER);

	assert_chain(&image, image_address("lib.so", "spot"),
		     "twice local.cc:4");
}

static const struct op_source_file *spot_file(const struct lines_image *image)
{
	uint64_t spot = image_address("lib.so", "spot");
	struct op_source_chain chain;

	assert_ok(op_lines_find(image->lines, &spot, 1, OP_LINES_ONLY, &chain));
	ck_assert_uint_eq(chain.count, 1);
	return chain.places[0].file;
}

TEST(source_has_the_checksum_that_the_compiler_gave)
{
	char hex[33];

	lines_build("clang -O2 -gdwarf-5");
	op_auto(lines_image) struct lines_image image =
		lines_open("lib.so", OP_CODE_USER);
	const struct op_source_file *file = spot_file(&image);

	ck_assert(file->has_md5);
	for (size_t i = 0; i < sizeof(file->md5); i++)
		sprintf(hex + 2 * i, "%02x", file->md5[i]);
	ck_assert_str_eq(hex, image_ask("md5sum <include/inner.h | cut -c-32"));

	lines_build("clang -O2 -gdwarf-4");
	op_auto(lines_image) struct lines_image old =
		lines_open("lib.so", OP_CODE_USER);

	ck_assert(!spot_file(&old)->has_md5);
}

TEST(dots_leave_a_path_except_after_a_link)
{
	lines_write_sources();
	unit_shell("mkdir build && cd build && "
		   "gcc -O2 -g -shared .././/lib.c -o ../lib.so && "
		   "cd .. && rmdir build");
	assert_spot("lib.so");
	unit_shell("mkdir far && ln -s ../include far/link && "
		   "gcc -O2 -g -shared far/link/../lib.c -o lib.so");
	op_auto(lines_image) struct lines_image image =
		lines_open("lib.so", OP_CODE_USER);

	assert_line(&image, image_address("lib.so", "spot"),
		    "? far/link/../include/inner.h:3");
}

TEST(kernel_addresses_count_from_stext)
{
	lines_build("gcc -O2 -g");
	unit_write_text("head.s", ".text\n.fill 256\n.globl _stext\n_stext:\n");
	unit_shell("gcc -c head.s && ld -z noexecstack -e outer "
		   "-Ttext=0x81000000 head.o other.o lib.o -o vmlinux");
	op_auto(lines_image) struct lines_image image =
		lines_open("vmlinux", OP_CODE_KERNEL);

	assert_chain(&image, image_address("vmlinux", "spot") - 0x81000100,
		     SPOT_CHAIN);
}

/* All sections start at 0 in the file. Loaded, outer() follows 256 bytes. */
TEST(module_is_relocated_as_the_kernel_places_it)
{
	static const char *const compilers[] = {
		"gcc -g",
		"gcc -gdwarf-4 -gz",
		"clang -g --target=aarch64-linux-gnu",
		"clang -g --target=arm-linux-gnueabihf",
		"clang -gdwarf-4 --target=i386-linux-gnu",
	};

	lines_write_sources();
	unit_write_text(
		"first.c",
		"__asm__(\".text\\n.fill 256\");\n"
		"__attribute__((section(\".init.text\"))) void init(void)"
		"{ __asm__(\".fill 512\"); }\n");
	for (size_t i = 0; i < OP_COUNT_OF(compilers); i++) {
		unit_shell("%s -O2 -ffunction-sections -c first.c lib.c && "
			   "ld.lld -r first.o lib.o -o module.ko",
			   compilers[i]);
		op_auto(lines_image) struct lines_image image =
			lines_open("module.ko", OP_CODE_MODULE);
		uint64_t spot = image_address("module.ko", "spot");

		assert_chain(&image, 256 + spot, SPOT_CHAIN);
		assert_line(&image, 256 + spot, SPOT_LINE);
		assert_chain(&image, spot, "");
		assert_ok(op_lines_explain(image.lines));
	}
}

TEST(a_function_opens_on_its_own_line_whatever_comes_first)
{
	static const char *const compilers[] = { "gcc -O2", "gcc -Os -gdwarf-4",
						 "gcc -O0", "clang -O2" };

	unit_write_text(
		"open.c",
		"static inline int twice(int x) { return 2 * x; }\n"
		"void before(volatile int *x) { *x = 1; int y = *x; (void)y; __builtin_unreachable(); }\n"
		"int after(int x) {\n"
		"	return twice(x);\n"
		"}\n");
	for (size_t i = 0; i < sizeof(compilers) / sizeof(*compilers); i++) {
		unit_shell(
			"%s -g -falign-functions=1 -shared -nostdlib -fPIC open.c -o open.so",
			compilers[i]);
		op_auto(lines_image) struct lines_image image =
			lines_open("open.so", OP_CODE_USER);
		uint64_t address = image_address("open.so", "after");
		struct op_source_chain chain;

		assert_ok(op_lines_find(image.lines, &address, 1, OP_LINES_ONLY,
					&chain));
		ck_assert(!chain.opening || chain.opening->line == 3);
		ck_assert(chain.opening || *compilers[i] == 'c');
	}
}
