/* Whole C libraries of each CPU, against objdump and llvm-objdump. */
#include "libop/image/op_disassembly.h"
#include "libop/image/op_elf_parts.h"
#include "tests/unit/image_support.h"

#ifdef HAVE_DISASSEMBLER
struct listed {
	FILE *pipe;
	char line[4096];
	uint64_t address;
	char *text;
};

static struct listed list_with(const char *command)
{
	/* NOLINTNEXTLINE(cert-env33-c): the command is the test's own */
	return (struct listed){ .pipe = popen(command, "r") };
}

/* Step to the next instruction, and take the name off its target. */
static bool next_listed(struct listed *listed)
{
	while (fgets(listed->line, sizeof(listed->line), listed->pipe)) {
		char *end, *name = strstr(listed->line, " <");

		listed->address = strtoull(listed->line, &end, 16);
		if (end == listed->line || *end != ':')
			continue;
		if (name && !op_starts_with(name, " <UN") &&
		    strchr(name, '>')) {
			const char *rest = strchr(name, '>') + 1;

			memmove(name, rest, strlen(rest) + 1);
		}
		for (size_t i = strlen(end);
		     end[i - 1] == ' ' || end[i - 1] == '\n';)
			end[--i] = '\0';
		listed->text = end + 2;
		return true;
	}
	ck_assert_int_eq(pclose(listed->pipe), 0);
	return false;
}

static bool link_libc(const char *archive)
{
	if (access(archive, R_OK)) {
		unit_skip("needs the cross C libraries");
		return false;
	}
	unit_shell(
		"ld.lld --whole-archive %s -o libc -e 0 -z muldefs "
		"--noinhibit-exec --unresolved-symbols=ignore-all 2>/dev/null",
		archive);
	return true;
}

static struct op_disassembly *open_code(const char *path, GElf_Shdr *text)
{
	op_auto(elf) struct op_elf *elf = NULL;
	struct op_disassembly *code = NULL;

	assert_ok(op_elf_open_path(path, &elf));
	ck_assert(op_elf_find_section(elf, ".text", text));
	assert_ok(op_disassembly_open(elf, NULL, &(struct op_texts){}, &code));
	return code;
}

static void check_libc(const char *archive)
{
	struct op_instruction ours;
	struct op_code_span span;
	size_t instructions = 0, unknown_to_llvm = 0;
	GElf_Shdr text;

	if (!link_libc(archive))
		return;
	/* llvm-objdump 14 takes the Thumb bit of an IFUNC for its address. */
	unit_shell("llvm-nm libc | awk '$2 == \"i\" { print $3 }' >ifuncs && "
		   "llvm-objcopy --strip-symbols=ifuncs libc");
	op_auto(disassembly) struct op_disassembly *code =
		open_code("libc", &text);
	struct listed gnu =
		list_with("objdump -dz -j .text --no-show-raw-insn libc");
	struct listed llvm =
		list_with("llvm-objdump -dz -j .text --no-show-raw-insn "
			  "--mattr=+neon libc 2>/dev/null");
	bool llvm_has_more = next_listed(&llvm);
	uint64_t at = text.sh_addr;

	assert_ok(op_disassembly_load(code, at, text.sh_size, &span));
	for (; next_listed(&gnu); at += ours.size) {
		op_disassembly_decode(code, at, false, &ours);
		if (gnu.address != at || strcmp(gnu.text, ours.text) != 0)
			ck_abort_msg(
				"%llx: \"%s\", but objdump has %llx: \"%s\"",
				(unsigned long long)at, ours.text,
				(unsigned long long)gnu.address, gnu.text);
		while (llvm_has_more && llvm.address < at)
			llvm_has_more = next_listed(&llvm);
		instructions += ours.is_code;
		unknown_to_llvm += ours.is_code && llvm.address != at;
	}
	while (llvm_has_more)
		llvm_has_more = next_listed(&llvm);
	ck_assert_uint_eq(at, text.sh_addr + text.sh_size);
	ck_assert_uint_gt(instructions, 200000);
	ck_assert_uint_eq(unknown_to_llvm, 0);
}

TEST(the_hosts_libc_reads_as_in_objdump)
{
	check_libc(image_ask("gcc -print-file-name=libc.a"));
}

TEST(i386_libc_reads_as_in_objdump)
{
	check_libc("/usr/i686-linux-gnu/lib/libc.a");
}

TEST(arm64_libc_reads_as_in_objdump)
{
	check_libc("/usr/aarch64-linux-gnu/lib/libc.a");
}

TEST(arm_libc_reads_as_in_objdump)
{
	check_libc("/usr/arm-linux-gnueabi/lib/libc.a");
}

TEST(thumb_libc_reads_as_in_objdump)
{
	check_libc("/usr/arm-linux-gnueabihf/lib/libc.a");
}

/* Add how many instructions a function has, and how many @bare gets right. */
static void compare_function(struct op_disassembly *mapped,
			     struct op_disassembly *bare, uint64_t start,
			     uint64_t size, size_t counts[2])
{
	op_auto(vector) OP_VECTOR(struct op_instruction) guesses = {};
	struct op_instruction truth;
	struct op_code_span span;

	assert_ok(op_disassembly_load(bare, start, size, &span));
	assert_ok(op_vector_reserve(&guesses, size));
	memset(guesses.items, 0, size * sizeof(truth));
	for (uint64_t at = 0; at < size; at += guesses.items[at].size)
		op_disassembly_decode(bare, start + at, false,
				      &guesses.items[at]);
	assert_ok(op_disassembly_load(mapped, start, size, &span));
	for (uint64_t at = 0; at < size; at += truth.size) {
		op_disassembly_decode(mapped, start + at, false, &truth);
		counts[0]++;
		counts[1] += !strcmp(truth.text, guesses.items[at].text);
	}
}

/* Only tables of branches and the rare function of mixed kinds may differ. */
static void check_stripped_libc(const char *archive)
{
	size_t counts[2] = {};
	char line[512];
	GElf_Shdr text;

	if (!link_libc(archive))
		return;
	unit_shell(
		"llvm-strip libc -o bare && llvm-nm -S libc | "
		"awk 'NF == 4 && $3 ~ /[tT]/ { print $1, $2 }' | sort -u >bounds");
	op_auto(disassembly) struct op_disassembly *mapped =
		open_code("libc", &text);
	op_auto(disassembly) struct op_disassembly *bare =
		open_code("bare", &text);
	op_auto(file) FILE *bounds = fopen("bounds", "re");

	while (fgets(line, sizeof(line), bounds)) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16) & ~UINT64_C(1);
		uint64_t size = strtoull(rest, NULL, 16);

		if (size)
			compare_function(mapped, bare, start, size, counts);
	}
	ck_assert_uint_gt(counts[0], 200000);
	ck_assert_uint_gt(counts[1], counts[0] / 100 * 98);
}

TEST(stripped_arm_code_is_told_from_thumb_and_from_its_literals)
{
	check_stripped_libc("/usr/arm-linux-gnueabi/lib/libc.a");
}

TEST(stripped_thumb_code_is_told_from_arm_and_from_its_literals)
{
	check_stripped_libc("/usr/arm-linux-gnueabihf/lib/libc.a");
}

TEST(any_bytes_decode_within_their_bounds)
{
	static const uint16_t machines[] = { EM_X86_64, EM_386, EM_AARCH64,
					     EM_ARM };
	uint64_t state = 1;

	for (size_t i = 0; i < OP_COUNT_OF(machines); i++) {
		op_auto(disassembler) struct op_disassembler *decoder = NULL;
		Elf64_Ehdr header = { .e_machine = machines[i] };
		uint8_t bytes[61];

		assert_ok(op_disassembler_open(&header, &(struct op_texts){},
					       &decoder));
		for (int round = 0; round < 1000; round++) {
			struct op_code_span code = { bytes, 0x1000,
						     sizeof(bytes) };
			struct op_instruction one;

			for (size_t at = 0; at < sizeof(bytes); at++)
				bytes[at] = unit_random(&state);
			for (size_t at = 0; at < sizeof(bytes);
			     at += one.size) {
				op_disassemble(decoder, code, 0x1000 + at,
					       round % 3, &one);
				if (!one.size ||
				    at + one.size > sizeof(bytes) ||
				    one.length != strlen(one.text) ||
				    one.target_end > one.length)
					ck_abort_msg("round %d: %s", round,
						     one.text);
			}
		}
	}
}
#endif
