/* The DWARF expressions of unwind tables, true ones and random ones. */
#include <dwarf.h>

#include "libop/unwind/op_cpu.h"
#include "libop/unwind/op_expression.h"
#include "tests/unit/unit.h"

enum {
	STACK = 0x7000,
	RBP = 6,
	RSP = 7
};

static const uint64_t words[] = { 11, 22, 33, 44 };
static struct op_registers registers = {
	.known = 1 << RBP | 1 << RSP,
	.values = { [RBP] = STACK + 24, [RSP] = STACK },
};
static uint64_t value;

static enum op_step_result evaluate(const Dwarf_Op *ops, size_t count)
{
	const struct op_stack_copy copy = { (const void *)words, SIZE_MAX, 0,
					    sizeof(words), NULL };
	const struct op_expression_input input = {
		.convention = &op_cpu_x86_64.convention,
		.registers = &registers,
		.stack = { &copy, STACK, NULL, 0 },
	};

	return op_evaluate(&input, ops, count, &value);
}

#define OP(name, operand)                                 \
	{                                                 \
		.atom = DW_OP_##name, .number = (operand) \
	}
#define EVALUATE(...)                               \
	evaluate((const Dwarf_Op[]){ __VA_ARGS__ }, \
		 sizeof((Dwarf_Op[]){ __VA_ARGS__ }) / sizeof(Dwarf_Op))

/* A stub of 16 bytes has pushed a word by its 11th. */
TEST(a_plt_stub_has_a_larger_frame_after_its_push)
{
	for (int offset = 0; offset < 16; offset++) {
		registers.pc = 0x401020 + offset;
		ck_assert_int_eq(EVALUATE(OP(breg7, 8), OP(breg16, 0),
					  OP(lit15, 0), OP(and, 0),
					  OP(lit11, 0), OP(ge, 0), OP(lit3, 0),
					  OP(shl, 0), OP(plus, 0)),
				 OP_STEP_DONE);
		ck_assert_uint_eq(value, STACK + (offset < 11 ? 8 : 16));
	}
}

TEST(only_the_copy_of_the_stack_is_read)
{
	ck_assert_int_eq(EVALUATE(OP(breg6, -8), OP(deref, 0)), OP_STEP_DONE);
	ck_assert_uint_eq(value, 33);
	ck_assert_int_eq(EVALUATE(OP(breg6, 1), OP(deref, 0)),
			 OP_STEP_BEYOND_COPY);
	ck_assert_int_ne(EVALUATE(OP(breg7, -1), OP(deref, 0)), OP_STEP_DONE);
}

TEST(loops_unknown_registers_and_missing_operands_are_refused)
{
	ck_assert_int_eq(EVALUATE(OP(lit1, 0), OP(skip, -3)), OP_STEP_INVALID);
	ck_assert_int_eq(EVALUATE(OP(breg3, 0)), OP_STEP_INVALID);
	ck_assert_int_eq(EVALUATE(OP(bregx, (1ULL << 32) + RSP)),
			 OP_STEP_INVALID);
	ck_assert_int_eq(EVALUATE(OP(lit1, 0), OP(plus, 0)), OP_STEP_INVALID);
	ck_assert_int_eq(EVALUATE(OP(lit1, 0), OP(drop, 0)), OP_STEP_INVALID);
	ck_assert_int_eq(EVALUATE(OP(lit1, 0), OP(lit0, 0), OP(div, 0)),
			 OP_STEP_INVALID);
}

TEST(random_sums_are_right_or_refused)
{
	uint64_t seed = 9;
	int done = 0;

	for (int round = 0; round < 5000; round++) {
		size_t terms = 1 + unit_random(&seed) % 50;
		Dwarf_Op ops[100];
		uint64_t sum = 0;

		for (size_t i = 0; i < terms; i++) {
			ops[i] = (Dwarf_Op)OP(constu, unit_random(&seed));
			ops[terms + i] = (Dwarf_Op)OP(plus, 0);
			sum += ops[i].number;
		}
		bool is_done = evaluate(ops, 2 * terms - 1) == OP_STEP_DONE;

		ck_assert(is_done ? value == sum : terms > 8);
		done += is_done;
	}
	ck_assert_int_gt(done, 500);
}

TEST(length_and_depth_are_followed_to_their_limits_and_refused_beyond)
{
	Dwarf_Op ops[65] = { OP(lit0, 0) };

	for (size_t i = 1; i < OP_COUNT_OF(ops); i++)
		ops[i] = (Dwarf_Op)OP(plus_uconst, 1);
	ck_assert_int_eq(evaluate(ops, 64), OP_STEP_DONE);
	ck_assert_uint_eq(value, 63);
	ck_assert_int_eq(evaluate(ops, 65), OP_STEP_INVALID);
	for (size_t i = 1; i < OP_COUNT_OF(ops); i++)
		ops[i] = (Dwarf_Op)OP(lit1, 0);
	ck_assert_int_eq(evaluate(ops, 16), OP_STEP_DONE);
	ck_assert_int_eq(evaluate(ops, 17), OP_STEP_INVALID);
}
