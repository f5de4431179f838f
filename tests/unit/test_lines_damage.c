#include "libop/image/op_dwarf_scopes.h"
#include "libutil/op_file.h"
#include "tests/unit/lines_support.h"

#define ROUNDS 400

/* Overwrite a few bytes, mostly of one of the sections with DWARF. */
static void write_mutant(const char *original, const char *path, int round,
			 const char *only)
{
	op_auto(vector) struct op_buffer bytes = {};
	op_auto(vector) OP_VECTOR(GElf_Shdr) targets = {};
	op_auto(elf) struct op_elf *elf = NULL;
	uint64_t seed = round + 1;
	GElf_Shdr header;

	assert_ok(op_read_file(AT_FDCWD, original, 1 << 24, &bytes));
	assert_ok(op_elf_open_path(original, &elf));
	for (Elf_Scn *section = NULL;
	     op_elf_next_section(elf, &section, &header);)
		if (strstr(op_elf_section_name(elf, &header), only) &&
		    header.sh_size && header.sh_type != SHT_NOBITS)
			assert_ok(op_vector_push(&targets, header));
	ck_assert_uint_gt(targets.count, 0);
	for (int edits = 1 + round % 4; edits-- && targets.count;) {
		uint64_t random = unit_random(&seed);

		header = targets.items[unit_random(&seed) % targets.count];
		bytes.items[header.sh_offset +
			    unit_random(&seed) % header.sh_size] =
			random & 3 ? random >> 8 : -(random >> 2 & 1);
	}
	unlink(path);
	unit_write_file(path, bytes.items, bytes.count);
}

/* Returns how many of the addresses around @spot have an answer. */
static int look_up_around(const char *path, enum op_code code, uint64_t spot)
{
	op_auto(lines_image) struct lines_image image = lines_open(path, code);
	struct op_source_chain chains[64];
	uint64_t addresses[OP_COUNT_OF(chains)];
	int answered = 0;

	for (size_t i = 0; i < OP_COUNT_OF(chains); i++)
		addresses[i] = spot - 32 + i;
	assert_ok(op_lines_find(image.lines, addresses, OP_COUNT_OF(chains),
				OP_LINES_AND_INLINES, chains));
	for (size_t i = 0; i < OP_COUNT_OF(chains); i++)
		answered += chains[i].count > 0;
	lines_at(&image, spot, OP_LINES_ONLY);
	lines_at(&image, spot, OP_LINES_AND_INLINES);
	op_error_destroy(op_lines_explain(image.lines));
	return answered;
}

/* Some mutants must lose answers and some keep them, or we test nothing. */
static void mutate(const char *victim, const char *path, enum op_code code)
{
	uint64_t spot = image_address(path, "spot");
	int whole = look_up_around(path, code, spot), unharmed = 0, harmed = 0;

	ck_assert_int_gt(whole, 0);
	unit_shell("cp %s original", victim);
	for (int round = 0; round < ROUNDS; round++) {
		write_mutant("original", victim, round, "debug");
		op_auto(lines_image) struct lines_image image =
			lines_open(path, code);

		harmed += strcmp(lines_at(&image, spot, OP_LINES_AND_INLINES),
				 SPOT_CHAIN) != 0;
		unharmed += look_up_around(path, code, spot) == whole;
	}
	ck_assert_int_gt(unharmed, 0);
	ck_assert_int_gt(harmed, 0);
}

TEST(mutated_dwarf_does_no_harm)
{
	lines_build("gcc -O2 -gdwarf-4 -ffunction-sections");
	mutate("lib.so", "lib.so", OP_CODE_USER);
	lines_build("gcc -O2 -g -flto");
	mutate("lib.so", "lib.so", OP_CODE_USER);
	lines_build("clang -O2 -g -ffunction-sections");
	mutate("lib.so", "lib.so", OP_CODE_USER);
}

TEST(mutated_modules_and_further_files_do_no_harm)
{
	lines_build("gcc -O2 -g -gsplit-dwarf");
	mutate("lib.dwo", "lib.so", OP_CODE_USER);
	lines_build("clang -O2 -g -gsplit-dwarf");
	unit_shell("llvm-dwp other.dwo lib.dwo -o lib.so.dwp && rm *.dwo");
	mutate("lib.so.dwp", "lib.so", OP_CODE_USER);
	lines_build("gcc -O2 -g");
	mutate("lib.o", "lib.o", OP_CODE_MODULE);
	unit_shell("cp lib.so twin.so && dwz -m common.debug lib.so twin.so");
	mutate("common.debug", "lib.so", OP_CODE_USER);
}

TEST(damage_that_a_checksum_reveals_gives_no_wrong_line)
{
	int lost = 0;

	lines_build("gcc -O2 -g -gz=zlib");
	uint64_t spot = image_address("lib.so", "spot");

	for (int round = 0; round < ROUNDS; round++) {
		write_mutant("lib.so", "mutant", round, "debug_info");
		op_auto(lines_image) struct lines_image image =
			lines_open("mutant", OP_CODE_USER);

		if (*lines_at(&image, spot, OP_LINES_AND_INLINES)) {
			assert_chain(&image, spot, SPOT_CHAIN);
			continue;
		}
		assert_fails(op_lines_explain(image.lines), OP_ERROR_DATA,
			     "mutant is damaged");
		lost++;
	}
	ck_assert_int_gt(lost, ROUNDS / 2);
}

TEST(file_cut_or_rewritten_while_it_is_read_gives_nothing)
{
	static const char *const changes[] = {
		"truncate -s 5000 lib.so",
		"truncate -s 0 lib.so",
		"gcc -O2 -g -Dinner=wrong -shared lib.c -o new && cat new >lib.so",
	};

	for (size_t i = 0; i < OP_COUNT_OF(changes); i++) {
		lines_build("gcc -O2 -g");
		uint64_t spot = image_address("lib.so", "spot");
		op_auto(lines_image) struct lines_image image =
			lines_open("lib.so", OP_CODE_USER);

		unit_shell("%s", changes[i]);
		assert_chain(&image, spot, "");
		assert_fails(op_lines_explain(image.lines), OP_ERROR_DATA,
			     "lib.so");
	}
}

/* One function, in which @depth inlined calls nest around "spot". */
static uint32_t length_of_nested_chain(int depth, struct op_error **reason)
{
	op_auto(free) char *source = op_format(
		".text\nspot: .fill 16\n"
		".section .debug_abbrev\n" /* low_pc, and high_pc as a size */
		".irp tag, 0x11, 0x2e, 0x1d\n"
		".byte \\tag, \\tag, 1, 0x11, 1, 0x12, 0x0b, 0, 0\n.endr\n"
		".byte 0\n"
		".macro entry tag\n.byte \\tag\n.dc.a spot\n.byte 16\n.endm\n"
		".section .debug_info\n"
		".long 2f - 1f\n1: .short 4\n.long 0\n.byte %zu\n"
		"entry 0x11\nentry 0x2e\n.rept %d\nentry 0x1d\n.endr\n"
		".fill %d\n2:\n",
		sizeof(void *), depth, depth + 2);
	struct op_source_chain chain;

	unit_write_text("deep.s", source);
	unit_shell("gcc -shared -nostdlib -z noexecstack deep.s -o deep.so");
	op_auto(lines_image) struct lines_image image =
		lines_open("deep.so", OP_CODE_USER);
	uint64_t spot = image_address("deep.so", "spot");

	assert_ok(op_lines_find(image.lines, &spot, 1, OP_LINES_AND_INLINES,
				&chain));
	*reason = op_lines_explain(image.lines);
	return chain.count;
}

TEST(nesting_is_followed_to_its_limit_and_refused_beyond)
{
	struct op_error *reason;

	ck_assert_uint_eq(length_of_nested_chain(OP_MAX_INLINE_DEPTH, &reason),
			  OP_MAX_INLINE_DEPTH + 1);
	assert_ok(reason);
	ck_assert_uint_eq(length_of_nested_chain(100000, &reason), 0);
	assert_fails(reason, OP_ERROR_DATA, ".debug_info");
}

TEST(a_line_number_wraps_around_however_far_it_is_advanced)
{
	op_auto(free) char *source = op_format(
		".text\nspot: .fill 16\n"
		".section .debug_abbrev\n" /* low_pc, high_pc and stmt_list */
		".byte 1, 0x11, 0, 0x11, 1, 0x12, 0x0b, 0x10, 0x17, 0, 0, 0\n"
		".section .debug_info\n"
		".long 2f - 1f\n1: .short 4\n.long 0\n.byte %zu\n"
		".byte 1\n.dc.a spot\n.byte 16\n.long 0\n2:\n"
		".section .debug_line\n"
		".long 3f - 1f\n1: .short 2\n.long 2f - 1f\n"
		"1: .byte 1, 1, 0, 1, 4, 0, 1, 1, 0\n"
		".asciz \"far.c\"\n.byte 0, 0, 0, 0\n"
		"2: .byte 0, %zu, 2\n.dc.a spot\n"
		".byte 3\n.sleb128 0x7fffffffffffffff\n.byte 3, 7\n"
		".byte 1, 2, 16, 0, 1, 1\n3:\n",
		sizeof(void *), sizeof(void *) + 1);

	unit_write_text("far.s", source);
	unit_shell("gcc -shared -nostdlib -z noexecstack far.s -o far.so");
	op_auto(lines_image) struct lines_image image =
		lines_open("far.so", OP_CODE_USER);

	assert_line(&image, image_address("far.so", "spot"), "? (elsewhere):7");
}
