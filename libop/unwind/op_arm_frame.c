#include "libop/unwind/op_arm_frame.h"

#include "libutil/op_bytes.h"

enum {
	WORD = 4,
	MAX_FRAME_SIZE = 1 << 28
};

void op_arm_frame_pop(struct op_arm_frame *frame, uint32_t mask)
{
	for (; mask; mask &= mask - 1) {
		int number = OP_MIN(__builtin_ctz(mask), OP_ARM_LR);

		frame->popped |= 1U << number;
		frame->from[number] = frame->sp;
		frame->sp.offset += WORD;
	}
}

struct op_rule op_arm_frame_rule(const struct op_cpu *cpu,
				 const struct op_arm_frame *frame)
{
	struct op_rule rule = {
		OP_RULE_COMPACT, 0, frame->sp.base, frame->sp.offset, {}
	};

	if (frame->popped >> OP_ARM_SP & 1 || frame->sp.base == OP_ARM_PC ||
	    (frame->sp.base == OP_ARM_SP && frame->sp.offset < 0))
		return (struct op_rule){};
	for (int i = 0; i < cpu->convention.saved_count; i++) {
		unsigned int number = cpu->convention.saved[i];
		int64_t offset =
			(int64_t)frame->from[number].offset - frame->sp.offset;

		if (!(frame->popped >> number & 1))
			continue;
		if (frame->from[number].base != frame->sp.base || offset >= 0 ||
		    offset <= OP_UNKNOWN)
			return (struct op_rule){};
		rule.saved[i] = offset;
	}
	return rule;
}

/* The instructions of ARM's exception handling ABI. False for "refuse". */
static bool follow(struct op_reader *in, struct op_arm_frame *frame)
{
	unsigned int op = op_read_uint(in, 1);
	bool has_operand = op >> 4 == 8 || op == 0xb1 || op == 0xb3 ||
			   op == 0xc8 || op == 0xc9;
	unsigned int operand = has_operand ? op_read_uint(in, 1) : 0;

	switch (op) {
	case 0x00 ... 0x7f:
		frame->sp.offset +=
			(op & 0x40 ? -WORD : WORD) * (int)((op & 0x3f) + 1);
		return true;
	case 0x80 ... 0x8f:
		op_arm_frame_pop(frame, (op & 15) << 12 | operand << 4);
		return op & 15 || operand;
	case 0x90 ... 0x9c:
		frame->sp = (struct op_arm_value){ op & 15, 0 };
		return !(frame->popped >> (op & 15) & 1);
	case 0xa0 ... 0xaf:
		op_arm_frame_pop(frame, ((2U << (op & 7)) - 1) << 4 |
						(op & 8 ? 1U << OP_ARM_LR : 0));
		return true;
	case 0xb1:
		op_arm_frame_pop(frame, operand & 15);
		return operand && operand < 16;
	case 0xb2: {
		uint64_t words = op_read_uleb(in);

		frame->sp.offset +=
			0x204 +
			WORD * (int)OP_MIN(words,
					   (uint64_t)MAX_FRAME_SIZE / WORD);
		return true;
	}
	case 0xb3:
	case 0xc8:
	case 0xc9: /* floating-point registers */
		frame->sp.offset +=
			8 * (int)((operand & 15) + 1) + (op == 0xb3 ? WORD : 0);
		return true;
	case 0xb8 ... 0xbf:
	case 0xd0 ... 0xd7:
		frame->sp.offset +=
			8 * (int)((op & 7) + 1) + (op < 0xd0 ? WORD : 0);
		return true;
	default:
		return false;
	}
}

struct op_rule op_arm_exidx_rule(const struct op_cpu *cpu,
				 const unsigned char *bytes, size_t count)
{
	enum {
		FINISH = 0xb0
	};
	struct op_reader in = op_reader_of(bytes, count);
	struct op_arm_frame frame = op_arm_frame_start();

	while (op_reader_left(&in) && *in.at != FINISH)
		if (!follow(&in, &frame) || in.failed ||
		    frame.sp.offset > MAX_FRAME_SIZE)
			return (struct op_rule){};
	return op_arm_frame_rule(cpu, &frame);
}
