/* The ARM unwinders, on any host: against tables, binutils and DWARF. */
#include "libop/image/op_exidx.h"
#include "libop/unwind/op_arm_ahead.h"
#include "libop/unwind/op_arm_decode.h"
#include "libop/unwind/op_rules.h"
#include "tests/unit/image_support.h"

#define ARM "arm-linux-gnueabihf"
#define ARM64 "aarch64-linux-gnu"

enum {
	SP = OP_ARM_SP,
	RETURN = OP_SAVED_RETURN,
	R4 = 2 /* in the convention's order */
};

#define EXIDX(bytes)                                                   \
	op_arm_exidx_rule(&op_cpu_arm, (const unsigned char *)(bytes), \
			  sizeof(bytes) - 1)

static void assert_rule(struct op_rule rule, int base, int size, int link)
{
	ck_assert_int_eq(rule.kind, OP_RULE_COMPACT);
	ck_assert_int_eq(rule.cfa_register, base);
	ck_assert_int_eq(rule.cfa_offset, size);
	ck_assert_int_eq(rule.saved[RETURN], link);
}

TEST(exidx_instructions_mean_what_the_abi_says)
{
	assert_rule(EXIDX("\xb0\x3f"), SP, 0, OP_UNCHANGED);
	assert_rule(EXIDX("\x3f\x00\x41"), SP, 256 + 4 - 8, OP_UNCHANGED);
	assert_rule(EXIDX("\xab"), SP, 5 * 4, -4);
	assert_rule(EXIDX("\x84\x01\xb1\x0e"), SP, 2 * 4 + 3 * 4, -16);
	assert_rule(EXIDX("\x88\x00"), SP, 4, -4);
	assert_rule(EXIDX("\x97\x01\x84\x08"), 7, 8 + 2 * 4, -4);
	assert_rule(EXIDX("\xb2\x81\x01\xa8"), SP, 0x204 + 129 * 4 + 8, -4);
	assert_rule(EXIDX("\xb3\x12\xb9"), SP, 3 * 8 + 4 + 2 * 8 + 4, 0);
	assert_rule(EXIDX("\xc8\x01\xc9\x83\xd2"), SP, (2 + 4 + 3) * 8, 0);
	ck_assert_int_eq(EXIDX("\xab").saved[R4], -20);
	ck_assert_int_eq(EXIDX("\xa2").saved[R4 + 3], OP_UNCHANGED);
}

TEST(exidx_that_refuses_or_is_damaged_gives_no_rule)
{
	const struct op_rule rules[] = {
		EXIDX("\x80\x00"),
		EXIDX("\x9d"),
		EXIDX("\x9f"),
		EXIDX("\xb1\x00"),
		EXIDX("\xb1\x10"),
		EXIDX("\xb4"),
		EXIDX("\xff"),
		EXIDX("\x84"),
		EXIDX("\xb2\x80"),
		EXIDX("\x86\x00"),
		EXIDX("\xa3\x97"),
		EXIDX("\xa8\x9b"),
		EXIDX("\xb2\x80\x80\x80\x40"),
	};

	for (size_t i = 0; i < OP_COUNT_OF(rules); i++)
		ck_assert_msg(rules[i].kind == OP_RULE_NONE, "case %zu", i);
}

/* Each step of a prologue or epilogue, with what DWARF and .ARM.exidx say. */
static const char arm_source[] =
	".syntax unified; .arch armv7-a; .fpu vfpv3\n"
	".cfi_sections .debug_frame\n"
	".macro begin name\n.balign 4; .type \\name,%function\n"
	"\\name: .fnstart; .cfi_startproc\n.endm\n"
	".macro end name\n.cfi_endproc; .fnend; .size \\name,.-\\name\n.endm\n"
	".macro grown by\n.cfi_adjust_cfa_offset \\by\n.endm\n"
	".macro enter\npush {r4,lr}; .save {r4,lr}; grown 8\n"
	".cfi_rel_offset lr,4\n.endm\n"
	".macro left\ngrown -8; .cfi_restore lr\n.endm\n"
	".globl __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1\n"
	".set __aeabi_unwind_cpp_pr0,0; .set __aeabi_unwind_cpp_pr1,0\n"
	"begin leaf; adds r0,r1; adds r0,r2; adds r0,r3; bx lr; end leaf\n"
	"begin roomy; adds r0,r1; enter\n"
	" vpush {d8-d9}; .vsave {d8-d9}; grown 16\n"
	" sub sp,#1024; .pad #1024; grown 1024\n"
	" bl leaf; adds r0,r1; blx r4; add sp,#1024; grown -1024\n"
	" vpop {d8-d9}; grown -16; pop {r4,pc}; end roomy\n"
	"begin variadic; push {r0-r3}; .save {r0-r3}; grown 16\n"
	" adds r0,r1; enter; bl leaf; pop {r4,lr}; left\n"
	" add sp,#16; grown -16; bx lr; end variadic\n"
	"begin near_tail; enter; sub sp,#8; .pad #8; grown 8; bl leaf\n"
	" add sp,#8; grown -8; pop {r4,lr}; left\n"
	" adds r0,r1; b roomy; end near_tail\n"
	"begin pointer_tail; enter; bl leaf; pop {r4,lr}; left\n"
	" adds r0,r1; bx r3; end pointer_tail\n"
	"begin late_frame\n"
	"1: subs r0,r1; beq 2f; adds r1,r2; b 1b\n"
	"2: cmp r2,r3; beq 3f; enter; bl leaf; pop {r4,pc}; left\n"
	"3: adds r0,r1; bx lr; end late_frame\n"
	"begin far_tail; enter; bl leaf; pop {r4,lr}; left\n"
	" adds r0,r1; b distant; end far_tail\n"
	"begin unsure; cmp r0,r1; beq 1f; enter; bl leaf; pop {r4,pc}; left\n"
	"1: b distant; end unsure\n"
	"begin routine; .personality leaf; enter; bl leaf; pop {r4,pc}\n"
	" end routine\n"
	"begin by_value; sub sp,#8; .pad #8; grown 8; adds r0,r1; enter\n"
	" bl leaf; pop {r4,lr}; left; add sp,#8; grown -8; bx lr\n"
	" end by_value\n"
	".space 16384\n"
	"begin distant; .rept 8; adds r0,r1; .endr; bx lr; end distant\n";

static void assemble(const char *target, const char *flags, const char *source)
{
	unit_write_text("code.s", source);
	unit_shell("%s-as %s code.s -o code.o && %s-ld -e 0 code.o -o dwarf",
		   target, flags, target);
	unit_shell("%s-objcopy -R .debug_frame -R .eh_frame dwarf exidx && "
		   "%s-objcopy -R .ARM.exidx exidx bare 2>warnings",
		   target, target);
}

static struct op_image *open_image(const char *path)
{
	struct op_image *image;
	op_auto(elf) struct op_elf *elf = NULL;

	assert_ok(op_image_create(path, "", 0, &image));
	assert_ok(op_elf_open_path(path, &elf));
	assert_ok(op_image_attach(image, elf));
	image->symbols = image_open(path, NULL);
	return image;
}

TEST(exidx_entries_are_those_that_readelf_shows)
{
	assemble(ARM, "", arm_source);
	unit_shell("readelf -u exidx | awk '/^0x/ { printf \"\\n%%s \", $1 }"
		   " /^  0x/ { for (i = 1; $i ~ /^0x..$/; i++)"
		   " printf \"%%s\", substr($i, 3) }' | grep ' .' >entries");
	op_auto(image) struct op_image *image = open_image("exidx");
	op_auto(file) FILE *entries = fopen("entries", "re");
	struct op_exidx *exidx = op_symbols_exidx(image->symbols);
	unsigned char bytes[OP_EXIDX_MAX_BYTES];
	char line[256], *expected;
	int count = 0;

	for (; fgets(line, sizeof(line), entries); count++) {
		char found[2 * sizeof(bytes) + 1] = "";
		size_t size = op_exidx_instructions(
			exidx, strtoull(line, &expected, 16), bytes);

		for (size_t i = 0; i < size; i++)
			snprintf(found + 2 * i, 3, "%02x", bytes[i]);
		ck_assert_str_eq(found,
				 strsep(&(char *){ expected + 1 }, "\n"));
	}
	ck_assert_int_ge(count, 6);
	/* readelf does not decode what follows an unknown routine. */
	size_t size = op_exidx_instructions(
		exidx, image_address("exidx", "routine"), bytes);

	assert_rule(op_arm_exidx_rule(&op_cpu_arm, bytes, size), SP, 8, -4);
}

static struct op_rule rule_at(struct op_image *image, const struct op_cpu *cpu,
			      uint64_t address, bool is_return)
{
	const struct op_search nowhere = {};
	struct op_rule rule;

	assert_ok(op_rules_find(image, &nowhere, cpu, address, address,
				is_return, &rule));
	return rule;
}

static bool agrees(const struct op_cpu *cpu, struct op_rule ours,
		   struct op_rule truth)
{
	/* Until the frame pointer is set, lr and its saved copy are alike. */
	if (cpu == &op_cpu_arm64)
		return !ours.saved[RETURN] == !truth.saved[RETURN];
	return ours.cfa_register == truth.cfa_register &&
	       ours.cfa_offset == truth.cfa_offset &&
	       ours.saved[RETURN] == truth.saved[RETURN];
}

/* Fails at any rule of @path that DWARF contradicts; counts those it lacks. */
static int count_unknown(const char *target, const struct op_cpu *cpu,
			 const char *path)
{
	unit_shell("%s-objdump -d --no-show-raw-insn dwarf | "
		   "grep -P '^ +\\w+:\\t(?!nop|\\.)' >listing",
		   target);
	op_auto(image) struct op_image *dwarf = open_image("dwarf");
	op_auto(image) struct op_image *image = open_image(path);
	op_auto(file) FILE *listing = fopen("listing", "re");
	int unknown = 0, count = 0;
	bool after_call = false;

	for (char line[256]; fgets(line, sizeof(line), listing); count++) {
		for (int back = 0; back <= after_call; back++) {
			uint64_t at = strtoull(line, NULL, 16) - back;
			struct op_rule ours = rule_at(image, cpu, at, back);
			struct op_rule truth = rule_at(dwarf, cpu, at, back);

			ck_assert(truth.kind == OP_RULE_COMPACT &&
				  !(truth.flags & OP_RULE_INFERRED));
			ck_assert(!back || ours.flags & OP_RULE_ENDS_CALL);
			ck_assert_msg(!ours.kind || agrees(cpu, ours, truth),
				      "%s: frame of %d, not %d, at %s", path,
				      ours.cfa_offset, truth.cfa_offset, line);
			unknown += !ours.kind;
		}
		after_call = strstr(line, "\tbl");
	}
	ck_assert_int_gt(count, 30);
	return unknown;
}

/* Nothing near the last instruction of unsure() shows that it is a tail call.
 */
static void check_arm(const char *flags)
{
	assemble(ARM, flags, arm_source);
	ck_assert_int_le(count_unknown(ARM, &op_cpu_arm, "exidx"), 1);
	ck_assert_int_le(count_unknown(ARM, &op_cpu_arm, "bare"), 1);
}

TEST(arm_code_gives_the_rules_of_dwarf_at_each_instruction)
{
	check_arm("");
}

TEST(thumb_code_gives_the_rules_of_dwarf_at_each_instruction)
{
	check_arm("-mthumb");
}

/* Here the return address counts as saved only while x29 leads to it. */
static const char arm64_source[] =
	".arch armv8.3-a; .cfi_sections .debug_frame\n"
	".macro begin name\n.type \\name,%function\n"
	"\\name: .cfi_startproc\n.endm\n"
	".macro end name\n.cfi_endproc; .size \\name,.-\\name\n.endm\n"
	".macro enter\nstp x29,x30,[sp,-16]!; .cfi_def_cfa_offset 16\n"
	"mov x29,sp; .cfi_offset x30,-8\n.endm\n"
	".macro leave\nldp x29,x30,[sp],16; .cfi_restore x30\n.endm\n"
	"begin leaf; add x0,x0,1; ret; end leaf\n"
	"begin signed; paciasp; enter; bl leaf; blraaz x1; leave; retaa\n"
	" end signed\n"
	"begin pointer_tail; enter; blr x1; leave; add x0,x0,1; br x16\n"
	" end pointer_tail\n"
	"begin far_tail; enter; bl leaf; leave; add x0,x0,1; b distant\n"
	" end far_tail\n"
	"begin late_frame; cbz x0,1f; enter; bl leaf; leave; ret\n"
	"1: subs x1,x1,1; b.eq 2f; add x0,x0,1; b 1b\n"
	"2: .rept 20; add x0,x0,1; .endr; ret; end late_frame\n"
	"begin no_pointer; str x30,[sp,-16]!; add x0,x0,1\n"
	" bl leaf; .cfi_offset x30,-16; add x0,x0,1; ldr x30,[sp],16\n"
	" .cfi_restore x30; ret; end no_pointer\n"
	".space 8192\n"
	"begin distant; ret; end distant\n";

TEST(arm64_code_tells_the_link_register_from_the_frame_pointer)
{
	assemble(ARM64, "", arm64_source);
	/* In no_pointer(): in its call, and until it has loaded lr again. */
	ck_assert_int_eq(count_unknown(ARM64, &op_cpu_arm64, "bare"), 3);
}

TEST(return_addresses_lose_their_signature_and_mode)
{
	uint64_t address = (uintptr_t)&op_cpu_arm64;

	ck_assert_uint_eq(op_cpu_arm64.code_address(address), address);
	ck_assert_uint_eq(op_cpu_arm64.code_address(address | 0x7fULL << 48),
			  address);
	ck_assert_uint_eq(op_cpu_arm.code_address(0xb6f01235), 0xb6f01234);
}

TEST(floating_point_thumb_code_is_not_taken_for_arm)
{
	/* blx; add sp; and then vldr after vldr, each astride two words. */
	static const uint16_t halves[] = { 0xf7fe, 0xec30, 0xb003, 0xed9f,
					   0x5b0b, 0xed9f, 0x5b0b, 0xed9f,
					   0x5b0b, 0xed9f, 0x5b0b, 0xed9f,
					   0x5b0b, 0xed9f, 0x5b0b };

	ck_assert(op_arm_is_thumb(
		&(struct op_code_window){ .bytes = (const void *)halves,
					  .at = 4,
					  .size = sizeof(halves),
					  .address = 4 }));
}

TEST(conditional_arm_code_is_not_taken_for_thumb)
{
	uint32_t words[64];

	/* A run of movhi, with a cmp now and then, amid plain code. */
	for (int i = 0; i < 64; i++)
		words[i] = i < 24 || i > 40 || i % 3 == 0 ? 0xe15c0003 :
							    0x83a03001;
	ck_assert(!op_arm_is_thumb(
		&(struct op_code_window){ .bytes = (const void *)words,
					  .at = 128,
					  .size = sizeof(words),
					  .address = 128 }));
}

static void assert_sane(const struct op_cpu *cpu, struct op_rule rule)
{
	bool is_sane = rule.kind == OP_RULE_COMPACT &&
		       rule.cfa_register < cpu->register_count;

	for (int i = 0; i < OP_MAX_SAVED; i++)
		is_sane &= rule.saved[i] <= 0;
	if (rule.kind && !is_sane)
		ck_abort_msg("a rule of kind %d hangs on register %d",
			     rule.kind, rule.cfa_register);
}

/* Random words seldom touch the stack, so most are real ones, a bit or so off.
 */
static void fill(unsigned char *bytes, size_t size, uint64_t *seed)
{
	static const uint32_t real[] = {
		0xe92d4010, 0xe8bd4010, 0xe24dd4ff, 0xe28dd47f, 0xe1a0d00b,
		0xeafffffc, 0x0a000002, 0xeb000000, 0xb082b510, 0xbd1046bd,
		0x4dfff1ad, 0xe7fcd001, 0xf000e8df, 0xb802f000, 0x8b04ed2d,
		0x910003fd, 0xa8c17bfd, 0x17fffffe, 0x54000040, 0xb2ffffb2,
	};

	for (size_t at = 0; at < size; at += 4) {
		uint64_t random = unit_random(seed);
		uint32_t word = real[(random >> 8) % OP_COUNT_OF(real)];

		word ^= random % 4 == 0 ? random >> 32 :
			random % 4 == 1 ? 1U << (random >> 59) :
					  0;
		memcpy(bytes + at, &word, OP_MIN(size - at, sizeof(word)));
	}
}

TEST(random_code_and_tables_give_sane_rules_or_none)
{
	const struct op_cpu *const cpus[] = { &op_cpu_arm, &op_cpu_arm64 };
	uint64_t seed = 45;

	for (int round = 0; round < 50000; round++) {
		uint64_t random = unit_random(&seed);
		size_t size = 1 + random % (round % 100 ? 80 : 4608);
		op_auto(free) unsigned char *bytes = malloc(size);
		const struct op_code_window code = {
			.bytes = bytes,
			.at = (random >> 16) % (size + 1),
			.size = size,
			.from_start = random >> 40 & 1,
			.is_generated = random >> 41 & 1,
			.is_return = random >> 42 & 1,
			.address = random >> 43,
		};

		fill(bytes, size, &seed);
		struct op_rule table = op_arm_exidx_rule(
			&op_cpu_arm, bytes, OP_MIN(size, random >> 61));

		assert_sane(&op_cpu_arm, table);
		assert_sane(&op_cpu_arm,
			    op_arm_look_ahead(&op_cpu_arm, &code, table));
		for (size_t i = 0; i < OP_COUNT_OF(cpus); i++) {
			assert_sane(cpus[i], cpus[i]->infer(cpus[i], &code));
			cpus[i]->ends_with_call(cpus[i], bytes, size);
			cpus[i]->signal_context(bytes, size);
		}
	}
}
