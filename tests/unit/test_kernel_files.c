#include <elf.h>

#include "libop/image/op_kernel_file.h"
#include "tests/unit/image_support.h"

#define ID "cc112233445566778899"
#define OTHER_ID "dd112233445566778899"
#define RELEASE "9.9.9-test"

static const struct op_build kernel = { .code = OP_CODE_KERNEL,
					.path = "/proc/kallsyms",
					.id = ID,
					.kernel_release = RELEASE };

static void make_vmlinux(const char *path)
{
	unit_write_text(
		"kernel.s",
		ASM_FUNCTION(early, 64) ".globl _stext\n_stext:\n" ASM_GLOBAL(
			schedule, 32) "entry: .fill 32\n"
				      ".section __param,\"a\"\n.long 0\n");
	unit_shell(
		"mkdir -p \"$(dirname %s)\" && gcc -nostdlib -static -Wl,-e0,"
		"-Ttext=0xc0008000,--build-id=0x" ID " kernel.s -o %s",
		path, path);
}

TEST(vmlinux_in_a_usual_place_names_addresses_from_stext)
{
	static const char *const places[] = {
		("root/usr/lib/debug/boot/vmlinux-" RELEASE),
		("root/lib/modules/" RELEASE "/build/vmlinux"),
		("debug/lib/modules/" RELEASE "/vmlinux"),
		"named",
	};
	op_auto(search) struct op_search search = { .root = strdup("root") };
	struct op_symbol symbol;

	assert_ok(op_texts_add(&search.debug_dirs, "debug"));
	assert_ok(op_texts_add(&search.files, "named"));
	for (size_t i = 0; i < OP_COUNT_OF(places); i++) {
		make_vmlinux(places[i]);
		op_auto(symbols) struct op_symbols *symbols =
			image_search(kernel, &search);

		ck_assert_uint_eq(op_symbols_link_base(symbols), 0xc0008040);
		assert_name(symbols, 0, "schedule");
		assert_name(symbols, 63, "entry");
		ck_assert(op_symbols_find(symbols, UINT64_MAX, &symbol));
		ck_assert_str_eq(symbol.name, "early");
		ck_assert(symbol.start == (uint64_t)-64);
		unlink(places[i]);
	}
}

TEST(stripped_vmlinux_is_a_kernel_but_gives_no_names)
{
	struct op_build build = kernel;

	make_vmlinux("image");
	unit_shell("strip image");
	build.path = "image";
	op_auto(symbols) struct op_symbols *symbols = image_search(build, NULL);

	ck_assert(op_is_kernel_file("image"));
	ck_assert_int_eq(op_symbols_source(symbols), OP_SOURCE_NONE);
	assert_explains(symbols, "image is stripped");
	assert_explains(symbols, "linux-image-" RELEASE "-dbg");
}

TEST(vmlinux_of_another_build_is_refused_with_both_ids)
{
	op_auto(search) struct op_search search = {};
	struct op_build build = kernel;

	make_vmlinux("image");
	build.id = OTHER_ID;
	assert_ok(op_texts_add(&search.files, "image"));
	op_auto(symbols) struct op_symbols *symbols =
		image_search(build, &search);

	assert_name(symbols, 0, "?");
	assert_explains(symbols, ID ", not " OTHER_ID);
	assert_ok(op_kernel_file_check("image", ID, RELEASE));
	assert_fails(op_kernel_file_check("image", OTHER_ID, ""), OP_ERROR_DATA,
		     ID ", not " OTHER_ID);
}

TEST(module_is_laid_out_as_the_loader_does_until_that_is_unknown)
{
	op_auto(search) struct op_search search = { .root = realpath(".",
								     NULL) };
	struct op_build build = { .code = OP_CODE_MODULE,
				  .path = "snd_demo",
				  .id = ID,
				  .kernel_release = RELEASE };

	unit_write_text(
		"module.s",
		ASM_FUNCTION(work, 20) ".section .init.text,\"ax\"\n" ASM_FUNCTION(start, 100) ".section .text.unlikely,\"ax\"\n.balign 16\n" ASM_FUNCTION(
			cold,
			8) ".section .exit.text,\"ax\"\n" ASM_FUNCTION(stop,
								       8) ".section .late,\"ax\"\n" ASM_FUNCTION(late,
														 8));
	unit_shell("d=usr/lib/debug/lib/modules/" RELEASE "/kernel/sound && "
		   "mkdir -p $d && gcc -c module.s && "
		   "ld -r --build-id=0x" ID " module.o -o demo.ko && "
		   "objcopy --only-keep-debug demo.ko $d/snd-demo.ko.debug");
	op_auto(symbols) struct op_symbols *symbols =
		image_search(build, &search);

	assert_name(symbols, 19, "work");
	assert_name(symbols, 20, "?");
	assert_name(symbols, 32, "cold");
	for (uint64_t address = 40; address < 200; address++)
		assert_name(symbols, address, "?");

	build.id = OTHER_ID;
	op_auto(symbols) struct op_symbols *other =
		image_search(build, &search);

	assert_name(other, 0, "?");
	assert_explains(other, ID ", not " OTHER_ID);
}

static void put(const char *path, int offset, const char *bytes)
{
	unit_shell(
		"printf '%s' | dd of=%s bs=1 seek=%d conv=notrunc status=none",
		bytes, path, offset);
}

TEST(boot_images_are_kernels_and_programs_are_not)
{
	put("zImage", 0x24, "\\030\\050\\157\\001");
	put("zboot", 0, "MZ\\0\\0zimg");
	put("uImage", 0, "\\047\\005\\031\\126");
	ck_assert(op_is_kernel_file("zImage"));
	ck_assert(op_is_kernel_file("zboot"));
	assert_ok(op_kernel_file_check("uImage", ID, RELEASE));

	image_make_library("lib.so", "");
	unit_shell("gzip -k library.c");
	ck_assert(!op_is_kernel_file("lib.so"));
	ck_assert(!op_is_kernel_file("library.c.gz"));
	ck_assert(!op_is_kernel_file("."));
	assert_fails(op_kernel_file_check("lib.so", "", ""), OP_ERROR_DATA,
		     "not a kernel");
	assert_fails(op_kernel_file_check("gone", "", ""), OP_ERROR_OS, "gone");
}

TEST(boot_image_of_another_release_is_refused)
{
	static const char *const images[] = { "bzImage", "Image", "Image.gz" };

	put("bzImage", 0x202, "HdrS");
	put("bzImage", 0x20e, "\\000\\020");
	put("bzImage", 0x1200, RELEASE " (a@b) #1");
	put("Image", 0x38, "ARMd");
	put("Image", 2000, "Linux version %%s (%%s)");
	put("Image", 1024 + 65536 - 18, "Linux version " RELEASE " (a@b)");
	unit_shell("gzip -k Image");
	for (size_t i = 0; i < OP_COUNT_OF(images); i++) {
		ck_assert(op_is_kernel_file(images[i]));
		assert_ok(op_kernel_file_check(images[i], ID, RELEASE));
		assert_fails(op_kernel_file_check(images[i], ID, "6.1.0"),
			     OP_ERROR_DATA, RELEASE ", not 6.1.0");
	}
}

TEST(build_id_is_read_from_among_the_kernels_notes)
{
	const struct {
		Elf32_Nhdr other;
		char other_text[12];
		Elf32_Nhdr id;
		char id_text[8];
	} notes = { { 6, 1, NT_GNU_BUILD_ID },
		    "Linux\0\0\0x",
		    { 4, 3, NT_GNU_BUILD_ID },
		    "GNU\0\x01\xab\xff" };

	unit_write_file("notes", &notes, sizeof(notes));
	op_auto(free) char *id = op_read_build_id_note("notes");

	ck_assert_str_eq(id, "01abff");
	unit_write_file("notes", &notes, sizeof(notes) - 2);
	ck_assert_ptr_null(op_read_build_id_note("notes"));
}

static const struct op_build demo = { .code = OP_CODE_MODULE,
				      .path = "demo",
				      .id = ID,
				      .kernel_release = RELEASE };
static const char *const compressors[] = { "gzip", "zstd -q --rm",
#ifdef HAVE_LZMA
					   "xz --check=crc32"
#endif
};

/* With its random bytes and its zeros, it spans blocks in and out. */
static struct op_symbols *compressed_module(const char *compressor,
					    const char *then)
{
	op_auto(search) struct op_search search = {};
	static int trees;

	unit_write_text("module.s",
			ASM_FUNCTION(work, 300000) ".incbin \"noise\"\n");
	unit_shell(
		"d=tree%d && mkdir $d && head -c 99999 /dev/urandom >noise && "
		"gcc -c module.s && cd $d && "
		"ld -r --build-id=0x" ID " ../module.o -o demo.ko && "
		"%s demo.ko && %s demo.ko.*",
		++trees, compressor, then);
	assert_ok(op_texts_add(&search.image_paths, "tree%d", trees));
	return image_search(demo, &search);
}

TEST(compressed_modules_are_read_unless_cut_short)
{
	for (size_t i = 0; i < OP_COUNT_OF(compressors); i++) {
		op_auto(symbols) struct op_symbols *whole =
			compressed_module(compressors[i], "true");
		op_auto(symbols) struct op_symbols *cut =
			compressed_module(compressors[i], "truncate -s -9");

		assert_name(whole, 299999, "work");
		assert_name(cut, 299999, "?");
		assert_explains(cut, "cut short");
	}
}

TEST(unpacking_does_not_make_a_strangers_module_trusted)
{
	if (geteuid()) {
		unit_skip("needs root");
		return;
	}
	op_auto(symbols) struct op_symbols *symbols =
		compressed_module("gzip", "chown 4321");

	assert_name(symbols, 0, "?");
	assert_explains(symbols, "4321");
}
