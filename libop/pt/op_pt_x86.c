/*
 * libipt knows the length and class of every instruction, but tells them only
 * while it follows a trace. So it is given one that starts at the block.
 */
#include "libop/pt/op_pt_x86.h"

#include <intel-pt.h>

enum {
	ORIGIN = 0x1000,
	MODE_AT = 17,
};

/* A PSB, the mode, the address ORIGIN, and the end of that state. */
static const uint8_t opening[] = "\2\202\2\202\2\202\2\202"
				 "\2\202\2\202\2\202\2\202"
				 "\x99\1"
				 "\x7d\0\x10\0\0\0\0"
				 "\2\x23";

struct op_pt_x86 {
	uint8_t trace[sizeof(opening)];
	struct pt_insn_decoder *decoder;
	const struct op_pt_block *block;
};

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid,
		     uint64_t address, void *context)
{
	const struct op_pt_block *block = ((struct op_pt_x86 *)context)->block;
	uint64_t offset = address - ORIGIN;

	(void)asid;
	if (offset >= block->size)
		return -pte_nomap;
	size = OP_MIN(size, block->size - offset);
	memcpy(buffer, block->bytes + offset, size);
	return (int)size;
}

struct op_error *op_pt_x86_create(struct op_pt_x86 **ret)
{
	op_auto(free) struct op_pt_x86 *x86 = malloc(sizeof(*x86));

	if (!x86)
		return op_error_nomem();
	memcpy(x86->trace, opening, sizeof(opening));
	x86->decoder = pt_insn_alloc_decoder(
		&(struct pt_config){ .size = sizeof(struct pt_config),
				     .begin = x86->trace,
				     .end = x86->trace + sizeof(opening) });
	if (!x86->decoder)
		return op_error_nomem();
	pt_image_set_callback(pt_insn_get_image(x86->decoder), read_code, x86);
	*ret = op_take(&x86);
	return NULL;
}

void op_pt_x86_destroy(struct op_pt_x86 *x86)
{
	if (x86)
		pt_insn_free_decoder(x86->decoder);
	free(x86);
}

static bool is_prefix(uint8_t byte, bool is_64_bit)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					    0x66, 0x67, 0xf0, 0xf2, 0xf3 };

	return memchr(prefixes, byte, sizeof(prefixes)) ||
	       (is_64_bit && byte >> 4 == 4);
}

/* All that follows the opcode of a direct branch is its displacement. */
static void find_target(struct op_pt_block *block, const struct pt_insn *insn)
{
	const uint8_t *at = insn->raw, *end = insn->raw + insn->size;

	while (at < end - 1 && is_prefix(*at, block->is_64_bit))
		at++;
	block->is_direct = *at != 0xff;
	at += *at == 0x0f ? 2 : 1;
	if (!block->is_direct || at >= end)
		return;
	int64_t displacement = end[-1] - (end[-1] & 0x80 ? 256 : 0);

	while (--end > at)
		displacement = displacement * 256 + end[-1];
	block->displacement = (int32_t)displacement;
}

static void classify(struct op_pt_block *block, const struct pt_insn *insn)
{
	static const uint8_t exits[] = {
		[ptic_call] = OP_PT_EXIT_CALL,
		[ptic_return] = OP_PT_EXIT_RETURN,
		[ptic_jump] = OP_PT_EXIT_JUMP,
		[ptic_cond_jump] = OP_PT_EXIT_CONDITIONAL,
		[ptic_far_call] = OP_PT_EXIT_FAR_CALL,
		[ptic_far_return] = OP_PT_EXIT_FAR_RETURN,
		[ptic_far_jump] = OP_PT_EXIT_FAR_JUMP,
	};

	block->exit = insn->iclass < OP_COUNT_OF(exits) ? exits[insn->iclass] :
							  OP_PT_EXIT_NONE;
	if (block->exit && block->exit <= OP_PT_EXIT_CALL)
		find_target(block, insn);
	/* It only finds its own address, and the CPU expects no return. */
	if (block->exit == OP_PT_EXIT_CALL && block->is_direct &&
	    !block->displacement)
		block->exit = OP_PT_EXIT_JUMP;
}

void op_pt_x86_scan(struct op_pt_x86 *x86, struct op_pt_block *block)
{
	struct pt_event event;

	x86->block = block;
	x86->trace[MODE_AT] = block->is_64_bit ? 1 : 2;
	block->starts[0] = 0;
	int status = pt_insn_sync_set(x86->decoder, 0);

	while (status >= 0 && status & pts_event_pending)
		status = pt_insn_event(x86->decoder, &event, sizeof(event));
	while (status >= 0 && !block->exit) {
		struct pt_insn insn = { .iclass = ptic_error };

		/* At a branch it misses the trace, but has told of the branch.
		 */
		status = pt_insn_next(x86->decoder, &insn, sizeof(insn));
		if (insn.iclass == ptic_error)
			break;
		block->starts[block->count + 1] =
			block->starts[block->count] + insn.size;
		block->count++;
		classify(block, &insn);
	}
	block->size = block->starts[block->count];
}
