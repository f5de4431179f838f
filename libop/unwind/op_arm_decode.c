#include "libop/unwind/op_arm_decode.h"

#include "libutil/op_scope.h"

enum {
	SP = OP_ARM_SP,
	PC = OP_ARM_PC,
	ALWAYS = 14
};

static struct op_arm_instruction plain(enum op_arm_effect effect)
{
	return (struct op_arm_instruction){ .effect = effect };
}

static struct op_arm_instruction transfer(bool is_load, uint32_t mask)
{
	return (struct op_arm_instruction){ .effect = is_load ? OP_ARM_POP :
								OP_ARM_PUSH,
					    .mask = mask };
}

static struct op_arm_instruction add(unsigned int to, unsigned int from,
				     bool is_negative, uint32_t amount)
{
	return (struct op_arm_instruction){
		.effect = OP_ARM_ADD,
		.to = to,
		.from = from,
		.amount = (int32_t)(is_negative ? -amount : amount)
	};
}

static struct op_arm_instruction jump(uint32_t field, int bits, int ahead)
{
	return (struct op_arm_instruction){
		.effect = OP_ARM_JUMP,
		.amount =
			((int32_t)(field << (32 - bits)) >> (32 - bits)) + ahead
	};
}

static struct op_arm_instruction branch(uint32_t field, int bits, int ahead)
{
	struct op_arm_instruction instruction = jump(field, bits, ahead);

	instruction.effect = OP_ARM_BRANCH;
	return instruction;
}

static struct op_arm_instruction writes(unsigned int to)
{
	return plain(to == SP ? OP_ARM_UNCLEAR :
		     to == PC ? OP_ARM_LEAVE :
				OP_ARM_NOTHING);
}

static uint32_t rotate_right(uint32_t value, unsigned int by)
{
	return value >> by | value << (-by & 31);
}

/* vpush and vpop, which both instruction sets encode alike. */
static bool moves_floats(uint32_t word, struct op_arm_instruction *ret)
{
	bool is_push = (word & 0x0fbf0e00) == 0x0d2d0a00;

	*ret = add(SP, SP, is_push, (word & 0xff) * 4);
	return is_push || (word & 0x0fbf0e00) == 0x0cbd0a00;
}

static struct op_arm_instruction decode_arm(uint32_t word)
{
	unsigned int to = word >> 12 & 15, from = word >> 16 & 15;
	struct op_arm_instruction floats;

	if ((word & 0x0f000000) == 0x0b000000 || word >> 25 == 0x7d ||
	    (word & 0x0ffffff0) == 0x012fff30)
		return plain(OP_ARM_CALL);
	if (word >> 28 < ALWAYS && (word >> 24 & 15) == 0xa)
		return branch(word << 2, 26, 8);
	if (word >> 28 != ALWAYS)
		return plain(OP_ARM_NOTHING);
	if (word >> 24 == 0xea)
		return jump(word << 2, 26, 8);
	if ((word & 0xfffffff0) == 0xe12fff10)
		return plain((word & 15) == OP_ARM_LR ? OP_ARM_RETURN :
							OP_ARM_LEAVE);
	if (word >> 16 == 0xe92d || word >> 16 == 0xe8bd)
		return transfer(word >> 20 & 1, word & 0xffff);
	if ((word & 0xffff0fff) == 0xe52d0004 ||
	    (word & 0xffff0fff) == 0xe49d0004)
		return transfer(word >> 20 & 1, 1U << to);
	if (moves_floats(word, &floats))
		return floats;
	if (word >> 21 == 0x714 || word >> 21 == 0x712)
		return add(to, from, word >> 22 & 1,
			   rotate_right(word & 0xff, (word >> 8 & 15) * 2));
	if ((word & 0xffff0ff0) == 0xe1a00000)
		return add(to, word & 15, false, 0);
	/* Loads and stores that write back to sp, and whatever else sets it. */
	bool is_memory = (word >> 26 & 3) == 1 || (word >> 25 & 7) == 4 ||
			 (word & 0x0e000090) == 0x90;

	if (is_memory && from == SP && (word >> 21 & 1 || !(word >> 24 & 1)) &&
	    (word >> 25 & 7) != 4)
		return plain(OP_ARM_UNCLEAR);
	return (word >> 27 & 1) || (word & 0x0fff0000) == 0x03200000 ?
		       plain(OP_ARM_NOTHING) :
		       writes(to);
}

static struct op_arm_instruction decode_narrow(uint32_t half)
{
	unsigned int high_register = (half >> 4 & 8) | (half & 7);

	if ((half & 0xf600) == 0xb400)
		return transfer(
			half >> 11 & 1,
			(half & 0xff) |
				(half >> 8 & 1)
					<< (half >> 11 & 1 ? PC : OP_ARM_LR));
	if (half >> 8 == 0xb0)
		return add(SP, SP, half >> 7 & 1, (half & 0x7f) * 4);
	if (half >> 11 == 0x15)
		return add(half >> 8 & 7, SP, false, (half & 0xff) * 4);
	if (half >> 12 == 3)
		return add(half >> 8 & 7, half >> 8 & 7, half >> 11 & 1,
			   half & 0xff);
	if (half >> 8 == 0x46)
		return add(high_register, half >> 3 & 15, false, 0);
	if (half >> 8 == 0x44)
		return writes(high_register);
	if (half >> 8 == 0x47)
		return plain(half & 0x80    ? OP_ARM_CALL :
			     half == 0x4770 ? OP_ARM_RETURN :
					      OP_ARM_LEAVE);
	if (half >> 11 == 0x1c)
		return jump(half << 1, 12, 4);
	if (half >> 12 == 0xd && half >> 8 < 0xde)
		return branch(half << 1, 9, 4);
	if ((half & 0xf500) == 0xb100) /* cbz, cbnz */
		return branch((half >> 3 & 0x40) | (half >> 2 & 0x3e), 8, 4);
	return plain(half >> 8 == 0xde ? OP_ARM_LEAVE : OP_ARM_NOTHING);
}

static struct op_arm_instruction decode_branch(uint32_t first, uint32_t second)
{
	uint32_t sign = first >> 10 & 1, low = (second & 0x7ff) << 1;
	uint32_t j1 = second >> 13 & 1, j2 = second >> 11 & 1;

	if (second >> 14 & 1)
		return plain(OP_ARM_CALL);
	if (second >> 12 & 1)
		return jump(sign << 24 | (j1 == sign) << 23 |
				    (j2 == sign) << 22 | (first & 0x3ff) << 12 |
				    low,
			    25, 4);
	if ((first >> 6 & 15) >= ALWAYS)
		return plain(OP_ARM_NOTHING);
	return branch(sign << 20 | j2 << 19 | j1 << 18 | (first & 0x3f) << 12 |
			      low,
		      21, 4);
}

static struct op_arm_instruction decode_wide(uint32_t first, uint32_t second)
{
	uint32_t immediate = (first >> 10 & 1) << 11 | (second >> 12 & 7) << 8 |
			     (second & 0xff);
	unsigned int to = second >> 8 & 15, from = first & 15;
	struct op_arm_instruction floats;

	if (first >> 11 == 0x1e && second >> 15)
		return decode_branch(first, second);
	if (first >> 4 == 0xe8d && second >> 5 == 0x780) /* tbb, tbh */
		return plain(OP_ARM_LEAVE);
	if (first == 0xe92d || first == 0xe8bd)
		return transfer(first >> 4 & 1, second);
	if ((first == 0xf84d && (second & 0xfff) == 0xd04) ||
	    (first == 0xf85d && (second & 0xfff) == 0xb04))
		return transfer(first >> 4 & 1, 1U << (second >> 12));
	if (first >> 12 == ALWAYS &&
	    moves_floats(first << 16 | second, &floats))
		return floats;
	if ((first & 0xfbf0) == 0xf200 || (first & 0xfbf0) == 0xf2a0)
		return add(to, from, first >> 7 & 1, immediate);
	if (to != PC &&
	    ((first & 0xfbe0) == 0xf100 || (first & 0xfbe0) == 0xf1a0) &&
	    (immediate < 0x100 || immediate >= 0x400))
		return add(to, from, first >> 7 & 1,
			   immediate < 0x100 ?
				   immediate :
				   rotate_right(0x80 | (immediate & 0x7f),
						immediate >> 7));
	bool sets_sp = (first >> 9 == 0x75 || first >> 11 == 0x1e) && to == SP;
	bool writes_back =
		from == SP && ((first >> 9 == 0x74 && first >> 5 & 1) ||
			       (first >> 9 == 0x7c && !(first >> 7 & 1) &&
				(second & 0x900) == 0x900));

	if (first >> 8 == 0xf8 && (first & 0x70) == 0x50 && second >> 12 == PC)
		return plain(OP_ARM_LEAVE);
	return plain(sets_sp || writes_back ? OP_ARM_UNCLEAR : OP_ARM_NOTHING);
}

static uint32_t word_at(const struct op_code_window *code, size_t at)
{
	uint32_t word = 0;

	memcpy(&word, code->bytes + at,
	       code->size - at < 4 ? code->size - at : 4);
	return word;
}

/* Those that could be ARM's b or bl are left out. */
static bool is_thumb_blx(uint32_t word)
{
	return (word & 0xf801f800) == 0xe800f000 && word >> 25 != 0x75;
}

/* Most words of ARM code start with the condition "always". */
static int arm_words(const struct op_code_window *code, size_t here, int first,
		     int last)
{
	int count = 0;

	for (int i = first; i <= last; i++) {
		size_t at = here + (size_t)(4 * (ptrdiff_t)i);

		count += at < code->size && word_at(code, at) >> 28 == ALWAYS;
	}
	return count;
}

/* Runs of conditional ARM, or of wide Thumb, mislead a closer look. */
static int arm_percent_around(const struct op_code_window *code, size_t here)
{
	enum {
		REACH = 48
	};
	int first = -(int)OP_MIN(here / 4, (size_t)REACH);
	int last = (int)OP_MIN((code->size - OP_MIN(here, code->size)) / 4,
			       (size_t)REACH);

	return 100 * arm_words(code, here, first, last) / (last - first + 1);
}

/* Data or the other mode may begin on either side. */
bool op_arm_is_thumb(const struct op_code_window *code)
{
	size_t here = code->at + code->is_return;
	int before = arm_words(code, here, -7, 0),
	    after = arm_words(code, here, 0, 7);

	if ((code->address + code->is_return) % 4)
		return true;
	if (code->from_start && arm_words(code, 0, 0, 3) == 4)
		return false;
	/* Floating-point code reads well in both modes, but Thumb's blx does
	 * not. */
	for (size_t back = 0; back <= 8 && back <= here; back += 4)
		if (here - back < code->size &&
		    is_thumb_blx(word_at(code, here - back)))
			return true;
	if (before + after >= 3 && before < 7 && after < 7) {
		int share = arm_percent_around(code, here);

		if (share < 30 || share > 55)
			return share < 30;
	}
	return before + after < 9 &&
	       ((before < 5 && after < 5) || arm_words(code, here, -1, 1) < 2);
}

static bool starts_wide(uint32_t word)
{
	return (word & 0xffff) >> 11 >= 0x1d;
}

/* A second half can look like a first one, but a run of such starts with one.
 */
size_t op_arm_previous(const struct op_code_window *code, bool thumb, size_t at)
{
	enum {
		LONGEST_RUN = 64
	};
	bool is_wide = false;

	for (size_t back = 4; thumb && back <= at && back < LONGEST_RUN &&
			      starts_wide(word_at(code, at - back));
	     back += 2)
		is_wide = !is_wide;
	return at - (is_wide || !thumb ? 4 : 2);
}

/* ARM's arithmetic, loads and stores keep their registers in these fields. */
static bool names_saved_register(uint32_t word)
{
	bool has_constant = (word & 0x0fb00000) == 0x03000000; /* movw, movt */

	return word >> 28 <= ALWAYS && !(word >> 27 & 1) &&
	       ((word >> 12 & 15) - 4 < 8 ||
		(!has_constant && (word >> 16 & 15) - 4 < 8));
}

/* The table follows a tbb or tbh, and any of its cases will do. */
static struct op_arm_instruction first_case(const struct op_code_window *code,
					    size_t at, bool has_halfwords)
{
	if (at + 4 >= code->size)
		return plain(OP_ARM_LEAVE);
	return jump((word_at(code, at + 4) & (has_halfwords ? 0xffff : 0xff)) *
			    2,
		    18, 4);
}

struct op_arm_instruction
op_arm_instruction_at(const struct op_code_window *code, bool thumb, size_t at)
{
	uint32_t word = word_at(code, at), first = word & 0xffff;
	bool is_narrow = thumb && !starts_wide(word);
	struct op_arm_instruction instruction =
		!thumb	  ? decode_arm(word) :
		is_narrow ? decode_narrow(first) :
			    decode_wide(first, word >> 16);

	if (thumb && (word & 0xffe0ffff) == 0xf000e8df)
		instruction = first_case(code, at, word >> 20 & 1);
	instruction.needs_frame = !thumb && names_saved_register(word);
	instruction.size = is_narrow ? 2 : 4;
	return instruction;
}
