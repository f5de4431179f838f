#include "libop/image/op_kernel_file.h"
#include "libutil/op_file.h"
#include "tests/unit/image_support.h"

static void read_bytes(const char *path, struct op_buffer *bytes)
{
	assert_ok(op_read_file(AT_FDCWD, path, 1 << 24, bytes));
}

/* Whatever it finds must hold the address. Returns how many were named. */
static int look_up_everywhere(const char *path, enum op_code code)
{
	op_auto(elf) struct op_elf *elf = NULL;
	op_auto(symbols) struct op_symbols *symbols = NULL;
	struct op_build build = { .code = code,
				  .path = path,
				  .id = "",
				  .debuglink = "",
				  .kernel_release = "" };
	struct op_symbol symbol;
	int named = 0;

	op_error_destroy(op_kernel_file_check(path, "00", "1"));
	if (op_failed(op_elf_open_path(path, &elf)))
		return 0;
	assert_ok(
		op_symbols_open(&build, elf, &(struct op_search){}, &symbols));
	for (uint64_t address = 0; address < 0x2000; address += 8) {
		if (!op_symbols_find(symbols, address, &symbol))
			continue;
		if (address - symbol.start >= symbol.size)
			ck_abort_msg("%s does not hold its address",
				     symbol.name);
		named += !!*symbol.name;
	}
	op_error_destroy(op_symbols_explain(symbols));
	return named;
}

static void mutate(const char *path, enum op_code code, uint64_t seed)
{
	op_auto(vector) struct op_buffer bytes = {};

	ck_assert_int_gt(look_up_everywhere(path, code), 0);
	for (int round = 0; round < 600; round++) {
		read_bytes(path, &bytes);
		for (int edits = 1 + round % 40; edits--;) {
			uint64_t random = unit_random(&seed);
			size_t at = unit_random(&seed) % bytes.count;

			bytes.items[random & 7 ? at : at % 256] =
				random & 8 ? 0xff : random >> 8;
		}
		unlink("mutant");
		unit_write_file("mutant", bytes.items, bytes.count);
		look_up_everywhere("mutant", code);
	}
}

TEST(mutated_files_do_no_harm)
{
	image_make_library("lib.so", "-g0 -Wl,-z,noseparate-code,-z,norelro,"
				     "-z,max-page-size=4096");
	unit_shell(
		"gcc -c library.c -o module.ko && "
		"objcopy -S --add-gnu-debuglink=lib.so lib.so stripped.so && "
		"llvm-objcopy --strip-sections lib.so bare.so");
	mutate("lib.so", OP_CODE_USER, 1);
	mutate("stripped.so", OP_CODE_USER, 2);
	mutate("bare.so", OP_CODE_USER, 3);
	mutate("module.ko", OP_CODE_MODULE, 4);
}

TEST(truncated_file_gives_the_right_name_or_a_reason)
{
	op_auto(vector) struct op_buffer bytes = {};

	image_make_library("lib.so", "");
	uint64_t hidden = image_address("lib.so", "hidden");
	uint64_t shown = image_address("lib.so", "shown");

	read_bytes("lib.so", &bytes);
	for (size_t size = 64; size < bytes.count; size += 1 + size / 40) {
		unlink("cut.so");
		unit_write_file("cut.so", bytes.items, size);
		op_auto(symbols) struct op_symbols *symbols =
			image_open("cut.so", NULL);

		assert_name(symbols, hidden, "?");
		if (strcmp(image_name(symbols, shown), "?") != 0)
			assert_name(symbols, shown, "shown");
		assert_explains(symbols, "cut.so is damaged or cut short");
	}
}
